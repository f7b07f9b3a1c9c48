"""Composer's downloads, shared between apps."""

import os
import re
import stat
from collections.abc import Iterable

from pipeline import atomic
from pipeline.composer.manifest import Composer, Package, is_remote
from pipeline.workspace import state, tree
from pipeline.workspace.store import Store
from pipeline.workspace.tree import Tree


def usable(composer: Composer, store: Store) -> Tree:
    """The part that this app can use. A container cannot mount the whole."""
    cache = state.shared_cache() / "composer"
    cache.mkdir(0o700, parents=True, exist_ok=True)  # it may hold private packages
    found: Tree = {}
    for name in _names(composer.locked()) if composer.lock else composer.required():
        if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and (cache / "files" / name).is_dir():
            files = tree.scan(cache / "files" / name, tree.excluding([], [f"*{atomic.PART}"]))
            found |= tree.under(f"files/{name}".encode(), files)
    store.take(found, lambda path: os.fsencode(cache) + b"/" + path)
    return found


def keep(new: Tree, installed: Iterable[Package], store: Store) -> None:
    folders = (f"files/{name}".encode() for name in _names(installed))
    for path, entry in tree.select(new, folders).items():
        if stat.S_ISREG(entry.mode):
            place = state.shared_cache() / "composer" / os.fsdecode(path)
            atomic.write(place, store.read(path, entry))


def _names(packages: Iterable[Package]) -> list[str]:
    """Composer would also keep a local archive under its path, and miss a change to it."""
    return [str(package.get("name")) for package in packages if is_remote(package)]
