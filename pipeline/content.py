"""What both the gate and the proxy know about HTTP's headers and bodies."""

import io
import re
from collections.abc import Iterable

Headers = list[tuple[str, str]]
HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
BODY_LIMIT = 64 << 20
_CHARSET = re.compile(r"(?i)charset=\"?([\w.:-]+)")


class TooLarge(Exception):
    """A body is over BODY_LIMIT."""


def header(headers: Iterable[tuple[str, str]], name: str) -> str:
    return next((value for key, value in headers if key.lower() == name), "")


def method(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z_-]*", text.strip()):
        raise ValueError(f'"{text[:40]}" is not an HTTP method. Correct it.')
    return text.strip().upper()


def as_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def as_bytes(text: str) -> bytes:
    """Undoes `as_text`. Half an emoji, which browsers do export, becomes a question mark."""
    if text.isascii():
        return text.encode()
    return re.sub("[\ud800-\udc7f\udd00-\udfff]", "?", text).encode("utf-8", "surrogateescape")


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
