"""What a replay did with the app's files: which it could load, and which it wrote."""

import os
import re
import shlex
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.console import printable
from pipeline.recording.model import PhpError
from pipeline.runtime.protocol import APP, SUPPORT, TMP
from pipeline.workspace import sealed
from pipeline.workspace.tree import Tree

if TYPE_CHECKING:
    from pipeline.sandbox.site import Site

_MOST_WRITTEN = 1000
_PHP_FILE = re.compile(rb"(?i)\.(?:php|phtml|inc)$")
# Blade templates are not PHP until Laravel has compiled them.
_NOT_OWN = re.compile(rb"(?:^|/)(?:vendor|node_modules)/|\.blade\.php$")
_Verdicts = dict[bytes, tuple[int, str] | None]  # by a file's hash: the line and the message


def own_files(app: Tree) -> Tree:
    return {
        path: entry
        for path, entry in app.items()
        if _PHP_FILE.search(path) and stat.S_ISREG(entry.mode) and not _NOT_OWN.search(path)
    }


@contextmanager
def watching_writes(site: "Site") -> Iterator[list[str]]:
    """Yields a list that holds, after the block, the files written during it."""
    since = int(site.relay.ask("now")[0]) - 1
    earlier = set(site.walk([APP, TMP], since, everything=False))
    wrote: list[str] = []
    yield wrote
    later = set(site.walk([APP, TMP], since, everything=False))
    files = (path for path, entry, _ in later - earlier if stat.S_ISREG(entry.mode))
    names = (printable(b"/" + path).removeprefix(f"{APP}/") for path in files)
    wrote += sorted(names)[:_MOST_WRITTEN]


class CompileCheck:
    """Runs beside a replay, on the files whose content this PHP build has not seen."""

    def __init__(self, app: Tree, memo: Path, key: str) -> None:
        self._files, self._memo, self._key = own_files(app), memo, key
        self._known: _Verdicts = sealed.load(memo, _Verdicts, key) or {}
        self._new = [
            path for path, entry in self._files.items() if entry.content not in self._known
        ]
        self.support_files = {"to-compile": b"\0".join(b"./" + path for path in self._new)}
        self._job = b""

    def start(self, site: "Site") -> None:
        if self._new:
            paths = shlex.join(
                f"{site.root}{SUPPORT}/{name}" for name in ("compile.php", "to-compile")
            )
            command = f"exec nice php -d display_errors=0 {paths} 2>/dev/null"
            self._job = site.relay.start(command, site.app)

    def finish(self, site: "Site") -> list[PhpError]:
        if self._job:
            done = site.relay.finish(self._job, 600)
            if done.code == 0:
                self._known |= {self._files[path].content: None for path in self._new}
            fields = iter(done.output.split(b"\0"))
            for path, line, message in zip(fields, fields, fields, strict=False):
                if (entry := self._files.get(path[2:])) and line.isdigit():
                    self._known[entry.content] = (int(line), printable(message))
            wanted = {entry.content for entry in self._files.values()} & self._known.keys()
            sealed.save(self._memo, {each: self._known[each] for each in wanted}, self._key)
        return [
            PhpError("fatal", found[1], printable(os.fsdecode(path)), found[0])
            for path, entry in sorted(self._files.items())
            if (found := self._known.get(entry.content))
        ]
