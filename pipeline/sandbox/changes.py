"""The files that change in a sandbox: what each held before, and the way back to that."""

import itertools
import os
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline import atomic, content
from pipeline.errors import CannotRewind
from pipeline.runtime.protocol import APP, TMP, Sandbox
from pipeline.runtime.relay import Field
from pipeline.workspace.store import Store
from pipeline.workspace.tree import FileInfo, Tree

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


@dataclass(frozen=True, eq=False)
class _Kept:
    entry: FileInfo  # with no content
    copy: Path | None = None  # None for a folder


FileState = dict[bytes, _Kept | None]  # what differs from the tree that the sandbox started with


class Changes:
    def __init__(
        self, sandbox: Sandbox, root: str, files: Tree, store: Store, scratch: Path
    ) -> None:
        self._sandbox, self._files, self._store = sandbox, files, store
        self._root, self._scratch_in = os.fsencode(f"{root}/"), scratch
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._names = itertools.count()
        self._seen: FileState = {}
        self._marked: set[_Kept | None] = set()  # their copies must stay
        self._unread: dict[bytes, FileInfo] = {}  # newer than what `_seen` has
        self._untold: set[bytes] = set()
        self.written: set[bytes] = set()  # the files, wanted or not

    @property
    def has_begun(self) -> bool:
        return self._scratch is not None

    def begin(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(atomic.PART, ".", self._scratch_in)
        roots = (self._root[:-1] + folder.encode() for folder in (APP, TMP))
        self._ask("begin", b"\0".join(roots), b"\0".join(map(os.fsencode, self._sandbox.borrowed)))

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    def look(self, mtime: int | None = None) -> None:
        """Notes what has changed. What was written just now gets that mtime."""
        if self.has_begun:
            self._note(self._ask("take", mtime or ""))

    def look_after_next(self, mtime: int | None) -> None:
        """As `look`, once the relay's next command is over."""
        if self.has_begun:
            self._sandbox.relay.after_next(
                "helper", "Changes", "take", mtime or "", hear=self._note
            )

    def _note(self, reply: list[bytes]) -> None:
        fields = iter(reply)
        for place, mode, size, time in zip(fields, fields, fields, fields, strict=True):
            path = place.removeprefix(self._root)
            self._unread[path] = FileInfo(int(mode), b"", int(size), int(time))
            self._untold.add(path)

    def start_over(self) -> None:
        """What setup wrote is no request's doing."""
        self.look()
        self._read_all()

    def take(self, is_wanted: Callable[[bytes], bool]) -> Iterator[Change]:
        """The files that changed since the last time, by path."""
        paths, self._untold = sorted(self._untold & self._unread.keys()), set()
        self.written.update(path for path in paths if _has_data(self._unread[path]))
        for path, new in self._read(filter(is_wanted, paths)):
            old = self.held(path)
            self._keep(path, new)
            if old != new:
                yield Change(path, old, new)

    def held(self, path: bytes) -> File | None:
        """What the file was when it was last read."""
        entry = self._entry(self._seen, path)
        if entry is None or not _has_data(entry):
            return None
        is_whole = entry.size <= content.BODY_LIMIT
        if (kept := self._seen.get(path)) and kept.copy:
            return File(entry.mode, kept.copy.read_bytes(), is_whole)
        if stat.S_ISLNK(entry.mode):
            return File(entry.mode, entry.content)
        data = self._store.read(path, entry) if is_whole else entry.content.hex().encode()
        return File(entry.mode, data, is_whole)

    def mark(self) -> FileState:
        self._read_all()
        self._marked.update(self._seen.values())
        return dict(self._seen)

    def rewind(self, state: FileState) -> None:
        """It costs what has been written since."""
        seen = self._seen
        changed = {path for path, kept in seen.items() if state.get(path, self) is not kept}
        changed |= self._unread.keys() | (state.keys() - seen.keys())
        for path in changed:
            self._discard(path)
        self._seen, self._unread, self._untold = dict(state), {}, set()
        parents = {path.rpartition(b"/")[0] for path in changed} - {b""}
        entries = {path: self._entry(state, path) for path in sorted(changed | parents)}
        folders = [path for path, e in entries.items() if e and stat.S_ISDIR(e.mode)]
        # Folders come once more at the end, as filling one moves its mtime.
        order = [path for path in reversed(entries) if entries[path] is None]
        order += [*filter(entries.get, entries), *folders]
        for batch in _batches(order, lambda path: getattr(entries[path], "size", 0)):
            fields = [each for path in batch for each in self._as_fields(path, entries[path])]
            if self._ask("restore", *fields) != [b"1"]:
                raise CannotRewind

    def _as_fields(self, path: bytes, entry: FileInfo | None) -> list[Field]:
        file = self.held(path)
        if file and not file.is_whole:
            raise CannotRewind
        mode, mtime = (entry.mode, entry.mtime) if entry else (0, 0)
        return [self._root + path, mode, mtime, file.data if file else b""]

    def _entry(self, state: FileState, path: bytes) -> FileInfo | None:
        if path not in state:
            return self._files.get(path)
        return None if (kept := state[path]) is None else kept.entry

    def _read_all(self) -> None:
        for path, new in self._read(list(self._unread)):
            self._keep(path, new)

    def _keep(self, path: bytes, file: File | None) -> None:
        self._discard(path)
        entry, copy = self._unread.pop(path), None
        if file is not None and self._scratch:
            (copy := Path(self._scratch.name, str(next(self._names)))).write_bytes(file.data)
        self._seen[path] = _Kept(entry, copy) if entry.mode else None

    def _discard(self, path: bytes) -> None:
        if (kept := self._seen.get(path)) and kept.copy and kept not in self._marked:
            kept.copy.unlink()

    def _read(self, paths: Iterable[bytes]) -> Iterator[tuple[bytes, File | None]]:
        """Many small files in one go."""
        small = []
        for path in paths:
            if not _has_data(entry := self._unread[path]):
                yield path, None
            elif entry.size > content.BODY_LIMIT:
                yield path, File(entry.mode, self._ask("digest", self._root + path)[0], False)
            else:
                small.append(path)
        for batch in _batches(small, lambda path: self._unread[path].size):
            read = self._ask("contents", *(self._root + path for path in batch))
            for path, data in zip(batch, read, strict=True):
                yield path, File(self._unread[path].mode, data)

    def _ask(self, *command: Field) -> list[bytes]:
        return self._sandbox.relay.ask("helper", "Changes", *command, seconds=600)


def _has_data(entry: FileInfo) -> bool:
    return bool(entry.mode) and not stat.S_ISDIR(entry.mode)


def _batches(paths: Iterable[bytes], size: Callable[[bytes], int]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    waiting = 0
    for path in paths:
        batch.append(path)
        if (waiting := waiting + size(path)) > _BATCH_BYTES:
            yield batch
            batch, waiting = [], 0
    if batch:
        yield batch
