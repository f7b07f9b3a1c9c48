"""Several runs of the old app -> the normalizers that make them alike, and what none can."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from pipeline.compare.as_recorded import AsRecorded
from pipeline.compare.view import Viewer
from pipeline.learn import learner
from pipeline.recording.model import Answer
from pipeline.recording.stored import Recording
from pipeline.requestfile.outline import Comparison, Normalizer

STRETCH_PREFIX = "unsteady: "  # starts the name of a normalizer that hides a stretch


@dataclass(frozen=True)
class Lesson:
    normalizers: list[Normalizer]
    unsteady: dict[int, str]  # why, for each answer that the normalizers do not steady


def varying(
    comparison: Comparison, runs: Sequence[Recording], among: Iterable[int] | None = None
) -> list[int]:
    """The numbers of the answers that the normalizers do not steady."""
    viewer, alike = (
        Viewer(comparison, runs[0].summary.php),
        AsRecorded(runs[0].summary, runs[-1].summary, comparison).in_each,
    )
    numbers = range(1, len(runs[0]) + 1) if among is None else among
    return [n for n in numbers if len(set(map(viewer.view, alike(runs, n)))) > 1]


def lesson(
    comparison: Comparison, runs: Sequence[Recording], may_stretch: Callable[[Answer], bool]
) -> Lesson:
    php, numbers = runs[0].summary.php, varying(comparison, runs)
    alike = AsRecorded(runs[0].summary, runs[-1].summary, comparison).in_each
    found, reasons = learner.lesson(
        Viewer(comparison, php),
        (alike(runs, n) for n in numbers),
        map(AsRecorded(runs[0].summary, runs[-1].summary, comparison).old, runs[0].answers()),
    )
    numbers = varying(comparison.plus(found), runs, numbers)
    why = {n: reasons.get(n, "it varies in a way that no normalizer covers") for n in numbers}
    viewer = Viewer(comparison.plus(found), php)
    for answers in (alike(runs, n) for n in numbers):
        first, bodies = answers[0], [viewer.normalized(each)[1].text for each in answers]
        if may_stretch(first) and len(set(bodies)) > 1:
            name = f"{STRETCH_PREFIX}{first.identity}: {why[first.number]}"
            found.append(learner.stretch(name, first.identity, bodies))
    return Lesson(found, {n: why[n] for n in varying(comparison.plus(found), runs, numbers)})
