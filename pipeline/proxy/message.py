"""A request and a reply, as the proxy's parts hand them to each other."""

import re
from dataclasses import dataclass
from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlsplit

from pipeline.content import HEADER_NAME, Headers, as_bytes, as_text

_REASONS = {each.value: each.phrase for each in HTTPStatus}
_URL = re.compile(r"(?s)((?:[^/?#]*//[^/?#]*)?)([^?#]*)\??([^#]*).*")
_LINE_BREAK = re.compile(r"[\r\n\0]+")
# These describe one connection, or an encoding that the body no longer has.
NOT_PASSED_ON = frozenset(
    (
        *("alt-svc", "connection", "content-encoding", "content-length", "keep-alive"),
        *("proxy-authenticate", "proxy-authorization", "proxy-connection"),
        *("te", "trailer", "transfer-encoding", "upgrade"),
    )
)


class Site(NamedTuple):
    scheme: str
    host: str
    port: int | None


def split(url: str) -> tuple[Site, str, str]:
    """With the path and the query. Quicker than urlsplit, as most URLs share a few sites."""
    site, path, query = _URL.split(url)[1:4]
    return _site(site), path, query


@lru_cache(1024)
def _site(text: str) -> Site:
    """A port that is no number counts as 0."""
    parts = urlsplit(text)
    try:
        return Site(parts.scheme, parts.hostname or "", parts.port)
    except ValueError:
        return Site(parts.scheme, parts.hostname or "", 0)


@dataclass(slots=True)
class ProxyRequest:
    method: str
    origin: str  # scheme://host[:port]
    target: str  # the path and the query
    headers: dict[bytes, bytes]  # by lower-case name
    body: bytes

    @property
    def url(self) -> str:
        return self.origin + self.target

    def header(self, name: str) -> str:
        return as_text(self.headers.get(name.encode(), b""))


class Reply:
    """A response ready for the wire, apart from the blank line and the body."""

    __slots__ = ("body", "head", "status")

    def __init__(self, status: int, headers: Headers, body: bytes, length: str = "") -> None:
        lines = [f"HTTP/1.1 {status} {_REASONS.get(status, '')}"]
        for name, values in headers:
            if HEADER_NAME.fullmatch(name) and name.lower() not in NOT_PASSED_ON:
                lines += [f"{name}: {value}" for value in _LINE_BREAK.split(values.strip())]
        has_body = status not in (204, 304)
        if has_body:
            lines.append(f"Content-Length: {length if length.isdecimal() else len(body)}")
        self.status = status
        self.head = as_bytes("\r\n".join(lines) + "\r\n")
        self.body = body if has_body else b""


def plain(status: int, text: str) -> Reply:
    headers = [("Content-Type", "text/plain; charset=utf-8"), ("X-Content-Type-Options", "nosniff")]
    return Reply(status, headers, as_bytes(text + "\n"))
