"""Lets a browser see the app on loopback, while the app believes in its own address."""

import re
from collections.abc import Mapping

from pipeline import content
from pipeline.content import Headers, as_bytes, as_text, header
from pipeline.draft.browsing import sent_cookies
from pipeline.explore.doorway import Asked
from pipeline.proxy import fields
from pipeline.proxy.har import Entry
from pipeline.proxy.message import Reply, plain
from pipeline.sandbox.origin import Origin

_TEXT = re.compile(r"^text/|json|xml|javascript|^$")
_DROPPED = re.compile(
    r"set-cookie|strict-transport-security|cache-control|expires|pragma|etag|last-modified|clear-site-data"
    r"|access-control-.*|hopgate-.*"
)
_FILE = re.compile(rb"(?i)[^\r\n]*\r\ncontent-disposition:[^\r\n]*; filename=")
_ONLY_HTTPS = re.compile(r"(?i)upgrade-insecure-requests|block-all-mixed-content")
# A page of a restored database may name the real site in a way that is not recognised.
_STAYS_HERE = "form-action 'self'; connect-src 'self' data: blob:; frame-ancestors 'self'"
# How :, and / are spelled in text, in JSON and in a query.
_SPELLINGS = ((b":", b"/"), (b":", b"\\/"), (b"%3A", b"%2F"), (b"%3a", b"%2f"))


def readdressed(text: bytes, old: Origin, new: Origin) -> bytes:
    """With or without the scheme, and with either one."""
    if old == new or as_bytes(old.name) not in text:
        return text
    for colon, slash in _SPELLINGS:
        host, scheme = as_bytes(new.host_header).replace(b":", colon), new.scheme.encode() + colon
        port = re.escape(colon) + str(old.port).encode()
        found = rb"(https?%s)?%s%s(?:%s)%s(?![\w.-]|%s\d)" % (
            *(re.escape(each) for each in (colon, 2 * slash, as_bytes(old.name))),
            *(port, b"" if ":" in old.host_header else b"?", re.escape(colon)),
        )
        text = re.sub(found, lambda m: (scheme if m[1] else b"") + 2 * slash + host, text)  # noqa: B023
    return text


class Disguise:
    """The visitor's jar holds the app's cookies, as in a replay. The browser has copies to read."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._of_the_app: set[str] = set()
        self._foreign: set[tuple[str, str]] | None = None

    def inward(self, asked: Asked, jar: Mapping[str, str]) -> tuple[str, str, Headers, bytes]:
        def moved(text: bytes) -> bytes:
            return readdressed(text, Origin(asked.address), self._origin)

        headers = [
            (name, as_text(moved(as_bytes(value))))
            for name, value in asked.headers
            if name.lower() != "cookie"
        ]
        if cookies := self._set_by_scripts(asked, jar):
            headers.append(("Cookie", cookies))
        # An uploaded file stays as it is.
        kind = header(asked.headers, "content-type")
        boundary = b"\r\n--" + fields.boundary(kind) if "multipart/" in kind else None
        parts = asked.body.split(boundary) if boundary else [asked.body]
        body = (boundary or b"").join(p if _FILE.match(p) else moved(p) for p in parts)
        return asked.method, as_text(moved(as_bytes(asked.path))), headers, body

    def _set_by_scripts(self, asked: Asked, jar: Mapping[str, str]) -> str:
        """All ports of loopback share their cookies, so those that came first are not the app's."""
        sent = sent_cookies(asked.headers).items()
        self._of_the_app |= jar.keys()
        self._foreign = set(sent) if self._foreign is None else self._foreign
        return "; ".join(
            f"{name}={value}"
            for name, value in sent
            if name not in self._of_the_app and (name, value) not in self._foreign
        )

    def outward(self, asked: Asked, entry: Entry, jar: Mapping[str, str], lasts: int = 0) -> Reply:
        """The browser may keep the answer for `lasts` seconds."""

        def moved(text: bytes) -> bytes:
            return readdressed(text, self._origin, Origin(asked.address))

        headers = [
            (name, _ONLY_HTTPS.sub("", as_text(moved(as_bytes(value)))))
            for name, value in entry.headers
            if not _DROPPED.fullmatch(name)
        ]
        headers.append(("Cache-Control", f"max-age={lasts}" if lasts else "no-store"))
        headers += [("Content-Security-Policy", _STAYS_HERE), *self._copies(asked, jar)]
        if entry.flaw:
            return plain(entry.status, f"hopgate got no answer from the app: {entry.flaw}.")
        is_text = _TEXT.search(content.media_type(header(entry.headers, "content-type")))
        return Reply(entry.status, headers, moved(entry.body) if is_text else entry.body)

    def _copies(self, asked: Asked, jar: Mapping[str, str]) -> Headers:
        held = sent_cookies(asked.headers)
        self._of_the_app |= jar.keys()
        cookies = [f"{name}={value}" for name, value in jar.items() if held.get(name) != value]
        cookies += [f"{name}=; Max-Age=0" for name in held.keys() & self._of_the_app - jar.keys()]
        return [
            (
                "Set-Cookie",
                f"{each}; Path=/{'; Secure' * each.startswith(('__Host-', '__Secure-'))}",
            )
            for each in cookies
        ]
