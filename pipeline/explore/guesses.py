"""Requests that no page shows, from the code that a request has just run for the first time."""

import posixpath
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from pipeline.code.probe import ProbeMap
from pipeline.explore import source, values
from pipeline.explore.action import FILE, FORM, HIDDEN, QUERY, RUN, VARYING, Action, Field
from pipeline.explore.source import Compared, Read

_MOST_VALUES = 3
_MOST_IDS = 4
_MOST_FIELDS = 30
_MOST_SIBLINGS = 200
_AFFIX = r"(?:controller|action|page|module|class|view|mod|do|ctrl|\.inc|\.class|[._-])*"
_PATH = "/"  # in place of a field's name, for a part of the path


class Guess(NamedTuple):
    kind: str
    group: object
    action: Action
    how: str
    words: tuple[tuple[str, str], ...] = ()  # it is of no use once a page has linked to these


class _Slot(NamedTuple):
    """A word of a request, and the others that could stand in its place."""

    name: str
    value: str
    others: dict[str, str]  # with the file that each names


class Guesses:
    def __init__(self, probes: ProbeMap, read: Callable[[str], bytes | None]) -> None:
        self._probes, self._read = probes, read
        self._files = {file.path: file for file in probes.files}
        self._folders: dict[str, dict[str, str]] = defaultdict(dict)
        for path in sorted(self._files):
            inside = path
            while inside:
                inside, name = posixpath.split(inside)
                self._folders[inside].setdefault(name.removesuffix(".php"), path)
        self._facts: dict[str, dict[int, list[Read | Compared]]] = {}
        self._variables: dict[str, str] = {}  # the parameter that each was given
        self._values: dict[str, list[str]] = defaultdict(list)  # that pages gave each name
        self._tokens: dict[str, Field] = {}
        self._ids: dict[str, Counter[str]] = defaultdict(Counter)  # their names, by page
        self._done: set[object] = set()
        self.loaded: set[str] = set()

    def text(self, path: str) -> str:
        return (self._read(path) or b"").decode(errors="replace")

    def note(self, action: Action, needs_a_state: bool) -> None:
        """Remembers the values that a page has shown."""
        for each in action.fields:
            known = self._values[each.name.lower()]
            if each.token and each.token.source.stands_alone and not needs_a_state:
                self._tokens.setdefault(each.name, each)
            elif each.kind == HIDDEN and each.value:
                if len(known) < _MOST_VALUES and each.value not in known:
                    known.append(each.value)
                if each.place == QUERY and each.value.isdigit() and each.name.lower()[-2:] == "id":
                    self._ids[action.page][each.name] += 1

    def shown(self, name: str) -> list[str]:
        return self._values.get(name.lower()) or []

    def value_for(self, name: str) -> str:
        return next(iter(self.shown(name)), None) or values.fitting(Field(FORM, name, kind="text"))

    def after(self, action: Action, new: Iterable[int], visitor: str | None) -> Iterator[Guess]:
        if action.method == RUN:
            return
        ran: dict[str, list[Read | Compared]] = defaultdict(list)
        for each in sorted(new):
            if found := self._probes.find(each):
                self.loaded.add(found[0])
                ran[found[0]] += self._facts_of(found[0]).get(each, ())
        for path in sorted(ran):
            yield from self._parameters(action, path, ran[path])
        yield from self._routes(action, sorted(ran), visitor)

    def _facts_of(self, path: str) -> dict[int, list[Read | Compared]]:
        """By the probe that stands for each one's statement."""
        if path not in self._facts:
            file, by_probe = self._files[path], defaultdict(list)
            starts = sorted(
                (line, -at) for at, probe in enumerate(file.probes) for line in probe.lines
            )
            for fact in source.facts(self.text(path)) if starts else ():
                line = starts[max(bisect_right(starts, (fact.line, 1)) - 1, 0)][0]
                for _, at in starts[bisect_right(starts, (line - 1, 1)) :][:8]:
                    if line in file.probes[-at].lines:
                        by_probe[file.first_id - at].append(fact)
            self._facts[path] = by_probe
        return self._facts[path]

    def _parameters(self, action: Action, path: str, ran: list[Read | Compared]) -> Iterator[Guess]:
        every = [fact for listed in self._facts[path].values() for fact in listed]
        reads = {each.name: each for each in every if isinstance(each, Read)}
        for each in (each for each in reads.values() if each.variable):
            self._variables.setdefault(each.variable, each.name)
        own = {each.variable: each.name for each in reads.values()}
        sent = {each.name.partition("[")[0]: each for each in action.fields}
        wanted: dict[str, list[str]] = defaultdict(list)
        for fact in ran:
            if isinstance(fact, Compared):
                named = (own.get(fact.subject), fact.subject, self._variables.get(fact.subject))
                if name := next((each for each in named if each in sent or each in reads), None):
                    wanted[name] += fact.constants
            elif fact.name not in sent:
                wanted[fact.name] += []
        missing = [self._field(action, read) for name, read in reads.items() if name not in sent]
        posted = [each for each in missing if each.place == FORM]
        for name, constants in wanted.items():
            field = sent.get(name) or self._field(action, reads[name])
            if field.kind in (VARYING, FILE) and name in sent:
                continue
            tried = [] if name in sent else [field.value, *self.shown(name)[1:2]]
            for value in dict.fromkeys([*constants, *tried[: 2 - bool(constants)]]):
                chosen = field._replace(value=value, is_sent=True)
                if constants:
                    chosen = chosen._replace(kind=HIDDEN, token=None)
                if self._is_new(action.page, path, name, value):
                    how = f"with {name}" + f"={value}" * (chosen.kind != VARYING)
                    group = (action.page, path, name if constants else "")
                    yield Guess("parameter", group, _with(action, [chosen]), how)
                    rest = posted if field.place == FORM else missing
                    others = [each for each in rest if each.name != name][:_MOST_FIELDS]
                    if others and (constants or self._is_new(action.page, path, field.place)):
                        whole = _with(action, [chosen, *others])
                        yield Guess("parameter", group, whole, f"{how} and more")

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._done
        self._done.add(key)
        return is_new

    def _field(self, action: Action, read: Read) -> Field:
        place = read.place or (QUERY if action.method == "GET" else FORM)
        if token := self._tokens.get(read.name):
            return token._replace(place=FORM if place == FILE else place)
        if shown := self.shown(read.name):
            return Field(FORM if place == FILE else place, read.name, shown[0])
        field = (
            Field(FORM, read.name, kind=FILE)
            if place == FILE
            else Field(place, read.name, kind="text")
        )
        return field._replace(value=values.fitting(field))

    def _routes(self, action: Action, files: list[str], visitor: str | None) -> Iterator[Guess]:
        """A word that names a file that ran may name the files beside it, or a class's methods."""
        words = [(each.name, each.value) for each in action.fields if each.is_word]
        words += [
            (_PATH, part)
            for part in action.path.split("/")
            if re.fullmatch(r"[A-Za-z][\w-]*", part) and not action.path.endswith(".php")
        ]
        files = [each for each in files if not action.path.endswith(f"/{each}")]
        for name, value in words:
            for slot in self._named_files(name, value, files):
                own = source.methods(self.text(slot.others[value]))
                called = next(
                    filter(None, (_named(n, v, own) for n, v in words if (n, v) != (name, value))),
                    None,
                )
                for other, path in slot.others.items():
                    is_own = other == value
                    if not (called or not is_own) or not self._is_new(
                        visitor, action.page, name, path, bool(called)
                    ):
                        continue
                    moved = _put(action, slot, other)
                    if called is None:
                        group = (action.page, name, value)
                        yield Guess("route", group, moved, "", ((name, other),))
                        continue
                    moved = moved if is_own else self._with_ids(moved)
                    alike = _like(called, source.methods(self.text(path)))
                    for method in alike:
                        words_ = ((name, other), (called.name, method))
                        yield Guess("route", path, _put(moved, called, method), "", words_)

    def _named_files(self, name: str, value: str, files: list[str]) -> Iterator[_Slot]:
        wanted = value.lower().replace("_", "").replace("-", "")
        for path in (
            each for each in files if wanted in each.lower().replace("_", "").replace("-", "")
        ):
            parts = path.removesuffix(".php").split("/")
            for depth in range(len(parts) - 1, max(len(parts) - 3, -1), -1):
                beside = self._folders["/".join(parts[:depth])]
                if _named(name, value, [parts[depth]]) and len(beside) <= _MOST_SIBLINGS:
                    spelled = _like(_Slot(name, value, {parts[depth]: ""}), beside)
                    yield _Slot(
                        name, value, {w: beside[n] for w, n in spelled.items()} | {value: path}
                    )
                    return

    def _with_ids(self, action: Action) -> Action:
        """Another part of the app may ask for other ids."""
        names = {each.name for each in action.fields}
        usual = [name for name, _ in self._ids[action.page].most_common(_MOST_IDS)]
        return action.plus(
            Field(QUERY, name, self.shown(name)[0]) for name in usual if name not in names
        )


def _with(action: Action, fields: list[Field]) -> Action:
    if action.method == "GET" and any(each.place == FORM for each in fields):
        action = replace(action, method="POST", is_form=True)
    return action.plus(fields)


def _put(action: Action, slot: _Slot, value: str) -> Action:
    if slot.name == _PATH:
        parts = [value if part == slot.value else part for part in action.path.split("/")]
        return replace(action, path="/".join(parts))
    return action.with_fields(
        each._replace(value=value) if each.name == slot.name else each for each in action.fields
    )


def _around(value: str, name: str) -> re.Match[str] | None:
    word = "[_-]?".join(map(re.escape, re.split("[_-]", value)))
    return re.fullmatch(rf"(?i)({_AFFIX})({word})({_AFFIX})", name)


def _named(field: str, value: str, names: Iterable[str]) -> _Slot | None:
    """If the value is one of the names, as `edit` is `editAction`."""
    found = next((each for each in names if _around(value, each)), None)
    return _Slot(field, value, {found: ""}) if found else None


def _like(example: _Slot, names: Iterable[str]) -> dict[str, str]:
    """The word for each name, made as the example's word is made from its name."""
    found = _around(example.value, next(iter(example.others)))
    if found is None:
        return {}
    before, word, after = found.groups()
    words = {
        name.removeprefix(before).removesuffix(after): name
        for name in names
        if name.startswith(before) and name.endswith(after)
    }
    is_lower = word != example.value and example.value.islower()
    return {
        (w.lower() if is_lower else w): n for w, n in words.items() if re.fullmatch(r"[\w-]+", w)
    }
