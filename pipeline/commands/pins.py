"""`replay:repin` and `replay:unpin`. A pin that they replace is kept."""

from pathlib import Path

from pipeline import console
from pipeline.errors import HopgateError
from pipeline.gate.baseline import size
from pipeline.gate.ladder import Ladder
from pipeline.gate.old_app import OldAppFinder, described
from pipeline.gate.worktree import SAVED
from pipeline.workspace import pin, state

_UNDO = "To get the replaced pin back, run `hopgate replay:repin --undo`."


def repinned(old: OldAppFinder) -> None:
    """The baseline's step has replaced the pin by now, as the new baseline was good."""
    found = old.find()
    console.say(f"The old app is now {found.description}, on PHP {found.version}.")
    if pin.replaced(old.folders.state):
        console.say(_UNDO)
    if old.saved.exists():
        console.say(
            f"{SAVED} still holds the earlier baseline. Replace it with `hopgate replay:record`."
        )


def undo(folder: Path, ref: str | None) -> None:
    """The pin that goes is kept too, behind the others, so that each comes round in turn."""
    kept = next((found for path in pin.replaced(folder)[-1:] if (found := pin.load(path))), None)
    if kept is None:
        raise HopgateError("No pin has been replaced here, so there is nothing to undo.")
    if ref not in (None, kept.ref):
        raise HopgateError("baseline.ref would be pinned again. Take it out of hopgate.toml first.")
    latest = pin.replaced(folder)[-1]
    pin.set_aside(folder, as_oldest=True)
    pin.copy(latest, folder)
    state.remove(latest)
    console.say(f"The old app is again {described(kept)}, on PHP {kept.php}.")


def unpin(old: OldAppFinder, ladder: Ladder) -> None:
    """The recording must be fit to take over."""
    if old.settings.baseline.ref:
        raise HopgateError("baseline.ref would be pinned again. Take it out of hopgate.toml first.")
    recording = old.saved.recording()
    if old.settings.runtime not in (None, recording.summary.runtime):
        raise HopgateError(
            f"{SAVED} was made in the {recording.summary.runtime} runtime, so the pin is kept. "
            "Take `runtime` out of the settings first."
        )
    if recording.summary.fingerprint != old.working.fingerprint():
        raise HopgateError(
            f"{SAVED} was recorded from another request file, so the pin is kept. Get the request "
            "file that belongs to it, or replace it with `hopgate replay:record`."
        )
    pin.set_aside(old.folders.state)
    if old.is_also_saved(old.find()):
        ladder.hand_over(old.from_saved().name)
    pin.drop(old.folders.state)
    console.say(f"The pin is gone, and {SAVED} is the baseline: {size(recording)}.")
