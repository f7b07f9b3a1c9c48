"""What replays with probes add to a verdict. None of it makes a hop red or green."""

import msgspec

from pipeline.recording.model import PhpError


class Foreseen(msgspec.Struct, frozen=True):
    """A line at which the old PHP warned of something that the new one refuses."""

    file: str
    line: int
    message: str
    fix: str
    requests: list[int]  # the numbers of those that reach it


class FileLines(msgspec.Struct, frozen=True, array_like=True):
    file: str
    lines: list[int]  # those on which a statement starts
    run: list[int]


class Suspect(msgspec.Struct, frozen=True):
    """Where a request first went another way on the new PHP."""

    file: str
    line: int
    was: str  # such as "was true", or "went to line 12"
    now: str


class Explained(msgspec.Struct, frozen=True):
    """Its lines are those of today's files, but for `old_errors`."""

    forecast: list[Foreseen] = []  # most requests first
    reach: list[FileLines] = []  # on the old PHP
    reach_note: str = ""  # why there is none, or what it lacks
    unprobed: list[str] = []  # files that could not take probes
    old_errors: list[tuple[PhpError, int]] = []  # each with the number of its requests
    suspects: dict[int, Suspect] = {}  # by the number of an answer
    hidden: dict[int, list[PhpError]] = {}  # new errors that the app hid; caught ones come first


class Traced(msgspec.Struct, frozen=True):
    """One request, as replays with probes saw it."""

    branches: list[Suspect]  # all that went another way
    errors: list[PhpError]  # on the new PHP
