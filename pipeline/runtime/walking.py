"""Lists folders in a sandbox."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline.runtime.relay import Relay
from pipeline.workspace.tree import FileInfo


class Found(NamedTuple):
    path: bytes  # relative to /
    entry: FileInfo  # with a hash only if it is recent
    is_recent: bool  # it may have changed since
    inode: int  # 0 for what a tree cannot hold: another owner's, or a file with two names


def walk(
    relay: Relay, folders: Sequence[str], since: int, everything: bool, skipped: Sequence[str] = ()
) -> Iterator[Found]:
    """Without `everything`, only the files and folders that were written since."""
    how = since, int(everything), b"\0".join(map(os.fsencode, skipped))
    fields = iter(relay.ask("helper", "Files", "walk", *how, *folders, seconds=600))
    for path, mode, size, mtime, recent, inode, found in zip(*[fields] * 7, strict=True):
        entry = FileInfo(int(mode), found, int(size), int(mtime))
        yield Found(path[1:], entry, recent == b"1", int(inode))
