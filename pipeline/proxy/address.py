"""Chooses by the body among the entries of one method, host, path and query."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from pipeline import assets, console, content
from pipeline.content import header
from pipeline.proxy import fields, likeness
from pipeline.proxy.fields import Fields
from pipeline.proxy.har import MANGLED, Entry
from pipeline.proxy.message import ProxyRequest, Reply

# What a body may differ in and still be answered. Each allows more than the one before.
LEEWAYS = NOTHING, NONCES, VALUES, ANYTHING = "nothing", "nonces", "values", "anything"
_MOST_COMPARED = 200
_UNCACHED = "it was answered 304, and no entry has the body that was cached"
_LOST_BYTES = "Some bytes of the answer were replaced when it was saved as text."
_PARTS = "only with other ranges of its body"


@dataclass(frozen=True, slots=True)
class Miss:
    why: str


class Hit(NamedTuple):
    reply: Reply
    wait: float  # how long the server took over it
    inexact: str = ""  # why this may not be what the server would answer


@dataclass(slots=True)
class _Recorded:
    entry: Entry
    cached: Entry | None = None  # for a 304: the answer to a client with no validator
    used: bool = False
    _replies: dict[int, Reply] = field(default_factory=dict)

    def reply(self, request: ProxyRequest) -> Reply | None:
        entry: Entry | None = self.entry
        if self.entry.status == 304 and not (
            b"if-none-match" in request.headers or b"if-modified-since" in request.headers
        ):
            entry = self.cached
        if entry is None:
            return None
        if entry.status not in self._replies:
            self._replies[entry.status] = entry.reply()
        return self._replies[entry.status]


class _Queue:
    """Gives its answers in order, and then the last one again."""

    __slots__ = ("answers", "at")

    def __init__(self) -> None:
        self.answers: list[_Recorded] = []
        self.at = 0

    def take(self) -> _Recorded:
        while self.answers[self.at].used and self.at < len(self.answers) - 1:
            self.at += 1
        self.answers[self.at].used = True
        return self.answers[self.at]


class _Body(NamedTuple):
    type: str
    data: bytes
    operation: str  # where a header names it

    @classmethod
    def of(cls, kind: str, data: bytes, headers: content.Headers) -> "_Body":
        names = assets.table("matching")["operation_headers"] if data else ()
        operation = "".join(header(headers, name).strip('"') for name in names)
        try:
            return cls(
                kind, content.decompressed(data, header(headers, "content-encoding")), operation
            )
        except content.TooLarge:
            return cls(kind, data, operation)


class Address:
    def __init__(self, entries: Iterable[Entry], ignored: Collection[str], leeway: str) -> None:
        self._ignored, self._leeway = ignored, LEEWAYS.index(leeway)
        self._every = _Queue()
        self._bodies: list[_Body] = []  # of those answers
        self._by_body: dict[object, _Queue] = {}
        self._flawed: dict[object, str] = {}
        self._parts: dict[str, _Queue] = {}  # the 206s, by the range asked for
        for entry in entries:
            self._add(entry)
        self._has_bodies = any(each.data for each in self._bodies)
        self._names_operations = any(each.operation for each in self._bodies)

    def _add(self, entry: Entry) -> None:
        body = _Body.of(entry.request_type, entry.request_body, entry.request_headers)
        if entry.flaw:
            self._flawed[self._readings(body)[-1]] = entry.flaw
            return
        answer = _Recorded(entry, self._cached(entry) if entry.status == 304 else None)
        if entry.status == 206 and (asked := header(entry.request_headers, "range")):
            self._parts.setdefault(asked, _Queue()).answers.append(answer)
            return
        self._every.answers.append(answer)
        self._bodies.append(body)
        for reading in self._readings(body):
            self._by_body.setdefault(reading, _Queue()).answers.append(answer)

    def _readings(self, body: _Body) -> list[object]:
        found = fields.readings(body.type, body.data, self._ignored)
        return [(body.operation, each) for each in found]

    def _cached(self, entry: Entry) -> Entry | None:
        if entry.body:
            return replace(entry, status=200)
        earlier = (answer.cached or answer.entry for answer in reversed(self._every.answers))
        return next((each for each in earlier if each.status == 200), None)

    def take(self, request: ProxyRequest) -> Hit | Miss:
        if self._parts and (part := self._parts.get(request.header("range"))):
            return self._hit(part, request)
        if self._bodies and not (request.body or self._has_bodies):
            return self._hit(self._every, request)
        headers = [(content.as_text(k), content.as_text(v)) for k, v in request.headers.items()]
        body = _Body.of(request.header("content-type"), request.body, headers)
        body = body if self._names_operations else body._replace(operation="")
        readings = self._readings(body)
        for reading in readings:
            if reading in self._by_body:
                return self._hit(self._by_body[reading], request)
        if readings[-1] in self._flawed or not self._bodies:
            flaws = iter(self._flawed.values())
            return _unusable(self._flawed.get(readings[-1]) or next(flaws, _PARTS))
        return self._like(request, body)

    def _likenesses(self, body: _Body, pairs: Fields) -> list[object]:
        """For NONCES and for VALUES, what two bodies must have in common."""
        operation = body.operation, likeness.operation(pairs)
        return [(NONCES, operation, likeness.without_nonces(pairs)), (VALUES, operation)]

    @cached_property
    def _pairs(self) -> list[Fields]:
        return [likeness.flat(each.type, each.data, self._ignored) for each in self._bodies]

    @cached_property
    def _by_likeness(self) -> dict[object, _Queue]:
        found: dict[object, _Queue] = {}
        for answer, body, pairs in zip(self._every.answers, self._bodies, self._pairs, strict=True):
            for key in self._likenesses(body, pairs):
                found.setdefault(key, _Queue()).answers.append(answer)
        return found

    def _like(self, request: ProxyRequest, body: _Body) -> Hit | Miss:
        if not self._has_bodies and self._leeway:
            return self._hit(
                self._every, request, "The recording does not have the request's body."
            )
        pairs = likeness.flat(body.type, body.data, self._ignored)
        differences = (likeness.differing(pairs, each) for each in self._pairs[:_MOST_COMPARED])
        fewest = min(differences, key=len)
        differs = f"The body differs from the nearest in {console.some(fewest)}."
        keys = self._likenesses(body, pairs)
        if self._leeway == LEEWAYS.index(ANYTHING):  # in recorded order, whatever is more alike
            return self._hit(self._every, request, differs)
        for key in keys[: self._leeway]:
            if key in self._by_likeness:
                return self._hit(self._by_likeness[key], request, differs)
        if keys[1] not in self._by_likeness:
            return Miss("It was recorded, but only for another query, method or operation.")
        return Miss(f"{differs} If that does not count, have it ignored.")

    def _hit(self, queue: _Queue, request: ProxyRequest, inexact: str = "") -> Hit | Miss:
        answer = queue.take()
        if answer.entry.has_lost_bytes:
            if not self._leeway:
                return _unusable(MANGLED)
            inexact = f"{inexact} {_LOST_BYTES}".lstrip()
        reply = answer.reply(request)
        return Hit(reply, answer.entry.wait, inexact) if reply else _unusable(_UNCACHED)


def _unusable(why: str) -> Miss:
    return Miss(f"It was recorded, but {why}.")
