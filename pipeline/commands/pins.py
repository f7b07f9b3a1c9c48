"""`replay:record`, `replay:repin` and `replay:unpin`: what is kept as the baseline, and where."""

import msgspec

from pipeline import console
from pipeline.errors import HopgateError
from pipeline.gate import ladder
from pipeline.gate.baseline import ensure, size
from pipeline.gate.before import before, from_saved, is_also_saved, saved_recording
from pipeline.gate.fixtures import fingerprint, old_source
from pipeline.gate.project import SAVED, Project
from pipeline.workspace import pin


def save(project: Project) -> None:
    from pipeline.compare.likeness import Likeness
    from pipeline.recording import saved

    recording, path = ensure(project), project.app / SAVED
    if before(project).saved is not None:
        console.say(
            f"{path} is the baseline already. To record the app as it is now, "
            "run replay:repin first."
        )
        return
    as_saved = msgspec.structs.replace(recording.meta, scrambled=True)
    likeness = Likeness(as_saved, project.plan().comparison)
    saved.write(path, recording, old_source(project).files, likeness.of)
    console.say(f"Saved {size(recording)} in {path}.")


def repin(project: Project) -> None:
    """The old pin stays until the new baseline is good."""
    ensure(project)
    old = before(project)
    console.say(f'"Before" is now PHP {old.version} on {old.description}.')
    if (project.app / SAVED).exists():
        console.say(
            f"{SAVED} still holds the earlier baseline. Replace it with `hopgate replay:record`."
        )


def unpin(project: Project) -> None:
    """Nothing can make a pin again, so the recording must be fit to take over."""
    if project.settings.baseline.ref:
        raise HopgateError("baseline.ref would be pinned again. Take it out of hopgate.toml first.")
    recording = saved_recording(project)
    if project.settings.runtime not in (None, recording.meta.runtime):
        raise HopgateError(
            f"{SAVED} was made in the {recording.meta.runtime} runtime, so the pin is kept. "
            "Take `runtime` out of the settings first."
        )
    if recording.meta.fingerprint != fingerprint(project):
        raise HopgateError(
            f"{SAVED} was recorded from another request file, so the pin is kept. Get the request "
            "file that belongs to it, or replace it with `hopgate replay:record`."
        )
    if is_also_saved(project, before(project)):
        ladder.hand_over(project, from_saved(project).name)
    pin.drop(project.folder)
    console.say(f"The pin is gone, and {SAVED} is the baseline: {size(recording)}.")
