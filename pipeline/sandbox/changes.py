"""The files that change in a sandbox, each with what it held before."""

import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline import atomic, content
from pipeline.runtime.protocol import APP, TMP
from pipeline.sandbox.site import Site

_BATCH_BYTES = 8 << 20


@dataclass(frozen=True)
class File:
    mode: int
    data: bytes  # a link's target; of a file that is too large to be read, its SHA-1
    is_whole: bool = True


@dataclass(frozen=True)
class Change:
    path: bytes  # relative to /
    old: File | None
    new: File | None


class Changes:
    """`is_wanted` tells the paths whose content matters."""

    def __init__(self, site: Site, is_wanted: Callable[[bytes], bool]) -> None:
        self._site, self._is_wanted = site, is_wanted
        self._root = os.fsencode(f"{site.root}/")
        self._scratch = tempfile.TemporaryDirectory(atomic.PART, ".", site.spec.logs.parent)
        self._seen: dict[bytes, tuple[int, bool, Path] | None] = {}
        self.written: set[bytes] = set()  # wanted or not
        roots = (site.root + folder for folder in (APP, TMP))
        self._ask(
            "begin",
            *(b"\0".join(map(os.fsencode, each)) for each in (roots, site.sandbox.borrowed)),
        )

    def close(self) -> None:
        self._scratch.cleanup()

    def take(self) -> Iterator[Change]:
        """Since the last time, by path."""
        fields = iter(self._ask("take"))
        found = sorted(
            (path.removeprefix(self._root), int(mode), int(size))
            for path, mode, size in zip(fields, fields, fields, strict=True)
        )
        self.written.update(path for path, mode, _ in found if mode)
        for path, new in self._read([each for each in found if self._is_wanted(each[0])]):
            if (old := self.held(path)) != new:
                self._keep(path, new)
                yield Change(path, old, new)

    def held(self, path: bytes) -> File | None:
        """What the file was at the last look."""
        if path in self._seen:
            kept = self._seen[path]
            return kept and File(kept[0], kept[2].read_bytes(), kept[1])
        entry = self._site.spec.files.get(path)
        if entry is None or stat.S_ISDIR(entry.mode):
            return None
        if entry.size > content.BODY_LIMIT:
            return File(entry.mode, entry.content.hex().encode(), is_whole=False)
        is_link = stat.S_ISLNK(entry.mode)
        return File(
            entry.mode, entry.content if is_link else self._site.spec.store.read(path, entry)
        )

    def _keep(self, path: bytes, file: File | None) -> None:
        kept = self._seen.get(path)
        place = kept[2] if kept else Path(self._scratch.name, os.urandom(8).hex())
        if file is not None:
            place.write_bytes(file.data)
        self._seen[path] = None if file is None else (file.mode, file.is_whole, place)

    def _read(self, found: list[tuple[bytes, int, int]]) -> Iterator[tuple[bytes, File | None]]:
        """Many small files in one go."""
        batch: list[tuple[bytes, int]] = []
        waiting = 0
        for position, (path, mode, size) in enumerate(found, 1):
            if not mode:
                yield path, None
            elif size > content.BODY_LIMIT:
                yield path, File(mode, self._ask("digest", self._root + path)[0], is_whole=False)
            else:
                batch.append((path, mode))
                waiting += size
            if batch and (waiting > _BATCH_BYTES or position == len(found)):
                read = self._ask("contents", *(self._root + each for each, _ in batch))
                yield from ((p, File(m, data)) for (p, m), data in zip(batch, read, strict=True))
                batch, waiting = [], 0

    def _ask(self, *command: bytes | str) -> list[bytes]:
        return self._site.relay.ask("helper", "Changes", *command, seconds=600)
