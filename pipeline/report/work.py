"""The one list of lines to mend, and the commands that repeat a difference."""

import shlex

from msgspec.structs import replace

from pipeline.compare.verdict import Cause, Verdict, Work
from pipeline.recording.model import short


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
