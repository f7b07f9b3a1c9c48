"""Queries and bodies as fields, so that two spellings of one request compare equal."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from pipeline import content
from pipeline.content import as_bytes, as_text

Fields = tuple[tuple[str, str], ...]
_BOUNDARY = re.compile(r'(?i)boundary="?([^";]+)')
_TYPE = re.compile(rb"(?im)^content-type: *([^\r\n\0]*)")
_DISPOSITION = re.compile(rb'(?i)\b(name|filename)="([^"]*)"')


def of_query(query: str, ignored: Collection[str] = ()) -> Fields:
    """Sorted by name. The values of one name keep their order, as PHP's `a[]` does."""
    pairs = parse_qsl(query, keep_blank_values=True, errors="surrogateescape")
    return tuple(sorted((pair for pair in pairs if pair[0] not in ignored), key=lambda p: p[0]))


class Part(NamedTuple):
    name: str
    filename: str | None
    data: bytes
    type: str


def boundary(content_type: str) -> bytes:
    found = _BOUNDARY.search(content_type)
    return as_bytes(found[1]) if found else b""


def multipart(content_type: str, body: bytes) -> Iterator[Part]:
    between = boundary(content_type)
    for part in (b"\r\n" + body).split(b"\r\n--" + between) if between else ():
        head, _, value = part.partition(b"\r\n\r\n")
        names = {key.lower(): as_text(text) for key, text in _DISPOSITION.findall(head)}
        if b"name" in names:
            kind = _TYPE.search(head)
            yield Part(
                names[b"name"], names.get(b"filename"), value, as_text(kind[1]) if kind else ""
            )


def readings(content_type: str, body: bytes, ignored: Collection[str] = ()) -> list[object]:
    """Values that are equal for bodies that mean the same, the most exact first."""
    if content.media_type(content_type).startswith("multipart/"):
        parts = [part[:3] for part in multipart(content_type, body) if part.name not in ignored]
        # Browsers leave an uploaded file's bytes out of a HAR, so its name may stand for it.
        by_name = sorted((name, file or as_text(value)) for name, file, value in parts)
        return [frozenset(Counter(parts).items()), tuple(by_name)] if parts else [body]
    return [_reading(content_type, body, ignored) if body else body]


def _reading(content_type: str, body: bytes, ignored: Collection[str]) -> object:
    kind = content.media_type(content_type)
    if kind == "application/x-www-form-urlencoded" and body[:1] not in b"{[<":
        return of_query(as_text(body), ignored)
    with suppress(ValueError, RecursionError, ArithmeticError):
        return _frozen(json.loads(body, parse_float=Decimal, parse_int=Decimal), ignored)
    for name in ignored:
        body = element(re.escape(name)).sub(rb"\1", body)
    return body


def element(name: str) -> re.Pattern[bytes]:
    """An XML element's start tag, as group 1, and its text."""
    return re.compile(rb"(<(?:[\w.-]+:)?(?:%s)(?:\s[^<>]*)?(?<!/)>)[^<]+" % as_bytes(name))


def _frozen(value: Any, ignored: Collection[str]) -> object:
    if isinstance(value, dict):
        return frozenset((k, _frozen(v, ignored)) for k, v in value.items() if k not in ignored)
    if isinstance(value, list):
        return tuple(_frozen(item, ignored) for item in value)
    return repr(value).encode() if isinstance(value, bool) else value  # in Python, True == 1
