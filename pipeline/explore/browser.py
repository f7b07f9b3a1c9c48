"""Clicks through pages in a browser, to see which requests their scripts make."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pipeline import assets, console
from pipeline.content import as_bytes, as_text
from pipeline.draft import browsing, captures
from pipeline.draft.requests import DraftRequest
from pipeline.explore import browser_tab, values
from pipeline.explore.action import FILE
from pipeline.explore.browser_tab import Stuck, Tab
from pipeline.explore.page import Page
from pipeline.explore.traffic import Traffic, is_html, path_of
from pipeline.proxy.har import Entry
from pipeline.replay.player import Player
from pipeline.sandbox.origin import Origin

Chain = list[DraftRequest]
_DEEPEST = 3  # a dialog, its button, and the confirmation that this asks for
_MOST_MISSES = 2  # in a row, for controls that look alike and share their handlers
_MOST_IN_A_DIALOG, _MOST_CONFIRMING = 8, 3
_MOST_VARIANTS = 8  # of one request, by the words in its fields
_SHARING_PAGES, _FEWEST_CLICKS = 5, 20
_COST_OF_A_LOAD = 3  # clicks
_WORD = re.compile(r"[A-Za-z_./-][A-Za-z_./2-]{0,80}")
_SCRIPT_HOST = re.compile(rb"""(?i)<script[^<>]{0,300}\ssrc=["']?(?:https?:)?//([\w.-]+)""")
_CACHE_BUSTER = re.compile(r"(?<=[?&])_=\d+(?:&|$)")


def lacks() -> str | None:
    why = browser_tab.lacks()
    return why and f"The pages' scripts were read, but not run. {why}"


def walk(
    player: Player, after: str | None, pages: list[str], clicks: int, seconds: float
) -> list[Chain]:
    """Each chain is a page and what led on from it, and can run as a fresh sequence."""
    spec, deadline = player.site.spec, time.monotonic() + seconds
    try:
        with browser_tab.opened(Origin.of(spec.serve), spec.instant) as tab:
            walker = _Walker(player, after, tab, clicks, deadline)
            for position, page in enumerate(pages):
                try:
                    walker.visit(page, len(pages) - position)
                except Stuck:
                    console.note(f"The browser gave up on {page}, whose scripts hang or crash.")
            if walker.foreign:
                console.note(
                    f"The browser may not load scripts from {console.some(walker.foreign)}, "
                    "so it found nothing that needs them."
                )
            return walker.chains
    except browser_tab.Lacking as error:
        console.note(f"The pages' scripts were read, but not run. {error}")
        return []


@dataclass(frozen=True)
class _Control:
    """As browser.js describes it."""

    id: int
    action: str
    confirms: bool  # it sends a form, or answers a dialog
    family: str  # its tag, its handlers and the names of its data
    kind: str  # what tells it from others of its family, but for ids
    is_known: bool  # its handler has been found


def _in_order(found: list[dict[str, Any]], in_a_dialog: bool) -> list[_Control]:
    return sorted(
        (_Control(**each) for each in found),
        key=lambda c: (c.confirms != in_a_dialog, c.action != "click", not c.is_known),
    )


def _shape(entry: Entry) -> tuple[object, object]:
    """What it asks for, whatever its ids; and the words that may route it."""
    fields = browsing.fields_of(entry)
    words = {(n, v) for n, v in fields if _WORD.fullmatch(v) and not captures.varies(n, v)}
    names = frozenset(re.sub(r"\d+", "#", name) for name, _ in fields)
    path = re.sub(r"[\w-]*\d[\w-]*", "#", path_of(entry).partition("?")[0])
    # Many apps have one path, and route by the first words of the query.
    route = re.findall(r"[?&][\w-]+=[A-Za-z_./-]+(?=&|$)", entry.url)[:2]
    return (entry.method, path, *route, names), frozenset(words)


class _Walker:
    def __init__(
        self, player: Player, after: str | None, tab: Tab, clicks: int, deadline: float
    ) -> None:
        self._player, self._after, self._tab = player, after, tab
        self._clicks, self._deadline = clicks, deadline
        self._kept_back = 0  # clicks, for later pages
        self._origin = Origin.of(player.site.spec.serve)
        self._tried: set[tuple[str, ...]] = set()
        self._misses: Counter[str] = Counter()
        self._fruitful: set[str] = set()
        self._shapes: dict[object, set[object]] = {}
        self._page: list[Entry] = []  # with its redirects
        self._loaded: list[Entry] = []  # what it asked for by itself
        self._is_worn = False  # a dialog has been opened on it
        self._asked: object = None  # by the last click
        self.foreign: dict[str, None] = {}  # the hosts of scripts that are not the app's
        self.chains: list[Chain] = []

    @property
    def _may_go_on(self) -> bool:
        return self._clicks > self._kept_back and time.monotonic() < self._deadline

    def visit(self, path: str, pages_left: int) -> None:
        """One page with a great many controls must not take the clicks of all the others."""
        share = max(self._clicks // min(pages_left, _SHARING_PAGES), _FEWEST_CLICKS)
        self._kept_back = max(self._clicks - share, 0)
        for family in self._fruitful:
            del self._misses[family]
        waiting = self._load(path)
        for entry in sorted(self._loaded, key=lambda each: (each.url, each.request_body)):
            if self._is_new([entry]):
                self._keep([entry])
        # A dialog that is still open may swallow a click. Those are tried again on a new page.
        again = [key for key, control in self._untried(waiting, "") if self._is_swallowed(control)]
        while again:
            self._tried -= {*again}
            untried = self._untried(self._load(path), "")
            again = [
                key for key, control in untried if key in again and self._is_swallowed(control)
            ]

    def _load(self, path: str) -> list[_Control]:
        self._loaded, self._is_worn = [], False
        if not self._may_go_on:
            return []
        visitor = self._player.start("browser", self._after)
        self._tab.traffic = self._traffic = Traffic(self._player.send, visitor, self._origin)
        self._page = self._traffic.get(path)
        page = self._page[-1]
        if not (
            page.status == 200 and is_html(page) and re.search(rb"(?i)<script|\son\w+=", page.body)
        ):
            return []
        hosts = (as_text(each).lower() for each in _SCRIPT_HOST.findall(page.body))
        self.foreign |= dict.fromkeys(host for host in hosts if host != self._origin.name)
        self._clicks -= _COST_OF_A_LOAD
        self._loaded = self._tab.show(page)
        self._start = self._player.mark(visitor)
        return _in_order(self._tab.call("controls")[0], False)

    def _untried(self, controls: list[_Control], within: str) -> Iterator[tuple[Any, _Control]]:
        """A button that confirms is another one in each dialog."""
        confirming = 0
        for control in controls:
            confirming += control.confirms
            is_its_own = bool(within) and control.confirms and confirming <= _MOST_CONFIRMING
            key = (control.family, control.kind, within * is_its_own)
            is_spent = self._misses[control.family] >= _MOST_MISSES
            if self._may_go_on and key not in self._tried and not (is_spent and not is_its_own):
                self._tried.add(key)
                yield key, control

    def _is_swallowed(self, control: _Control) -> bool:
        was_worn = self._is_worn
        did_something = self._try(control, [], 1)
        self._traffic.visitor = self._player.rewind(self._start)
        if (
            was_worn
            and not did_something
            and (control.is_known or control.family in self._fruitful)
        ):
            self._misses[control.family] -= 1
            return True
        return False

    def _try(self, control: _Control, before: list[Entry], depth: int) -> bool:
        """Whether it did anything. One that confirms is also tried with its fields filled in."""
        known = len(self.chains)
        blanks = self._tab.call("blanks", control.id)[0] if control.confirms else []
        mark = self._player.mark(self._traffic.visitor) if blanks else None
        did_something = self._work(control, [], before, depth)
        if mark:
            self._traffic.visitor = self._player.rewind(mark)
            fillings = _fillings(blanks, self._origin)
            did_something |= self._work(control, fillings, before, depth)
        self._misses[control.family] += 1
        if len(self.chains) > known:
            self._fruitful.add(control.family)
            del self._misses[control.family]
        return did_something

    def _work(
        self, control: _Control, fillings: list[Any], before: list[Entry], depth: int
    ) -> bool:
        self._clicks -= 1
        result, sent = self._tab.call("work", control.id, control.action, fillings)
        asked = [(each.url, each.request_body) for each in sent]
        is_filled, self._asked = bool(fillings) and asked != self._asked, asked
        known, is_new = len(self.chains), self._is_new(sent, is_filled)
        inside = _in_order(result["controls"], True)[:_MOST_IN_A_DIALOG]
        self._is_worn |= bool(inside)
        if inside and depth < _DEEPEST and (is_new or not sent):
            mark = self._player.mark(self._traffic.visitor)
            for _, each in self._untried(inside, f"{len(self._tried)}"):
                self._try(each, [*before, *sent], depth + 1)
                self._traffic.visitor = self._player.rewind(mark)
        if is_new and len(self.chains) == known:  # else it is the start of a longer chain
            self._keep([*before, *sent])
        return bool(sent or inside or result["is_plain_link"])

    def _is_new(self, sent: list[Entry], is_filled: bool = False) -> bool:
        is_new = False
        for request, words in map(_shape, sent):
            variants = self._shapes.setdefault(request, set())
            if (words, is_filled) not in variants and len(variants) < _MOST_VARIANTS:
                variants.add((words, is_filled))
                is_new = True
        return is_new

    def _keep(self, sent: list[Entry]) -> None:
        loaded = (
            self._loaded[: self._loaded.index(sent[0])] if sent[0] in self._loaded else self._loaded
        )
        entries = [*self._page, *loaded, *sent]
        for entry in entries:
            entry.url = _CACHE_BUSTER.sub("", entry.url).rstrip("?&")
        drafts = browsing.of_sandbox(entries, self._origin)
        chain = [
            draft
            for position, draft in enumerate(drafts, -len(self._page))
            if not 0 <= position < len(loaded) or "capture" in draft
        ]
        for draft in chain:
            draft.pop("expect"), draft.pop("secret", None)
        if not any("todo" in each for each in chain):
            self.chains.append(chain)


def _fillings(blanks: list[dict[str, Any]], origin: Origin) -> list[tuple[int, object]]:
    """For each empty field, a text or a file."""
    found: list[tuple[int, object]] = []
    for blank in blanks:
        for form in Page("/", as_bytes(f"<form>{blank['html']}</form>"), origin).forms():
            for field in form.controls:
                value: Any = values.fitting(field)
                if field.kind == FILE:
                    value = assets.table("exploring")["uploads"][value]
                found.append((blank["id"], value))
    return found
