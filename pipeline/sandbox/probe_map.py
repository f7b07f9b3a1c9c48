"""Where the probes of a site stand. It is a support file, which php/watch.php looks for."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec

from pipeline.code.probing import Probe
from pipeline.sandbox.site import SiteSpec

MAP, TRACED = "probes.map", "probes.traced"


class ProbedFile(msgspec.Struct, frozen=True, array_like=True):
    path: str  # in the app
    first_id: int
    probes: list[Probe]
    is_edited: bool  # if not, its one probe has run when the file is loaded


class Listing(msgspec.Struct, frozen=True):
    files: list[ProbedFile] = []  # by first id
    unprobed: list[str] = []  # the app's own files that could not take probes


class ProbeMap:
    def __init__(self, listing: Listing) -> None:
        self.files, self.unprobed = listing.files, listing.unprobed
        self._firsts = [file.first_id for file in self.files]

    def find(self, probe_id: int) -> tuple[str, Probe] | None:
        """None for an id that is not from here, as in code that the app has copied and kept."""
        if at := bisect_right(self._firsts, probe_id):
            file = self.files[at - 1]
            if probe_id - file.first_id < len(file.probes):
                return file.path, file.probes[probe_id - file.first_id]
        return None

    def lines(self, ids: Iterable[int]) -> Iterator[tuple[str, int]]:
        for path, probe in filter(None, map(self.find, ids)):
            yield from ((path, line) for line in probe.lines)


def of(spec: SiteSpec) -> ProbeMap:
    """An empty one, if the site has no probes."""
    return _decoded(spec.support_files.get(MAP, b""))


@lru_cache(2)
def _decoded(data: bytes) -> ProbeMap:
    return ProbeMap(msgspec.msgpack.decode(data, type=Listing) if data else Listing())
