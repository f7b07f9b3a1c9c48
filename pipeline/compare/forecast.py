"""What the old PHP's warnings say of a newer PHP. The table is configs/forecast.toml."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

from pipeline import assets
from pipeline.code.moves import Moves
from pipeline.code.versions import compare
from pipeline.compare.explained import Foreseen
from pipeline.recording.findings import Findings
from pipeline.recording.model import PhpError, short

_Place = tuple[str, int]
Routes = dict[int, list[_Place]]  # by request: the foreseen lines, in the order it comes to them


@dataclass(frozen=True)
class Refusal:
    warning: re.Pattern[str]
    since: str  # the first PHP that refuses it
    fix: str
    is_removed: bool


@cache
def _table() -> list[Refusal]:
    rows = assets.table("forecast")["refusal"]
    return [
        Refusal(re.compile(row["warning"]), row["since"], row["fix"], "is_removed" in row)
        for row in rows
    ]


@lru_cache(4096)
def refusal(error: PhpError, php: str) -> Refusal | None:
    """Why a later PHP refuses what this one only warned of, if it does."""
    if error.level not in ("warning", "notice", "deprecated"):
        return None
    later = (row for row in _table() if compare(row.since, short(php)) > 0)
    return next((row for row in later if row.warning.match(error.message)), None)


def is_refused_later(error: PhpError, php: str) -> bool:
    """`php` is the version that raised it."""
    return refusal(error, php) is not None


def foreseen(
    findings: Findings, old_php: str, new_php: str, moves: Callable[[str], Moves | None]
) -> tuple[list[Foreseen], Routes]:
    """The unedited lines that will fail. `moves` gives None for a file that is gone."""
    found: dict[_Place, Foreseen] = {}
    routes: Routes = {}

    @cache
    def placed(position: int) -> _Place | None:
        error = findings.errors[position][0]
        row, moved = refusal(error, old_php), moves(error.file)
        if not (row and moved) or compare(row.since, short(new_php)) > 0:
            return None
        if moved.is_edited(error.line) or (row.is_removed and error.file in findings.files):
            return None
        place = error.file, moved.today(error.line) or 0
        found.setdefault(place, Foreseen(*place, error.message, row.fix, []))
        return place

    for number, positions in sorted(findings.warned.items()):
        if route := [*dict.fromkeys(filter(None, map(placed, positions)))]:
            routes[number] = route
            for place in route:
                found[place].requests.append(number)
    return sorted(
        found.values(), key=lambda each: (-len(each.requests), each.file, each.line)
    ), routes


def got_past(routes: Routes, stopped_at: Callable[[int], _Place | None]) -> set[_Place]:
    """The lines that an edit elsewhere has mended: a request came past them, and none failed there.

    `stopped_at` gives None for a request that ran to its end on the new PHP.
    """
    passed: set[_Place] = set()
    stops = {number: stopped_at(number) for number in routes}
    for number, route in routes.items():
        if (stop := stops[number]) is None:
            passed.update(route)
        elif stop in route:
            passed.update(route[: route.index(stop)])
    return passed.difference(stops.values())
