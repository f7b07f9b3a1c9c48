"""What a browser asked of the app, from a HAR or from the sandbox -> a sequence."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl, quote_plus, unquote, unquote_to_bytes, urlsplit

from pipeline import content
from pipeline.content import as_bytes, as_text, header
from pipeline.draft import captures, uploads
from pipeline.draft.passwords import Passwords
from pipeline.draft.requests import DraftRequest, as_form, literal
from pipeline.errors import HopgateError
from pipeline.proxy import fields, har, secrets
from pipeline.proxy.har import Entry
from pipeline.requestfile.checks import PLACEHOLDER
from pipeline.sandbox.origin import Origin

_MEDIA = re.compile(r"^(?:image|font|audio|video)/|font")
_KEPT_HEADERS = re.compile(r"x-(?!client-data|forwarded|devtools).*|authorization")
_JSON_FIELD = re.compile(r'"([^"\\]+)"\s*:\s*"((?:[^"\\]|\\.)*+)"')
_LOOK_BACK = 50
_DIGITS_OF_A_TIME = 9
_SHORTEST_KEY = 8  # ?key=name is no secret


def requests(
    entries: list[Entry], host: str | None, origin: Origin | None = None
) -> list[DraftRequest]:
    """Of a HAR, which may come from the real site, so that none of its secrets is kept."""
    usable = [entry for entry in entries if entry.flaw in ("", har.NO_BODY, har.MANGLED)]
    pages = [entry for entry in usable if "html" in header(entry.headers, "content-type")]
    host = host or next((urlsplit(entry.url).netloc for entry in pages or usable), "")
    own = [entry for entry in usable if _is_of(host, entry) and not is_media(entry)]
    if not own:
        hosts = dict.fromkeys(urlsplit(entry.url).netloc for entry in usable)
        raise HopgateError(
            f"The recording has no request to {host or 'any host'}. Choose with --host: "
            f"{', '.join(hosts)}"
        )
    builder = _Builder(
        urlsplit(own[0].url).netloc, origin or Origin(), Passwords(each.body for each in pages)
    )
    return [builder.add(entry) for entry in own]


def of_sandbox(
    entries: list[Entry], origin: Origin, typed: Iterable[str] = ()
) -> list[DraftRequest]:
    """Its secrets are those of the fixture, and stay. `typed` are known to be passwords."""
    pages = (each.body for each in entries if b"password" in each.body)
    builder = _Builder(origin.host_header, origin, Passwords(pages, typed), is_live=True)
    return [builder.add(entry) for entry in entries]


def _is_of(host: str, entry: Entry) -> bool:
    url = urlsplit(entry.url)
    return host in (url.netloc, url.hostname)


def is_media(entry: Entry) -> bool:
    is_icon = urlsplit(entry.url).path == "/favicon.ico"
    return ".php" not in entry.url and bool(
        is_icon or _MEDIA.search(header(entry.headers, "content-type"))
    )


def is_asset(entry: Entry) -> bool:
    """A script or a style sheet that no PHP has written."""
    return entry.method == "GET" and bool(
        re.search(r"\.(?:m?js|css|map)$", urlsplit(entry.url).path)
    )


class _Builder:
    def __init__(
        self, host: str, origin: Origin, passwords: Passwords, is_live: bool = False
    ) -> None:
        self._passwords, self._url, self._is_live = passwords, origin.url, is_live
        self._origin = re.compile(rf"https?://{re.escape(host)}(?![\w.:-])")
        self._kept: list[str] = []  # the fields whose passwords stand in the draft
        self._earlier: list[tuple[Entry, DraftRequest]] = []
        self._typed: set[str] = set()  # values that came from the person, not from the app
        self._names: set[str] = set()
        self._secrets: list[str] = []

    def add(self, entry: Entry) -> DraftRequest:
        url = urlsplit(entry.url)
        self._secrets, self._kept = [], []
        self._passwords.look_at(entry.url.partition(url.netloc)[2], _typed_fields(entry))
        draft: DraftRequest = {} if entry.method == "GET" else {"method": entry.method}
        draft |= self._target(url.path, url.query)
        headers = {
            name: self._header(name, value)
            for name, value in entry.request_headers
            if is_kept(name.lower(), value, entry.method)
        }
        draft |= self._body(entry)
        is_odd_json = "json" in draft and "application/json" not in entry.request_type
        if ("body" in draft or is_odd_json) and entry.request_type:
            headers["Content-Type"] = entry.request_type
        draft |= {"headers": headers} if headers else {}
        if self._is_live and (cookies := sent_cookies(entry.request_headers)):
            draft["cookies"] = {name: self._value(name, v, False) for name, v in cookies.items()}
        if self._kept:
            draft["secret"] = list(dict.fromkeys(self._kept))
        draft["expect"] = 200 if entry.status == 304 else entry.status
        if self._secrets:
            draft["todo"] = f"fill in {', '.join(self._secrets)}, for a user that setup makes"
        self._earlier.append((entry, draft))
        return draft

    def _target(self, path: str, query: str) -> DraftRequest:
        """The query stays as it was typed, unless a value in it must change."""
        segments = pairwise(["", *(path or "/").split("/")])
        path = "/".join(self._value(previous or "id", each, False) for previous, each in segments)
        pairs = self._pairs(parse_qsl(query, keep_blank_values=True))
        has_captures = any("{{" in name + value for name, value in pairs)
        if has_captures or self._secrets or self._kept or self._origin.search(unquote(query)):
            return {"path": path, "query": [list(pair) for pair in pairs]}
        return {"path": f"{path}?{query}" if query else path}

    def _header(self, name: str, value: str) -> str:
        if name.lower() == "referer":
            value = value.partition("?")[0]
        if name.lower() != "authorization":
            return self._value(name, value)
        scheme, _, token = value.partition(" ")
        if placeholder := self._captured(name, token):
            return f"{scheme} {placeholder}"
        if self._is_live:
            return literal(value)
        self._secrets.append("the Authorization header")
        return f"{scheme} "

    def _pairs(self, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        return [(self._name(name), self._value(name, value)) for name, value in pairs]

    def _name(self, name: str) -> str:
        """Some apps put their token in a field's name."""
        is_token = re.fullmatch(r"[0-9a-f]{16,}", name)
        return (is_token and self._captured("field", name)) or literal(name)

    def _body(self, entry: Entry) -> DraftRequest:
        kind, body = content.media_type(entry.request_type), entry.request_body
        if not body:
            return {}
        if kind == "multipart/form-data":
            form, files = self._pairs(_typed_fields(entry)), self._files(entry)
            return {"form": as_form(form), "files": files} if files else {"form": as_form(form)}
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(body), dict | list):
                return {"json": self._json("value", value)}
        if kind == "application/x-www-form-urlencoded":
            return self._form(body)
        if (redacted := secrets.in_text(body)) != body:
            self._secrets.append("what is REDACTED")
        if content.utf8(body) is None:
            self._secrets.append("the body, which is not text")
        return {"body": literal(redacted.decode(errors="replace"))}

    def _form(self, body: bytes) -> DraftRequest:
        typed = parse_qsl(as_text(body), keep_blank_values=True, errors="surrogateescape")
        pairs = self._pairs(typed)
        if content.utf8(unquote_to_bytes(body)) is not None:
            return {"form": as_form(pairs)}

        def encoded(text: str) -> str:
            return text if PLACEHOLDER.fullmatch(text) else quote_plus(as_bytes(text))

        # A request file is UTF-8, so a form in another charset stays percent-encoded.
        return {"body": "&".join(f"{encoded(name)}={encoded(value)}" for name, value in pairs)}

    def _files(self, entry: Entry) -> dict[str, dict[str, str] | None]:
        parts = fields.multipart(entry.request_type, entry.request_body)
        files: dict[str, dict[str, str] | None] = {}
        # Chrome leaves a file's bytes out of a HAR, and some tools spoil those that are not text.
        is_whole = header(entry.request_headers, "content-length") == str(len(entry.request_body))
        for name, filename, data, kind in (each for each in parts if each.filename is not None):
            if name.endswith("[]"):
                name = f"{name[:-2]}[{sum(each.startswith(name[:-1]) for each in files)}]"
            if filename and not is_whole and (not data or "\ufffd".encode() in data):
                self._secrets.append(f"the file {name}")
                data = b""
            files[literal(name)] = uploads.drafted(data, filename, kind) if filename else None
        return files

    def _json(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._json(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._json(name, item) for item in value]
        if type(value) is int and self._passwords.is_one(name, str(value)):
            return self._value(name, str(value))
        if isinstance(value, int) and abs(value) >= 2**53:
            return str(value)  # jsonnet would round it
        return self._value(name, value) if isinstance(value, str) else value

    def _value(self, name: str, value: str, is_field: bool = True) -> str:
        is_password = is_field and self._passwords.is_one(name, value)
        may_be_given = not is_password or (self._is_live and not self._passwords.was_typed(value))
        if may_be_given and (placeholder := self._captured(name, value)):
            return placeholder
        is_key = is_field and len(value) >= _SHORTEST_KEY and secrets.is_secret(name)
        if is_password and self._is_live:
            self._kept.append(name)
        elif is_password or (is_key and not self._is_live):
            self._secrets.append(name)
            return ""
        self._typed.add(value)
        return literal(self._origin.sub(self._url, value))

    def _captured(self, name: str, value: str) -> str | None:
        is_token = captures.varies(name, value)
        is_given = value not in self._typed and not re.search(r"\.[a-z]{2,4}$", value)
        if not (value.isdigit() or (is_token and is_given)):
            return None
        for position in reversed(range(len(self._earlier))[-_LOOK_BACK:]):
            entry, draft = self._earlier[position]
            found = _in_headers(entry, value, is_token)
            if not found and (is_token or self._is_new_id(position, name, value)):
                found = captures.pattern_for(value, entry.body, field=name)
            if found:
                placeholder = captures.add(draft, name, found, self._names)
                self._names.update(draft["capture"])
                return placeholder
        return None

    def _is_new_id(self, position: int, name: str, value: str) -> bool:
        """A number that the app made: in a write's answer, a hidden field or a new link."""
        entry, number = self._earlier[position][0], value.encode()
        if entry.method != "GET" and re.search(rb'(?i)id"\s*:\s*"?%s\b' % number, entry.body):
            return True
        field = re.escape(as_bytes(name))
        if (re.search(r"(?i)id$", name) or len(value) >= _DIGITS_OF_A_TIME) and re.search(
            rb"<input(?=[^>]*hidden)(?=[^>]*name=.%s\W)[^>]*value=.%s\b" % (field, number),
            entry.body,
        ):
            return True
        link = re.compile(rb"%s[/=]%s\b" % (field, number))
        before = [each for each, _ in self._earlier[:position]]
        return (
            bool(link.search(entry.body))
            and any(e.method != "GET" for e in before)
            and not any(link.search(e.body) for e in before)
        )


def sent_cookies(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    pairs = (each.strip().partition("=") for each in header(headers, "cookie").split(";"))
    return {name: value for name, _, value in pairs if re.fullmatch(r"[^\s$]\S*", name)}


def fields_of(entry: Entry) -> list[tuple[str, str]]:
    return [*parse_qsl(urlsplit(entry.url).query), *_typed_fields(entry)]


def _typed_fields(entry: Entry) -> list[tuple[str, str]]:
    kind, body = content.media_type(entry.request_type), entry.request_body
    if kind == "multipart/form-data":
        parts = fields.multipart(entry.request_type, body)
        return [(name, as_text(value)) for name, file, value, _ in parts if file is None]
    return _JSON_FIELD.findall(as_text(body)) or parse_qsl(as_text(body))


def is_kept(name: str, value: str, method: str) -> bool:
    if name in ("referer", "origin"):
        return method != "GET"
    return "json" in value if name == "accept" else bool(_KEPT_HEADERS.fullmatch(name))


def _in_headers(entry: Entry, value: str, is_token: bool) -> captures.DraftCapture | None:
    if is_token:
        return captures.in_headers(value, entry.headers)
    is_write = entry.method != "GET"
    return captures.in_location(value, header(entry.headers, "location")) if is_write else None
