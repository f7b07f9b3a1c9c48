"""Finds the recorded answer to a request."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from rapidfuzz import fuzz, process

from pipeline.content import as_bytes, header
from pipeline.proxy import fields, secrets
from pipeline.proxy.har import Entry
from pipeline.proxy.message import ProxyRequest, Reply

_Place = tuple[str, str, str]  # the method, the host and the path
_Key = tuple[_Place, fields.Fields]
_UNCACHED = "it was answered 304, and no entry has the body that was cached"
_PARTS = "only with other ranges of its body"


@dataclass(frozen=True, slots=True)
class Miss:
    why: str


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


@dataclass(slots=True)
class _Address:
    """All that was recorded for one method, host, path and query."""

    ignored: Collection[str]
    every: _Queue = field(default_factory=_Queue)
    by_body: dict[object, _Queue] = field(default_factory=dict)
    flawed: dict[object, str] = field(default_factory=dict)
    parts: dict[str, _Queue] = field(default_factory=dict)  # the 206s, by the range asked for

    def add(self, entry: Entry) -> None:
        bodies = fields.readings(entry.request_type, entry.request_body, self.ignored)
        if entry.flaw:
            self.flawed[bodies[-1]] = entry.flaw
            return
        answer = _Recorded(entry, self._cached(entry) if entry.status == 304 else None)
        if entry.status == 206 and (asked := header(entry.request_headers, "range")):
            self.parts.setdefault(asked, _Queue()).answers.append(answer)
            return
        self.every.answers.append(answer)
        for body in bodies:
            self.by_body.setdefault(body, _Queue()).answers.append(answer)

    def _cached(self, entry: Entry) -> Entry | None:
        if entry.body:
            return replace(entry, status=200)
        earlier = (answer.cached or answer.entry for answer in reversed(self.every.answers))
        return next((each for each in earlier if each.status == 200), None)

    def take(self, request: ProxyRequest) -> _Recorded | Miss:
        if self.parts and (part := self.parts.get(request.header("range"))):
            return part.take()
        if len(self.by_body) == 1 and not self.flawed:
            return self.every.take()
        bodies = fields.readings(request.header("content-type"), request.body, self.ignored)
        for body in bodies:
            if body in self.by_body:
                return self.by_body[body].take()
        if bodies[-1] in self.flawed or not self.by_body:
            return _unusable(
                self.flawed.get(bodies[-1]) or next(iter(self.flawed.values()), _PARTS)
            )
        return self.every.take()


def _unusable(why: str) -> Miss:
    return Miss(f"It was recorded, but {why}.")


def _split(method: str, url: str) -> tuple[_Place, str]:
    parts = urlsplit(url)
    # An encoded slash is not a slash.
    path = "/".join(
        unquote(part, errors="surrogateescape").replace("/", "%2F")
        for part in parts.path.split("/")
    )
    return (method, (parts.hostname or "").rstrip("."), path or "/"), parts.query


class Matcher:
    def __init__(self, entries: Iterable[Entry], ignored: Collection[str] = ()) -> None:
        self._ignored = frozenset(ignored)
        placed = [(entry, *_split(entry.method, entry.url)) for entry in entries if entry.url]
        # Where a recording has REDACTED for a field's value, any value matches.
        self._ignored_at: dict[_Place, frozenset[str]] = {}
        for entry, place, query in placed:
            texts = (as_bytes(query), entry.request_body)
            if names := {name for text in texts for name in secrets.redacted_names(text)}:
                self._ignored_at[place] = self._ignored_at.get(place, self._ignored) | names
        self._addresses: dict[_Key, _Address] = {}
        self._by_place: dict[_Place, dict[str, _Key]] = {}
        for entry, place, query in placed:
            key = self._key(place, query)
            if key not in self._addresses:
                self._addresses[key] = _Address(self._ignored_at.get(place, self._ignored))
                self._by_place.setdefault(place, {})[entry.url] = key
            self._addresses[key].add(entry)
        self._places = {" ".join(place): place for place in self._by_place}
        self._address = lru_cache(1 << 15)(self._find)

    def _key(self, place: _Place, query: str) -> _Key:
        return place, fields.of_query(query, self._ignored_at.get(place, self._ignored))

    def _find(self, method: str, url: str) -> _Address | Miss:
        key = self._key(*_split(method, url))
        return self._addresses.get(key) or Miss(self._nearest(url, key))

    def match(self, request: ProxyRequest) -> tuple[Reply, float] | Miss:
        """The reply and how long the server took over it."""
        address = self._address(request.method, request.url)
        answer = address if isinstance(address, Miss) else address.take(request)
        if isinstance(answer, Miss):
            return answer
        reply = answer.reply(request)
        return (reply, answer.entry.wait) if reply else _unusable(_UNCACHED)

    def _nearest(self, url: str, key: _Key) -> str:
        place, query = key
        if not self._places:
            return "The recording has no requests."
        near = place
        if place not in self._by_place:
            near = self._places[_most_like(" ".join(place), [*self._places])]
        urls = self._by_place[near]
        near_url = _most_like(url, list(urls))
        differs = [
            f"the {part} is {ours}, not {theirs}"
            for part, ours, theirs in zip(("method", "host", "path"), place, near, strict=True)
            if ours != theirs
        ]
        recorded = urls[near_url][1]
        names = sorted({name for name, _ in set(query) ^ set(recorded)})
        if query != recorded:
            differs.append(f"the query differs in {', '.join(names) or 'its repeated fields'}")
        return f"Nearest: {near[0]} {near_url}\nHere {'; '.join(differs)}."


def _most_like(text: str, choices: list[str]) -> str:
    found = process.extractOne(text[:500], choices, scorer=fuzz.ratio)
    return found[0] if found else choices[0]
