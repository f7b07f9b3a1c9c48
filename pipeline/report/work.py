"""The one list of lines to mend, and the commands that repeat a difference."""

import shlex
from collections import defaultdict

from msgspec.structs import replace

from pipeline.compare.verdict import Cause, Verdict, Work
from pipeline.recording.model import short

_MOST_UNFOLDED = 20


def lines(verdict: Verdict) -> list[Work]:
    """What fails, cannot run or will fail, each line once. Most requests first."""
    fatal = [g for g in verdict.groups if g.errors and g.errors[0].error.is_fatal]
    found: dict[tuple[str, int], Work] = {}
    for each in (
        *(Work(group.errors[0], "fails", group.numbers) for group in fatal),
        *(Work(cause, "cannot run") for cause in verdict.broken),
        *verdict.forecast,
    ):
        known = found.get(place(each.cause), each)
        requests = sorted({*known.requests, *each.requests})
        found[place(each.cause)] = replace(known, requests=requests, fix=known.fix or each.fix)
    return sorted(found.values(), key=lambda each: -len(each.requests))


def folded(every: list[Work]) -> list[list[Work]]:
    """In a long list, lines with one message stand together: one edit often mends them all."""
    found: dict[object, list[Work]] = defaultdict(list)
    for at, each in enumerate(every):
        is_alone = len(every) <= _MOST_UNFOLDED or each.state == "fails"
        found[at if is_alone else (each.state, each.cause.error.message)].append(each)
    return list(found.values())


def place(cause: Cause) -> tuple[str, int]:
    return cause.error.file, cause.error.line


def command(verdict: Verdict, *words: str) -> str:
    """With the settings that the user typed, so that it is for the same app."""
    return shlex.join(["hopgate", *words, *verdict.context.words])


def repeat(verdict: Verdict, number: int | str) -> str:
    return command(verdict, f"hop:{short(verdict.php)}", f"only={number}")


def browse(verdict: Verdict, number: int | str) -> str:
    return command(verdict, "replay:browse", "--php", short(verdict.php), "--request", str(number))


def accept(verdict: Verdict, *what: str) -> str:
    return command(verdict, "replay:accept", "--php", short(verdict.php), *what) + ' --reason "..."'
