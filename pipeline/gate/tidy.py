"""Keeps the state folder from growing."""

from contextlib import suppress

import msgspec

from pipeline import atomic
from pipeline.errors import Damaged
from pipeline.gate.run import Folders
from pipeline.gate.side import Layer
from pipeline.report.files import GLOBS
from pipeline.workspace import pin, sealed, state
from pipeline.workspace.store import Store
from pipeline.workspace.tree import Tree


def remove_parts(folders: Folders) -> None:
    """What a killed run was in the middle of writing."""
    for folder in (folders.state, folders.steps, folders.out, folders.app):
        for path in folder.glob(f".*{atomic.PART}"):
            state.remove(path)


def drop_unused_files(folders: Folders, store: Store, in_use: list[Tree]) -> None:
    for path in (*folders.steps.glob("install-*"), *folders.steps.glob("setup-*")):
        result = sealed.read(path, msgspec.Raw)
        in_use += [layer.changed for layer in result.records(Layer)] if result is not None else []
    in_use += [sealed.load(path, Tree) or {} for path in folders.steps.glob("probed-*")]
    if pinned := pin.load(folders.state):
        in_use.append(pinned.tree)
    for folder in pin.replaced(folders.state):
        with suppress(Damaged):  # it may have been replaced for that
            in_use += [kept.tree] if (kept := pin.load(folder)) else []
    store.keep_only(in_use)


def clean(folders: Folders, store: Store) -> None:
    """Frees all but the baseline, its pinned source, and the record of the ladder."""
    for path in (folders.steps, folders.state / "stages"):
        state.remove(path)
    for path in (path for glob in GLOBS for path in folders.state.glob(glob)):
        path.unlink()
    drop_unused_files(folders, store, [])
    if (folders.state / "owner").exists():  # the app has used Docker
        from pipeline.runtime import docker  # noqa: PLC0415

        docker.free(folders.state)
