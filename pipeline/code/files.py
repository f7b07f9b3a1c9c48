"""Which of an app's files are PHP code that it may run. The tables are in configs/code.toml."""

import stat
from functools import cache

from pipeline import assets
from pipeline.workspace.tree import Tree


@cache
def _names(table: str, key: str) -> tuple[bytes, ...]:
    return tuple(name.encode() for name in assets.table("code")[table][key])


def is_library(path: bytes) -> bool:
    """Whether the file is below a folder such as `vendor`, at any depth."""
    return any(name in _names("libraries", "folders") for name in path.lower().split(b"/")[:-1])


def checked(files: Tree) -> Tree:
    """The PHP files, vendored ones too, without tests and libraries' examples, stubs and docs."""
    endings = tuple(b"." + ending for ending in _names("files", "endings"))
    templates = _names("files", "templates")
    folders = _Folders(files)
    return {
        path: entry
        for path, entry in files.items()
        if (lower := path.lower()).endswith(endings)
        and not lower.endswith(templates)
        and stat.S_ISREG(entry.mode)
        and not folders.is_unused(lower.rpartition(b"/")[0])
    }


class _Folders:
    """Judges each folder once. All paths are in lower case."""

    def __init__(self, files: Tree) -> None:
        self._paths = {path.lower() for path in files}
        self._unused = {b"": False}

    def is_unused(self, folder: bytes) -> bool:
        if folder not in self._unused:
            parent, _, name = folder.rpartition(b"/")
            self._unused[folder] = self.is_unused(parent) or self._starts_unused(parent, name)
        return self._unused[folder]

    def _starts_unused(self, parent: bytes, name: bytes) -> bool:
        if name in _names("files", "never"):
            return True
        if not parent:
            runners = _names("own_tests", "runners")
            return name in _names("own_tests", "folders") and (
                self._holds(b"", runners) or self._holds(name + b"/", runners)
            )
        if name.endswith(_names("libraries", "unused_endings")):
            return is_library(parent + b"/")
        parts = parent.split(b"/")
        if name in _names("libraries", "unused"):
            return any(self._is_top(parts[: depth + 1]) for depth in range(len(parts)))
        return name in _names("libraries", "unused_at_top") and self._is_top(parts)

    def _is_top(self, parts: list[bytes]) -> bool:
        """Whether one library starts at this folder."""
        vendors = _names("libraries", "folders")
        for depth, name in enumerate(parts[:-1], 1):
            if name in vendors:
                # Composer puts a package in vendor/maker/name. People put it in vendor/name.
                by_composer = b"/".join([*parts[:depth], b"composer"]) in self._paths
                if len(parts) - depth == (2 if by_composer else 1):
                    return True
        holders = vendors + _names("libraries", "mixed_folders")
        return any(name in holders for name in parts[:-1]) and self._holds(
            b"/".join(parts) + b"/", _names("libraries", "marks")
        )

    def _holds(self, prefix: bytes, names: tuple[bytes, ...]) -> bool:
        return any(prefix + name in self._paths for name in names)
