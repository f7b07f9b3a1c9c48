"""The bytes of a body, from the many ways in which HARs keep one."""

import base64
import binascii
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote_plus, urlencode

from pipeline import content
from pipeline.content import as_bytes

Attachments = Callable[[str], bytes | None]
_BINARY = re.compile(
    r"image/(?!svg)|font/|audio/(?!.*mpegurl)|video/"
    r"|application/(?:x-)?(?:octet-stream|pdf|zip|gzip|wasm|protobuf|font-.*|msword|vnd\.ms-.*)$"
)
_CONTROL = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")
_MAGIC = 16  # characters, within which a binary format shows that it is one
_CHUNKS = re.compile(r'\[\s*"[\w+/=]*"\s*(?:,\s*"[\w+/=]*"\s*)*\]')
_PERCENT_ENCODED = re.compile(r"(?:[\w*.~+!'()-]|%[0-9A-F]{2})*", re.ASCII)


def stored(
    part: dict[str, Any], content_type: str, attachments: Attachments, compression: str = ""
) -> bytes | None:
    """Of a `content` or a `postData`. None when the HAR does not have it."""
    text = part.get("text")
    if not text:
        name = part.get("_file") or part.get("_sha1")
        return attachments(name) if name else None
    encoding = str(part.get("encoding") or part.get("_encoding") or "").lower()
    is_encoded = encoding == "base64" or part.get("_isBinary")
    if (compression or is_encoded) and _CHUNKS.fullmatch(text):
        decode = base64.b64decode if encoding == "base64" else bytes.fromhex
        with suppress(ValueError):
            packed = b"".join(map(decode, json.loads(text)))
            body = _unpacked(packed, compression)
            # Otherwise it is an answer that merely looks like Polly's list of chunks.
            if body is not packed or is_encoded:
                return body
    if encoding == "base64":
        with suppress(binascii.Error):
            return _unpacked(base64.b64decode(text.translate({45: 43, 95: 47}) + "=="), compression)
        return None
    return in_its_charset(text, content_type, part.get("mimeType") or "")


def is_binary(content_type: str) -> bool:
    return bool(_BINARY.match(content.media_type(content_type)))


def unmangled(part: dict[str, Any], content_type: str, body: bytes) -> bytes | None:
    """The body of a `content`, or None if its bytes were lost when it was saved as text."""
    text, size = str(part.get("text") or ""), part.get("size")
    if not text or as_bytes(text) != body or size == len(body):
        return body
    has_size = isinstance(size, int | float) and size > 0
    is_bytes = is_binary(content_type) or bool(_CONTROL.search(text[:_MAGIC]))
    if "\ufffd" in text:
        return None if is_bytes else body
    if is_bytes and (size == len(text) or (not has_size and re.search("[\x80-\x9f]", text))):
        with suppress(UnicodeError):
            return text.encode("latin-1")  # one character a byte
    return None if is_binary(content_type) and has_size else body


def has_lost_bytes(part: dict[str, Any], body: bytes) -> bool:
    """A browser saves a page as it showed it, with U+FFFD for each byte that it could not read."""
    return "\ufffd" in str(part.get("text")) and part.get("size") != len(body)


def as_sent(body: bytes, content_type: str, length: str) -> bytes:
    """Firefox keeps a request one character a byte. Its length tells, or else its C1 controls."""
    try:
        narrow = body.decode().encode("latin-1")
    except UnicodeError:
        return body
    if length in (str(len(body)), str(len(narrow))):
        return narrow if length == str(len(narrow)) else body
    return narrow if "multipart/" in content_type and re.search(rb"[\x80-\x9f]", narrow) else body


def in_its_charset(text: str, content_type: str, mime_type: str = "") -> bytes:
    """A HAR holds text as Unicode, whatever the server sent."""
    charset = content.charset(content_type) or content.charset(mime_type)
    if charset == "utf-8" or (not charset and text.isascii()):
        return as_bytes(text)
    from w3lib import encoding

    if not charset and re.search("html|xml", content_type):
        charset = encoding.html_body_declared_encoding(text) or ""
    # A browser exports what it read, and reads Latin-1 and some others as larger charsets.
    for codec in (charset, encoding.resolve_encoding(charset) or ""):
        with suppress(LookupError, UnicodeError):
            return text.encode(codec)
    return as_bytes(text)


def _unpacked(body: bytes, compression: str) -> bytes:
    try:
        return content.decompressed(body, compression)
    except content.TooLarge:
        raise ValueError from None


def from_params(params: list[dict[str, Any]], content_type: str) -> tuple[bytes, str]:
    """A form's body and its type."""
    pairs = [(str(each["name"]), str(each.get("value") or "")) for each in params]
    if content.media_type(content_type) != "multipart/form-data":
        # Chrome leaves the values percent-encoded; other tools decode them.
        values = "".join(value for _, value in pairs)
        has_escapes = re.search("%[0-9A-F]{2}", "".join(map("".join, pairs)))
        if has_escapes and _PERCENT_ENCODED.fullmatch(values):
            pairs = [(unquote_plus(name), unquote_plus(value)) for name, value in pairs]
        form = urlencode([(as_bytes(name), as_bytes(value)) for name, value in pairs])
        return form.encode(), "application/x-www-form-urlencoded"
    from urllib3 import encode_multipart_formdata

    fields: list[Any] = [
        (name, (each["fileName"], value) if each.get("fileName") else value)
        for each, (name, value) in zip(params, pairs, strict=True)
    ]
    return encode_multipart_formdata(fields, "hopgate-boundary")
