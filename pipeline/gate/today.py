"""Carries what probes found in the old app over to the files of a hop."""

from dataclasses import dataclass
from functools import cached_property

from pipeline import console
from pipeline.code.moves import Moves, sketch
from pipeline.compare import forecast
from pipeline.compare.explained import FileLines, Foreseen
from pipeline.gate.side import Side, laid_over
from pipeline.once import once
from pipeline.recording.findings import Findings
from pipeline.workspace import tree
from pipeline.workspace.tree import FileInfo


@dataclass(frozen=True)
class Today:
    findings: Findings
    side: Side

    @once
    def moves(self, file: str) -> Moves | None:
        """None if the file is gone. One that the app makes as it runs is taken as unchanged."""
        if (old := self.findings.files.get(file)) is None:
            return Moves()
        if (now := self._files.get(file)) is None:
            return None
        is_same = not old.sketch or now.content.hex().startswith(old.content)
        return Moves() if is_same else Moves(old.sketch, sketch(self._read(file)))

    def reach(self) -> list[FileLines]:
        return [
            FileLines(file, moves.all_today(old.lines), moves.all_today(old.run))
            for file, old in self.findings.files.items()
            if old.lines and (moves := self.moves(file))
        ]

    def foreseen(self, old_php: str) -> tuple[list[Foreseen], forecast.Routes]:
        return forecast.foreseen(self.findings, old_php, self.side.version, self.moves)

    def line(self, file: str, number: int) -> bytes:
        return b"".join(self._lines(file)[number - 1 : number])

    @once
    def _lines(self, file: str) -> list[bytes]:
        return self._read(file).split(b"\n")

    @cached_property
    def _files(self) -> dict[str, FileInfo]:
        files = laid_over(self.side.source().files, self.side.install.result())
        return {console.printable(path): entry for path, entry in files.items()}

    def _read(self, file: str) -> bytes:
        source, path, entry = self.side.source(), file.encode(), self._files.get(file, tree.FOLDER)
        if source.files.get(path) == entry:
            return source.read(path) or b""
        return source.store.read(path, entry) if entry.size and source.store.has(entry) else b""
