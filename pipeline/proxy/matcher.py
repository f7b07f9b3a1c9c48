"""Finds the recorded answer to a request."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from pipeline.content import as_bytes
from pipeline.proxy import fields, secrets
from pipeline.proxy.address import NONCES, Address, Hit, Miss
from pipeline.proxy.fields import Fields
from pipeline.proxy.har import Entry
from pipeline.proxy.message import ProxyRequest, split

_Place = tuple[str, str, str]  # the method, the host and the path


def _placed(method: str, url: str) -> tuple[_Place, str]:
    site, path, query = split(url)
    if "%" in path:  # an encoded slash is not a slash
        parts = (unquote(part, errors="surrogateescape") for part in path.split("/"))
        path = "/".join(part.replace("/", "%2F") for part in parts)
    return (method, site.host.rstrip("."), path or "/"), query


class _Queries(NamedTuple):
    """What was recorded at one place."""

    ignored: frozenset[str]
    entries: dict[Fields, list[Entry]]
    addresses: dict[Fields, Address]


class Matcher:
    """A place is indexed when it is first asked for, so that a large recording starts quickly."""

    def __init__(
        self, entries: Iterable[Entry], ignored: Collection[str] = (), leeway: str = NONCES
    ) -> None:
        self._ignored, self._leeway = frozenset(ignored), leeway
        self._by_place: dict[_Place, list[tuple[Entry, str]]] = defaultdict(list)
        for entry in entries:
            if entry.url:
                place, query = _placed(entry.method, entry.url)
                self._by_place[place].append((entry, query))
        self._indexed: dict[_Place, _Queries] = {}
        self._address = lru_cache(1 << 15)(self._find)

    def _queries(self, place: _Place) -> _Queries:
        if place not in self._indexed:
            placed = self._by_place[place]
            # Where a recording has REDACTED for a field's value, any value matches.
            texts = (
                text for entry, query in placed for text in (as_bytes(query), entry.request_body)
            )
            ignored = self._ignored.union(*map(secrets.redacted_names, texts))
            found = self._indexed[place] = _Queries(ignored, {}, {})
            for entry, query in placed:
                found.entries.setdefault(fields.of_query(query, ignored), []).append(entry)
        return self._indexed[place]

    def _find(self, method: str, url: str) -> Address | Miss:
        place, query = _placed(method, url)
        if place in self._by_place:
            ignored, entries, addresses = self._queries(place)
            if (key := fields.of_query(query, ignored)) in entries:
                if key not in addresses:
                    addresses[key] = Address(entries[key], ignored, self._leeway)
                return addresses[key]
        return Miss(self._nearest(url, place, query))

    def match(self, request: ProxyRequest) -> Hit | Miss:
        address = self._address(request.method, request.url)
        return address if isinstance(address, Miss) else address.take(request)

    @cached_property
    def _places(self) -> dict[str, _Place]:
        return {" ".join(place): place for place in self._by_place}

    def _nearest(self, url: str, place: _Place, asked: str) -> str:
        if not self._places:
            return "The recording has no requests."
        near = place
        if place not in self._by_place:
            near = self._places[_most_like(" ".join(place), [*self._places])]
        there = self._queries(near)
        urls = {entries[0].url: key for key, entries in there.entries.items()}
        near_url = _most_like(url, list(urls))
        differs = [
            f"the {part} is {ours}, not {theirs}"
            for part, ours, theirs in zip(("method", "host", "path"), place, near, strict=True)
            if ours != theirs
        ]
        query, recorded = fields.of_query(asked, there.ignored), urls[near_url]
        names = sorted({name for name, _ in set(query) ^ set(recorded)})
        if query != recorded:
            differs.append(f"the query differs in {', '.join(names) or 'its repeated fields'}")
        return f"Nearest: {near[0]} {near_url}\nHere {'; '.join(differs)}."


def _most_like(text: str, choices: list[str]) -> str:
    from rapidfuzz import fuzz, process

    found = process.extractOne(text[:500], choices, scorer=fuzz.ratio)
    return found[0] if found else choices[0]
