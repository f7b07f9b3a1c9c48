"""The standalone proxy's live list of requests, and its summary."""

import asyncio
import sys
from collections import Counter

from pipeline import console
from pipeline.console import Styled
from pipeline.proxy.message import ProxyRequest
from pipeline.proxy.responder import INEXACT, MISSED

_FLUSH_SECONDS = 0.05
_MOST_MISSES = 1000
_URL_WIDTH = 300


class Journal:
    """Lines are printed in batches, so that a busy proxy does not wait for its terminal."""

    def __init__(self) -> None:
        self.answered = self.missed = self.inexact = 0
        self._misses: Counter[tuple[str, str]] = Counter()
        self._lines: list[str | Styled] = []

    def tell(self, request: ProxyRequest, status: int, outcome: str, why: str) -> None:
        if not self._lines:
            asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self.flush)
        what = f"{request.method} {request.url[:_URL_WIDTH]}"
        self.missed += outcome == MISSED
        self.answered += outcome != MISSED
        line = f"[{self.answered} answered, {self.missed} missed] {status} {outcome:8} {what}\n"
        if outcome != MISSED:
            self.inexact += outcome == INEXACT
            self._lines += [Styled(line, "yellow"), _indented(why)] if why else [line]
            return
        self._lines += [Styled(line, "red"), _indented(why)]
        if len(self._misses) < _MOST_MISSES or (what, why) in self._misses:
            self._misses[what, why] += 1

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        if all(isinstance(line, str) for line in lines):
            lines = ["".join(map(str, lines))]
        console.write(console.render(*lines, stream=sys.stderr)[:-1], sys.stderr)

    def summarize(self) -> None:
        self.flush()
        console.note(Styled(f"{self.answered:,} answered, {self.missed:,} missed.", "bold"))
        if self.inexact:
            console.note(
                f"{self.inexact:,} inexact, as listed above. "
                "To make these misses, add --bodies-differ-in nothing."
            )
        if self.missed:
            console.note("Missed:")
        for (what, why), times in self._misses.most_common():
            console.note(f"  {times} x {what}\n{_indented(why).rstrip()}")
        if unlisted := self.missed - self._misses.total():
            console.note(f"  ... and {unlisted:,} more.")


def _indented(text: str) -> str:
    return "".join(f"      {line[: 2 * _URL_WIDTH]}\n" for line in text.split("\n"))
