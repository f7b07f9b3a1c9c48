"""Plays sequences in a sandbox of its own, and takes that back to an earlier state."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pipeline.errors import CannotRewind
from pipeline.recording.model import Answer
from pipeline.replay.observer import Observer
from pipeline.replay.session import Session, Snapshot, Visitor
from pipeline.replay.tracks import Leg, Numbered, Track, Tracks
from pipeline.requestfile.load import RequestFile
from pipeline.requestfile.request import Request
from pipeline.sandbox.site import Site


class _Begun(NamedTuple):
    sequence: str
    after: str | None


class _Sent(NamedTuple):
    request: Request
    ends_sequence: bool


@dataclass(eq=False)
class Mark:
    snapshot: Snapshot
    visitor: Visitor
    length: int  # of the history
    chain: list[Leg] | None  # the whole sequences that led here, if nothing else did


@dataclass
class Hooks:
    # Hears of the answers that no track records: those of a chain that is played by itself.
    rehearsed: Callable[[Request, Answer], None] = lambda *_: None
    closing: Callable[[Site, Sequence[Observer]], None] = lambda *_: None
    before: Callable[[Numbered], Request] = lambda each: each.request
    after: Callable[[Answer, float], None] = lambda *_: None  # with the seconds that it took


@dataclass
class Player:
    """`open_site` gives a served site. It is called again where there is no way back."""

    open_site: Callable[[], AbstractContextManager[Site]]
    request_file: RequestFile
    make_observers: Callable[[Site], Sequence[Observer]]
    hooks: Hooks = field(default_factory=Hooks)

    def __enter__(self) -> "Player":
        self.tracks = Tracks(self.request_file)
        self._marks: list[Mark] = []
        self._history: list[_Begun | _Sent] = []
        self._chain: list[Leg] | None = []
        self._open()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def start(self, name: str, after: str | None) -> Visitor:
        """Where a fresh sequence starts. This drops the marks of the last one."""
        self._reach(self.tracks.chain(after))
        self._chain = None
        return self._begin(name, after)

    def send(self, request: Request, visitor: Visitor, ends_sequence: bool = False) -> Answer:
        self._chain = None
        return self._send(request, visitor, ends_sequence)

    def mark(self, visitor: Visitor) -> Mark:
        chain = None if self._chain is None else list(self._chain)
        copy = visitor.as_(visitor.sequence)
        self._marks.append(Mark(self._session.snapshot(), copy, len(self._history), chain))
        return self._marks[-1]

    def rewind(self, mark: Mark) -> Visitor:
        """This drops the later marks."""
        del self._marks[self._marks.index(mark) + 1 :], self._history[mark.length :]
        try:
            self._session.rewind(mark.snapshot)
        except CannotRewind:
            self._start_again()
        self._chain = None if mark.chain is None else list(mark.chain)
        return mark.visitor.as_(mark.visitor.sequence)

    def play(self, tracks: Iterable[Track] | None = None) -> Iterator[tuple[Request, Answer]]:
        """By default, the whole request file. The answers come track by track."""
        for track in self.tracks.every if tracks is None else tracks:
            if self._history or track.prelude or len(self.tracks.every) > 1:
                self._reach(track.prelude)
            for leg in track.legs:
                yield from self._play(leg)
                if leg.name in self.tracks.preludes and self._chain == self.tracks.chain(leg.name):
                    self.mark(Visitor(""))

    def finish(self) -> None:
        """For when all has been played in this sandbox."""
        self.site.sandbox.check_services()
        self.hooks.closing(self.site, self.observers)

    def _play(self, leg: Leg) -> Iterator[tuple[Request, Answer]]:
        visitor = self._begin(leg.name, leg.after)
        for each in leg.requests:
            began = time.monotonic()
            answer = self._send(self.hooks.before(each), visitor, each is leg.requests[-1])
            answer.number, answer.id = each.number, each.id
            self.hooks.after(answer, time.monotonic() - began)
            yield each.request, answer
        if self._chain is not None:
            self._chain.append(leg)

    def _reach(self, chain: list[Leg]) -> None:
        """The state that setup and these sequences alone leave."""
        if not self._marks:
            if self._history:
                self._history = []
                self._start_again()
            self._chain = []
            self.mark(Visitor(""))
        known = [m for m in self._marks if m.chain is not None and m.chain == chain[: len(m.chain)]]
        self.rewind(known[-1])
        for length in range(len(known[-1].chain or ()) + 1, len(chain) + 1):
            for request, answer in self._play(chain[length - 1]):
                if not self.tracks.is_recorded_so(chain[:length]):
                    self.hooks.rehearsed(request, answer)
            self.mark(Visitor(""))

    def _begin(self, name: str, after: str | None) -> Visitor:
        self._history.append(_Begun(name, after))
        self.visitor = self._session.visitor(name, after)  # of the sequence last begun
        return self.visitor

    def _send(self, request: Request, visitor: Visitor, ends_sequence: bool) -> Answer:
        self._history.append(_Sent(request, ends_sequence))
        answer = self._session.send(request, visitor, ends_sequence)
        if answer.failure or answer.status >= 500:
            self.site.sandbox.check_services()
        return answer

    def _open(self) -> None:
        with ExitStack() as stack:
            self.site = stack.enter_context(self.open_site())
            self.observers = self.make_observers(self.site)
            self._session = Session(self.site, self.request_file, self.observers)
            self._stack = stack.pop_all()

    def _start_again(self) -> None:
        """Sends all that led here to a new sandbox, and sets the marks again on the way."""
        with self._stack:
            self.finish()
        self._open()
        visitor = Visitor("")
        for length, done in enumerate([None, *self._history]):
            if isinstance(done, _Begun):
                visitor = self._session.visitor(*done)
            elif done:
                self._session.send(done.request, visitor, done.ends_sequence)
            for mark in (each for each in self._marks if each.length == length):
                captured = mark.visitor.captured | visitor.captured
                mark.visitor = replace(mark.visitor, jar=dict(visitor.jar), captured=captured)
                mark.snapshot = self._session.snapshot()
