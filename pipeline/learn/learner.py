"""Turns what varies between runs of the old app into normalizers.

Each is a value's shape, anchored on the text before it. The anchor is the shortest that hides no
value which was steady. All the places of one kind of token share one normalizer. It names the
requests that showed the value, as nothing is known of any others.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline import console, pattern
from pipeline.compare.verdict import UNSTEADY
from pipeline.compare.view import View
from pipeline.learn import anchor, narrowing, shapes, volatile
from pipeline.learn.narrowing import Branch, Place, Sighting, Steady
from pipeline.learn.shapes import FRACTION, NUMBER, ORDER, PICK, TOKEN
from pipeline.learn.values import Spot
from pipeline.learn.volatile import Findings
from pipeline.recording.model import Answer
from pipeline.requestfile.outline import VOLATILE, Normalizer

_MOST_FORMS = 400
_MOST_NUMBERS = 40  # in one text
_MOST_ANCHORS = 12  # more make a token's pattern slow
_LONGEST_PATTERN = 20_000  # PCRE refuses a much longer one
_MOST_EXCEPTIONS = 100
_EXCEPTION_BYTES = 5  # enough to tell a steady token, and too little to give it away
_NAMES_A_TOKEN = re.compile(
    r"(?i)[cx]srf|(?<!an)nonce|sectok|sess(?:key|(?:ion)?_?id)|^_?(?:form_?)?token$"
)
_BINARY = re.compile(rb"\([\d,]+ bytes of binary, sha256 \w+\)")
Finder = Callable[[Sequence[bytes]], Findings]


class _Form(NamedTuple):
    """What some sightings have in common."""

    kind: str
    noun: str
    shape: str
    after: str  # a pattern for what must follow
    item: str
    has_a_size: bool
    is_head: bool
    name: str
    anchor: tuple[str, ...]  # the nearest first


class _Rule(NamedTuple):
    """For a value that is no token."""

    forms: list[_Form]
    branches: list[Branch]
    requests: set[str]
    is_clean: bool  # it would hide nothing that is steady in any other request either


@dataclass
class Learner:
    find: Finder = volatile.find
    unsteady: dict[int, str] = field(default_factory=dict)  # why, by an answer's number
    _sightings: dict[_Form, list[Sighting]] = field(default_factory=lambda: defaultdict(list))
    _varying: dict[tuple[int, int], Findings] = field(default_factory=dict)
    _unreadable: set[int] = field(default_factory=set)

    def see(self, answer: Answer, runs: Sequence[View]) -> None:
        """One answer, as each run gave it."""
        if len({tuple(part.kind for part in run) for run in runs}) > 1:
            self._give_up(answer, "calls, mails or files that come and go")
        elif len({run[0].text.partition(b"\n")[0] for run in runs}) > 1:
            self._give_up(answer, "its status")
        for position, parts in enumerate(zip(*runs, strict=False)):
            texts = [part.text for part in parts]
            if len(set(texts)) == 1 or answer.number in self._unreadable:
                continue
            if any(map(_BINARY.fullmatch, texts)):
                self.unsteady[answer.number] = "binary data"
                continue
            found = self._varying[answer.number, position] = self.find(texts)
            if len({spot.samples for spot in found.spots if spot.kind == NUMBER}) > _MOST_NUMBERS:
                found.note("a great many numbers, as on a status page")
                found.spots = [spot for spot in found.spots if spot.kind != NUMBER]
                found.troubled = [(0, len(texts[0]))]
            if found.trouble:
                self.unsteady[answer.number] = found.trouble
            floor = 0
            for spot in (each for each in found.spots if each.samples):
                self._add(_place(answer, position), texts[0], floor, spot)
                floor = spot.end

    def _give_up(self, answer: Answer, why: str) -> None:
        self.unsteady[answer.number] = why
        self._unreadable.add(answer.number)

    def _add(self, place: Place, text: bytes, floor: int, spot: Spot) -> None:
        before, name, depth = anchor.before(text, spot.start, floor, place.is_head)
        form = _Form(
            *(spot.kind, spot.noun, spot.shape, _after(text, spot), spot.item, spot.has_a_size),
            *(place.is_head, name, tuple(before[:depth])),
        )
        self._sightings[form].append(Sighting(place, tuple(before), depth, spot.samples))

    def normalizers(self, first_run: Iterable[tuple[Answer, View]]) -> list[Normalizer]:
        """It takes every answer, the steady ones too."""
        groups = self._groups()
        forms = sorted((f for group, _ in groups for f in group), key=self._rarity)[:_MOST_FORMS]
        heads = {form: {f.is_head for f in group} for group, _ in groups for form in group}
        steady: dict[_Form, list[Steady]] = {form: [] for form in forms}
        for answer, view in first_run if forms else ():
            for position, part in enumerate(view if answer.number not in self._unreadable else ()):
                place = _place(answer, position)
                for form in (each for each in forms if place.is_head in heads[each]):
                    steady[form] += self._steady_in(place, part.text, form)
        found: list[Normalizer] = []
        others: list[_Rule] = []
        for group, is_general in groups:
            known = {form: steady[form] for form in group if form in steady}
            if known and group[0].kind == TOKEN:
                found += self._for_tokens(known, is_general)
            elif known:
                others += self._for_others(group[0], known[group[0]])
        found += map(self._written, _merged(others))
        return [each for each in found if len(each.pattern) <= _LONGEST_PATTERN]

    def is_sure(self) -> bool:
        """A token differs in any two runs. What has few values shows itself only by and by."""
        return all(form.kind in (TOKEN, FRACTION) for form in self._sightings)

    def _rarity(self, form: _Form) -> int:
        return -len(self._sightings[form])

    def _groups(self) -> list[tuple[list[_Form], bool]]:
        """The forms that share a normalizer, and whether that applies to every request.

        It does if the app calls their value a token, in any of its places.
        """
        values = {form: {s.samples[0] for s in seen} for form, seen in self._sightings.items()}
        tokens = [form for form in values if form.kind == TOKEN]
        named = {value for f in tokens if _NAMES_A_TOKEN.search(f.name) for value in values[f]}
        by_noun: dict[str, list[_Form]] = defaultdict(list)
        for form in tokens:
            by_noun[form.noun].append(form)
        groups = [([form], False) for form in values if form.kind != TOKEN]
        for noun, forms in by_noun.items():
            # Hex digits are rare enough to need next to no context.
            if len(forms) > _MOST_ANCHORS and noun != shapes.A_TOKEN:
                groups.append((self._with_short_anchors(forms), False))
            else:
                groups.append(([f for f in forms if named.isdisjoint(values[f])], False))
                groups.append(([f for f in forms if not named.isdisjoint(values[f])], True))
        return groups

    def _with_short_anchors(self, forms: list[_Form]) -> list[_Form]:
        short = [form._replace(name="", anchor=form.anchor[:1]) for form in forms]
        for form, sightings in zip(short, [*map(self._sightings.pop, forms)], strict=True):
            self._sightings[form] += sightings
        return [*dict.fromkeys(short)]

    def _steady_in(self, place: Place, text: bytes, form: _Form) -> Iterator[Steady]:
        if form.name.encode() not in text:
            return
        found = self._varying.get(place[:2], Findings())
        starts = [spot.start for spot in found.spots]
        finder = _pattern({(self._shape(form, self._sightings[form]), form.after): [form.anchor]})
        for start, end in pattern.compiled(finder).spans(text):
            last = bisect_right(starts, start) - 1
            if (last < 0 or found.spots[last].end <= start) and not found.is_troubled(start):
                yield Steady(place, anchor.context(text, start, place.is_head), text[start:end])

    def _for_tokens(
        self, steady: dict[_Form, list[Steady]], is_general: bool
    ) -> Iterator[Normalizer]:
        requests = {each.place.request for form in steady for each in self._sightings[form]}
        anchors: dict[tuple[str, str], list[tuple[str, ...]]] = defaultdict(list)
        for form, every in steady.items():
            counting = [each for each in every if is_general or each.place.request in requests]
            for branch in narrowing.branches(self._sightings[form], counting, len(form.anchor)):
                starts = sorted({each.value[:_EXCEPTION_BYTES] for each in branch.clashes})
                if len(starts) > _MOST_EXCEPTIONS:
                    self._cannot_tell(form, branch)
                    continue
                unless = f"(?!{'|'.join(map(pattern.literal, starts))})" if starts else ""
                anchors[unless + form.shape, form.after].append(branch.steps)
        if anchors:
            only = () if is_general else tuple(sorted(requests))
            yield Normalizer(
                _name([*steady]), _pattern(anchors), VOLATILE, _scope(steady), only, is_random=True
            )

    def _for_others(self, form: _Form, steady: list[Steady]) -> Iterator[_Rule]:
        sightings = self._sightings[form]
        requests = {each.place.request for each in sightings}
        together, is_clean = list[Branch](), True
        for branch in narrowing.branches(sightings, steady, len(form.anchor)):
            if narrowing.are_steady_by_chance(branch.sightings, branch.clashes):
                requests |= {each.place.request for each in branch.clashes}
            elif clashes := [each for each in branch.clashes if each.place.request in requests]:
                # The same request may be steady in another sequence.
                identities = {each.place.identity for each in branch.sightings}
                if identities.isdisjoint(each.place.identity for each in clashes):
                    yield _Rule([form], [branch], identities, is_clean=False)
                else:
                    self._cannot_tell(form, branch)
                continue
            else:
                is_clean &= not branch.clashes
            together.append(branch)
        if together:
            yield _Rule([form], together, requests, is_clean)

    def _written(self, rule: _Rule) -> Normalizer:
        form, sightings = rule.forms[0], [s for each in rule.branches for s in each.sightings]
        anchors = [each.steps for each in rule.branches]
        return Normalizer(
            _name(rule.forms),
            _pattern({(self._shape(form, sightings), form.after): anchors}),
            UNSTEADY if form.kind == PICK else VOLATILE,
            _scope(rule.forms),
            tuple(sorted(rule.requests)),
            is_random=form.has_a_size and all(shapes.is_a_code(each.samples) for each in sightings),
            sort=form.item,
        )

    @staticmethod
    def _shape(form: _Form, sightings: Sequence[Sighting]) -> str:
        return shapes.sized({s.samples for s in sightings}) if form.has_a_size else form.shape

    def _cannot_tell(self, form: _Form, branch: Branch) -> None:
        why = f"{_name([form])}, which cannot be told from steady ones beside it"
        self.unsteady |= {each.place.number: why for each in branch.sightings}


def _merged(rules: Sequence[_Rule]) -> list[_Rule]:
    """Those that differ in their anchors alone become one. Each number keeps a size of its own."""
    found: dict[object, _Rule] = {}
    for at, rule in enumerate(rules):
        form = rule.forms[0]
        key = form._replace(name="", anchor=()) if rule.is_clean and not form.has_a_size else at
        one = found.get(key, _Rule([], [], set(), True))
        found[key] = _Rule(
            one.forms + rule.forms, one.branches + rule.branches, one.requests | rule.requests, True
        )
    return [*found.values()]


def _place(answer: Answer, position: int) -> Place:
    return Place(answer.number, position, answer.request, answer.identity, position == 0)


def _after(text: bytes, spot: Spot) -> str:
    following = text[spot.end : spot.end + 1]
    if spot.kind in (ORDER, PICK):  # their shapes say where they end
        return ""
    if spot.kind == TOKEN and spot.shape.startswith("[0-9") and not following.isalnum():
        return "(?![0-9A-Za-z])"
    return "(?m:$)" if following in (b"", b"\n") else f"(?={anchor.pattern_for(following)})"


def _pattern(anchors: dict[tuple[str, str], list[tuple[str, ...]]]) -> str:
    """It takes the anchors of each shape and what follows that."""
    ways = anchors.items()
    return "|".join(rf"{anchor.either(steps)}\K{shape}{after}" for (shape, after), steps in ways)


def _name(forms: Sequence[_Form]) -> str:
    names = [*dict.fromkeys(form.name for form in forms if form.name)]
    return f"{forms[0].noun} after {console.some(names, 3)}" if names else forms[0].noun


def _scope(forms: Iterable[_Form]) -> str:
    scopes = {"headers" if form.is_head else "body" for form in forms}
    return scopes.pop() if len(scopes) == 1 else "all"
