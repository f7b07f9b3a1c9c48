"""What to try once something is stored: read it, run the jobs, repeat it, remove what it needs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.code.probe import ProbeMap
from pipeline.explore import trails
from pipeline.explore.action import CHECKBOX, RUN, SELECT, Action, Trail
from pipeline.explore.frontier import LONGEST_TRAIL, Frontier
from pipeline.explore.guesses import Guesses
from pipeline.explore.trial import Place, Trial
from pipeline.explore.walk import Change, Step, Walk

_TOUR = 20  # pages
_MOST_READERS = 6
_MOST_AS_A_GUEST = 10
_MOST_SHOWING = 3
_MOST_JOBS = 3
_COMMON = 25  # a file that so many pages run says nothing of what one of them shows
_REMOVALS_A_TABLE = 3


class _Removal(NamedTuple):
    trail: Trail
    key: str


class Stored:
    def __init__(self, frontier: Frontier, guesses: Guesses, probes: ProbeMap) -> None:
        self._frontier, self._guesses, self._probes = frontier, guesses, probes
        self._readers: dict[tuple[str | None, str], list[Action]] = defaultdict(list)  # by file
        self._first_to_run: dict[str | None, Counter[Action]] = defaultdict(Counter)
        self._file_of: dict[int, str] = {}
        self._words: dict[str, frozenset[str]] = {}  # of each file that a page has run
        self._showing: dict[str, list[Action]] = defaultdict(list)  # by the shape of a writer
        self._public: dict[str, Action] = {}  # one that a guest may read, of each page
        self._jobs: list[Action] = []
        self._done: set[object] = set()
        self._removals: dict[tuple[str | None, str], list[_Removal]] = defaultdict(list)
        self._referrers: list[Place] = []

    def _files(self, probes: frozenset[int]) -> list[str]:
        for each in probes - self._file_of.keys():
            found = self._probes.find(each)
            self._file_of[each] = found[0] if found else ""
        return sorted({*map(self._file_of.__getitem__, probes)})

    def note_read(self, place: Place, step: Step, gain: int) -> None:
        """A step that needs no other, and ran so many new probes."""
        action = step.action
        if place.writer:
            showing = self._showing[place.writer.shape]
            has_room = len(showing) < _MOST_SHOWING or action in self._jobs
            if has_room and all(each.shape != action.shape for each in showing):
                showing.append(action)
        elif action.method != RUN and step.answer.status == 200:
            self._first_to_run[place.after][action] = gain
            for path in self._files(step.probes):
                self._readers[place.after, path].append(action)

    def note_job(self, job: Action) -> None:
        if all(each.shape != job.shape for each in self._jobs):
            self._jobs.append(job)
            self._jobs.sort(key=lambda each: "cron" not in each.label.lower())

    def walk(self, trial: Trial) -> Walk:
        """A script leaves the user on its page. A form's result is often on the one before."""
        pages = trial.place.pages[::-1][: 1 if trial.subject.is_scripted else 2]
        showing = tuple(self._showing.get(trial.subject.shape, ()))
        if trial.follows_up and trial.kind != "repeat":
            pages = showing = ()
        return Walk(trial.place.after, trial.trail, pages, showing)

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._done
        self._done.add(key)
        return is_new

    def follow_up(self, trial: Trial, place: Place, step: Step, has_gained: bool) -> None:
        """`place` is where the step that wrote has led."""
        shape, add = (place.after, trial.subject.shape), self._frontier.add
        tables = sorted({each.table for each in step.changes})
        if len(place.trail) >= LONGEST_TRAIL:
            return
        if trial.kind in ("form", "upload", "values") or has_gained:
            kind = "due" if step.action.is_named("for_a_job", by_its_fields=True) else "job"
            add(kind, shape, place, self._run_jobs(trial, place))
            add("read", shape, place, self._read(trial, place, self._files(step.probes), tables))
        if place.after and has_gained and trial.subject.is_named("rights"):
            add("guest", shape, place, self._as_a_guest(trial, place))
        is_a_setting = trial.subject.is_named("rights") and trial.kind in ("form", "values")
        has_removed = any(each.verb == "removed" for each in step.changes)
        if is_a_setting or (has_removed and not trial.place.writer and self._is_new(*tables)):
            add("tour", shape, place, self._tour(trial, place))
        if self._is_new("repeat", shape):
            twice = [(*place.trail, step.action), trails.reopened(place.trail)]
            found = [Trial("repeat", place, each, "twice") for each in twice if each]
            add("gone" if has_removed else "repeat", shape, place, found)
        if trial.place.writer is None:
            self._pair(place, step.changes)

    def _run_jobs(self, trial: Trial, place: Place) -> Iterator[Trial]:
        if jobs := self._jobs[:_MOST_JOBS]:
            yield self._then("job", trial, place, jobs)

    def _tour(self, trial: Trial, place: Place) -> Iterator[Trial]:
        """A setting, or the loss of a record, may show anywhere."""
        pages = self._first_to_run[place.after].most_common(_TOUR)
        if pages:
            yield self._then("tour", trial, place, [page for page, _ in pages])

    def _as_a_guest(self, trial: Trial, place: Place) -> Iterator[Trial]:
        if (leaving := self._frontier.sign_out) and self._public:
            pages = list(self._public.values())[:_MOST_AS_A_GUEST]
            yield self._then("guest", trial, place, [*trails.sources(leaving), leaving, *pages])

    def note_public(self, action: Action) -> None:
        self._public.setdefault(action.page, action)

    def _read(
        self, trial: Trial, place: Place, files: list[str], tables: list[str]
    ) -> Iterator[Trial]:
        """The pages that share a little-used file with the writer, or that name its tables."""
        known = [path for after, path in self._readers if after == place.after]
        for path in (each for each in known if each not in self._words):
            self._words[path] = frozenset(re.findall(r"\w{3,}", self._guesses.text(path)))
        naming = [path for path in known if not self._words[path].isdisjoint(tables)]
        lists = (self._readers.get((place.after, path), []) for path in {*files, *naming})
        score: dict[Action, float] = defaultdict(float)
        for pages in sorted(
            (e for e in lists if len(e) <= _COMMON), key=lambda e: [a.identity for a in e]
        ):
            for at, page in enumerate(pages):
                score[page] += 1 / (len(pages) + at)
        has_led_on = not trial.subject.is_scripted
        best = [*place.pages[:1] * has_led_on, *sorted(score, key=lambda page: -score[page])]
        if best := list({each.identity: each for each in best}.values())[:_MOST_READERS]:
            yield self._then("read", trial, place, best)

    def _then(self, kind: str, trial: Trial, place: Place, more: list[Action]) -> Trial:
        trail = (*place.state, *more)
        return Trial(kind, place, trail, trial.how, trial.oddity, trial.subject, len(more))

    def _pair(self, place: Place, changes: list[Change]) -> None:
        if removed := removed_ids(place.trail[-1], changes):
            for table, key in removed.items():
                known = self._removals[place.after, table]
                if len(known) < _REMOVALS_A_TABLE and all(e.key != key for e in known):
                    known.append(removal := _Removal(place.trail, key))
                    for referrer in self._referrers:
                        self._orphan(referrer, place.after, table, removal)
        elif place.state and self._is_new("referrer", place.after, place.state[-1].shape):
            self._referrers.append(place)
            for (after, table), known in self._removals.items():
                for removal in known:
                    self._orphan(place, after, table, removal)

    def _orphan(self, place: Place, after: str | None, table: str, removal: _Removal) -> None:
        stem = re.split(r"_|(?<=[a-z])(?=[A-Z])", table)[-1].lower().removesuffix("s")[:7]
        writer = place.state[-1]
        referring = _referring(writer, stem, removal.key) if stem and after == place.after else None
        if referring and self._is_new("orphan", after, writer.label, table):
            before = (*place.state[:-1], referring)
            trail = (*before, *removal.trail, *place.pages[::-1])
            how = f"and then without its {stem}"
            trial = Trial("orphan", place, trail, how, "", writer, len(trail) - len(before))
            self._frontier.add("orphan", (writer.label, table), place, [trial])


def removed_ids(action: Action, changes: list[Change]) -> dict[str, str]:
    """By table. Where a table's key is no number, other records go by the id that was sent."""
    sent = (e.value for e in action.fields if e.is_sent and e.name.lower().endswith("id"))
    asked = next(filter(str.isdigit, sent), "")
    removed = (each for each in changes if each.verb == "removed" and each.key)
    found = {each.table: each.key if each.key.isdigit() else asked for each in removed}
    return {table: key for table, key in found.items() if key}


def _referring(form: Action, stem: str, key: str) -> Action | None:
    """So that it names that record and no other, by a field such as `group_id` or `group-3`."""
    named = {at: each for at, each in enumerate(form.fields) if stem in each.name.lower()}
    boxes = {
        at: each._replace(is_sent=key in (re.findall(r"\d+", each.name) or [each.value]))
        for at, each in named.items()
        if each.kind == CHECKBOX
    }
    if any(each.is_sent for each in boxes.values()):
        return form.changed(boxes)
    for at, each in named.items():
        if key in each.options and each.kind == SELECT:
            return form.changed({at: each._replace(value=key, is_sent=True)})
    is_named = (
        key in (re.findall(r"\d+", e.name) or [e.value]) for e in named.values() if e.is_sent
    )
    return form if any(is_named) else None
