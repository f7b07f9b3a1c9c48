"""Like is compared with like: a baseline may hold less than a fresh replay, or hide its secrets."""

from collections.abc import Sequence

from msgspec.structs import replace

from pipeline.compare import varied
from pipeline.compare.hiding import Hider
from pipeline.compare.ignoring import Ignoring
from pipeline.proxy import secrets
from pipeline.recording import model
from pipeline.recording.model import Answer, Call, Summary
from pipeline.recording.stored import Recording
from pipeline.requestfile.outline import Comparison


class AsRecorded:
    def __init__(self, baseline: Summary, comparison: Comparison) -> None:
        self._lacks = {*model.HOLDS} - {*baseline.holds}
        self._hiding, self._named_headers = baseline.hiding, comparison.headers
        self._hider = Hider(comparison.normalizers)
        self._ignoring = Ignoring(comparison.ignored_writes)
        self.ignored = self._ignoring.times  # by glob

    def old(self, was: Answer) -> Answer:
        """An answer of the baseline itself."""
        return self._as_far_as_compared(was, was)

    def of(self, answer: Answer, was: Answer) -> Answer:
        """A fresh answer as it would stand in the baseline, in the place of `was`."""
        answer = self._as_far_as_compared(answer, was)
        if self._hiding == model.FIELDS_ONLY:
            calls = [*map(_without_secret_fields, answer.calls)]
            return replace(answer, calls=calls, cookie_words=[])
        return self.as_saved(answer) if self._hiding else answer

    def in_each(self, runs: Sequence[Recording], number: int) -> list[Answer]:
        """One answer as each run gave it. The first run is the baseline."""
        first, *later = (run.answer(number) for run in runs)
        return [self.old(first), *(self.of(each, first) for each in later)]

    def _as_far_as_compared(self, answer: Answer, was: Answer) -> Answer:
        answer = self._trimmed(answer) if self._lacks else answer
        return self._ignoring.of(varied.set_aside(answer, was.varied) if was.varied else answer)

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
        if model.WRITES in self._lacks:
            effects = [each for each in effects if each.kind not in varied.WRITTEN]
        if model.HEADERS in self._lacks:
            # Content-Disposition tells a download, in which spaces count.
            named = {*varied.ALWAYS_COMPARED, model.CUT_SHORT, *self._named_headers}
            headers = [each for each in answer.headers if each[0] in named]
            headers += [("content-disposition", b"attachment")] * answer.is_download
            answer = replace(answer, headers=headers, cookies=[])
        if model.HIDDEN_ERRORS in self._lacks:
            answer = replace(
                answer, errors=[e for e in answer.errors if e[0].level != model.UNCAUGHT]
            )
        return replace(answer, calls=calls, effects=effects)


def _without_secret_fields(call: Call) -> Call:
    url, body = (
        secrets.in_text(t, secrets.scrambled, in_cdata=False) for t in (call.url, call.body)
    )
    return replace(call, url=url, body=body, why="")
