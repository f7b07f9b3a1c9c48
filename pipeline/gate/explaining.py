"""Gives a hop what probes know: reach, the forecast, and why answers differ."""

from dataclasses import dataclass
from functools import cached_property

import msgspec

from pipeline import console
from pipeline.code.moves import Moves, sketch
from pipeline.compare import forecast, suspects
from pipeline.compare.explained import Explained, FileLines, Foreseen, Traced
from pipeline.errors import Damaged, HopgateError
from pipeline.gate.baseline import Baseline
from pipeline.gate.side import Side, laid_over
from pipeline.once import once
from pipeline.recording.findings import Findings
from pipeline.recording.model import CAUGHT, PhpError
from pipeline.recording.stored import Recording
from pipeline.workspace import sealed, state, tree
from pipeline.workspace.tree import FileInfo

_MOST_TRACED = 50
_MOST_HIDDEN = 5


class _Memo(msgspec.Struct, frozen=True):
    asked: set[int] = set()
    traced: dict[int, Traced] = {}


@dataclass(frozen=True)
class Explainer:
    baseline: Baseline
    side: Side
    answers: Recording

    def explain(self, differing: list[int]) -> Explained:
        """`differing` are the requests that differ with no fatal error, the most telling first."""
        found = self._findings
        explained = Explained(
            forecast=self._forecast({*differing}),
            reach=self._reach(),
            reach_note=found.note,
            unprobed=found.unprobed,
            old_errors=[pair for pair in found.errors if pair[0].level != CAUGHT],
        )
        if not (differing and self.side.settings.probes):
            return explained
        return self._with_causes(explained, differing)

    @cached_property
    def _findings(self) -> Findings:
        return self.baseline.findings()

    @cached_property
    def _files(self) -> dict[str, FileInfo]:
        files = laid_over(self.side.source().files, self.side.install.result())
        return {console.printable(path): entry for path, entry in files.items()}

    def _read(self, file: str) -> bytes:
        source, path, entry = self.side.source(), file.encode(), self._files.get(file, tree.FOLDER)
        if source.files.get(path) == entry:
            return source.read(path) or b""
        return source.store.read(path, entry) if entry.size and source.store.has(entry) else b""

    @once
    def _moves(self, file: str) -> Moves | None:
        """None if the file is gone. One that the app makes as it runs is taken as unchanged."""
        if (old := self._findings.files.get(file)) is None:
            return Moves()
        if (now := self._files.get(file)) is None:
            return None
        is_same = not old.sketch or now.content.hex().startswith(old.content)
        return Moves() if is_same else Moves(old.sketch, sketch(self._read(file)))

    def _reach(self) -> list[FileLines]:
        return [
            FileLines(file, moves.all_today(old.lines), moves.all_today(old.run))
            for file, old in self._findings.files.items()
            if old.lines and (moves := self._moves(file))
        ]

    def _forecast(self, differing: set[int]) -> list[Foreseen]:
        old, new = self.baseline.recording().summary, self.answers.summary
        listed, routes = forecast.foreseen(self._findings, old.php, new.php, self._moves)

        def stopped_at(number: int) -> tuple[str, int] | None:
            if fatal := self.answers.answer(number).fatal():
                return fatal.file, fatal.line
            return ("", 0) if number in differing else None

        left_out = {(error.file, error.line) for error in new.broken}
        if old.source != new.source:
            unloadable = {error.file for error in new.broken}  # no request has come past those
            left_out |= {
                at for at in forecast.got_past(routes, stopped_at) if at[0] not in unloadable
            }
        return [each for each in listed if (each.file, each.line) not in left_out]

    def _with_causes(self, explained: Explained, differing: list[int]) -> Explained:
        traced, wanted = self._traced(differing), {*differing}
        others = [traced[n] for n in traced if n not in wanted and self._has_lived(n)]
        harmless = [each.branches for each in others]
        usual = {_place(error) for each in others for error in each.errors}
        for error, _ in self._findings.errors:
            if moves := self._moves(error.file):
                usual.add(_place(msgspec.structs.replace(error, line=moves.today(error.line) or 0)))
        for number in sorted(wanted.intersection(traced)):
            if suspect := suspects.chosen(traced[number].branches, harmless, self._line):
                explained.suspects[number] = suspect
            known = usual.union(_place(error) for error, _ in self.answers.answer(number).errors)
            new = [error for error in traced[number].errors if _place(error) not in known]
            if new and self._findings.files:
                new.sort(key=lambda error: (error.level != CAUGHT, error.level == "deprecated"))
                explained.hidden[number] = new[:_MOST_HIDDEN]
        return explained

    def _has_lived(self, number: int) -> bool:
        return self.answers.answer(number).fatal() is None

    def _line(self, file: str, number: int) -> bytes:
        return b"".join(self._lines(file)[number - 1 : number])

    @once
    def _lines(self, file: str) -> list[bytes]:
        return self._read(file).split(b"\n")

    def _traced(self, differing: list[int]) -> dict[int, Traced]:
        """PHP starts only for a difference that these answers have not shown before."""
        path = self.side.folders.steps / f"traces-{self.side.name}"
        digests = self.baseline.recording().file.digest, self.answers.file.digest
        key = sealed.digest(state.own_build(), *digests)
        memo, every = sealed.load(path, _Memo, key) or _Memo(), {*differing}
        if not (new := [number for number in differing if number not in memo.asked]):
            return memo.traced
        from pipeline.gate import tracing  # noqa: PLC0415

        try:
            memo.traced.update(
                tracing.trace(
                    None if self.baseline.old.find().saved else self.baseline.side(),
                    self.side,
                    {number: self.answers.answer(number).sequence for number in new[:_MOST_TRACED]},
                    lambda number: number not in every and self._has_lived(number),
                    lambda file: self._moves(file) or Moves(),
                )
            )
        except Damaged:
            raise
        except HopgateError as error:
            console.note(f"The replay with probes failed. {str(error).splitlines()[0]}")
        memo.asked.update(every)
        sealed.save(path, memo, key)
        return memo.traced


def _place(error: PhpError) -> tuple[str, int, str]:
    """PHP versions word an error differently, and give it other levels."""
    kind = error.message.partition(": ")[0] if error.level == CAUGHT else ""
    return error.file, error.line, kind
