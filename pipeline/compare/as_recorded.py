"""Like is compared with like: a baseline may hold less than a fresh replay, or hide its secrets."""

from collections.abc import Sequence

from msgspec.structs import replace

from pipeline.compare.hiding import Hider
from pipeline.proxy import secrets
from pipeline.recording import model
from pipeline.recording.model import Answer, Call, Summary
from pipeline.recording.stored import Recording
from pipeline.requestfile.outline import Comparison


class AsRecorded:
    def __init__(self, baseline: Summary, comparison: Comparison) -> None:
        self._lacks = {*model.HOLDS} - {*baseline.holds}
        self._hiding = baseline.hiding
        self._hider = Hider(comparison.normalizers)

    def of(self, answer: Answer) -> Answer:
        """A fresh answer as it would stand in the baseline."""
        answer = self._trimmed(answer) if self._lacks else answer
        if self._hiding == model.FIELDS_ONLY:
            return replace(
                answer, calls=[*map(_without_secret_fields, answer.calls)], cookie_words=[]
            )
        return self.as_saved(answer) if self._hiding else answer

    def in_each(self, runs: Sequence[Recording], number: int) -> list[Answer]:
        """One answer as each run gave it. The first run is the baseline."""
        first, *later = (run.answer(number) for run in runs)
        return [first, *map(self.of, later)]

    def as_saved(self, answer: Answer) -> Answer:
        has_secrets = answer.calls or answer.cookie_words
        return self._hider.without_secrets(answer) if has_secrets else answer

    def _trimmed(self, answer: Answer) -> Answer:
        calls, effects = answer.calls, answer.effects
        if model.CALL_HEADERS in self._lacks:
            calls = [replace(call, headers=b"") for call in calls]
        if model.BACKGROUND in self._lacks:
            effects = [replace(each, job=0) for each in effects if each.kind != "process"]
        if model.ROW_ORDER in self._lacks:
            effects = [replace(each, ordered=[]) for each in effects]
        return replace(answer, calls=calls, effects=effects)


def _without_secret_fields(call: Call) -> Call:
    url, body = (
        secrets.in_text(t, secrets.scrambled, in_cdata=False) for t in (call.url, call.body)
    )
    return replace(call, url=url, body=body, why="")
