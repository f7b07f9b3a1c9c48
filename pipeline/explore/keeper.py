"""Which trials become finds, and which of their steps."""

from collections.abc import Callable, Hashable, Iterable

from pipeline import assets
from pipeline.draft.requests import SIGNS_OUT
from pipeline.explore import trails
from pipeline.explore.finds import Find, Finds
from pipeline.explore.trial import Place, Trial
from pipeline.explore.walk import Step
from pipeline.recording.model import Answer

_SHOWN_BY_A_PAGE = ("link", "mix", "script", "form", "browser")


class Keeper:
    def __init__(self, finds: Finds, warnings: Callable[[Answer], set[Hashable]]) -> None:
        self._finds, self._warnings = finds, warnings
        self._usual_paths: dict[object, int] = {}  # what the first trial of each shape ran

    def consider(self, trial: Trial, steps: list[Step], news: list[int], place: Place) -> None:
        """`news` are the steps that ran a line, or gave a warning, for the first time."""
        own = min(len(trial.trail), len(steps)) - 1
        step = steps[own]
        if (
            trial.kind == "route"
            and step.answer.status == 200
            and not (step.answer.body or step.changes)
        ):
            return  # an include file
        sample = self._sample(trial, step)
        if news:
            find, kept = _find(trial, steps, news, place)
            warned = set().union(*(self._warnings(each.answer) for each in kept))
            self._finds.keep(find, frozenset().union(*(each.probes for each in kept)), warned)
        # A find for its lines may be dropped for another that runs them too, but with other values.
        if sample and (trial.oddity or not news) and self._finds.wants(sample[0]):
            shown = range(own, len(steps)) if step.changes else [own]
            self._finds.sample(sample[0], _find(trial, steps, shown, place)[0], sample[1])

    def _sample(self, trial: Trial, step: Step) -> tuple[Hashable, int] | None:
        """What sort of sample it is, and its rank."""
        if step.is_final or trial.follows_up:
            return None
        path, shape = hash(step.probes), (trial.place.after, trial.subject.shape)
        is_usual = self._usual_paths.setdefault(shape, path) == path
        if trial.oddity and step.answer.status >= 400:
            return None
        if trial.oddity and step.changes:
            return (shape, trial.how), int(trial.kind in ("value", "address"))
        if trial.oddity and trial.subject.is_form:
            return (shape, trial.oddity, path), 2 + is_usual
        if trial.oddity:
            return (trial.subject.page, trial.oddity, path), 4
        if step.changes:
            return (shape, path), 0 if trial.kind == "form" and not trial.how else 2
        if trial.kind in _SHOWN_BY_A_PAGE and step.answer.body:
            return (trial.subject.shape if step.answer.status < 300 else step.answer.status), 2
        return None


def _find(
    trial: Trial, steps: list[Step], wanted: Iterable[int], place: Place
) -> tuple[Find, list[Step]]:
    """With the wanted steps, those that they need, and no others."""
    places = {*wanted, *range(len(trial.trail) - trial.new_steps)}
    lasting = [
        at
        for at, step in enumerate(steps[: max(places) + 1])
        if step.changes
        or step.action.method != "GET"
        or (trial.kind == "guest" and SIGNS_OUT.search(step.action.label))
    ]
    places.update(lasting)
    for at in lasting[-1:]:  # the page that a form leads to says whether the app took it
        if at + 1 < len(steps) and steps[at].answer.header("location"):
            places.add(at + 1)
    for at in reversed(range(len(steps))):
        for source in trails.sources(steps[at].action) if at in places else ():
            places.update([before for before in range(at) if steps[before].action is source][-1:])
    kept = [steps[at] for at in sorted(places)]
    find = Find(
        place.after,
        tuple(step.action for step in kept),
        tuple(step.answer.status for step in kept),
        sum(at <= max(lasting, default=-1) for at in places),
        trial.subject,
        trial.how,
        assets.table("exploring")["kinds"][trial.kind]["says"],
        place.is_odd,
        any(step.is_final for step in kept),
    )
    return find, kept
