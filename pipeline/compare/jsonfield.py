"""Hides the values of named JSON fields, and leaves every other byte as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

Path = Sequence[str]  # keys and indexes; * is any
_BETWEEN = re.compile(r"[ \t\r\n,:]*")
_read = json.JSONDecoder(parse_int=len, parse_float=len, strict=False).raw_decode


def spans(text: bytes, start: int, path: Path) -> list[tuple[int, int]]:
    """Where the field's values are, in the JSON that begins at `start`. In other text, nowhere."""
    letters = text.decode("latin-1")  # one for each byte
    with suppress(ValueError, IndexError, RecursionError):
        return list(_at(letters, _next(letters, start), path))
    return []


def masked(value: bytes, replacement: bytes) -> bytes:
    """The kind of value still shows, so that an id which turns into null or a string differs."""
    if value[:1] == b'"':
        return json.dumps(replacement.decode(), ensure_ascii=False).encode()
    if value[:1].isalpha():
        return value
    return replacement + {b"{": b" (an object)", b"[": b" (a list)"}.get(value[:1], b"")


def _next(text: str, at: int) -> int:
    found = _BETWEEN.match(text, at)
    return found.end() if found else at


def _at(text: str, at: int, path: Path) -> Iterator[tuple[int, int]]:
    if not path:
        yield at, _read(text, at)[1]
    elif text[at] in "{[":
        for name, value in _members(text, at):
            if path[0] in ("*", name):
                yield from _at(text, value, path[1:])


def _members(text: str, at: int) -> Iterator[tuple[str, int]]:
    """Each key or index, and where its value begins."""
    is_object, index = text[at] == "{", 0
    at = _next(text, at + 1)
    while text[at] not in "}]":
        name = str(index)
        if is_object:
            end = _read(text, at)[1]
            name, at = json.loads(text[at:end].encode("latin-1")), _next(text, end)
        yield name, at
        at, index = _next(text, _read(text, at)[1]), index + 1
