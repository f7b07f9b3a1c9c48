"""What counts as "before": the pin, a saved recording, a commit, or the app as it is now."""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pipeline import atomic
from pipeline.composer.manifest import Composer, stated_php
from pipeline.composer.vendor import OldVendor, Vendor
from pipeline.console import some
from pipeline.errors import HopgateError
from pipeline.gate.project import SAVED, Project, once
from pipeline.gate.step import Step
from pipeline.recording.model import Recording, Summary
from pipeline.requestfile.outline import content_stamp
from pipeline.workspace import pin, sealed, tree
from pipeline.workspace.pin import Pin
from pipeline.workspace.sealed import Writer
from pipeline.workspace.source import Source
from pipeline.workspace.tree import Tree


@dataclass(frozen=True)
class Before:
    version: str
    files: Tree
    description: str
    name: str  # changes when "before" does
    pin: Pin | None = None  # not yet on disk, until a good baseline has been recorded from it
    source: Source | None = None  # None when only a saved recording is left of the old app
    saved: Recording | None = None


@once
def before(project: Project) -> Before:
    ref, is_repinning = project.settings.baseline.ref, "replay:repin" in project.tasks
    if "replay:check" in project.tasks:
        return from_saved(project)
    kept = None if is_repinning else pin.load(project.folder)
    if kept and (ref is None or ref == kept.ref):
        found = _pinned(project, kept, partial(_repair, project))
        if ref is None and {"replay:record", "replay:unpin"}.isdisjoint(project.tasks):
            _refuse_if_overtaken(project, found, kept.instant)
    elif ref is None and not is_repinning and (project.app / SAVED).exists():
        found = from_saved(project)
    else:
        source, commit = _commit(project, ref) if ref else (project.working_tree(), None)
        version = _old_php(project, source)
        new = Pin(version, int(time.time()), source.files, ref, commit)
        return _pinned(project, new, source.fetch)
    if project.settings.from_ not in (None, found.version):
        raise HopgateError(
            f"`from` is {project.settings.from_}, but the baseline is PHP {found.version} on "
            f"{found.description}. Remove `from`, or take the app as it is now for the new "
            '"before" with `hopgate replay:repin`.'
        )
    return found


def hops(project: Project) -> list[str]:
    """After a repin, the hops below the new baseline are history."""
    return [hop.php for hop in project.settings.hops if hop.php >= before(project).version]


@once
def earlier(project: Project) -> OldVendor | None:
    """What the old app's vendor/ was made by. A recording of format 1 does not say."""
    old = before(project)
    if old.source is not None:
        return Vendor(Composer(old.source)).as_old()
    instructions = old.saved.meta.composer if old.saved else ""
    return OldVendor(instructions, old.files) if instructions else None


def _old_php(project: Project, source: Source) -> str:
    if version := project.settings.from_ or stated_php(Composer(source).manifest):
        return version
    raise HopgateError(
        "hopgate cannot tell which PHP the app runs on today. Say so with from=7.4, or with "
        'from = "7.4" in hopgate.toml.'
    )


def _day(instant: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(instant))


def _pinned(project: Project, found: Pin, fetch: Callable[[Tree], None]) -> Before:
    what = f"the source pinned {_day(found.instant)}"
    if found.commit:
        what = f"commit {found.commit[:10]} ({found.ref})"
    source = Source(project.without_excluded(found.tree), project.store, fetch)
    return Before(found.php, source.files, what, sealed.digest(found)[:12], found, source)


def _refuse_if_overtaken(project: Project, pinned: Before, pinned_at: int) -> None:
    """Someone else may have saved another "before" since, which is then the one that CI uses."""
    path = project.app / SAVED
    if not path.exists() or int(path.stat().st_mtime) <= pinned_at:
        return
    try:
        is_another = not is_also_saved(project, pinned)
    except HopgateError:
        return  # with a pin, only replay:check needs the file
    if is_another:
        raise HopgateError(
            f'{SAVED} came after {pinned.description}, and holds another "before". To use the '
            "recording, run `hopgate replay:unpin`. To keep the pin, replace the recording with "
            "`hopgate replay:record`."
        )


def is_also_saved(project: Project, pinned: Before) -> bool:
    """Whether the saved recording is of the same app and PHP."""
    saved = saved_recording(project).meta
    if pinned.pin and saved.instant == pinned.pin.instant:
        return True
    files = project.without_excluded(_saved_files(project))
    changed = dict.fromkeys(tree.changed_files(files, pinned.files), tree.FOLDER)
    fixtures = tree.select(changed, map(os.fsencode, project.plan().fixtures))
    return changed == fixtures and saved.version == pinned.version


@once
def saved_recording(project: Project) -> Recording:
    path, listing = project.app / SAVED, project.steps / "saved-files"
    if not path.exists():
        raise HopgateError(f"{path} does not exist. Make it with `hopgate replay:record`.")

    def read(writer: Writer) -> Summary:
        from pipeline.recording import saved

        summary, files = saved.read(path, writer.add)
        sealed.save(listing, files, summary.source)
        return summary

    step = Step(project.steps / "saved", Summary, lambda: content_stamp(path), read)
    step.still_holds = lambda summary: sealed.is_whole(listing, summary.source)
    return step.ensure()


def _saved_files(project: Project) -> Tree:
    key = saved_recording(project).meta.source
    return sealed.load(project.steps / "saved-files", Tree, key) or {}


def from_saved(project: Project) -> Before:
    recording, files, now = saved_recording(project), _saved_files(project), project.working_tree()
    summary, source = recording.meta, None
    if not tree.changed_files(files, now.files):
        source = now.with_mtimes_of(files)
    description = f"the saved recording {SAVED} of {_day(summary.recorded_at)}"
    return Before(summary.version, files, description, summary.source[:12], None, source, recording)


def _commit(project: Project, ref: str) -> tuple[Source, str]:
    """What git ignores, such as .env and vendor/, is in no commit, and comes from the app."""
    from pipeline.workspace import git

    with tempfile.TemporaryDirectory(atomic.PART, ".", project.folder) as scratch:
        folder = Path(scratch, "app")
        folder.mkdir()
        commit = git.export(project.app, ref, folder)
        committed = project.scan(folder).stored
    now = project.working_tree()
    ignored = tree.select(now.files, git.ignored(project.app))
    source = Source(tree.merged({}, ignored | committed), project.store, now.fetch)
    composer = Composer(source)
    todays = Vendor(Composer(now)).as_old()
    if composer.vendor in ignored and Vendor(composer, todays).is_left_over():
        unfit = tree.select(source.files, [composer.vendor])  # it was installed for today's app
        source = replace(source, files=tree.merged(source.files, {}, unfit))
    return source.with_mtimes_of(now.files), commit


def _repair(project: Project, wanted: Tree) -> None:
    """A damaged copy of a pinned file is taken again from the app, if the app still has it."""
    if not (missing := dict(project.store.missing(wanted))):
        return
    now, contents = project.working_tree(), {entry.content for entry in missing.values()}
    now.fetch({path: entry for path, entry in now.files.items() if entry.content in contents})
    if lost := [os.fsdecode(path) for path, _ in project.store.missing(missing)]:
        raise pin.lost(f"hopgate's pinned copy of {some(lost)} is damaged.")
