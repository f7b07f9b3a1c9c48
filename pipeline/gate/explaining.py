"""Gives a hop what probes know: reach, the forecast, and why answers differ."""

from dataclasses import dataclass
from functools import cached_property

import msgspec

from pipeline import console
from pipeline.code.moves import Moves
from pipeline.compare import forecast, suspects
from pipeline.compare.explained import Explained, Foreseen, Traced
from pipeline.errors import Damaged, HopgateError
from pipeline.gate.baseline import Baseline
from pipeline.gate.side import Side
from pipeline.gate.today import Today
from pipeline.recording.model import CAUGHT, PhpError
from pipeline.recording.stored import Recording
from pipeline.workspace import sealed, state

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
        found = self._today.findings
        explained = Explained(
            reach=self._today.reach(),
            reach_note=found.note,
            unprobed=found.unprobed,
            old_errors=[pair for pair in found.errors if pair[0].level != CAUGHT],
        )
        if differing and self.side.settings.probes:
            self._add_causes(explained, differing)
        return msgspec.structs.replace(explained, forecast=self._forecast(explained.hidden))

    @cached_property
    def _today(self) -> Today:
        return Today(self.baseline.findings(), self.side)

    def _forecast(self, hidden: dict[int, list[PhpError]]) -> list[Foreseen]:
        baseline, new = self.baseline.recording(), self.answers.summary
        listed, routes = self._today.foreseen(baseline.summary.php)

        def stopped_at(number: int) -> tuple[str, int] | None:
            answer = self.answers.answer(number)
            caught = (error for error in hidden.get(number, ()) if error.level == CAUGHT)
            if error := answer.fatal() or next(caught, None):
                return error.file, error.line
            return None if answer.status == baseline.answer(number).status else ("", 0)

        left_out = {(error.file, error.line) for error in new.broken}
        if baseline.summary.source != new.source:
            unloadable = {error.file for error in new.uncompilable}
            passed = forecast.got_past(routes, stopped_at)
            left_out |= {place for place in passed if place[0] not in unloadable}
        return [each for each in listed if (each.file, each.line) not in left_out]

    def _add_causes(self, explained: Explained, differing: list[int]) -> None:
        traced, wanted = self._traced(differing), {*differing}
        others = [traced[n] for n in traced if n not in wanted and self._has_lived(n)]
        harmless = [each.branches for each in others]
        usual = {_place(error) for each in others for error in each.errors}
        for error, _ in self._today.findings.errors:
            if moves := self._today.moves(error.file):
                usual.add(_place(msgspec.structs.replace(error, line=moves.today(error.line) or 0)))
        for number in sorted(wanted.intersection(traced)):
            if suspect := suspects.chosen(traced[number].branches, harmless, self._today.line):
                explained.suspects[number] = suspect
            known = usual.union(_place(error) for error, _ in self.answers.answer(number).errors)
            new = [error for error in traced[number].errors if _place(error) not in known]
            if new and self._today.findings.files:
                new.sort(key=lambda error: (error.level != CAUGHT, error.level == "deprecated"))
                explained.hidden[number] = new[:_MOST_HIDDEN]

    def _has_lived(self, number: int) -> bool:
        return self.answers.answer(number).fatal() is None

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
                    lambda file: self._today.moves(file) or Moves(),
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
