"""The bytes that came back -> a status, headers and the body as a client would see it."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse
from typing import Any

from pipeline import content
from pipeline.console import printable
from pipeline.content import as_text
from pipeline.recording.model import CUT_SHORT

# Not http.client's parser: it drops every header after an odd one, and PHP lets odd ones out.
_STATUS = re.compile(rb"HTTP/\S+ +(\d{3})\b")


@dataclass(frozen=True)
class Response:
    status: int
    head: bytes
    headers: list[tuple[str, bytes]]  # by lower-case name
    body: bytes


def response(raw: bytes, method: str) -> Response | None:
    """None when it is not HTTP. Raises TooLarge."""
    raw = raw.removeprefix(b"HTTP/1.1 100 Continue\r\n\r\n")
    head, complete, body = raw.partition(b"\r\n\r\n")
    status = _STATUS.match(head)
    if not (status and complete):
        return None
    lines = [line.partition(b":") for line in head.split(b"\r\n")[1:]]
    headers = [
        (printable(name.strip(b" \t").lower()), text.strip(b" \t")) for name, _, text in lines
    ]

    def header(name: str) -> str:
        return as_text(next((value for key, value in headers if key == name), b""))

    length = header("content-length")
    if method == "HEAD":
        body = b""
    elif header("transfer-encoding").lower() == "chunked":
        body = _unchunked(body)
    elif re.fullmatch("[0-9]{1,18}", length):
        if len(body) < int(length):
            headers.append((CUT_SHORT, b"%d bytes are missing" % (int(length) - len(body))))
        body = body[: int(length)]
    body = content.decompressed(body, header("content-encoding"))
    return Response(int(status[1]), head.replace(b"\r\n", b"\n"), headers, body)


def _unchunked(body: bytes) -> bytes:
    class Socket:
        def makefile(self, _: str) -> io.BytesIO:
            return io.BytesIO(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + body)

    socket: Any = Socket()
    reply = HTTPResponse(socket)
    with suppress(HTTPException):
        reply.begin()
        return reply.read()
    return body
