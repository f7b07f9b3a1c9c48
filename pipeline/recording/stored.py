"""A recording in the state folder: a sealed file with one record an answer."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.recording import formats
from pipeline.recording.model import FORMAT, Answer, Summary
from pipeline.workspace import sealed
from pipeline.workspace.sealed import Sealed


class Recording:
    def __init__(self, file: Sealed[Any]) -> None:
        self.file = file
        is_read = isinstance(file.meta, Summary)
        self.summary: Summary = file.meta if is_read else formats.summary(file.meta)

    def __len__(self) -> int:
        return len(self.file)

    def answer(self, number: int) -> Answer:
        if self.summary.format == FORMAT:
            return self.file.record(number - 1, Answer)
        return formats.answer(self.file.record(number - 1, dict[str, Any]), self.summary.format)

    def answers(self) -> Iterator[Answer]:
        return map(self.answer, range(1, len(self) + 1))


def read(path: Path) -> Recording | None:
    """Of any format. None when the file is absent or not whole."""
    found = sealed.read(path, dict[str, Any])
    return None if found is None else Recording(found)
