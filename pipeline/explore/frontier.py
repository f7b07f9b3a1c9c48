"""Puts what answers offer on the agenda: the unfamiliar first, and a few of each shape."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import combinations

from pipeline.draft.requests import SIGNS_OUT
from pipeline.explore import values, variants
from pipeline.explore.action import BUTTON, CHECKBOX, RUN, Action
from pipeline.explore.agenda import Agenda
from pipeline.explore.clicks import UNKNOWN
from pipeline.explore.guesses import Guess, Guesses
from pipeline.explore.trial import Place, Trial
from pipeline.explore.variants import Variant

LONGEST_TRAIL = 14
_PER_SHAPE = 6
_STATIC_PER_TYPE = 2
_GUEST = 1.5  # how much dearer a guest's trials are, where someone can sign in
_COMMAND = re.compile(r"(?m)^ {2,4}([a-z][\w-]*(?::[\w-]+)*) {2,}\S")


class Frontier:
    def __init__(
        self,
        agenda: Agenda[Trial],
        guesses: Guesses,
        is_static: Callable[[str], bool],
        password: str | None,
    ) -> None:
        """`password` is None where nobody signs in."""
        self._agenda, self._guesses = agenda, guesses
        self._is_static, self._password = is_static, password
        self._of_a_state: set[object] = set()
        self._of_the_start: set[object] = set()  # offered before anything was stored
        self.forms = 0  # new ones that ask what the step before them did not
        self.sign_out: Action | None = None
        self._words: set[object] = set()
        self._asked: set[str] = set()  # the pages of routes
        self._shapes: Counter[object] = Counter()
        self._varied: dict[object, tuple[bool, bool]] = {}

    def add(self, kind: str, key: object, place: Place, trials: Iterable[Trial]) -> None:
        is_guest = place.after is None and self._password is not None
        weight = (_GUEST if is_guest else 1) * (1 + len(place.state) / 6)
        self._agenda.add(kind, (place.after, key, bool(place.state)), trials, weight)

    def offer(self, place: Place, action: Action, bind: Callable[[Action], Action]) -> bool:
        """Whether it is new. `bind` ties its tokens to the answer that showed it."""
        identity = (place.after, action.identity)
        is_of_the_start = identity in self._of_the_start
        if not place.writer:
            self._of_the_start.add(identity)
        # An image may keep its address when another file is uploaded.
        is_redrawn = bool(action.is_embedded and place.writer)
        key = (identity, place.state if is_redrawn else ())
        if is_of_the_start or len(place.trail) >= LONGEST_TRAIL:
            return False
        if place.writer:
            if key in self._of_a_state:
                return False
            self._of_a_state.add(key)
        if action.is_named("live"):
            return False
        if self._is_static(action.path):
            return self._offer_static(action)
        shape, stored = (place.after, action.shape), (place.after, action.shape, "stored")
        is_newborn = place.writer is not None and self._shapes[shape] + self._shapes[stored] > 0
        counted = (shape, place.writer.label) if place.writer else shape
        self._shapes[counted] += 1
        self._shapes[stored] += place.writer is not None
        if self._shapes[counted] > _PER_SHAPE * (3 if is_redrawn else 1):
            return False
        action = self._known(bind(action))
        self._guesses.note(action, bool(place.state))
        if place.after and not (place.state or action.is_form) and SIGNS_OUT.search(action.label):
            self.sign_out = self.sign_out or action
        group: object
        if place.writer and is_newborn:
            # A new record can do all that an old one can, and mostly runs the same lines.
            stands_out = is_redrawn or action.is_named("removes")
            kind, group = "newborn", counted if stands_out else place.writer.label
        elif self._shapes[shape] > 1:
            kind, group = "again", action.shape
        else:
            kind, group = self._kind(place, action)
        self.add(kind, group, place, self._first_trials(kind, place, action))
        return True

    def _first_trials(self, kind: str, place: Place, action: Action) -> Iterator[Trial]:
        is_first = kind not in ("newborn", "again")
        if is_first and place.writer and self._shapes[place.after, action.shape]:
            # It has since been found where nothing needs to be stored first.
            later = self._first_trials("newborn", place, action)
            self.add("newborn", place.writer.label, place, later)
        elif action.is_form:
            ways = variants.plain(action, (place.after and self._password) or "")
            yield from self._trials(kind, place, ways if is_first else [next(ways)], action)
        else:
            yield from self._trials(kind, place, [Variant(action)], action)

    def _offer_static(self, action: Action) -> bool:
        """PHP never sees these, but the server's rules and an upgrade's commands do."""
        ending = action.path.rpartition(".")[2]
        self._shapes[ending] += 1
        if is_new := self._shapes[ending] <= _STATIC_PER_TYPE:
            trial = Trial("link", Place(None), (Action("GET", action.path),))
            self.add("link", ending, trial.place, [trial])
        return is_new

    def _known(self, action: Action) -> Action:
        """What a script would have worked out is taken from earlier answers."""
        changes = {
            at: each._replace(value=self._guesses.value_for(each.name))
            for at, each in enumerate(action.fields)
            if UNKNOWN in each.value
        }
        return action.changed(changes) if changes else action

    def _kind(self, place: Place, action: Action) -> tuple[str, object]:
        page = (place.after, action.page, *["stored"] * bool(place.writer))
        is_new_page = page not in self._words
        new = [name for name, value in action.words if (page, ((name, value),)) not in self._words]
        asks = {(page, action.words[:1], name) for name in action.names}
        asks_anew = not asks <= self._words
        words = sorted(action.words[:6])
        self._words |= asks
        self._words |= {page, *((page, each) for n in (1, 2) for each in combinations(words, n))}
        if action.is_form:
            asked = {each.name for each in action.fields if each.is_typed or each.options}
            self.forms += not asked <= {
                each.name for step in place.trail[-1:] for each in step.fields
            }
            return "form", (action.page, action.names, action.words[:2])
        folder = action.page.rstrip("/").rpartition("/")[0]
        if is_new_page:
            return "script" if action.is_scripted else "link", folder
        if new:
            return "link", (folder, new[0], action.words[0] if len(new) < len(words) else ())
        return "link" if asks_anew else "mix", (action.page, action.names, action.words[:1])

    def _trials(
        self,
        kind: str,
        place: Place,
        found: Iterable[Variant],
        varies: Action,
        is_stale: Callable[[], bool] | None = None,
    ) -> Iterator[Trial]:
        for action, how, oddity in found:
            yield Trial(kind, place, place.leading_to(action), how, oddity, varies, 1, is_stale)

    def vary(self, trial: Trial, is_accepted: bool, leads_on: bool) -> None:
        """Once for each page or form, and anew from one that is accepted, or that needs less."""
        place, sent = trial.place, trial.trail[-1]
        # Forms that differ only in a hidden word mostly run the same code.
        words = [each.value for each in sent.fields if each.is_word and each.kind != BUTTON]
        routing = tuple(words[:2] if sent.is_form else words)
        key = (place.after, sent.page, routing, sent.names)
        rank = (is_accepted, place.writer is None)
        if sent.method == RUN or (key in self._varied and self._varied[key] >= rank):
            return
        self._varied[key] = rank

        def is_stale() -> bool:
            return self._varied[key] > rank

        def add(kind: str, name: object, found: Iterator[Variant]) -> None:
            trials = self._trials(kind, place, found, trial.subject, is_stale)
            self.add(kind, (key, name, rank), place, trials)

        for at, each in enumerate(sent.fields):
            is_date = each.is_typed and values.is_date(each)
            if (len(each.options) > 1 and each.kind != BUTTON) or is_date:
                kind = "value" if is_date and is_accepted else "step" if leads_on else "option"
                add(kind, at, variants.options(sent, at))
        if any(each.kind == CHECKBOX for each in sent.fields):
            add("option", CHECKBOX, variants.ticks(sent))
        if sent.is_form:
            add("upload", "", variants.uploads(sent))
            add("values", CHECKBOX, variants.all_others(sent))
            add("values", "", variants.all_odd(sent))
        add("value", "", variants.one_odd(sent, is_typed=True))
        add("address", "", variants.one_odd(sent, is_typed=False))

    def guess(self, place: Place, guess: Guess) -> None:
        action, page = guess.action, (place.after, guess.action.page)
        if action.is_named("live") or (guess.kind == "route" and action.is_named("not_a_page")):
            return
        words = tuple(sorted(each for each in guess.words if each[0] != "/"))
        is_stale = partial(self._words.__contains__, (page, words) if words else page)
        trail = place.leading_to(action)
        trial = Trial(
            guess.kind, place, trail, guess.how, is_stale=is_stale if guess.words else None
        )
        self.add(guess.kind, guess.group, place, [trial])

    def route(self, place: Place, action: Action, file: str) -> None:
        """One that the app declares, or a file that may be a page, unless a page includes it."""
        if action.is_named("live") or action.is_named("not_a_page"):
            return
        ways = [action.with_fields(()), variants.filled(action, "")]

        def is_stale() -> bool:
            is_included = file in self._guesses.loaded and action.page not in self._asked
            if not is_included:
                self._asked.add(action.page)
            return is_included or (place.after, action.page) in self._words

        trials = [Trial("route", place, (each,), is_stale=is_stale) for each in ways]
        self.add("route", action.page.rpartition("/")[0], place, trials)

    def commands(self, console: Action, said: bytes) -> None:
        """Those that a console lists when it is run with none."""
        names = (
            _COMMAND.findall(said.decode(errors="replace")) if console.path.count(" ") == 1 else []
        )
        for name in names:
            command = Action(RUN, f"{console.path} {name}")
            if not (Action(RUN, name).is_named("endless") or command.is_named("not_a_page")):
                kind = "link" if command.is_named("job") else "command"
                self.add(kind, console.path, Place(""), [Trial("command", Place(None), (command,))])
