"""Turns the values that vary between runs of the old app into normalizers.

Each is a value's shape, anchored on the text before it. The anchor is the shortest that hides no
value which was steady, so one normalizer serves all the pages that share the value, and hides
nothing beside it. It names those pages, as nothing is known of any others.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product

from pipeline import diff, pattern
from pipeline.compare.verdict import UNSTEADY
from pipeline.compare.view import Part, View, Viewer
from pipeline.learn import anchor, volatile
from pipeline.learn.volatile import Findings, Spot
from pipeline.recording.model import Answer
from pipeline.requestfile.outline import VOLATILE, Normalizer

MOST_NORMALIZERS = 200
_MOST_NUMBERS = 40
_NAMES_A_TOKEN = re.compile(
    r"(?i)[cx]srf|(?<!an)nonce|sectok|sess(?:key|(?:ion)?_?id)|^_?(?:form_?)?token$"
)
Texts = Iterable[tuple[int, str, View]]  # each answer's number, request and normalized view
_Place = tuple[int, int, int]  # the answer, the part and the offset


@dataclass
class _Sighting:
    place: _Place
    request: str
    before: list[str]  # patterns for the text before it, the nearest first
    values: frozenset[bytes]


@dataclass(frozen=True)
class _Form:
    """What the normalizers for some sightings have in common."""

    scope: str
    anchor: tuple[str, ...]  # the nearest first
    shapes: tuple[str, ...]
    gaps: tuple[str, ...]  # between values too close together to be anchored apart
    after: str
    name: str
    is_token: bool  # by the app's own word


@dataclass
class Learner:
    unsteady: dict[int, str] = field(default_factory=dict)
    _sightings: dict[_Form, list[_Sighting]] = field(default_factory=lambda: defaultdict(list))
    _varying: set[_Place] = field(default_factory=set)
    _findings: dict[tuple[int, int], Findings] = field(default_factory=dict)
    _unreadable: set[int] = field(default_factory=set)

    def see(self, number: int, request: str, runs: Sequence[View]) -> None:
        """One answer, as each run gave it."""
        first = runs[0]
        if any([part.kind for part in run] != [part.kind for part in first] for run in runs):
            self.unsteady[number] = "calls, mails or files that come and go"
            self._unreadable.add(number)
            return
        for position, parts in enumerate(zip(*runs, strict=True)):
            texts = [part.text for part in parts]
            if len(set(texts)) == 1:
                continue
            if parts[0].kind == "head" and len({text.partition(b"\n")[0] for text in texts}) > 1:
                self.unsteady[number] = "its status"
                self._unreadable.add(number)
                return
            found = volatile.find(texts)
            numbers = [spot for spot in found.spots if spot.is_number]
            if len({texts[0][spot.start : spot.end] for spot in numbers}) > _MOST_NUMBERS:
                found.note("a great many numbers, as on a status page")
                found.spots = [spot for spot in found.spots if not spot.is_number]
                found.troubled = [(0, len(texts[0]))]
            if found.trouble:
                self.unsteady[number] = found.trouble
                self._findings[number, position] = Findings([], found.trouble, found.troubled)
            for floor, cluster in _clusters(texts[0], found.spots):
                self._add(parts[0], (number, position, cluster[0].start), request, floor, cluster)

    def _add(self, part: Part, place: _Place, request: str, floor: int, spots: list[Spot]) -> None:
        text, start, end = part.text, spots[0].start, spots[-1].end
        before, name, depth = anchor.before(text, start, floor, part.kind == "head")
        gaps = tuple(anchor.pattern_for(text[a.end : b.start]) for a, b in pairwise(spots))
        following = text[end : end + 1]
        after = "$" if following in (b"", b"\n") else anchor.pattern_for(following)
        nouns = " and ".join(dict.fromkeys(spot.noun for spot in spots))
        shapes = tuple(spot.shape for spot in spots)
        title = f"{nouns} after {name}" if name else nouns
        is_token = bool(_NAMES_A_TOKEN.search(name)) and not any(s.is_number for s in spots)
        form = _Form(_scope(part), tuple(before[:depth]), shapes, gaps, after, title, is_token)
        self._sightings[form].append(_Sighting(place, request, before, spots[0].samples))
        self._varying.update((*place[:2], spot.start) for spot in spots)

    def normalizers(self, texts: Texts) -> list[Normalizer]:
        """`texts` has every answer of the first run, the steady ones too."""
        forms = sorted(self._sightings, key=lambda form: -len(self._sightings[form]))[
            :MOST_NORMALIZERS
        ]
        finders = {form: pattern.compiled(_pattern(form, form.anchor)) for form in forms}
        steady: dict[_Form, list[_Sighting]] = defaultdict(list)
        for number, request, view in texts if forms else ():
            for (position, part), form in product(enumerate(view), forms):
                if form.scope == _scope(part):
                    steady[form] += [
                        _Sighting(
                            (number, position, start),
                            request,
                            anchor.before(part.text, start, 0, part.kind == "head")[0],
                            frozenset([part.text[start:end]]),
                        )
                        for start, end in finders[form].spans(part.text)
                        if self._was_steady((number, position, start))
                    ]
        found = [
            normalizer
            for form in forms
            for normalizer in self._narrowed(
                form, self._sightings[form], steady[form], len(form.anchor)
            )
        ]
        return _named_apart(found[:MOST_NORMALIZERS])

    def _was_steady(self, place: _Place) -> bool:
        findings = self._findings.get(place[:2])
        troubled = place[0] in self._unreadable or (findings and findings.is_troubled(place[2]))
        return not troubled and place not in self._varying

    def _narrowed(
        self, form: _Form, sightings: list[_Sighting], steady: list[_Sighting], depth: int
    ) -> Iterator[Normalizer]:
        """Lengthens the anchor until it hides no steady value, or else names the requests."""
        steps = tuple(sightings[0].before[:depth])
        steady = [sighting for sighting in steady if tuple(sighting.before[:depth]) == steps]
        longest = all(len(sighting.before) <= depth for sighting in sightings)
        requests = {sighting.request for sighting in sightings}
        is_telling = longest or sum(step.isalpha() and len(step) > 1 for step in steps) > 1
        if not steady or (is_telling and _steady_by_chance(sightings, steady)):
            # Any other value says nothing of its like in requests that are added later.
            seen_in = sorted({sighting.request for sighting in (*sightings, *steady)})
            yield _normalizer(form, steps, () if form.is_token else tuple(seen_in))
        elif not longest and not _alike(sightings, steady):
            branches: dict[tuple[str, ...], list[_Sighting]] = defaultdict(list)
            for sighting in sightings:
                branches[tuple(sighting.before[depth : depth + 1])].append(sighting)
            for step, branch in branches.items():
                yield from self._narrowed(form, branch, steady, depth + len(step))
        elif not longest:
            yield from self._narrowed(form, sightings, steady, len(sightings[0].before))
        elif not {sighting.request for sighting in steady} & requests:
            yield _normalizer(form, steps, tuple(sorted(requests)))
        else:
            for sighting in sightings:
                self.unsteady[sighting.place[0]] = (
                    f"{form.name}, which cannot be told from steady ones beside it"
                )


def lesson(
    viewer: Viewer, varying: Iterable[Sequence[Answer]], first_run: Iterable[Answer]
) -> tuple[list[Normalizer], dict[int, str]]:
    """The normalizers for these answers, and why some vary beyond what they cover."""
    learner = Learner()
    for runs in varying:
        learner.see(runs[0].number, runs[0].request, [*map(viewer.normalized, runs)])
    normalizers = learner.normalizers(
        (a.number, a.request, viewer.normalized(a)) for a in first_run
    )
    return normalizers, learner.unsteady


def _scope(part: Part) -> str:
    return "headers" if part.kind == "head" else "body"


def _steady_by_chance(varying: list[_Sighting], steady: list[_Sighting]) -> bool:
    """A number with few values, such as a time in ms, is often the same in every run."""
    seen = {value for each in varying for value in each.values}
    in_one_text = {each.place[:2] for each in steady} & {each.place[:2] for each in varying}
    on_many_pages = len({each.request for each in varying}) > 1
    unseen = {value for each in steady for value in each.values} - seen
    # Of a measurement whose values keep coming back, one more of their size is no surprise.
    repeats = 0 < 2 * len(seen) <= sum(len(each.values) for each in varying)
    if repeats and all(re.fullmatch(rb"\d+\.\d{3,}", value) for value in seen | unseen):
        low, high = min(map(float, seen)) / 2, max(map(float, seen))
        unseen = {value for value in unseen if not low <= float(value) <= high}
    return on_many_pages and not in_one_text and not unseen


def _alike(sightings: list[_Sighting], steady: list[_Sighting]) -> bool:
    return all(sighting.before == sightings[0].before for sighting in (*sightings, *steady))


def _clusters(text: bytes, spots: list[Spot]) -> Iterator[tuple[int, list[Spot]]]:
    """Groups spots that have no anchor between them. Each group comes with the last one's end."""
    cluster: list[Spot] = []
    floor = 0
    for spot in spots:
        gap = text[cluster[-1].end : spot.start] if cluster else b""
        if cluster and (
            anchor.names_something(gap) or b"\n" in gap or len(gap) > 40 or len(cluster) >= 8
        ):
            yield floor, cluster
            floor, cluster = cluster[-1].end, []
        cluster.append(spot)
    if cluster:
        yield floor, cluster


def _pattern(form: _Form, steps: Sequence[str]) -> str:
    start = anchor.joined(steps)
    values = form.shapes[0] + "".join(
        f"({gap}){shape}" for gap, shape in zip(form.gaps, form.shapes[1:], strict=True)
    )
    flags = "(?m)" if form.after == "$" else ""
    return rf"{flags}{start}\K{values}(?={form.after})"


def _normalizer(form: _Form, steps: Sequence[str], requests: tuple[str, ...]) -> Normalizer:
    replace = VOLATILE + "".join(f"${{{n}}}{VOLATILE}" for n in range(1, len(form.shapes)))
    return Normalizer(form.name, _pattern(form, steps), replace, form.scope, requests)


def _named_apart(normalizers: list[Normalizer]) -> list[Normalizer]:
    taken: dict[str, int] = defaultdict(int)
    named = []
    for normalizer in dict.fromkeys(normalizers):
        taken[normalizer.name] += 1
        name = (
            normalizer.name
            if taken[normalizer.name] == 1
            else f"{normalizer.name} ({taken[normalizer.name]})"
        )
        named.append(
            Normalizer(
                name, normalizer.pattern, normalizer.replace, normalizer.scope, normalizer.requests
            )
        )
    return named


def stretch(name: str, request: str, bodies: Sequence[bytes]) -> Normalizer:
    """Hides one answer's body from the first line that varies to the last, and no more."""
    first = bodies[0]
    start = min(diff.shared(first, body) for body in bodies)
    end = len(first) - min(diff.shared(first[start:][::-1], b[start:][::-1]) for b in bodies)
    floor = max(0, start - 2000)
    start = (first.rfind(b"\n", floor, start) + 1) or (first.rfind(b">", floor, start) + 1) or floor
    end = next(
        (at for mark in b"\n<" if (at := first.find(mark, end, end + 2000)) >= 0), len(first)
    )
    sizes = (40, 80, 160, 320)
    leads = [first[max(0, start - size) : start] for size in sizes]
    lead = next((text for text in leads if first.find(text) == start - len(text)), leads[-1])
    tails = [first[end : end + size] for size in sizes]
    tail = next((text for text in tails if first.rfind(text) == end), tails[-1])
    after = f"(?={pattern.literal(tail)})" if tail else ""
    text = rf"(?s){pattern.literal(lead)}\K.*{after}" if lead else rf"(?s)\A.*{after}"
    return Normalizer(name, text, UNSTEADY, "page", (request,))
