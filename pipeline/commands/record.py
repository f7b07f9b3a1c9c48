"""`replay:record`"""

from pipeline import console
from pipeline.compare.as_recorded import AsRecorded
from pipeline.gate.baseline import Baseline, size
from pipeline.gate.worktree import SAVED
from pipeline.recording import saved


def record(baseline: Baseline) -> None:
    recording, path = baseline.recording(), baseline.folders.app / SAVED
    if baseline.old.find().saved is not None:
        console.say(
            f"{path} is the baseline already. To record the app as it is now, "
            "run replay:repin first."
        )
        return
    hide = AsRecorded(recording.summary, baseline.requests.outline().comparison).as_saved
    saved.write(path, recording, baseline.old.source().files, hide)
    console.say(f"Saved {size(recording)} in {path}.")
