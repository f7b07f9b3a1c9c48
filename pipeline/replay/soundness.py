"""Refuses a baseline that is broken, or that would prove nothing."""

import os
from collections.abc import Iterator

from pipeline import console
from pipeline.errors import Red
from pipeline.recording.model import TIMED_OUT, Answer
from pipeline.replay.observers import effects
from pipeline.requestfile.model import Contents
from pipeline.requestfile.request import Request

_MOST_PROBLEMS = 10
_ALLOW_WEAK = (
    'Check `serve` and the PHP errors, or set "allow_weak_baseline": true in the request file.'
)


class Soundness:
    def __init__(self, file: Contents) -> None:
        self._file = file
        self._problems: list[str] = []
        self._unseen = {*file.effects.sqlite, *file.effects.files}
        self._paths: set[str] = set()
        self._kinds: set[int] = set()
        self._first: Answer | None = None
        self._all_broken = True

    def see(self, request: Request, answer: Answer) -> None:
        problems = [f"{answer.title}: {problem}" for problem in self._faults(request, answer)]
        if problems and (fatal := answer.fatal()):
            problems[-1] += f"\n    {fatal}"
        self._problems += problems
        if answer.failure or len(self._problems) >= _MOST_PROBLEMS:
            self.raise_problems()
        self._first = self._first or answer
        self._paths.add(request.path.partition("?")[0])
        self._kinds.add(hash((answer.status, answer.header("location"), answer.body)))
        expected = request.expect is not None and request.expect.status == answer.status >= 500
        self._all_broken &= not expected and (answer.status >= 500 or answer.fatal() is not None)
        for effect in (each for each in answer.effects if each.kind in ("file", "sqlite")):
            self._unseen = {glob for glob in self._unseen if not effects.matches(glob, effect.name)}

    def _faults(self, request: Request, answer: Answer) -> Iterator[str]:
        if answer.failure.startswith(TIMED_OUT):
            yield (
                f"{answer.failure}. Mend the page, raise its `timeout`, or remove the request. "
                "A page that waits for time to pass needs serve.clock set to false."
            )
        elif answer.failure:
            yield f"{answer.failure}. Mend the page, or remove the request."
        else:
            yield from self._shortfalls(request, answer)

    def _shortfalls(self, request: Request, answer: Answer) -> Iterator[str]:
        if expect := request.expect:
            if expect.status not in (None, answer.status):
                yield f"answered {answer.status}, not the expected {expect.status}."
            elif expect.contains and expect.contains.encode() not in answer.body:
                yield f'the answer does not contain the expected "{expect.contains}".'
        for name in answer.missed:
            yield f'the capture "{name}" found nothing. Check its pattern against the answer.'
        outbound = self._file.serve.outbound
        for call in answer.calls if outbound.har and not outbound.allow_misses else ():
            if call.outcome == "missed":
                yield (
                    f"called {call.method} {console.printable(call.url)}, which is not in the "
                    "recording. Record it, or set serve.outbound.allow_misses.\n    "
                    + call.why.replace("\n", "\n    ")
                )
        for effect in answer.effects:
            if effect.body.startswith(effects.FAILED):
                said = console.printable(effect.body.removeprefix(effects.FAILED)[:2000]).strip()
                yield f"the effect `{os.fsdecode(effect.name)}` {said}"

    def raise_problems(self) -> None:
        if self._problems:
            raise Red("\n".join(self._problems))

    def conclude(self) -> None:
        self.raise_problems()
        if self._unseen:
            raise Red(
                f"effects names {console.some(sorted(self._unseen))}, but no such file appeared."
            )
        if self._file.allow_weak_baseline or self._first is None:
            return
        cause = f"\n    {fatal}" if (fatal := self._first.fatal()) else ""
        if self._all_broken:
            raise Red(
                f"Every answer is a 5xx or a PHP fatal, which proves nothing. {_ALLOW_WEAK}{cause}"
            )
        if len(self._paths) >= 3 and len(self._kinds) == 1:
            raise Red(
                f"All {len(self._paths)} paths gave one and the same answer (status "
                f"{self._first.status}), which proves nothing. {_ALLOW_WEAK}{cause}"
            )
