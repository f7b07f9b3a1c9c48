"""One run of hopgate on one app: its settings, its request file and its files, each read once."""

import copy
import json
import os
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple

from pipeline import atomic, settings
from pipeline.composer import repositories
from pipeline.errors import HopgateError
from pipeline.gate.step import Step
from pipeline.report.files import GLOBS
from pipeline.requestfile import outline
from pipeline.requestfile.outline import Outline
from pipeline.settings import Settings
from pipeline.workspace import sealed, state, tree
from pipeline.workspace.sealed import Writer
from pipeline.workspace.source import Source
from pipeline.workspace.store import Store
from pipeline.workspace.tree import Tree

if TYPE_CHECKING:
    from pipeline.requestfile.load import RequestFile

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
SAVED = "hopgate.recording.json"
_OWN_FILES = (
    *(settings.FILE, "hopgate.*.toml", "hopgate.*.har", SAVED, *outline.NAMES, f"*{atomic.PART}"),
    *("booster-replay.recording.json", "dodo.py", "__pycache__", ".doit.db*"),
)


def once(function: "Callable[[Project, *Ts], T]") -> "Callable[[Project, *Ts], T]":
    """Works something out once a run, also when hops run side by side. A failure counts too."""

    @wraps(function)
    def remembered(project: "Project", /, *arguments: *Ts) -> T:
        key = (function, *arguments)
        with project.lock:
            if key not in project.memo:
                try:
                    project.memo[key] = function(project, *arguments)
                except HopgateError as error:
                    project.memo[key] = error
            found: T | HopgateError = project.memo[key]
        if isinstance(found, HopgateError):
            raise found
        return found

    return remembered


class Project:
    """`tasks` are those named to run. A `passive` run fetches, builds and starts nothing."""

    def __init__(
        self, app: Path, words: Mapping[str, str], here: Path, tasks: Collection[str], passive: bool
    ) -> None:
        self.app = (here / os.path.expanduser(words["app"]) if "app" in words else app).resolve()
        if not self.app.is_dir():
            raise HopgateError(f"{self.app} is not a folder. Name the app with app=DIR.")
        self.tasks, self.passive = tasks, passive
        self.asked: Sequence[str] = ()  # the hops that this run is for
        self._script: RequestFile | None = None
        self._plan: Outline | None = None  # of a script that stands in for the request file
        self.token = os.urandom(8).hex()
        self.lock = threading.RLock()
        self.memo: dict[tuple[Any, ...], Any] = {}
        self.folder = state.folder_for(self.app)
        self.steps = self.folder / "steps"
        self.store = Store(self.folder / "files")
        self._words, self.here = words, here
        self.settings = self._read_settings()
        self.out = self.folder
        if self.settings.out:
            self.out = (self.app / os.path.expanduser(self.settings.out)).resolve()
        self.requests = Step(self.steps / "requests", Outline, self._plan_inputs, self._read_plan)
        self.requests.still_holds = Outline.is_current

    def _read_settings(self) -> Settings:
        return settings.overridden(self._stated_settings(), self._words, self.here)

    def _stated_settings(self) -> Settings:
        path, memo = self.app / settings.FILE, self.steps / "settings"
        if not path.exists():
            return Settings()
        key = sealed.digest(state.own_build(), outline.content_stamp(path))
        if (found := sealed.load(memo, Settings, key)) is None:
            sealed.save(memo, found := settings.read(path), key)
        return found

    def request_file(self) -> Path:
        if found := outline.find(self.app, self.settings.file):
            return found
        raise HopgateError(
            f"{self.app} has no {' or '.join(outline.NAMES)}. "
            "Draft one with `hopgate replay:init --crawl`."
        )

    def _plan_inputs(self) -> object:
        path = self.request_file()
        return [os.fsencode(each) for each in (path, *outline.additions(path))]

    def _read_plan(self, writer: Writer) -> Outline:
        from pipeline.requestfile import load

        data, stamps = load.read(self.request_file())
        writer.add(json.dumps(data))
        self._script = load.check(self.request_file(), data, stamps)
        self._script.require_requests()
        return self._script.outline(self.app)

    @once
    def plan(self) -> Outline:
        return self._plan or self.requests.ensure().meta

    @once
    def script(self) -> "RequestFile":
        """The whole request file. Only steps that really run need it."""
        from pipeline.requestfile import load

        expected = self.plan().fingerprint
        script = self._script or load.check(
            self.request_file(), json.loads(self.requests.ensure().record(0, str)), {}
        )
        if script.fingerprint != expected:
            raise HopgateError(f"{script.path} changed during the run. Run the same command again.")
        return script

    def with_script(self, script: "RequestFile") -> "Project":
        """Serves the app as `script` says, for commands that run before a gate can."""
        other = copy.copy(self)
        other._script, other._plan, other.memo = script, script.outline(self.app), {}
        other.settings = replace(self._read_settings(), file=str(script.path))
        return other

    def is_own(self, *more: str) -> Callable[[bytes], object]:
        """Tests for hopgate's own files in the app, which are no part of its source, and `more`."""
        read = [Path(os.fsdecode(path)) for path in self.plan().stamps]
        # A data file that the request file imports stays: the app may read it too.
        own = [
            path for path in read if path.suffix.lower().endswith(("sonnet", ".har", ".ezsession"))
        ]
        own += [self.request_file(), self.folder.parent, state.shared_cache()]
        inside = (path.relative_to(self.app) for path in own if path.is_relative_to(self.app))
        # An earlier run may have had another `out`.
        reports = [glob for name in GLOBS for glob in (name, f"*/{name}")]
        skip = tree.excluding(map(os.fsencode, inside), [*_OWN_FILES, *reports, *more])
        return repositories.or_credentials(self.app, skip)

    def scan(self, folder: Path, memo: Path | None = None) -> Source:
        skip = self.is_own(*self.settings.exclude)
        found = repositories.scan(folder, self.app, skip, self.store, memo)
        # A folder that is there only to hold the reports is no part of the app either.
        place = os.fsencode(os.path.relpath(self.out, self.app))
        while place in found.files and not tree.inside(place, found.files):
            del found.files[place]
            place = os.path.dirname(place)
        return found

    def without_excluded(self, files: Tree) -> Tree:
        """`exclude` may have grown since these were scanned, and holds for both sides."""
        globs = self.settings.exclude
        return tree.without(files, tree.excluding([], globs)) if globs else files

    def working_tree(self) -> Source:
        return self._working_tree(state.stamp(self.folder / "rewritten"))

    @once
    def _working_tree(self, _: object) -> Source:
        return self.scan(self.app, self.steps / "hashes")

    def note_rewrite(self) -> None:
        """Makes every worker of this run read the app again."""
        sealed.save(self.folder / "rewritten", os.urandom(8))
