"""Which URL a crawl takes next: a few of each shape, and the least familiar first."""

import heapq
import posixpath
import re
from collections import Counter
from collections.abc import Callable
from urllib.parse import parse_qsl

PER_SHAPE = 3
PER_FAMILY = 30
STATIC_PER_TYPE = 5
DEEPEST = 8
_IS_DATA = re.compile(r"^$|^\d|\d{2}|[ %+@]|.{40}")


def _general(word: str) -> str:
    return "#" if _IS_DATA.search(word) else word


def _without_index(url: str) -> str:
    return re.sub(r"^([^?]*/)index\.php(?=\?|$)", r"\1", url)


def shape(url: str) -> tuple[str, tuple[tuple[str, str], ...]]:
    """Ids do not count. Words do, as many apps route by ?page=about."""
    path, _, query = _without_index(url).partition("?")
    general = "/".join(
        part if "." in part or not part else _general(part) for part in path.split("/")
    )
    return general, tuple(sorted({(_general(k), _general(v)) for k, v in parse_qsl(query, True)}))


class Frontier:
    def __init__(self, is_static: Callable[[str], bool]) -> None:
        self._is_static = is_static
        self._seen: set[str] = set()
        self._words: set[tuple[str, ...]] = set()
        self._taken: Counter[object] = Counter()
        self._waiting: list[tuple[int, int, int, str]] = []

    def add(self, url: str, depth: int) -> None:
        if _without_index(url) in self._seen or depth > DEEPEST or len(url) > 2000:
            return
        self._seen.add(_without_index(url))
        path, query = shape(url)
        words = {(path,), *((path, *pair) for pair in query)}
        folder, name = posixpath.split(path.rstrip("/"))
        family = (path if "." in name else folder or path, tuple(key for key, _ in query))
        limits: dict[object, int] = {(path, query): PER_SHAPE, ("family", family): PER_FAMILY}
        if self._is_static(url):
            limits = {path: 1, posixpath.splitext(path)[1]: STATIC_PER_TYPE}
        elif words <= self._words and (path, query) not in self._taken:
            limits["mixes", path] = PER_SHAPE  # of words that have all been tried
        if all(self._taken[key] < most for key, most in limits.items()):
            self._taken.update([*limits, ("path", path)])
            self._words |= words
            familiar = self._taken[path, query] * 100 + min(self._taken["path", path], 99)
            heapq.heappush(self._waiting, (familiar, depth, len(self._seen), url))

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def take(self) -> tuple[str, int]:
        _, depth, _, url = heapq.heappop(self._waiting)
        return url, depth
