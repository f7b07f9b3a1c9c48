"""Records the baseline. The old app runs twice, so that what varies on it is known."""

import time
from pathlib import Path

from pipeline import atomic
from pipeline.gate import excluded, old_code, recorder, serving
from pipeline.gate.old_app import OldAppFinder
from pipeline.gate.side import Side
from pipeline.learn import variance
from pipeline.recording.model import Answer, Summary
from pipeline.recording.stored import Recording
from pipeline.replay.soundness import Soundness
from pipeline.requestfile.request import Request
from pipeline.workspace import sealed
from pipeline.workspace.sealed import Writer


def record(
    side: Side, old: OldAppFinder, places: tuple[Path, Path], key: str, outdated: Recording | None
) -> Recording:
    """`places` are for the baseline, and for the other run."""
    old_code.check_entry(old, side.requests.file())
    side.install.run()
    contents = side.requests.file().contents

    def run(writer: Writer, other: Recording | None) -> Summary:
        again = other is not None
        soundness = Soundness(contents)

        def keep(request: Request, answer: Answer) -> None:
            soundness.see(request, answer)
            if other is not None:
                answer.varied = variance.between(answer, other.answer(answer.number))
            writer.add(answer)

        # Each run has a setup of its own, as what setup makes may vary too.
        setup = side.setup if again else side.setup_as(side.folders.steps / "setup-other-run")
        summary = recorder.record(side, setup.run(), keep, again)
        with serving.hiding_secrets(side):
            soundness.conclude()
        return old_code.without_todays_code(old, summary)

    other = Recording(sealed.write(places[1], key, Summary, lambda writer: run(writer, None)))
    _let_the_real_clock_move(other.summary, bool(contents.serve.services))
    part = places[0].with_name(f".baseline{atomic.PART}")
    try:
        second = Recording(sealed.write(part, key, Summary, lambda writer: run(writer, other)))
        excluded.refuse_what_changes_answers(side, old, (second, other), outdated)
        second.file.path = part.replace(places[0])
    finally:
        part.unlink(missing_ok=True)
    return second


def _let_the_real_clock_move(first: Summary, has_services: bool) -> None:
    """A service may have a real clock, and the mtimes of the files that requests write are real."""
    if first.instant is None or first.wrote or has_services:
        time.sleep(max(0, 1 - first.seconds["requests"]))
