"""Records the baseline. The old app runs twice, so that what varies on it is known."""

import time
from dataclasses import replace
from pathlib import Path

import msgspec

from pipeline import atomic
from pipeline.errors import Red
from pipeline.gate import excluded, old_code, recorder, serving
from pipeline.gate.old_app import OldAppFinder
from pipeline.gate.recorder import Plan
from pipeline.gate.side import Side
from pipeline.gate.step import Step
from pipeline.learn import repeats, variance
from pipeline.recording.model import Answer, Summary
from pipeline.recording.stored import Recording
from pipeline.replay.soundness import Soundness, expendable
from pipeline.requestfile.request import Request
from pipeline.workspace import sealed
from pipeline.workspace.sealed import Writer


def record(
    side: Side, old: OldAppFinder, places: tuple[Path, Path], key: str, outdated: Recording | None
) -> Recording:
    """`places` are for the baseline, and for the other run."""
    old_code.check_entry(old, side.requests.file())
    side.install.run()
    raw, part = (places[0].with_name(f".{name}{atomic.PART}") for name in ("raw", "baseline"))

    def first(plan: Plan) -> Recording:
        return _run(side, old, side.setup, raw, key, plan)

    def second(plan: Plan) -> Recording:
        # It has a setup of its own, as what setup makes may vary too.
        setup = side.setup_as(side.folders.steps / "setup-other-run")
        return _run(side, old, setup, places[1], key, replace(plan, again=True))

    def with_variance(writer: Writer) -> Summary:
        for answer, again in zip(one.answers(), other.answers(), strict=True):
            answer.varied = variance.between(answer, again)
            answer.is_unmet |= again.is_unmet
            writer.add(answer)
        sequences = repeats.to_ask_again(side.requests.file(), one, other)
        return msgspec.structs.replace(one.summary, asked_twice=sequences)

    try:
        if side.machine.instant() is None:  # what follows the real clock shows once that has moved
            one = first(Plan())
            time.sleep(max(0, 1 - one.summary.seconds["requests"]))
            other = second(Plan())
        else:
            one, other = recorder.side_by_side(side, [first, second])
        baseline = Recording(sealed.write(part, key, Summary, with_variance))
        excluded.refuse_what_changes_answers(side, old, (baseline, other), outdated)
        baseline.file.path = part.replace(places[0])
    finally:
        raw.unlink(missing_ok=True)
        part.unlink(missing_ok=True)
    return baseline


def _run(
    side: Side, old: OldAppFinder, setup: Step[bool], path: Path, key: str, plan: Plan
) -> Recording:
    contents = side.requests.file().contents
    drafts = expendable(contents)
    soundness = Soundness(contents, drafts)

    def rehearsed(request: Request, answer: Answer) -> None:
        alone = Soundness(contents, drafts)
        alone.see(request, answer)
        try:
            alone.raise_problems()
        except Red as error:
            raise Red(
                f'A fresh sequence comes after "{answer.sequence}", which fails without the '
                "sequences before it. Name the one that it needs as its `after`.\n"
                f"{error}"
            ) from None

    def fill(writer: Writer) -> Summary:
        def keep(request: Request, answer: Answer) -> None:
            soundness.see(request, answer)
            writer.add(answer)

        summary = recorder.record(side, setup.run(), keep, replace(plan, rehearsed=rehearsed))
        with serving.hiding_secrets(side):
            soundness.conclude()
        return old_code.without_todays_code(old, summary)

    return Recording(sealed.write(path, key, Summary, fill))
