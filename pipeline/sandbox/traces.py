"""What setup or an install left behind in a sandbox."""

import os
import shlex
import stat
import time
from collections.abc import Sequence

from pipeline.errors import HopgateError
from pipeline.runtime.protocol import APP, SUPPORT, TMP, in_tree
from pipeline.sandbox.site import Site
from pipeline.workspace import tree
from pipeline.workspace.tree import FileInfo, Tree

_MARKER = f"{SUPPORT}/run/marker"
# A folder with another mode, another owner, a hard link, a pipe or a socket.
_NOT_IN_A_TREE = (
    r"\( -type d ! -perm 755 -o ! -user 0 -o -type f -links +1 -o -type p -o -type s \)"
)


def mark_the_time(site: Site) -> None:
    site.run(f": >{_MARKER}")
    time.sleep(0.02)  # so that file times have moved on


def are_files_of_the_app(site: Site) -> bool:
    """Whether all that happened since the mark can be kept as a tree of /app and /tmp."""
    if site.others_running():
        return False
    # Docker's own list of changes lacks volumes, and takes ten times as long.
    ours = " -o ".join(f"-path {path}" for path in (APP, TMP, SUPPORT, "/proc", "/sys", "/dev"))
    elsewhere = (
        f"find {shlex.join(site.sandbox.writable)} \\( {ours} -o -name '*faketime_s*' \\) "
        f"-prune -o ! -path /dev/shm -cnewer {_MARKER} -print"
    )
    found = site.run(
        f"unset LD_PRELOAD; {elsewhere} && find {APP} {TMP} -mindepth 1 {_NOT_IN_A_TREE}"
    )
    return found.code == 0 and not found.output


def backdate(site: Site) -> None:
    """Gives what was written here a fixed mtime, to look alike on both sides."""
    written = list(site.walk([APP, TMP], site.opened_at - 1, everything=False))
    folders = [b"/" + path for path, entry, _ in written if stat.S_ISDIR(entry.mode)]
    places = (os.fsencode(site.root) + path for path in (APP.encode(), *folders))
    site.relay.ask("helper", "Files", "touch", tree.FIXED_MTIME, *places)
    if site.spec.instant is not None:
        files = (each for each in written if stat.S_ISREG(each[1].mode))
        paths = [b"/" + path for path, new, _ in files if not _same(site.spec.files.get(path), new)]
        site.relay.ask("helper", "Files", "touch", site.spec.instant, *paths)


def changes(site: Site, folders: Sequence[str]) -> tuple[Tree, list[bytes]]:
    """What is new or changed below the folders, now in the store, and what is gone."""
    before = site.spec.files
    changed: Tree = {}
    present = set()
    for path, entry, is_recent in site.walk(folders, site.opened_at - 1, everything=True):
        present.add(path)
        old = before.get(path)
        if stat.S_ISDIR(entry.mode):
            new = tree.FOLDER
        elif stat.S_ISLNK(entry.mode):
            new = tree.link(entry.content)
        elif stat.S_ISREG(entry.mode) and not _same(old, entry, by_content=is_recent):
            new = _stored(site, path, entry)
        else:
            continue
        if new != old:
            changed[path] = new
    below = tuple(in_tree(f"{folder}/") for folder in folders)
    return changed, [path for path in before if path.startswith(below) and path not in present]


def _stored(site: Site, path: bytes, entry: FileInfo) -> FileInfo:
    store, mode = site.spec.store, stat.S_IMODE(entry.mode) & 0o777 | 0o400
    if entry.content and store.has(entry):
        return FileInfo(stat.S_IFREG | mode, entry.content, entry.size, entry.mtime)
    pieces: list[bytes] = []
    if site.relay.ask("read", os.fsencode(f"{site.root}/") + path, data=pieces.append) != [b"1"]:
        raise HopgateError(f"/{os.fsdecode(path)} was left unreadable. Make it readable.")
    return store.put(pieces, mode, entry.mtime)


def _same(old: FileInfo | None, new: FileInfo, by_content: bool = True) -> bool:
    """The relay gives a hash only for a file that may have changed."""
    if old is None or (by_content and old.content != new.content):
        return False
    return (old.mode, old.size, old.mtime) == (new.mode, new.size, new.mtime)
