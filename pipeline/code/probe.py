"""What the probes in PHP source stand for, and where they are."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

import msgspec

STATEMENT = "statement"
WAY = "way"  # the first statement of a loop's body, a case or a catch; or an arm of a match
TRUE, FALSE = "true", "false"  # a condition's outcome
LEFT_TRUE, LEFT_FALSE = "left true", "left false"  # why the right side of &&, || or ?: runs


class Probe(msgspec.Struct, array_like=True, gc=False):
    kind: str
    line: int
    branch: int  # the line that decides whether it runs, or 0 for a plain statement
    lines: list[int]  # those on which the statements start that run when it does


class ProbedFile(msgspec.Struct, frozen=True, array_like=True):
    path: str  # in the app
    first_id: int
    probes: list[Probe]
    is_edited: bool  # if not, its one probe has run when the file is loaded


class Listing(msgspec.Struct, frozen=True):
    files: list[ProbedFile] = []  # by first id
    unprobed: list[str] = []  # the app's own files that could not take probes


class ProbeMap:
    def __init__(self, listing: Listing) -> None:
        self.files, self.unprobed = listing.files, listing.unprobed
        self._firsts = [file.first_id for file in self.files]

    def find(self, probe_id: int) -> tuple[str, Probe] | None:
        """None for an id that is not from here, as in code that the app has copied and kept."""
        if at := bisect_right(self._firsts, probe_id):
            file = self.files[at - 1]
            if probe_id - file.first_id < len(file.probes):
                return file.path, file.probes[probe_id - file.first_id]
        return None

    def lines(self, ids: Iterable[int]) -> Iterator[tuple[str, int]]:
        for path, probe in filter(None, map(self.find, ids)):
            yield from ((path, line) for line in probe.lines)
