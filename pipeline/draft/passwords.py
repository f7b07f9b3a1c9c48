"""Tells which fields of a recorded request hold a password, whatever they are called."""

import re
from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser

from pipeline import assets
from pipeline.content import as_text

_MOST_IN_A_SIGN_IN = 4


def reads_as(kind: str, text: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return bool(re.search(assets.table("secrets")[kind], words, re.IGNORECASE | re.VERBOSE))


class Passwords:
    def __init__(self, pages: Iterable[bytes], typed: Iterable[str] = ()) -> None:
        self._typed = set(typed)
        self._masked: set[str] = set()  # by the pages' own inputs
        self._shown: set[str] = set()
        self._values = set(self._typed)
        self._in_this_request: set[str] = set()
        for page in (LexborHTMLParser(as_text(each).encode(errors="replace")) for each in pages):
            for field in (node.attributes for node in page.css("input, select, textarea, button")):
                hint = f"{field.get('type')} {field.get('autocomplete')}".lower()
                names = filter(None, (field.get("name"), field.get("id")))
                (self._masked if "password" in hint else self._shown).update(names)

    def look_at(self, path: str, fields: list[tuple[str, str]]) -> None:
        """Where no page says what a field is, all of a sign-in but the user's name is secret."""
        users = {name for name, _ in fields if reads_as("user_names", name)}
        unknown = {name for name, value in fields if len(value) > 3} - users - self._shown
        unknown -= {name for name in unknown if reads_as("beside_a_password", name)}
        has_one = any(self._is_named_so(name) or value in self._typed for name, value in fields)
        is_sign_in = reads_as("sign_in_paths", path) or (users and len(unknown) == 1)
        is_small = len(unknown) <= _MOST_IN_A_SIGN_IN
        self._in_this_request = unknown if is_sign_in and is_small and not has_one else set()

    def is_one(self, name: str, value: str) -> bool:
        found = value in self._values or self._is_named_so(name) or name in self._in_this_request
        self._values.update([value] if found and len(value) >= 6 else [])
        return bool(found and value)

    def was_typed(self, value: str) -> bool:
        return value in self._typed

    def _is_named_so(self, name: str) -> bool:
        return name in self._masked or reads_as("password_names", name)
