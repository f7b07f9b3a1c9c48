"""What both the gate and the proxy know about HTTP bodies."""

import io
import re
from collections.abc import Iterable

BODY_LIMIT = 64 << 20
_CHARSET = re.compile(r"(?i)charset=\"?([\w.:-]+)")


class TooLarge(Exception):
    """A body is over BODY_LIMIT."""


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def charset(content_type: str) -> str:
    match = _CHARSET.search(content_type)
    return match[1].lower() if match else ""


def decompressed(body: bytes, content_encoding: str) -> bytes:
    """The body as a client sees it. One that is not really compressed comes back as it is."""
    if not (body and content_encoding):
        return body
    import urllib3

    reply = urllib3.HTTPResponse(
        io.BytesIO(body), {"content-encoding": content_encoding}, preload_content=False
    )
    try:
        return gathered(reply.stream(1 << 20)) or body
    except urllib3.exceptions.DecodeError:
        return body


def gathered(chunks: Iterable[bytes]) -> bytes:
    whole = bytearray()
    for chunk in chunks:
        whole += chunk
        if len(whole) > BODY_LIMIT:
            raise TooLarge
    return bytes(whole)


def utf8(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None
