"""A folder that is made to match a tree before each use, whatever the last user did to it.

Only what differs is written, so a large app costs one `lstat` a file.
"""

import os
import stat
from pathlib import Path

from pipeline.workspace import sealed, state
from pipeline.workspace.store import Store
from pipeline.workspace.tree import FileInfo, Tree

_Written = dict[bytes, tuple[FileInfo, int, int]]  # what was written, with its inode and ctime


def sync(folder: Path, tree: Tree, store: Store) -> None:
    memo = folder.with_suffix(".written")
    written: _Written = sealed.load(memo, _Written) or {}
    folder.mkdir(parents=True, exist_ok=True)
    root = os.fsencode(folder) + b"/"
    right: _Written = {}
    _prune(root, b"", tree, written, right)
    new = sorted(tree.keys() - right.keys())
    touched = {_folder(path) for path in new}
    kept = [path for path in right if _folder(path) in touched]
    for path in new:
        _create(root + path, path, tree[path], store)
    # Many file systems list a folder in the order it was filled, and readdir() must not differ.
    mixed = {_folder(path) for path in kept}
    for path in sorted(p for p in (*new, *kept) if _folder(p) in mixed):
        os.rename(root + path, root + b".moving")
        os.rename(root + b".moving", root + path)
    for path in (*new, *kept):
        info = os.lstat(root + path)
        right[path] = (tree[path], info.st_ino, info.st_ctime_ns)
    for path, entry in tree.items():
        if stat.S_ISDIR(entry.mode):
            os.utime(root + path, (entry.mtime, entry.mtime))
    sealed.save(memo, right)


def _folder(path: bytes) -> bytes:
    return path.rpartition(b"/")[0]


def _prune(root: bytes, prefix: bytes, tree: Tree, written: _Written, right: _Written) -> None:
    """Removes all that is not as the tree has it, and notes the rest in `right`."""
    for name in os.listdir(root + prefix):
        path = prefix + name
        info, wanted = os.lstat(root + path), tree.get(path)
        if wanted is not None and stat.S_ISDIR(wanted.mode) and info.st_mode == wanted.mode:
            right[path] = (wanted, 0, 0)
            _prune(root, path + b"/", tree, written, right)
        elif written.get(path) == (wanted, info.st_ino, info.st_ctime_ns):
            right[path] = written[path]
        else:
            state.remove(root + path)


def _create(place: bytes, path: bytes, entry: FileInfo, store: Store) -> None:
    if stat.S_ISLNK(entry.mode):
        os.symlink(entry.content, place)
        return
    if stat.S_ISDIR(entry.mode):
        os.mkdir(place)
    else:
        with open(place, "xb") as file:
            file.writelines(store.chunks(path, entry))
        os.utime(place, (entry.mtime, entry.mtime))
    os.chmod(place, stat.S_IMODE(entry.mode))
