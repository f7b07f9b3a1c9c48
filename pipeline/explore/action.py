"""An action is a request that a user can make. A trail is the actions from a fresh start."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_plus

from pipeline import assets
from pipeline.draft import captures

QUERY, FORM, HEADER, PATH = "query", "form", "header", "path"
# Kinds of field, beside the types of <input>.
HIDDEN, SELECT, BUTTON, FILE, CHECKBOX = "hidden", "select", "submit", "file", "checkbox"
VARYING = "varying"  # it must be captured from the answer that showed it
CAPTURED = "captured"  # its value holds a placeholder already
_CHOSEN = (HIDDEN, SELECT, BUTTON, FILE, CHECKBOX, VARYING, CAPTURED, "radio")
_IS_DATA = re.compile(r"^$|^-?\d|\d{2}|[\s%+@]|.{60}")
# Some apps make a field's name anew for each session.
RANDOM_NAME = re.compile(r"(?<![0-9A-Za-z])[0-9a-f]{12,64}(?![0-9A-Za-z])")
_TIMESTAMP = re.compile(r"(?<!\d)1[4-9]\d{8}(?!\d)")


class Token(NamedTuple):
    source: "Action"  # whose answer shows it
    capture: Any  # as a request file has it


class Field(NamedTuple):
    place: str
    name: str  # empty for a part of a query that has no =
    value: str = ""  # of a file, the name of a sample
    kind: str = HIDDEN
    options: tuple[str, ...] = ()
    is_sent: bool = True
    is_required: bool = False
    hint: str = ""  # what the page says of the value that it wants
    token: Token | None = None
    name_token: Token | None = None  # for the random part of its name

    @property
    def steady_name(self) -> str:
        return RANDOM_NAME.sub("*", self.name) if len(self.name) > 11 else self.name

    @property
    def is_typed(self) -> bool:
        return self.kind not in _CHOSEN

    @property
    def is_word(self) -> bool:
        """Many apps route by a word, as in ?page=about. Ids and typed text route nothing."""
        return self.kind in (HIDDEN, BUTTON) and self.is_sent and not is_data(self.value)


@dataclass(frozen=True, eq=False)
class Action:
    method: str
    path: str  # or a command, with the method RUN
    fields: tuple[Field, ...] = ()
    is_scripted: bool = False
    is_form: bool = False
    is_json: bool = False
    is_embedded: bool = False  # an image or a frame, which a browser loads unasked
    rest: Mapping[str, Any] = field(default_factory=dict)  # more keys of its request

    @cached_property
    def page(self) -> str:
        """The path, whatever its ids."""
        if self.method == RUN:
            return self.path
        parts = self.path.removesuffix("index.php").split("/")
        return "/".join("#" if "." not in p and p and is_data(p) else p for p in parts)

    @cached_property
    def words(self) -> tuple[tuple[str, str], ...]:
        return tuple(
            (_general(each.steady_name), each.value) for each in self.fields if each.is_word
        )

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted({_general(each.steady_name) for each in self.fields}))

    @cached_property
    def shape(self) -> str:
        """The same for actions that differ only in ids, tokens and what is typed."""
        return repr((self.method, self.page, sorted(set(self.words)), self.names))

    @cached_property
    def identity(self) -> str:
        """The same for actions that differ only in their tokens."""
        sent = [
            (each.steady_name, "" if each.kind == VARYING else each.value, len(each.options))
            for each in self.fields
            if each.is_sent
        ]
        path = self.path.removesuffix("index.php")
        for each in self.fields:
            path = path.replace(each.value, "") if each.place == PATH else path
        return repr((self.method, path, sent, self.rest))

    @cached_property
    def label(self) -> str:
        """Its path and its first words."""
        return " ".join([self.page, *(value[:40] for _, value in self.words[:3])])

    @property
    def stands_alone(self) -> bool:
        """Whether it can be sent without the page that showed it."""
        needs_more = any(
            each.kind in (VARYING, CAPTURED) or each.steady_name != each.name
            for each in self.fields
        )
        return not (needs_more or self.rest or (self.is_form and self.method != "GET"))

    def is_named(self, pattern: str, by_its_fields: bool = False) -> bool:
        """By one of the patterns under [names] in configs/exploring.toml."""
        text = self.identity if by_its_fields else self.label
        return bool(re.search(assets.table("exploring")["names"][pattern], text))

    def with_fields(self, fields: Iterable[Field]) -> "Action":
        return replace(self, fields=tuple(fields))

    def changed(self, changes: Mapping[int, Field]) -> "Action":
        return self.with_fields(changes.get(at, each) for at, each in enumerate(self.fields))

    def plus(self, more: Iterable[Field]) -> "Action":
        """A field of the same name is replaced."""
        added = {each.name: each for each in more}
        kept = [added.pop(each.name, each) for each in self.fields]
        return self.with_fields([*kept, *added.values()])


Trail = tuple[Action, ...]
RUN = "run"


def is_data(value: str) -> bool:
    return bool(_IS_DATA.search(value))


def _general(name: str) -> str:
    return re.sub(r"\d+", "#", name)


@lru_cache(maxsize=20_000)
def given(place: str, name: str, value: str) -> Field:
    """A value that the page chose, and no person."""
    varies = captures.varies(name, value) or _TIMESTAMP.search(value)
    return Field(place, name, value, VARYING if varies else HIDDEN)


def pairs(place: str, query: str) -> list[Field]:
    parts = (
        part.partition("=") for part in query.split("&") if part and not _TIMESTAMP.fullmatch(part)
    )
    return [
        given(place, _unquoted(name), _unquoted(value))
        if equals
        else given(place, "", _unquoted(name))
        for name, equals, value in parts
    ]


def _unquoted(text: str) -> str:
    return unquote_plus(text, errors="surrogateescape")


def quoted(text: str) -> str:
    return quote(text, safe="/:@,;=!*()[]~$", errors="surrogateescape")


@lru_cache(maxsize=20_000)
def link(url: str, is_embedded: bool = False) -> Action:
    path, _, query = url.partition("?")
    tokens = [
        Field(PATH, "key", part, VARYING)
        for part in path.split("/")
        if re.fullmatch(r"(?=.*\d)[A-Za-z0-9]{20,}", part)
    ]
    return Action("GET", path, (*tokens, *pairs(QUERY, query)), is_embedded=is_embedded)
