"""Like is compared with like: a baseline may be of an older format, or hide its secrets."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pipeline.recording.model import Answer, Recording, Summary
from pipeline.requestfile.outline import Comparison

if TYPE_CHECKING:
    from pipeline.compare.hiding import Hider


class Likeness:
    def __init__(self, baseline: Summary, comparison: Comparison) -> None:
        self._baseline, self._comparison = baseline, comparison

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
        has_secrets = answer.calls or answer.cookie_words
        return self._hider.without_secrets(answer) if has_secrets else answer

    @cached_property
    def _hider(self) -> "Hider":
        from pipeline.compare.hiding import Hider

        return Hider(self._comparison.normalizers)

    def _in_format_1(self, answer: Answer) -> Answer:
        from pipeline.proxy import secrets

        def sent(text: bytes) -> bytes:
            if not self._baseline.scrambled:
                return text
            return secrets.in_text(text, secrets.scrambled, in_cdata=False)

        calls = [
            replace(call, url=sent(call.url), body=sent(call.body), headers=b"", why="")
            for call in answer.calls
        ]
        effects = [replace(e, ordered=[], job=0) for e in answer.effects if e.kind != "process"]
        return replace(answer, calls=calls, effects=effects, cookie_words=[])
