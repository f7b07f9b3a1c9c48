"""What a replay with probes found in the old app. A saved recording holds it too."""

import msgspec

from pipeline.recording.model import PhpError

CONTENT_DIGITS = 12


class OldFile(msgspec.Struct, frozen=True, array_like=True):
    content: str  # the start of its hash, in hex
    sketch: bytes  # see code/moves.py; empty where no line is of interest
    lines: list[int]  # those on which a statement starts; none in a library
    run: list[int]


class Findings(msgspec.Struct, frozen=True, omit_defaults=True):
    files: dict[str, OldFile] = {}
    unprobed: list[str] = []
    errors: list[tuple[PhpError, int]] = []  # each with the number of its requests
    # By a request's number: its errors that a later PHP refuses, as positions, in the order raised.
    warned: dict[int, list[int]] = {}
    note: str = ""  # why there is nothing, or what it lacks

    def __post_init__(self) -> None:
        if not all(0 <= at < len(self.errors) for each in self.warned.values() for at in each):
            raise ValueError("a request names an error that is not listed")
