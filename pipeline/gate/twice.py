"""Records the baseline. The old app runs twice, so that what varies on it is known."""

import time
from collections.abc import Sequence
from pathlib import Path

from pipeline import console
from pipeline.errors import HopgateError
from pipeline.gate import recorder
from pipeline.gate.side import Side
from pipeline.learn import variance
from pipeline.recording.model import Answer, Summary
from pipeline.recording.stored import Recording
from pipeline.replay.soundness import Soundness
from pipeline.requestfile.request import Request
from pipeline.workspace import sealed
from pipeline.workspace.sealed import Writer


def record(
    side: Side,
    places: tuple[Path, Path],
    key: str,
    outdated: Recording | None,
    excluded: Sequence[bytes],
) -> Recording:
    """`places` are for the baseline, and for the other run."""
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
        soundness.conclude()
        if outdated is not None:
            _refuse_to_exclude_code(excluded, {*outdated.summary.loaded} - {*summary.loaded})
        return summary

    other = Recording(sealed.write(places[1], key, Summary, lambda writer: run(writer, None)))
    _let_the_real_clock_move(other.summary, bool(contents.serve.services))
    return Recording(sealed.write(places[0], key, Summary, lambda writer: run(writer, other)))


def _let_the_real_clock_move(first: Summary, has_services: bool) -> None:
    """Services have real clocks, and so have the mtimes of the files that requests write."""
    if first.instant is None or first.wrote or has_services:
        time.sleep(max(0, 1 - first.seconds["requests"]))


def _refuse_to_exclude_code(excluded: Sequence[bytes], no_longer_loaded: set[str]) -> None:
    """Both sides would lack it, and agree on a 404."""
    if lost := sorted({*map(console.printable, excluded)} & no_longer_loaded):
        raise HopgateError(
            f"hopgate.toml: `exclude` now covers {console.some(lost)}, which the requests load. "
            "Narrow it."
        )
