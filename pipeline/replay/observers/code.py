"""Which of the app's files this PHP cannot compile."""

import os
import re
import shlex
import stat
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from pipeline.console import printable
from pipeline.recording.model import Answer, PhpError, Summary
from pipeline.replay.observer import Observer, Turn
from pipeline.runtime.protocol import SUPPORT
from pipeline.runtime.relay import Finished
from pipeline.sandbox.site import Site
from pipeline.workspace import sealed
from pipeline.workspace.tree import Tree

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


class CompileCheck(Observer):
    """Runs beside a replay, on the files whose content this PHP build has not seen."""

    def __init__(self, app: Tree, memo: Path, key: str) -> None:
        self._files, self._memo, self._key = own_files(app), memo, key
        self._known: _Verdicts = sealed.load(memo, _Verdicts, key) or {}
        self._new = [
            path for path, entry in self._files.items() if entry.content not in self._known
        ]
        self.support_files = {"to-compile": b"\0".join(b"./" + path for path in self._new)}
        self._job: Callable[[], Finished] | None = None

    def start(self, site: Site) -> None:
        if self._new:
            paths = shlex.join(
                f"{site.root}{SUPPORT}/{name}" for name in ("compile.php", "to-compile")
            )
            command = f"exec nice php -d display_errors=0 {paths} 2>/dev/null"
            self._job = partial(site.relay.finish, site.relay.start(command, site.app), 600)

    def see(self, turn: Turn, answer: Answer) -> None:
        """No request bears on it."""

    def finish(self, summary: Summary) -> Summary:
        if self._job:
            done = self._job()
            if done.code == 0:
                self._known |= {self._files[path].content: None for path in self._new}
            fields = iter(done.output.split(b"\0"))
            for path, line, message in zip(fields, fields, fields, strict=False):
                if (entry := self._files.get(path[2:])) and line.isdigit():
                    self._known[entry.content] = (int(line), printable(message))
            wanted = {entry.content for entry in self._files.values()} & self._known.keys()
            sealed.save(self._memo, {each: self._known[each] for each in wanted}, self._key)
        uncompilable = [
            PhpError("fatal", found[1], printable(os.fsdecode(path)), found[0])
            for path, entry in sorted(self._files.items())
            if (found := self._known.get(entry.content))
        ]
        return replace(summary, uncompilable=uncompilable)
