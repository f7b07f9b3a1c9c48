"""Finds the branches at which a request went another way, from the probes it ran on each side."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from pipeline import assets
from pipeline.code.moves import Moves
from pipeline.code.probe import FALSE, LEFT_FALSE, LEFT_TRUE, TRUE, WAY, Probe, ProbedFile, ProbeMap
from pipeline.compare.explained import Suspect

_MOST_PARTINGS = 200
_OUTCOMES = {TRUE: ("was true", "was false"), FALSE: ("was false", "was true")}
_OUTCOMES |= {LEFT_TRUE: _OUTCOMES[TRUE], LEFT_FALSE: _OUTCOMES[FALSE]}
_Placed = tuple[str, Probe]


class Branches:
    def __init__(self, old: ProbeMap, new: ProbeMap, moves: Callable[[str], Moves]) -> None:
        self._map = new
        self._todays: dict[int, int] = {}  # the new id of each old probe that is still there
        files = {file.path: file for file in new.files}
        for was in (file for file in old.files if file.path in files):
            ids = dict(_by_place(files[was.path], Moves()))
            places = _by_place(was, moves(was.path))
            self._todays |= {each: ids[place] for place, each in places if place in ids}
        self._shared = {*self._todays.values()}

    def that_differ(self, old: Sequence[int], new: Sequence[int]) -> list[Suspect]:
        """In the order in which the request came to them, each line once."""
        a = [*filter(None, map(self._todays.get, old))]
        b = [*filter(self._shared.__contains__, new)]
        found: dict[tuple[str, int], Suspect] = {}
        for i, j in islice(_partings(a, b), _MOST_PARTINGS):
            last, was, now = (
                self._map.find(trace[at]) if 0 <= at < len(trace) else None
                for trace, at in ((a, i - 1), (a, i), (b, j))
            )
            if suspect := _decision(last[0] if last else "", was, now):
                found.setdefault((suspect.file, suspect.line), suspect)
        return [*found.values()]


def chosen(
    branches: list[Suspect],
    unchanged: Sequence[list[Suspect]],
    source_line: Callable[[str, int], bytes],
) -> Suspect | None:
    """`unchanged` has the branches that went another way in each request whose answer is the same.
    One that did in most of them explains nothing."""
    asks = re.compile(assets.table("code")["suspects"]["asks_which_php"].encode())
    harmless = Counter((each.file, each.line) for others in unchanged for each in others)

    def doubt(each: Suspect) -> tuple[bool, bool]:
        place = each.file, each.line
        return place in harmless, bool(asks.search(source_line(*place)))

    telling = (each for each in branches if 2 * harmless[each.file, each.line] <= len(unchanged))
    return min(telling, key=doubt, default=None)


def _by_place(file: ProbedFile, moves: Moves) -> Iterator[tuple[object, int]]:
    seen: Counter[object] = Counter()
    for probe_id, probe in enumerate(file.probes, file.first_id):
        seen[place := (moves.today(probe.line), probe.kind)] += 1
        yield (place, seen[place]), probe_id


def _partings(a: list[int], b: list[int]) -> Iterator[tuple[int, int]]:
    """Each place where the two go apart. They meet again at the nearest probe that is new to both,
    as one that has run before may be in a function that both call for different reasons."""
    if a == b:
        return
    first_a, first_b = (dict(zip(t[::-1], range(len(t))[::-1], strict=True)) for t in (a, b))
    meetings = sorted((at, first_b[each]) for each, at in first_a.items() if each in first_b)
    i = j = 0
    while True:
        while i < len(a) and j < len(b) and a[i] == b[j]:
            i, j = i + 1, j + 1
        if i == len(a) and j == len(b):
            return
        yield i, j
        if not (meetings := [each for each in meetings if each[0] >= i and each[1] >= j]):
            return
        i, j = min(meetings, key=sum)


def _decision(last_file: str, was: _Placed | None, now: _Placed | None) -> Suspect | None:
    """Given the probe that each side ran next. None if no branch chose between them."""
    if was and now and was[0] == now[0] and was[1].branch == now[1].branch:
        if {was[1].kind, now[1].kind} == {TRUE, FALSE}:
            return Suspect(was[0], was[1].branch, *_OUTCOMES[was[1].kind])
        if was[1].kind == now[1].kind == WAY:
            ways = (f"went to line {side[1].line}" for side in (was, now))
            return Suspect(was[0], was[1].branch, *ways)
    # These can be passed by with no other probe running in their place. The innermost decided.
    optional = [s for s in (was, now) if s and s[1].kind in (WAY, LEFT_TRUE, LEFT_FALSE)]
    if not optional:
        return None
    file, probe = taken = max(optional, key=lambda side: (side[0] == last_file, side[1].branch))
    way = f"went to line {probe.line}", f"did not go to line {probe.line}"
    words = _OUTCOMES.get(probe.kind, way)
    return Suspect(file, probe.branch, *(words if taken is was else words[::-1]))
