"""A tree is a folder as data: each path with its mode, mtime and the hash of its content."""

import fnmatch
import hashlib
import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from pipeline.errors import HopgateError
from pipeline.workspace import sealed

FILE_LIMIT = 1_000_000
BYTE_LIMIT = 20 << 30
DEPTH_LIMIT = 200
# A folder's mtime moves whenever one of hopgate's own files is saved in it, so it is not kept.
FIXED_MTIME = 1_577_836_800
# Within this time of a change, a second change might not move the file's timestamps.
_SETTLING_NS = 2_000_000_000
_SYSTEM = re.compile(rb"/(tmp|var/tmp)$|/(dev|proc|sys|run)(/|$)")


class FileInfo(msgspec.Struct, array_like=True, frozen=True, gc=False):
    mode: int
    content: bytes  # a file's SHA-1, which PHP can work out too; a link's target
    size: int = 0
    mtime: int = FIXED_MTIME


Tree = dict[bytes, FileInfo]
_Known = dict[bytes, tuple[int, int, int, FileInfo]]  # the inode, mtime and ctime that were hashed
FOLDER = FileInfo(stat.S_IFDIR | 0o755, b"")


def link(target: bytes) -> FileInfo:
    return FileInfo(stat.S_IFLNK | 0o777, target)


def hasher() -> "hashlib._Hash":
    return hashlib.sha1(usedforsecurity=False)


def chunks(path: bytes | str | Path) -> Iterator[bytes]:
    """Larger ones would each be mapped from the kernel, which costs more than a small file does."""
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(1 << 16):
            yield chunk


def hash_file(path: bytes | str | Path, algorithm: Callable[[], Any] = hasher) -> bytes:
    found = algorithm()
    for chunk in chunks(path):
        found.update(chunk)
    return bytes(found.digest())


def under(folder: bytes, tree: Tree) -> Tree:
    """The tree moved into a folder, with that folder's parents."""
    parts = folder.split(b"/")
    moved = {b"/".join(parts[: depth + 1]): FOLDER for depth in range(len(parts))}
    return moved | {folder + b"/" + path: entry for path, entry in tree.items()}


def inside(folder: bytes, tree: Tree) -> Tree:
    prefix = folder + b"/"
    return {path[len(prefix) :]: entry for path, entry in tree.items() if path.startswith(prefix)}


def select(tree: Tree, paths: Iterable[bytes]) -> Tree:
    """The entries at or below any of the paths."""
    prefixes = tuple(b"" if path in (b"", b".") else path + b"/" for path in paths)
    if not prefixes:
        return {}
    return {path: entry for path, entry in tree.items() if (path + b"/").startswith(prefixes)}


def merged(tree: Tree, changes: Tree, removed: Iterable[bytes] = ()) -> Tree:
    """The tree with changes laid over it. Every parent of a changed path becomes a folder."""
    gone = set(removed)
    result = {path: entry for path, entry in tree.items() if path not in gone} | changes
    for path in changes:
        while (path := os.path.dirname(path)) and result.get(path) != FOLDER:
            result[path] = FOLDER
    return result


def with_mtimes_of(old: Tree, new: Tree) -> Tree:
    """A checkout moves mtimes without changing the app; `filemtime()` must not see that."""
    kept = dict(new)
    for path, entry in new.items():
        before = old.get(path)
        if before is not None and before.mtime != entry.mtime and before.content == entry.content:
            kept[path] = msgspec.structs.replace(entry, mtime=before.mtime)
    return kept


def changed_files(old: Tree, new: Tree) -> list[bytes]:
    return sorted(
        path
        for path in old.keys() | new.keys()
        if old.get(path, FOLDER).content != new.get(path, FOLDER).content
    )


def content_digest(tree: Tree) -> str:
    return sealed.digest([(path, entry.content) for path, entry in sorted(tree.items())])


def excluding(paths: Iterable[bytes], globs: Iterable[str]) -> Callable[[bytes], object]:
    """A test for these exact paths, these globs, and `.git` at any depth."""
    patterns = [re.escape(path) + rb"\Z" for path in paths]
    patterns += [
        os.fsencode(fnmatch.translate(os.path.normpath(glob).strip("/"))) for glob in globs
    ]
    return re.compile(b"|".join([rb"(?s:.*/)?\.git\Z", *patterns])).match


def without(tree: Tree, skip: Callable[[bytes], object]) -> Tree:
    """The tree as a scan with this `skip` would have found it."""

    @cache
    def is_gone(folder: bytes) -> bool:
        return bool(folder and (skip(folder) or is_gone(folder.rpartition(b"/")[0])))

    return {
        path: entry
        for path, entry in tree.items()
        if not (skip(path) or is_gone(path.rpartition(b"/")[0]))
    }


def scan(root: Path, skip: Callable[[bytes], object], memo: Path | None = None) -> Tree:
    """Reads a folder. A link that leaves it is followed, as its target is part of the app.

    `memo` is a file that remembers hashes between scans.
    """
    known: _Known = (sealed.load(memo, _Known) if memo else None) or {}
    scanner = _Scanner(os.fsencode(root.resolve()), skip, known)
    try:
        scanner.folder(scanner.root, b"", (scanner.root,))
    except OSError as error:
        raise HopgateError(
            f"{os.fsdecode(error.filename or root)} cannot be read ({error.strerror}). Make it "
            "readable, or list it under `exclude` in hopgate.toml."
        ) from None
    if memo and (scanner.learned or len(scanner.seen) != len(known)):
        sealed.save(memo, scanner.seen)
    return scanner.tree


class _Scanner:
    def __init__(self, root: bytes, skip: Callable[[bytes], object], known: _Known) -> None:
        self.root, self.skip, self.known = root, skip, known
        self.settled = time.time_ns() - _SETTLING_NS
        self.tree: Tree = {}
        self.seen: _Known = {}
        self.learned = False
        self.bytes = 0

    def folder(self, real: bytes, prefix: bytes, followed: tuple[bytes, ...]) -> None:
        if len(self.tree) > FILE_LIMIT or prefix.count(b"/") > DEPTH_LIMIT:
            raise self._too_large(prefix)
        with os.scandir(real) as listing:
            items = sorted((item.name, item.path) for item in listing)
        for name, place in items:
            path = prefix + name
            if self.skip(path):
                continue
            info, chain = os.lstat(place), followed
            if stat.S_ISLNK(info.st_mode):
                target = os.path.realpath(place)
                if kept := self._kept_link(place, path, target, followed):
                    self.tree[path] = kept
                    continue
                place, info, chain = target, os.stat(target), (*followed, target)
            if stat.S_ISREG(info.st_mode):
                self.tree[path] = self._file(place, path, info)
            elif stat.S_ISDIR(info.st_mode):
                self.tree[path] = FOLDER
                self.folder(place, path + b"/", chain)

    def _file(self, place: bytes, path: bytes, info: os.stat_result) -> FileInfo:
        self.bytes += info.st_size
        if self.bytes > BYTE_LIMIT:
            raise self._too_large(path)
        stamp = (info.st_ino, info.st_mtime_ns, info.st_ctime_ns)
        known = self.known.get(path)
        if known is not None and known[:3] == stamp:
            self.seen[path] = known
            return known[3]
        mode = stat.S_IFREG | info.st_mode & 0o777 | 0o400
        entry = FileInfo(mode, hash_file(place), info.st_size, int(info.st_mtime))
        if info.st_ctime_ns < self.settled:
            self.seen[path] = (*stamp, entry)
            self.learned = True
        return entry

    def _kept_link(
        self, place: bytes, path: bytes, target: bytes, followed: tuple[bytes, ...]
    ) -> FileInfo | None:
        """The link as it stays in the copy, or None when it is to be followed."""
        if (target + b"/").startswith(self.root + b"/"):
            return link(os.path.relpath(target, os.path.dirname(self.root + b"/" + path)))
        if _SYSTEM.match(target) or not (os.path.isfile(target) or os.path.isdir(target)):
            return link(os.readlink(place))
        above = target.rstrip(b"/") + b"/"
        if self.root.startswith(above) or target == os.path.realpath(os.path.expanduser(b"~")):
            raise HopgateError(
                f"{os.fsdecode(place)} links to {os.fsdecode(target)}, which holds the app or is "
                "your home folder. Remove the link, or list it under `exclude` in hopgate.toml."
            )
        if target in followed or place.startswith(above):  # a loop
            return link(os.readlink(place))
        return None

    def _too_large(self, path: bytes) -> HopgateError:
        return HopgateError(
            f"{os.fsdecode(self.root)} is over the limit of {FILE_LIMIT:,} files, "
            f"{BYTE_LIMIT >> 30} GB or {DEPTH_LIMIT} levels, at {os.fsdecode(path)[:200]}. List "
            "what the requests do not need under `exclude` in hopgate.toml."
        )
