"""Like is compared with like: a baseline may be of an older format, or hide its secrets."""

from collections.abc import Sequence

from msgspec.structs import replace

from pipeline.compare.view import Viewer
from pipeline.replay.recording import Answer, Recording, Summary
from pipeline.requestfile.plan import Rules


class Likeness:
    def __init__(self, baseline: Summary, rules: Rules) -> None:
        self._baseline, self._viewer = baseline, Viewer(rules)

    def of(self, answer: Answer) -> Answer:
        """A fresh answer as it would stand in the baseline."""
        if self._baseline.format == 1:
            return self._in_format_1(answer)
        return self.as_saved(answer) if self._baseline.scrambled else answer

    def in_each(self, runs: Sequence[Recording], number: int) -> list[Answer]:
        """One answer as each run gave it. The first run is the baseline."""
        first, *later = (run.record(number - 1, Answer) for run in runs)
        return [first, *map(self.of, later)]

    def as_saved(self, answer: Answer) -> Answer:
        if not (answer.calls or answer.cookie_words):
            return answer
        from pipeline.compare import hiding

        return hiding.without_secrets(answer, self._viewer)

    def _in_format_1(self, answer: Answer) -> Answer:
        from pipeline.compare import hiding
        from pipeline.proxy import secrets

        answer = replace(
            answer,
            calls=[replace(call, headers=b"") for call in answer.calls],
            effects=[
                replace(each, ordered=[], from_a_job=False)
                for each in answer.effects
                if each.kind != "process"
            ],
            cookie_words=[],
        )
        return hiding.with_values(answer, secrets.scrambled) if self._baseline.scrambled else answer
