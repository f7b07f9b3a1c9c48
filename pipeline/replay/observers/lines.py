"""Which probes each request runs, on a site that has them."""

from collections.abc import Iterable

from pipeline.console import printable
from pipeline.recording.model import Answer
from pipeline.replay.observer import Observer, Turn
from pipeline.sandbox import probe_map
from pipeline.sandbox.site import Site


class Lines(Observer):
    """The id of a probe depends only on its file's path and content."""

    def __init__(self, site: Site) -> None:
        self.map = probe_map.of(site.spec)
        self.latest: frozenset[int] = frozenset()  # of the last request
        self.in_order: list[int] = []  # with repeats, if the site is traced
        self._straight = {
            f"{site.app}/{file.path}": file.first_id
            for file in self.map.files
            if not file.is_edited
        }
        self._by_loading: dict[bytes, int | None] = {}

    def see(self, turn: Turn, answer: Answer) -> None:
        for path in turn.log.loaded - self._by_loading.keys():
            self._by_loading[path] = self._straight.get(printable(path))
        self.in_order = turn.log.ran
        loaded = filter(None, map(self._by_loading.get, turn.log.loaded))
        self.latest = frozenset([*self.in_order, *loaded])

    def place(self, probe_id: int) -> tuple[str, int]:
        """The file in the app, and the line. An unknown id has neither."""
        found = self.map.find(probe_id)
        return (found[0], found[1].line) if found else ("", 0)

    def count(self, ids: Iterable[int]) -> int:
        """How many lines those probes stand for."""
        return len({*self.map.lines(ids)})
