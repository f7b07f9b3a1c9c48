"""The app's files on one side of a hop."""

import json
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from glob import glob
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pipeline import userfile
from pipeline.errors import HopgateError
from pipeline.workspace import sealed, tree
from pipeline.workspace.store import Store
from pipeline.workspace.tree import Tree

# Composer's `path` and `artifact` repositories outside the app are pinned and compared with it.
# Each stands in this folder under its percent-encoded path.
OUTSIDE = b".hopgate-outside"


@dataclass(frozen=True)
class Source:
    files: Tree
    store: Store
    fetch: Callable[[Tree], None]  # puts these of its files in the store

    @cached_property
    def digest(self) -> str:
        return sealed.digest(self.files)

    def stored(self) -> Tree:
        self.fetch(self.files)
        return self.files

    def with_mtimes_of(self, old: Tree) -> "Source":
        return Source(tree.with_mtimes_of(old, self.files), self.store, self.fetch)

    def read(self, path: bytes) -> bytes | None:
        entry = self.files.get(path)
        if entry is not None and stat.S_ISLNK(entry.mode):
            path = os.path.normpath(os.path.join(os.path.dirname(path), entry.content))
            entry = self.files.get(path)
        if entry is None or not stat.S_ISREG(entry.mode):
            return None
        self.fetch({path: entry})
        return self.store.read(path, entry)

    def json(self, path: bytes) -> Any:
        with userfile.syntax_of(Path(os.fsdecode(path))):
            return json.loads(self.read(path) or b"{}")


def scan(
    folder: Path, app: Path, skip: Callable[[bytes], object], store: Store, memo: Path | None
) -> Source:
    """`folder` is the app, or a copy of it. Paths that lead outside are taken from `app`."""
    if not folder.is_dir():
        raise HopgateError(f"{folder} is not a folder. Name the app with app=DIR.")
    files = tree.scan(folder, skip, memo)
    roots = {b"": os.fsencode(folder)}

    def locate(path: bytes) -> bytes:
        root = next(root for root in reversed(roots) if path.startswith(root))
        return os.path.join(roots[root], path[len(root) :])

    source = Source(files, store, lambda wanted: store.take(wanted, locate))
    for name in _outside_repositories(source.json(b"composer.json"), app):
        place = OUTSIDE + b"/" + quote(os.fsencode(name), safe="").encode()
        roots[place + b"/"] = os.fsencode(app / name)
        files |= tree.under(place, tree.scan(app / name, tree.excluding([], [])))
    return source


def local_repositories(manifest: Any) -> list[str]:
    """The `url` of each, which may be a glob."""
    listed = manifest.get("repositories") if isinstance(manifest, dict) else None
    listed = list(listed.values()) if isinstance(listed, dict) else listed
    return [
        each["url"]
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict)
        and each.get("type") in ("path", "artifact")
        and isinstance(each.get("url"), str)
    ]


def _outside_repositories(manifest: Any, app: Path) -> list[str]:
    found = {
        os.path.normpath(name)
        for url in local_repositories(manifest)
        for name in glob(url, root_dir=app)
    }
    return sorted(
        name
        for name in found
        if (place := Path(os.path.normpath(app / name))).is_dir()
        and not (place.is_relative_to(app) or app.is_relative_to(place))
    )
