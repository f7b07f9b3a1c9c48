"""The contents of files, kept once each under their hash."""

import os
import stat
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pipeline import atomic
from pipeline.errors import Damaged, HopgateError
from pipeline.workspace.tree import FIXED_MTIME, FileInfo, Tree, chunks, hasher


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = str(folder)
        self.grew = False
        # An empty file here, named after a content, says that the stored copy is damaged.
        self._notes = folder.with_name(f"{folder.name}-damaged")
        self._damaged = {note.name for note in self._notes.glob("*")}

    def _path(self, content: bytes) -> str:
        return f"{self._folder}/{content.hex()}"

    def has(self, entry: FileInfo) -> bool:
        if self._damaged and entry.content.hex() in self._damaged:
            return False
        try:
            return os.stat(self._path(entry.content)).st_size == entry.size
        except FileNotFoundError:
            return False

    def put(self, pieces: Iterable[bytes], mode: int = 0o644, mtime: int = FIXED_MTIME) -> FileInfo:
        part = f"{self._folder}/part-{os.getpid()}-{threading.get_ident()}"
        found, size = hasher(), 0
        with open(part, "wb") as file:
            for chunk in pieces:
                found.update(chunk)
                size += file.write(chunk)
        os.replace(part, self._path(found.digest()))
        self.grew = True
        if found.hexdigest() in self._damaged:
            self._damaged.discard(found.hexdigest())
            (self._notes / found.hexdigest()).unlink(missing_ok=True)
        return FileInfo(stat.S_IFREG | mode, found.digest(), size, mtime)

    def missing(self, tree: Tree) -> Iterator[tuple[bytes, FileInfo]]:
        for path, entry in tree.items():
            if stat.S_ISREG(entry.mode) and not self.has(entry):
                yield path, entry

    def take(self, tree: Tree, locate: Callable[[bytes], bytes]) -> None:
        """Copies in what it lacks of a scanned folder, so that later edits cannot reach a run."""
        for path, entry in self.missing(tree):
            if self.put(chunks(locate(path))).content != entry.content:
                raise HopgateError(
                    f"{os.fsdecode(path)} changed while hopgate was reading the app. "
                    "Run the same command again."
                )

    def chunks(self, path: bytes, entry: FileInfo) -> Iterator[bytes]:
        """The content, checked against its hash when the last chunk has been taken."""
        found = hasher()
        if self.has(entry):
            for chunk in chunks(self._path(entry.content)):
                found.update(chunk)
                yield chunk
        if found.digest() != entry.content:
            atomic.write(self._notes / entry.content.hex(), b"")
            raise Damaged(
                f"hopgate's copy of {os.fsdecode(path)} is damaged. Run the same command again."
            )

    def read(self, path: bytes, entry: FileInfo) -> bytes:
        return b"".join(self.chunks(path, entry))

    def keep_only(self, trees: Iterable[Tree]) -> None:
        wanted = {entry.content.hex() for tree in trees for entry in tree.values()}
        for name in set(os.listdir(self._folder)) - wanted:
            os.unlink(f"{self._folder}/{name}")
