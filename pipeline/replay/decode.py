"""The bytes that came back -> a status, headers and the body as a client would see it."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pipeline import content
from pipeline.content import Headers, header
from pipeline.recording.model import CUT_SHORT

# Not http.client's parser: it drops every header after an odd one, and PHP lets odd ones out.
_STATUS = re.compile(rb"HTTP/\S+ +(\d{3})\b")


@dataclass(frozen=True)
class Response:
    status: int
    head: bytes
    headers: Headers  # lower-case names; the values as Latin-1
    body: bytes


def response(raw: bytes, method: str) -> Response | None:
    """None when it is not HTTP. Raises TooLarge."""
    head, complete, body = raw.partition(b"\r\n\r\n")
    status = _STATUS.match(head)
    if not (status and complete):
        return None
    lines = [line.partition(":") for line in head.decode("latin-1").split("\r\n")[1:]]
    headers = [(name.strip(" \t").lower(), value.strip(" \t")) for name, _, value in lines]
    length = header(headers, "content-length")
    if method == "HEAD":
        body = b""
    elif header(headers, "transfer-encoding").lower() == "chunked":
        body = _unchunked(body)
    elif re.fullmatch("[0-9]{1,18}", length):
        if len(body) < int(length):
            headers.append((CUT_SHORT, f"{int(length) - len(body)} bytes are missing"))
        body = body[: int(length)]
    body = content.decompressed(body, header(headers, "content-encoding"))
    return Response(int(status[1]), head.replace(b"\r\n", b"\n"), headers, body)


def _unchunked(body: bytes) -> bytes:
    from http.client import HTTPException, HTTPResponse

    class Socket:
        def makefile(self, _: str) -> io.BytesIO:
            return io.BytesIO(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + body)

    socket: Any = Socket()
    reply = HTTPResponse(socket)
    with suppress(HTTPException):
        reply.begin()
        return reply.read()
    return body
