"""The app's files on one side of a hop."""

import json
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pipeline import userfile
from pipeline.workspace import sealed, tree
from pipeline.workspace.store import Store
from pipeline.workspace.tree import Tree

# Each side of each hop reads Composer's files, which are large and mostly the same.
_parsed = lru_cache(16)(json.loads)


@dataclass(frozen=True)
class Source:
    files: Tree
    store: Store
    fetch: Callable[[Tree], None]  # puts these of its files in the store

    @cached_property
    def digest(self) -> str:
        return sealed.digest(self.files)

    @cached_property
    def content_digest(self) -> str:
        """Without modes and mtimes."""
        return tree.content_digest(self.files)

    @cached_property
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
            return _parsed(self.read(path) or b"{}")
