"""Tells which PHP errors are new on a hop, and which of them may explain a difference."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from pipeline.compare.verdict import Cause, Difference, Logged
from pipeline.compare.view import Part, View
from pipeline.recording.model import CAUGHT, UNCAUGHT, Answer, PhpError

_SEVERITY = {"fatal": 0, UNCAUGHT: 0, "warning": 1, "notice": 2, "deprecated": 3, "log": 4}
_COMPARED = {"fatal": 0, "warning": 1, "all": 3}
_MOST_SHOWN = 3
_MOST_SOUGHT = 50
_SERVER_ERROR = 500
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


def printed(errors: list[PhpError], old: View, new: View) -> set[PhpError]:
    """Those whose message has come to stand in the answer."""

    def shows(view: View, error: PhpError) -> bool:
        # The longest stretch that no escaping changes.
        words = max(re.split(r"[^\w ():$]", error.message), key=len).encode()
        return any(words in part.text for part in view)

    return {each for each in errors[:_MOST_SOUGHT] if shows(new, each) and not shows(old, each)}


class Raised(NamedTuple):
    """What PHP raised in one request that differs."""

    new: list[PhpError]
    printed: set[PhpError]
    old_places: set[tuple[str, int]]  # where the old PHP complained too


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

    def likely(self, difference: Difference, raised: Raised, hidden: list[PhpError]) -> list[Cause]:
        """The errors that may have caused it, the likeliest first. The app hid `hidden`."""
        every = list(dict.fromkeys([*raised.new, *hidden]))
        if thrown := [e for e in every if e.is_fatal] or [e for e in every if e.level == CAUGHT]:
            place = thrown[0].file, thrown[0].line
            found = [thrown[0], *(e for e in raised.new if (e.file, e.line) == place)]
        else:
            found = [e for e in every if e in raised.printed] or [
                e for e in every if self._may_matter(e, difference, raised)
            ]
        return [self.cause(error) for error in list(dict.fromkeys(found))[:_MOST_SHOWN]]

    def _may_matter(self, error: PhpError, difference: Difference, raised: Raised) -> bool:
        """An error handler can end a request over any error. Short of that, most do nothing."""
        if error in self._harmless:
            return False
        if error.level == "deprecated" or (error.file, error.line) in raised.old_places:
            return difference.status[0] < _SERVER_ERROR <= difference.status[1]
        return True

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
