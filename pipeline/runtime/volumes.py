"""A large app stays on the engine in a volume, which is made to match the app before each use."""

import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from pipeline import locks
from pipeline.runtime import engine, walking
from pipeline.runtime.protocol import APP, in_tree
from pipeline.runtime.relay import Relay
from pipeline.workspace import sealed
from pipeline.workspace.tree import FIXED_MTIME, FileInfo, Tree

_LABEL = "hopgate.copy.app"
_MOST = 24  # on one engine; an app that was deleted cannot free its own
_WORTH_KEEPING = 4 << 20  # bytes, with each file counting as a few thousand
_TOP = in_tree(APP)


class _Checked(msgspec.Struct, frozen=True):
    """What was found to be right at that time. A later change moves a file's ctime past it."""

    at: int = 0
    entries: dict[bytes, tuple[FileInfo, int]] = {}  # each with its inode


@dataclass(frozen=True)
class Volume:
    name: str
    is_new: bool
    memo: Path

    def lacking(self, tree: Tree) -> Tree:
        """What must be put in before the container starts."""
        return tree if self.is_new else {p: e for p, e in tree.items() if not _is_apps(p)}

    def repair(self, relay: Relay, tree: Tree, put: Callable[[Tree], None]) -> None:
        """Whatever the last sandbox did to it, and however that one ended."""
        if self.is_new:
            return
        wanted = {path: entry for path, entry in tree.items() if _is_apps(path)}
        before, (now,) = sealed.load(self.memo, _Checked) or _Checked(), relay.ask("now")
        right, wrong, moved = {}, [], {_TOP}
        for path, entry, is_recent, inode in walking.walk(relay, [APP], before.at, True):
            want = wanted.get(path)
            if want and stat.S_ISDIR(want.mode) and (want.mode, bool(inode)) == (entry.mode, True):
                right[path] = want, inode
                moved.update([path] * (want.mtime != entry.mtime))
            elif (
                want
                and inode
                and (
                    _is_same(want, entry)
                    if is_recent
                    else before.entries.get(path) == (want, inode)
                )
            ):
                right[path] = want, inode
            elif not (want and stat.S_ISDIR(want.mode) and stat.S_ISDIR(entry.mode)):
                wrong.append(path)
        new = {path: entry for path, entry in wanted.items() if path not in right}
        filled = {path.rpartition(b"/")[0] for path in new} & {_TOP, *right}
        moved |= filled | ({path.rpartition(b"/")[0] for path in wrong} & right.keys())
        relay.ask("helper", "Files", "remove", *(b"/" + p for p in sorted(wrong, reverse=True)))
        if new:
            put(new)
            relay.ask("helper", "Files", "refill", *(b"/" + path for path in filled), seconds=600)
        for path in sorted(moved):
            mtime = wanted[path].mtime if path in wanted else FIXED_MTIME
            relay.before_next("helper", "Files", "touch", mtime, b"/" + path)
        relay.run(f"chown 0:0 {APP} && chmod 755 {APP}", "/", 60)
        sealed.save(self.memo, _Checked(int(now), right))


@contextmanager
def free_one(
    api: Any, owner: engine.Owner, folder: Path, kind: str, tree: Tree
) -> Iterator[Volume | None]:
    """None for an app that is copied in a moment. `kind` keeps unlike trees apart."""
    if sum(entry.size + 4096 for path, entry in tree.items() if _is_apps(path)) < _WORTH_KEEPING:
        yield None
        return
    with locks.first_free(folder, f"volume-{kind}-") as place:
        name = f"hopgate-app-{sealed.digest(owner.app, place.name)[:16]}"
        every = sorted(
            engine.volumes(api, _LABEL), key=lambda each: each["CreatedAt"], reverse=True
        )
        if is_new := all(each["Name"] != name for each in every):
            engine.remove_volumes(api, [*every[_MOST - 1 :], {"Name": name}])
            place.unlink(missing_ok=True)
            api.create_volume(name, labels={_LABEL: owner.app})
        yield Volume(name, is_new, place)


def free(api: Any, owner: engine.Owner) -> None:
    engine.remove_volumes(api, engine.volumes(api, f"{_LABEL}={owner.app}"))


def _is_apps(path: bytes) -> bool:
    return path.startswith(_TOP + b"/")


def _is_same(want: FileInfo, found: FileInfo) -> bool:
    is_link = stat.S_ISLNK(want.mode)
    return (want.mode, want.content) == (found.mode, found.content) if is_link else want == found
