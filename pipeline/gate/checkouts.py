"""A git checkout that was moved, copied or cloned again finds the pin that it had."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from pipeline import console
from pipeline.errors import Damaged, HopgateError
from pipeline.gate.run import Folders
from pipeline.workspace import git, pin, sealed
from pipeline.workspace.pin import Pin
from pipeline.workspace.store import Store

_FILE = "checkout"


class _Checkout(msgspec.Struct, frozen=True):
    app: bytes
    names: list[str]  # of its repository, each with the app's place in it


def note(folders: Folders) -> None:
    """Says, beside a pin, which app it is of."""
    if not (folders.state / _FILE).exists() and (names := git.names(folders.app)):
        sealed.save(folders.state / _FILE, _Checkout(os.fsencode(folders.app), names))


def adopt(folders: Folders, store: Store, passive: bool) -> Pin | None:
    """Copies in the pin of another checkout of this app, if there is one."""
    found: dict[str, tuple[Path, str, Pin]] = {}
    noted = [
        path for path in folders.state.parent.glob(f"*/{_FILE}") if path.parent != folders.state
    ]
    names = {*git.names(folders.app)} if noted else set()
    for path in noted if names else ():
        other = sealed.load(path, _Checkout)
        with suppress(Damaged):
            if other and names & {*other.names} and (kept := pin.load(path.parent)):
                found[sealed.digest(kept)] = path.parent, os.fsdecode(other.app), kept
    if not found:
        return None
    if len(found) > 1:
        raise HopgateError(
            "This checkout has no pin, and other checkouts of the app have different ones: "
            f"{console.some(app for _, app, _ in found.values())}. Run `hopgate replay:record` in "
            "the right one and bring its recording here, or pin the code as it is now with "
            "`hopgate replay:repin`."
        )
    ((folder, app, kept),) = found.values()
    if not passive:
        store.take(
            kept.tree, lambda path: os.fsencode(folder / "files" / kept.tree[path].content.hex())
        )
        pin.copy(folder, folders.state)
        console.say(
            f"This checkout had no pin, and has taken that of {app}. To pin the code as it is now "
            "in its place, run `hopgate replay:repin`."
        )
    return kept
