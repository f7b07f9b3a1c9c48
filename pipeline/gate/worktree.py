"""The app as it is now, without hopgate's own files."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline import atomic, settings
from pipeline.composer import repositories
from pipeline.errors import HopgateError
from pipeline.gate.requests import Requests
from pipeline.gate.run import Folders
from pipeline.once import once
from pipeline.report.files import GLOBS
from pipeline.requestfile import outline
from pipeline.workspace import sealed, state, tree
from pipeline.workspace.source import Source
from pipeline.workspace.store import Store
from pipeline.workspace.tree import Tree

SAVED = "hopgate.recording.json"
_OWN_FILES = (
    *(settings.FILE, "hopgate.*.toml", "hopgate.*.har", SAVED, *outline.NAMES, f"*{atomic.PART}"),
    *("booster-replay.recording.json", "dodo.py", "__pycache__", ".doit.db*"),
)


@dataclass(frozen=True)
class WorkingTree:
    folders: Folders
    exclude: Sequence[str]
    requests: Requests
    store: Store

    def source(self) -> Source:
        """It is read once a run, and again after an upgrade command."""
        return self._source(state.stamp(self.folders.state / "rewritten"))

    @once
    def _source(self, _: object) -> Source:
        return self.scan(self.folders.app, self.folders.steps / "hashes")

    def note_rewrite(self) -> None:
        """Makes every worker of this run read the app again."""
        sealed.save(self.folders.state / "rewritten", os.urandom(8))

    def is_own(self, *more: str) -> Callable[[bytes], object]:
        """Tests for hopgate's own files in the app, which are no part of its source, and `more`."""
        app = self.folders.app
        read = [Path(os.fsdecode(path)) for path in self.requests.outline().stamps]
        # A data file that the request file imports stays: the app may read it too.
        own = [
            path for path in read if path.suffix.lower().endswith(("sonnet", ".har", ".ezsession"))
        ]
        own += [self.requests.path(), self.folders.state.parent, state.shared_cache()]
        own += [Path(os.fsdecode(path)) for path in self.requests.outline().dumps]
        inside = (path.relative_to(app) for path in own if path.is_relative_to(app))
        # An earlier run may have had another `out`.
        reports = [glob for name in GLOBS for glob in (name, f"*/{name}")]
        skip = tree.excluding(map(os.fsencode, inside), [*_OWN_FILES, *reports, *more])
        return repositories.or_credentials(app, skip)

    def scan(self, folder: Path, memo: Path | None = None) -> Source:
        """`folder` is the app, or a copy of it."""
        app = self.folders.app
        found = repositories.scan(folder, app, self.is_own(*self.exclude), self.store, memo)
        # A folder that is there only to hold the reports is no part of the app either.
        place = os.fsencode(os.path.relpath(self.folders.out, app))
        while place in found.files and not tree.inside(place, found.files):
            del found.files[place]
            place = os.path.dirname(place)
        return found

    def without_excluded(self, files: Tree) -> Tree:
        """`exclude` may have grown since these were scanned, and holds for both sides."""
        return tree.without(files, tree.excluding([], self.exclude)) if self.exclude else files

    @once
    def fixtures(self) -> Tree:
        """The files that both sides take from here."""
        files, named = self.source().files, self.requests.outline().fixtures
        for path in named:
            if os.fsencode(path) not in files:
                raise HopgateError(
                    f'{self.requests.path()}: serve.fixtures: the app has no "{path}". Correct it.'
                )
        return tree.select(files, map(os.fsencode, named))

    @once
    def fingerprint(self) -> str:
        """That of the requests. The fixtures count as part of them."""
        read = self.requests.outline()
        if not read.fixtures:
            return read.fingerprint
        return sealed.digest(read.fingerprint, tree.content_digest(self.fixtures()))
