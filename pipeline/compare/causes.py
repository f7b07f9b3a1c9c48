"""Tells which PHP errors are new on a hop, and which of them may explain a difference."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from pipeline.compare.verdict import Cause, Difference, Logged
from pipeline.compare.view import Part, View
from pipeline.recording.model import UNCAUGHT, Answer, PhpError

_SEVERITY = {"fatal": 0, UNCAUGHT: 0, "warning": 1, "notice": 2, "deprecated": 3, "log": 4}
_COMPARED = {"fatal": 0, "warning": 1, "all": 3}
_MOST_SHOWN = 5
# What PHP versions put around the same message.
_FRAMING = re.compile(
    r"^(?:Uncaught )?(?:exception '[^']*' with message|[\w\\]*(?:Error|Exception):)"
)


def _identity(error: PhpError) -> tuple[str, str, str]:
    """Without the line, which any edit above it moves. PHP 8 gave many messages a capital."""
    return error.level, error.message.lower(), error.file


def _words(error: PhpError) -> set[str]:
    return {*re.findall(r"[^\W\d]+", _FRAMING.sub("", error.message).lower())}


def _is_reworded(old: PhpError, new: PhpError) -> bool:
    """Whether two fatal errors are one, as two PHP versions tell it."""
    if not (old.is_fatal and new.is_fatal and old.file == new.file):
        return False
    a, b = _words(old), _words(new)
    return a == b or (old.line == new.line and 2 * len(a & b) >= min(len(a), len(b)) > 0)


def new_in(was: Answer, now: Answer) -> list[PhpError]:
    """The errors that the baseline's answer lacks, worst first."""
    known = {_identity(error) for error, _ in was.errors}
    new = [e for e, _ in now.errors if e.level != "log" and _identity(e) not in known]
    new = [error for error in new if not any(_is_reworded(old, error) for old, _ in was.errors)]
    return sorted(new, key=lambda error: _SEVERITY[error.level])


class Causes:
    def __init__(self, source_line: Callable[[str, int], str]) -> None:
        self.cause = cache(lambda error: Cause(error, source_line(error.file, error.line)))
        self._times: Counter[PhpError] = Counter()
        self._requests: Counter[PhpError] = Counter()
        self._first: dict[PhpError, int] = {}
        self._new: set[PhpError] = set()
        self._harmless: set[PhpError] = set()

    def count(self, now: Answer, new: list[PhpError]) -> None:
        for error, times in now.errors:
            self._times[error] += times
            self._requests[error] += 1
            self._first.setdefault(error, now.number)
        self._new.update(new)

    def changed_nothing(self, errors: list[PhpError]) -> None:
        self._harmless.update(errors)

    def explained(self, difference: Difference, errors: list[PhpError]) -> Difference:
        """An error that unchanged answers raise too is no explanation, unless it is fatal."""
        telling = [e for e in errors if e.is_fatal or e not in self._harmless]
        ordered = list(dict.fromkeys([*telling, *errors]))[:_MOST_SHOWN]
        shown = [self.cause(error) for error in ordered]
        return replace(difference, errors=shown, cause=shown[0] if telling else None)

    def logged(self) -> list[Logged]:
        ordered = sorted(
            self._times, key=lambda error: (_SEVERITY[error.level], -self._times[error])
        )
        return [
            Logged(self.cause(e), self._times[e], self._requests[e], self._first[e], e in self._new)
            for e in ordered
        ]


def as_a_part(errors: list[PhpError], level: str) -> View:
    """Those that `compare.errors` makes a difference."""
    counted = (each for each in errors if _SEVERITY[each.level] <= _COMPARED[level])
    lines = sorted({f"new PHP error: {e.level}: {e.message} in {e.file}" for e in counted})
    return (Part("errors", "\n".join(lines).encode()),) if lines else ()
