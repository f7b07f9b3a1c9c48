"""Several runs of the old app -> the normalizers that make them alike, and what none can."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from pipeline.compare.as_recorded import AsRecorded
from pipeline.compare.build import BuildFacts
from pipeline.compare.view import Part, View, Viewer
from pipeline.learn import orders, picks, real_times, volatile
from pipeline.learn.learner import Finder, Learner
from pipeline.recording import images
from pipeline.recording.model import Answer
from pipeline.recording.stored import Recording
from pipeline.requestfile.outline import Comparison, Normalizer

# From the narrowest mask to the widest. Each pass sees what the ones before it have left, in which
# more lines up.
_PASSES: tuple[Finder, ...] = (volatile.find, orders.find, volatile.find, picks.find)
_UNCOVERED = "it varies in a way that no normalizer covers"


@dataclass(frozen=True)
class Lesson:
    normalizers: list[Normalizer]
    unsteady: dict[int, str]  # why, for each answer that the normalizers do not steady
    is_sure: bool = False  # more runs would teach nothing more


class _Runs:
    """The runs as one comparison sees them."""

    def __init__(self, comparison: Comparison, runs: Sequence[Recording]) -> None:
        first = runs[0].summary
        self._runs, self._facts = runs, BuildFacts(first.php, first.php)
        self.recorded = AsRecorded(first, runs[-1].summary, comparison)
        self.viewer = Viewer(comparison, first.php)

    def answers(self, number: int) -> list[Answer]:
        return self.recorded.in_each(self._runs, number)

    def first_run(self) -> Iterator[tuple[Answer, View]]:
        answers = map(self.recorded.old, self._runs[0].answers())
        return ((each, self.viewer.normalized(each)) for each in answers)

    def varies(self, number: int) -> bool:
        if len({run.file.checksum(number - 1) for run in self._runs}) == 1:
            return False
        answers = self.answers(number)
        if len(set(map(self.viewer.normalized, answers))) == 1:
            return False
        first, *others = map(self.viewer.view, answers)
        return any(len({*self._facts.set_aside(first, other)[:2]}) > 1 for other in others)


def varying(
    comparison: Comparison, runs: Sequence[Recording], among: Iterable[int] | None = None
) -> list[int]:
    """The numbers of the answers that the normalizers do not steady."""
    numbers = range(1, len(runs[0]) + 1) if among is None else among
    return [*filter(_Runs(comparison, runs).varies, numbers)]


def suggested(
    comparison: Comparison, runs: Sequence[Recording], among: Iterable[int]
) -> list[Normalizer]:
    """For values alone, as two runs say too little of picks and orders."""
    return lesson(comparison, runs, among, _PASSES[:1]).normalizers


def lesson(
    comparison: Comparison,
    runs: Sequence[Recording],
    among: Iterable[int] | None = None,
    passes: Sequence[Finder] = _PASSES,
) -> Lesson:
    numbers = varying(comparison, runs, among)
    found: list[Normalizer] = []
    reasons: dict[int, str] = {}
    is_sure = True
    for find in passes:
        seen, learner = _Runs(comparison.plus(found), runs), Learner(find)
        for number in numbers:
            answers = seen.answers(number)
            learner.see(answers[0], [*map(seen.viewer.normalized, answers)])
        new = learner.normalizers(seen.first_run())
        reasons = learner.unsteady if find is volatile.find else reasons | learner.unsteady
        is_sure &= learner.is_sure()
        if new:
            found += new
            numbers = varying(comparison.plus(found), runs, numbers)
    if rule := _for_images(map(_Runs(comparison, runs).answers, numbers)):
        found.append(rule)
        numbers = varying(comparison.plus(found), runs, numbers)
    unsteady = {number: reasons.get(number, _UNCOVERED) for number in numbers}
    return Lesson(_named_apart(found, comparison.normalizers), unsteady, is_sure and not unsteady)


def for_real_times(
    comparison: Comparison, first: Recording, times: set[real_times.Shown]
) -> list[Normalizer]:
    seen, learner = _Runs(comparison, [first]), Learner()
    for number in sorted({each.number for each in times}):
        (answer,) = seen.answers(number)
        head, body, *rest = view = seen.viewer.normalized(answer)
        its_own = (each for each in times if each.number == number)
        later = Part(body.kind, real_times.a_minute_off(body.text, its_own))
        learner.see(answer, [view, (head, later, *rest)])
    return _named_apart(learner.normalizers(seen.first_run()), comparison.normalizers)


def _for_images(varying: Iterable[Sequence[Answer]]) -> Normalizer | None:
    requests = set()
    for answers in varying:
        bodies = {each.body for each in answers}
        kinds = set(map(images.described, bodies))
        if len(bodies) > 1 and len(kinds) == 1 and None not in kinds:
            requests.add(answers[0].identity)
    only = tuple(sorted(requests))
    return Normalizer("a random image", "", requests=only, is_image=True) if only else None


def _named_apart(found: list[Normalizer], known: Sequence[Normalizer]) -> list[Normalizer]:
    taken = Counter(each.name for each in known)
    named = []
    for each in dict.fromkeys(found):
        taken[each.name] += 1
        times = taken[each.name]
        named.append(each if times == 1 else replace(each, name=f"{each.name} ({times})"))
    return named
