"""Uses the old app, and spends its requests where they run lines that none has run yet.

Trials are handed out and judged in one order, with a fixed number under way. Each starts from a
fresh state. So the result does not depend on how many sandboxes there are, or how quick they are.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

import xxhash

from pipeline.code.probe import ProbeMap
from pipeline.compare.forecast import is_refused_later
from pipeline.draft.requests import SIGNS_OUT
from pipeline.explore import trails
from pipeline.explore.action import RUN, Action
from pipeline.explore.agenda import Agenda, Group
from pipeline.explore.crew import Crew
from pipeline.explore.finds import Finds
from pipeline.explore.frontier import Frontier
from pipeline.explore.guesses import Guesses
from pipeline.explore.keeper import Keeper
from pipeline.explore.offers import Offers
from pipeline.explore.stored import Stored
from pipeline.explore.trial import Place, Trial
from pipeline.explore.walk import Step, Walker
from pipeline.recording.model import Answer

_UNDER_WAY = 12
_AT_ONCE = 3  # trials of one group, which share the steps that lead to them
_A_WARNING = 10  # is worth so many probes
_MOST_FINALS = 3
_USUAL_FROM = 3  # a sort of change that so many links make is the app's housekeeping
# Unless these run something new, their answers offer nothing new either.
_ONLY_FOR_NEWS = ("values", "value", "address", "route", "parameter", "guest", "repeat")


@dataclass(frozen=True)
class App:
    php: str
    probes: ProbeMap
    source: Callable[[str], bytes | None]  # by a file's path in the app
    served: Callable[[str], bytes | None]  # by its path in an address
    password: str | None  # None where nobody signs in

    def is_static(self, path: str) -> bool:
        is_a_page = path.lower().endswith((".php", ".phtml", ".html", ".htm"))
        return not is_a_page and self.served(path) is not None

    def warnings(self, answer: Answer) -> set[Hashable]:
        """The lines that a later PHP will refuse."""
        return {(e.file, e.line) for e, _ in answer.errors if is_refused_later(e, self.php)}


class Explorer:
    def __init__(self, app: App, walker: Walker, barren: set[int]) -> None:
        """`barren` are the trials that gave nothing. It passes over them, and adds to them."""
        self._app, self._walker, self.barren = app, walker, barren
        self.agenda: Agenda[Trial] = Agenda()
        self.finds = Finds()
        self._keeper = Keeper(self.finds, app.warnings)
        self._guesses = Guesses(app.probes, app.source)
        self.frontier = Frontier(self.agenda, self._guesses, app.is_static, app.password)
        self._stored = Stored(self.frontier, self._guesses, app.probes)
        self._offers = Offers(walker.origin, app.served)
        self.sent = 0
        self.ran: set[int] = set()
        self.failed: dict[str, tuple[str | None, str, str]] = {}  # links, by their shape
        self.deaths: list[str] = []
        self.scripted: dict[str | None, dict[str, str]] = {}  # pages to click through, by shape
        self._errors: set[Hashable] = set()
        self._steps_on = 0  # forms that have led to a new form
        self._finals: Counter[object] = Counter()  # the new sandboxes that each sort has cost
        self._tried: set[int] = set()
        self._links_that_make: Counter[object] = Counter()
        self._usual: frozenset[object] = frozenset()
        self._under_way: deque[
            tuple[Group[Trial], list[Trial], Future[tuple[list[list[Step]], int]]]
        ] = deque()

    def run(self, crew: Crew, most: float, deadline: float, advance: Callable[[], None]) -> bool:
        """Until `most` requests have been sent in all. Whether anything is left to try."""
        while self.sent < most and time.monotonic() < deadline:
            while len(self._under_way) < _UNDER_WAY:
                if not (taken := self.agenda.take(_AT_ONCE, self._is_wanted)):
                    break
                walks = list(map(self._stored.walk, taken[1]))
                job = partial(self._walker.walk, walks, self._usual)
                self._under_way.append((*taken, crew.give(job)))
            if not self._under_way:
                return False
            group, trials, future = self._under_way.popleft()
            if (result := crew.result(future)) is None:
                self.agenda.give_up(group)
                continue
            walked, sent = result
            self.sent += sent
            for trial, steps in zip(trials, walked, strict=True):
                before = self._gains()
                self._judge(trial, steps)
                if gain := self._gains() - before:
                    self.agenda.reward(group, gain)
                for step in (each for each in steps if each.is_final):
                    self._finals[_sort(step.action)] += 1
                    if trial.is_a_variant:
                        self.agenda.give_up(group)
            advance()
        return True

    def _gains(self) -> int:
        return len(self.ran) + _A_WARNING * (len(self._errors) + self._steps_on)

    def _is_wanted(self, trial: Trial) -> bool:
        key = _digest(trial)
        if self._finals and any(self._finals[_sort(e)] >= _MOST_FINALS for e in trial.trail):
            return False
        if key in self._tried or key in self.barren or (trial.is_stale and trial.is_stale()):
            return False
        self._tried.add(key)
        return True

    def _judge(self, trial: Trial, steps: list[Step]) -> None:
        first, last = len(trial.trail) - trial.new_steps, len(trial.trail) - 1
        if any(step.fault for step in steps[:first]) or len(steps) <= first:
            return
        place, news, is_of_use, end = trial.place, [], False, len(steps)
        place = replace(place, trail=trial.trail[:first], is_odd=place.is_odd or bool(trial.oddity))
        for at, step in enumerate(steps[first:], first):
            if step.fault:
                self._note_failure(trial, step)
                end = at
                break
            step = steps[at] = self._without_housekeeping(step)
            new, is_news = self._news(step)
            news += [at] * is_news
            before, place = place, self._moved(place, trial, step, at <= last)
            if step.is_final:
                end = at + 1
                break
            forms, is_own = self.frontier.forms, at == last and not trial.follows_up
            if news or trial.kind not in _ONLY_FOR_NEWS:
                place, has_offered = self._expand(place, step)
                is_of_use |= has_offered
            if is_own:
                # The first steps of a wizard run the same lines, whatever is chosen.
                is_a_step = step.action.is_form and step.action.method != "GET" and not step.changes
                leads_on = is_a_step and self.frontier.forms > forms
                self._steps_on += leads_on
                is_of_use |= self._note_own(trial, place, step, is_news, leads_on)
            if is_own and _is_a_job(trial, step):
                self._stored.note_job(step.action)
            elif is_news and (trial.kind == "job" or _only_reads(step)):
                self._stored.note_read(before, step, len(new))
            for guess in self._guesses.after(step.action, new, place.after) if new else ():
                self.frontier.guess(trial.place if is_own else before, guess)
        if end > first:
            self._keeper.consider(trial, steps[:end], news, place)
        if not (news or is_of_use):
            self.barren.add(_digest(trial))

    def _note_failure(self, trial: Trial, step: Step) -> None:
        if (fatal := step.answer.fatal()) and str(fatal) not in self.deaths:
            self.deaths.append(str(fatal))
        if trial.kind in ("link", "mix") and len(trial.trail) == 1 and step.action.method == "GET":
            self.failed.setdefault(step.action.shape, (trial.place.after, step.url, step.fault))

    def _without_housekeeping(self, step: Step) -> Step:
        if step.changes and step.action.method == "GET" and step.action.stands_alone:
            for sort in {each.sort for each in step.changes}:
                self._links_that_make[sort, step.action.label] += 1
                self._links_that_make[sort] += self._links_that_make[sort, step.action.label] == 1
                if self._links_that_make[sort] >= _USUAL_FROM or not step.action.fields:
                    self._usual |= {sort}
        return step._replace(changes=[e for e in step.changes if e.sort not in self._usual])

    def _news(self, step: Step) -> tuple[frozenset[int], bool]:
        new = step.probes - self.ran
        errors = self._app.warnings(step.answer) - self._errors
        self.ran |= new
        self._errors |= errors
        return new, bool(new or errors)

    def _moved(self, place: Place, trial: Trial, step: Step, is_planned: bool) -> Place:
        action = step.action
        follows = is_planned and action not in place.pages and not trial.only_reads
        trail = (*(place.trail if follows or not action.stands_alone else place.state), action)
        if step.changes and not action.is_named("job"):
            writer = trial.subject if action is trial.trail[-1] else place.writer or action
            return replace(place, trail=trail, state=trail, writer=writer)
        if trial.kind == "guest" and action is self.frontier.sign_out:
            return replace(place, trail=trail, state=trail)
        if action.method not in ("GET", RUN) and not action.is_scripted:
            return replace(place, trail=trail, state=trail)
        is_a_page = action.stands_alone and not (action.is_scripted or action.is_embedded)
        if is_a_page and step.answer.status == 200 and action.method == "GET":
            return replace(place, trail=trail, pages=(*place.pages[-1:], action))
        return replace(place, trail=trail)

    def _note_own(
        self, trial: Trial, place: Place, step: Step, is_news: bool, leads_on: bool
    ) -> bool:
        """For the step that the trial is about. Whether it stored something."""
        action = step.action
        if action.method == RUN:
            self.frontier.commands(action, step.answer.body)
        elif step.changes:
            self._stored.follow_up(trial, place, step, is_news)
        is_worth_it = is_news or (action.is_form and trial.kind == "form") or step.changes
        if is_worth_it and (step.changes or not trial.is_a_variant):
            self.frontier.vary(trial, bool(step.changes), leads_on)
        is_a_page = len(trial.trail) == 1 and place.pages[-1:] == (action,)
        if is_a_page and place.after is None and not self._app.is_static(action.path):
            self._stored.note_public(action)
        if is_news and is_a_page and b"<script" in step.answer.body:
            self.scripted.setdefault(place.after, {}).setdefault(action.shape, step.url)
        return bool(step.changes)

    def _expand(self, place: Place, step: Step) -> tuple[Place, bool]:
        action, answer = step.action, step.answer
        found, base = self._offers.of(action, step.url, place.base, answer, hash(step.probes))
        place = replace(place, base=base)
        bind = partial(trails.bound, source=action, answer=answer)
        return place, sum(self.frontier.offer(place, each, bind) for each in found) > 0


def _only_reads(step: Step) -> bool:
    action = step.action
    return action.stands_alone and not (step.changes or SIGNS_OUT.search(action.label))


def _is_a_job(trial: Trial, step: Step) -> bool:
    is_plain = len(trial.trail) == 1 and not trial.is_a_variant
    has_worked = step.answer.status < 300 and b"<form" not in step.answer.body
    return is_plain and has_worked and step.action.is_named("job")


def _sort(action: Action) -> object:
    return action.method, action.page, action.names, action.words[: 1 if action.is_form else 2]


def _digest(trial: Trial) -> int:
    steps = [(each.identity, each.is_scripted) for each in trial.trail]
    # What was only guessed is tried again when a page shows it, so that its answer is read.
    text = repr([trial.place.after, trial.kind in ("route", "parameter"), steps])
    return xxhash.xxh3_64_intdigest(text.encode(errors="replace"))
