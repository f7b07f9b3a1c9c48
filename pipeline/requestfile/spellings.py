"""The ways in which an answer escapes a value, and how a browser reads each."""

import html
import re
from collections.abc import Callable, Iterable
from html.entities import html5
from typing import Literal
from urllib.parse import unquote_plus

Spelling = Literal["html", "json", "url"]
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|(\w{1,32}));", re.ASCII)
_ESCAPE = re.compile(r"(?s)((?:\\u[0-9a-fA-F]{4})+)|\\x([0-9a-fA-F]{2})|\\(.)")
_CONTROLS = dict(zip("bfnrt", "\b\f\n\r\t", strict=True))


def _from_html(text: str) -> str:
    """Whole entities only: in an attribute, `a&copy=1` is no copyright sign."""
    return _ENTITY.sub(
        lambda found: html5.get(f"{found[1]};", found[0]) if found[1] else html.unescape(found[0]),
        text,
    )


def _from_json(text: str) -> str:
    """With the escapes that only a script's strings have."""

    def read(found: re.Match[str]) -> str:
        if found[1]:
            return bytes.fromhex(found[1].replace("\\u", "")).decode("utf-16-be", "replace")
        return chr(int(found[2], 16)) if found[2] else _CONTROLS.get(found[3], found[3])

    return _ESCAPE.sub(read, text)


_READERS: dict[Spelling, Callable[[str], str]] = {
    "html": _from_html,
    "json": _from_json,
    "url": lambda text: unquote_plus(text, errors="surrogateescape"),
}


def decoded(text: str, spellings: Iterable[Spelling]) -> str:
    """The outermost spelling comes first."""
    for each in spellings:
        text = _READERS[each](text)
    return text
