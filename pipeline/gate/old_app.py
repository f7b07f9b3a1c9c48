"""The old app: the pin, a saved recording, a commit, or the app as it is now."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline import atomic
from pipeline.composer.manifest import Composer, stated_php
from pipeline.composer.vendor import OldVendor, Vendor
from pipeline.console import day, some
from pipeline.errors import HopgateError
from pipeline.gate import checkouts
from pipeline.gate.run import Folders, Run
from pipeline.gate.saved import Saved
from pipeline.gate.worktree import SAVED, WorkingTree
from pipeline.once import once
from pipeline.recording.stored import Recording
from pipeline.settings import Settings
from pipeline.workspace import git, pin, sealed, tree
from pipeline.workspace.pin import Pin
from pipeline.workspace.source import Source
from pipeline.workspace.tree import Tree


@dataclass(frozen=True)
class OldApp:
    version: str
    files: Tree
    description: str
    name: str  # changes when the old app does
    pin: Pin | None = None  # not yet on disk, until a good baseline has been recorded from it
    source: Source | None = None  # None when only a saved recording is left of it
    saved: Recording | None = None

    @once
    def vendor(self) -> OldVendor | None:
        """What its vendor/ was made by. Not every saved recording says."""
        if self.source is not None:
            return Vendor(Composer(self.source)).as_old()
        instructions = self.saved.summary.composer if self.saved else ""
        return OldVendor(instructions, self.files) if instructions else None

    def excluded(self) -> list[bytes]:
        """What the pin has, and `exclude` has come to cover since."""
        return sorted(self.pin.tree.keys() - self.files.keys()) if self.pin else []

    def ladder(self, settings: Settings) -> list[str]:
        """After a repin, the hops below the new baseline are history."""
        return [hop.php for hop in settings.hops if hop.php >= self.version]


@dataclass(frozen=True)
class OldAppFinder:
    folders: Folders
    settings: Settings
    run: Run
    working: WorkingTree
    saved: Saved

    @once
    def find(self) -> OldApp:
        tasks, ref = self.run.tasks, self.settings.baseline.ref
        is_repinning = "replay:repin" in tasks
        if "replay:check" in tasks:
            return self.from_saved()
        kept = None if is_repinning else pin.load(self.folders.state)
        if not (kept or is_repinning or ref or self.saved.exists()):
            kept = checkouts.adopt(self.folders, self.working.store, self.run.passive)
            if kept is None and self._must_not_pin():
                raise HopgateError(
                    "CI is set, and there is no pin, no hopgate.recording.json and no "
                    "baseline.ref. A hop would compare today's code with itself. Commit a "
                    "recording made with `hopgate replay:record`, or name the old app's commit as "
                    "baseline.ref in hopgate.toml. If this code is the old app, run "
                    "`hopgate replay:baseline` first."
                )
        if kept and (ref is None or ref == kept.ref):
            found = self._pinned(kept, self._repair)
            if ref is None and {"replay:record", "replay:unpin"}.isdisjoint(tasks):
                self._refuse_if_overtaken(found, kept.instant)
        elif ref is None and not is_repinning and self.saved.exists():
            found = self.from_saved()
        else:
            source, commit = self._commit(ref) if ref else (self.working.source(), None)
            new = Pin(self._old_php(source), self.run.started, source.files, ref, commit)
            return self._pinned(new, source.fetch)
        if self.settings.from_ not in (None, found.version):
            raise HopgateError(
                f"`from` is {self.settings.from_}, but the baseline is PHP {found.version} on "
                f"{found.description}. Remove `from`, or take the app as it is now for the old "
                "app with `hopgate replay:repin`."
            )
        return found

    def _must_not_pin(self) -> bool:
        is_ci = os.environ.get("CI", "").lower() not in ("", "0", "false", "no")
        judges = bool(self.run.hops) or not {"ladder", "replay:learn"}.isdisjoint(self.run.tasks)
        return is_ci and judges and "replay:baseline" not in self.run.tasks

    @once
    def source(self, with_excluded: bool = False) -> Source:
        """The old app's files, with today's fixtures."""
        old = self.find()
        source = old.source
        if with_excluded and source and old.pin:
            source = replace(source, files=old.pin.tree)
        if source is None:
            raise HopgateError(
                f"This needs the old app, and only {SAVED} is left of it here. Name its commit as "
                "baseline.ref in hopgate.toml, or check it out and run `hopgate replay:repin`."
            )
        if not (fresh := self.working.fixtures()):
            return source
        named = map(os.fsencode, self.working.requests.outline().fixtures)
        self.working.source().fetch(fresh)
        files = tree.merged(source.files, fresh, tree.select(source.files, named))
        return Source(files, source.store, source.fetch)

    def from_saved(self) -> OldApp:
        recording, files, now = self.saved.recording(), self.saved.files(), self.working.source()
        summary = recording.summary
        source = None if tree.changed_files(files, now.files) else now.with_mtimes_of(files)
        what = f"the saved recording {SAVED} of {day(summary.recorded_at)}"
        return OldApp(summary.version, files, what, summary.source[:12], None, source, recording)

    def is_also_saved(self, pinned: OldApp) -> bool:
        """Whether the saved recording is of the same app and PHP."""
        summary = self.saved.recording().summary
        if pinned.pin and summary.instant == pinned.pin.instant:
            return True
        files = self.working.without_excluded(self.saved.files())
        changed = dict.fromkeys(tree.changed_files(files, pinned.files), tree.FOLDER)
        fixtures = tree.select(changed, map(os.fsencode, self.working.requests.outline().fixtures))
        return changed == fixtures and summary.version == pinned.version

    def _old_php(self, source: Source) -> str:
        if version := self.settings.from_ or stated_php(Composer(source).manifest):
            return version
        raise HopgateError(
            "hopgate cannot tell which PHP the app runs on today. Say so with from=7.4, or with "
            'from = "7.4" in hopgate.toml.'
        )

    def _pinned(self, found: Pin, fetch: Callable[[Tree], None]) -> OldApp:
        source = Source(self.working.without_excluded(found.tree), self.working.store, fetch)
        name = sealed.digest(found)[:12]
        return OldApp(found.php, source.files, described(found), name, found, source)

    def _refuse_if_overtaken(self, pinned: OldApp, pinned_at: int) -> None:
        """Someone else may have saved another old app since, which is then the one that CI uses."""
        if not self.saved.exists() or int((self.folders.app / SAVED).stat().st_mtime) <= pinned_at:
            return
        try:
            is_another = not self.is_also_saved(pinned)
        except HopgateError:
            return  # with a pin, only replay:check needs the file
        if is_another:
            raise HopgateError(
                f"{SAVED} came after {pinned.description}, and is of another old app. To use the "
                "recording, run `hopgate replay:unpin`. To keep the pin, replace the recording "
                "with `hopgate replay:record`."
            )

    def _commit(self, ref: str) -> tuple[Source, str]:
        """What git ignores, such as .env and vendor/, is in no commit, and comes from the app."""
        with tempfile.TemporaryDirectory(atomic.PART, ".", self.folders.state) as scratch:
            folder = Path(scratch, "app")
            folder.mkdir()
            commit = git.export(self.folders.app, ref, folder)
            committed = self.working.scan(folder).stored
        now = self.working.source()
        ignored = tree.select(now.files, git.ignored(self.folders.app))
        source = Source(tree.merged({}, ignored | committed), now.store, now.fetch)
        composer = Composer(source)
        todays = Vendor(Composer(now)).as_old()
        if composer.vendor in ignored and Vendor(composer, todays).is_left_over():
            unfit = tree.select(source.files, [composer.vendor])  # it was installed for today's app
            source = replace(source, files=tree.merged(source.files, {}, unfit))
        return source.with_mtimes_of(now.files), commit

    def _repair(self, wanted: Tree) -> None:
        """A damaged copy of a pinned file is taken again from the app, if the app still has it."""
        store = self.working.store
        if not (missing := dict(store.missing(wanted))):
            return
        now, contents = self.working.source(), {entry.content for entry in missing.values()}
        now.fetch({path: entry for path, entry in now.files.items() if entry.content in contents})
        if lost := [os.fsdecode(path) for path, _ in store.missing(missing)]:
            raise pin.lost(f"hopgate's pinned copy of {some(lost)} is damaged.")


def described(found: Pin) -> str:
    if found.commit:
        return f"commit {found.commit[:10]} ({found.ref})"
    return f"the source pinned {day(found.instant)}"
