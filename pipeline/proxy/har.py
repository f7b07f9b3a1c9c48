"""Reads a HAR, a zipped HAR or an .ezsession, as tools really write them."""

import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any

import xxhash

from pipeline import userfile
from pipeline.console import count
from pipeline.content import Headers, as_bytes, as_text, header, method
from pipeline.errors import HopgateError
from pipeline.proxy import bodies
from pipeline.proxy.bodies import Attachments
from pipeline.proxy.message import Reply, split

SIZE_LIMIT = 1 << 30
_GRPC = re.compile(r"(?i)\s*application/grpc\s*(?:[+;]|$)")
_EMPTY_STREAM = 32  # bytes: the most that a compressed or a chunked nothing takes
MANGLED = "its body was saved as text, which spoilt it"
NO_BODY = "its body was not saved"
WEBSOCKET, GRPC = "WebSockets are not replayed", "gRPC calls are not replayed"
_FAILED, _MALFORMED = "it failed when it was recorded", "it is not a well-formed entry"


@dataclass(slots=True)
class Entry:
    method: str = ""
    url: str = ""
    request_headers: Headers = field(default_factory=list)
    request_type: str = ""
    request_body: bytes = b""
    status: int = 0
    headers: Headers = field(default_factory=list)
    body: bytes = b""
    wait: float = 0  # seconds
    started: float | None = None
    flaw: str = ""  # why it cannot be replayed
    has_lost_bytes: bool = False  # its body is text, and can be replayed all the same

    def reply(self) -> Reply:
        length = header(self.headers, "content-length") if self.method == "HEAD" else ""
        return Reply(self.status, self.headers, self.body, length)

    def digest(self) -> str:
        sent = [self.method, self.url, self.request_type, self.status, self.headers, self.flaw]
        return xxhash.xxh3_128_hexdigest(
            json.dumps([*sent, len(self.body)]).encode() + self.body + self.request_body
        )


@dataclass(frozen=True)
class Har:
    entries: list[Entry]  # in the order they were recorded

    def summary(self) -> str:
        flaws = Counter(entry.flaw for entry in self.entries if entry.flaw)
        total = len(self.entries)
        lines = [f"{total - flaws.total():,} of {total:,} entries can be replayed."]
        lines += [f"  {number:,} cannot: {flaw}" for flaw, number in flaws.most_common()]
        return "\n".join(lines)


def read(path: Path, watched: Callable[[Path], Path] = Path) -> Har:
    """`watched` sees each file beside the HAR before it is read."""
    if path.is_file() and zipfile.is_zipfile(path):
        try:
            with zipfile.ZipFile(path) as archive:
                return _from_zip(path, archive)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise HopgateError(f"{path} cannot be unzipped ({error}). Export it again.") from None

    if path.suffix.lower() == ".gz":
        raise HopgateError(f"{path} is compressed. Unpack it with gunzip, or put it in a zip.")

    def beside(name: str) -> bytes | None:
        file = watched(path.parent / name)
        if not file.resolve().is_relative_to(path.parent.resolve()):
            raise _leaves(path, name)
        return file.read_bytes() if file.is_file() and file.stat().st_size <= SIZE_LIMIT else None

    return _parse(path, userfile.read_text(path, SIZE_LIMIT, "surrogateescape"), beside)


def _from_zip(path: Path, archive: zipfile.ZipFile) -> Har:
    names = {name for name in archive.namelist() if not name.startswith("__MACOSX/")}
    if sum(member.file_size for member in archive.infolist()) > SIZE_LIMIT:
        raise HopgateError(
            f"{path} unpacks to over the limit of {SIZE_LIMIT >> 20:,} MB. Split it."
        )
    hars = sorted(name for name in names if name.lower().endswith(".har"))
    if "network.har" in names:
        hars = ["network.har"]
    elif "session.json" in names:
        raise HopgateError(f"{path} is a session without its network. Record it with --network.")
    if len(hars) != 1:
        raise HopgateError(f"{path} holds {count(len(hars), 'HAR file')}. Give a zip with one.")

    def within(name: str) -> bytes | None:
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise _leaves(path, name)
        member = str(PurePosixPath(hars[0]).parent / name)
        return archive.read(member) if member in names else None

    return _parse(path, archive.read(hars[0]).decode("utf-8-sig", "surrogateescape"), within)


def _leaves(path: Path, name: str) -> HopgateError:
    return HopgateError(f'{path}: the body file "{name}" is outside its folder. Move it inside.')


def _parse(path: Path, text: str, attachments: Attachments) -> Har:
    def compact(found: dict[str, Any]) -> Any:
        """Turns each entry into its small form as soon as it is parsed."""
        request = found.get("request")
        if not (isinstance(request, dict) and "url" in request):
            return found
        try:
            return _entry(found, attachments)
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            return Entry(flaw=_MALFORMED)

    with userfile.syntax_of(path):
        data = json.loads(text, object_hook=compact, strict=False)
    log = data.get("log") if isinstance(data, dict) else None
    if not isinstance(log, dict) or not isinstance(log.get("entries"), list):
        raise HopgateError(
            f"{path} is not a HAR: it has no log.entries. Export the traffic as HAR."
        )
    entries = [
        each if isinstance(each, Entry) else Entry(flaw=_MALFORMED) for each in log["entries"]
    ]
    latest = 0.0
    for entry in entries:  # one with no time stays behind the entry before it
        latest = entry.started = latest if entry.started is None else entry.started
    entries.sort(key=lambda entry: entry.started or 0)
    return Har(entries)


def _entry(raw: dict[str, Any], attachments: Attachments) -> Entry:
    request, response = raw["request"], raw.get("response") or {}
    entry = Entry(
        method=method(request["method"]),
        url=request["url"].partition("#")[0],
        request_headers=_headers(request),
        status=int(response.get("status") or 0),
        headers=_headers(response),
        wait=_wait(raw),
    )
    with suppress(KeyError, TypeError, ValueError):
        moment = datetime.fromisoformat(raw["startedDateTime"])
        entry.started = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if posted := request.get("postData"):
        kind = header(entry.request_headers, "content-type") or posted.get("mimeType") or ""
        entry.request_type, entry.request_body = (
            kind,
            bodies.stored(posted, kind, attachments) or b"",
        )
        if not (posted.get("encoding") or posted.get("_encoding")):
            length = header(entry.request_headers, "content-length") or request.get("bodySize")
            entry.request_body = bodies.as_sent(entry.request_body, kind, str(length).strip())
        if not entry.request_body and posted.get("params"):
            entry.request_body, entry.request_type = bodies.from_params(posted["params"], kind)
    given = {name.lower() for name, value in entry.headers if value}
    entry.headers += [pair for pair in _implied(response) if pair[0].lower() not in given]
    described, kind = response.get("content") or {}, header(entry.headers, "content-type")
    compression = header(entry.headers, "content-encoding")
    entry.body = bodies.stored(described, kind, attachments, compression) or b""
    # In place of an image, Firebug wrote a sentence that ends in its address.
    is_placeholder = kind.startswith("image/") and entry.body.endswith(as_bytes(f": {entry.url}"))
    is_lost = is_placeholder or not (entry.body or _may_be_empty(entry, response))
    entry.flaw = _flaw(raw, entry, kind) or (NO_BODY if is_lost else "")
    if not (entry.flaw or entry.body.isascii()):
        mended = bodies.unmangled(described, kind, entry.body)
        entry.body, entry.flaw = mended or entry.body, "" if mended else MANGLED
        entry.has_lost_bytes = bodies.has_lost_bytes(described, entry.body)
    return entry


def _headers(part: dict[str, Any]) -> Headers:
    pairs = [(str(each["name"] or ""), _value(each)) for each in part.get("headers") or ()]
    return [pair for pair in pairs if not pair[0].startswith(":")]


def _value(named: dict[str, Any]) -> str:
    value = str(named.get("value") or "")
    return as_text(value.encode("latin-1")) if named.get("_encoding") == "latin-1" else value


def _implied(response: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The headers that a response's other fields tell of."""
    if (kind := (response.get("content") or {}).get("mimeType")) and kind != "x-unknown":
        yield "Content-Type", str(kind)
    if response.get("redirectURL") and response.get("status") in (301, 302, 303, 307, 308):
        yield "Location", str(response["redirectURL"])
    for cookie in response.get("cookies") or ():
        yield (
            "Set-Cookie",
            f"{cookie.get('name')}={_value(cookie)}; Path={cookie.get('path') or '/'}",
        )


def _wait(raw: dict[str, Any]) -> float:
    wait = (raw.get("timings") or {}).get("wait")
    return wait / 1000 if isinstance(wait, int | float) and 0 < wait < 1e9 else 0


def _flaw(raw: dict[str, Any], entry: Entry, kind: str) -> str:
    parts = split(entry.url)[0]
    socket = raw.get("_resourceType") == "websocket" or "_webSocketMessages" in raw
    if socket or entry.status == 101 or parts.scheme in ("ws", "wss"):
        return WEBSOCKET
    if is_grpc(kind) or is_grpc(entry.request_type):
        return GRPC
    if parts.scheme not in ("http", "https") or not parts.host or entry.method == "CONNECT":
        return "it is not an HTTP request"
    response = raw.get("response") or {}
    error = raw.get("_error") or response.get("_error")
    if entry.status <= 0 or error or raw.get("_failureText") or response.get("_failureText"):
        return _FAILED
    return "" if 200 <= entry.status <= 999 and parts.port != 0 else _MALFORMED


def is_grpc(content_type: str) -> bool:
    """gRPC-Web is not: it carries its trailers in the body."""
    return bool(_GRPC.match(content_type))


def _may_be_empty(entry: Entry, response: dict[str, Any]) -> bool:
    """Whether the lack of a body means that there was none."""
    if entry.method == "HEAD" or entry.status in (204, 205) or 300 <= entry.status < 400:
        return True
    described, on_the_wire = response.get("content") or {}, response.get("bodySize")
    length, size = header(entry.headers, "content-length").strip(), described.get("size")
    if "_file" in described or (isinstance(size, int | float) and size > 0):
        return False
    if length and not header(entry.headers, "content-encoding"):
        return length == "0"
    sent = int(length) if length.isdecimal() else on_the_wire
    if isinstance(sent, int | float) and sent > _EMPTY_STREAM:
        return False
    is_binary = bodies.is_binary(header(entry.headers, "content-type"))
    return not (is_binary and entry.status == 200) and (size == 0 or described.get("text") == "")
