"""The app's hopgate.recording.json, read into the state folder when it changes."""

from dataclasses import dataclass

from pipeline.errors import HopgateError
from pipeline.gate.run import Folders
from pipeline.gate.step import Step
from pipeline.gate.worktree import SAVED
from pipeline.once import once
from pipeline.recording.findings import Findings
from pipeline.recording.model import Summary
from pipeline.recording.stored import Recording
from pipeline.workspace import sealed, state
from pipeline.workspace.sealed import Writer
from pipeline.workspace.tree import Tree


@dataclass(frozen=True)
class Saved:
    folders: Folders

    def exists(self) -> bool:
        return (self.folders.app / SAVED).exists()

    @once
    def recording(self) -> Recording:
        path, listing = self.folders.app / SAVED, self.folders.steps / "saved-files"
        if not self.exists():
            raise HopgateError(f"{path} does not exist. Make it with `hopgate replay:record`.")

        def read(writer: Writer) -> Summary:
            from pipeline.recording import saved

            summary, files = saved.read(path, writer.add)
            sealed.save(listing, files, summary.source)
            return summary

        step = Step(
            self.folders.steps / "saved",
            Summary,
            lambda: state.content_stamp(path),
            read,
            still_holds=lambda summary: sealed.is_whole(listing, summary.source),
        )
        return Recording(step.run())

    def findings(self) -> Findings:
        from pipeline.recording import saved

        lacking = Findings(note=f"{SAVED} is from before probes. Save it again.")
        return saved.findings(self.folders.app / SAVED) or lacking

    def files(self) -> Tree:
        """The old app's, as the recording lists them."""
        key = self.recording().summary.source
        return sealed.load(self.folders.steps / "saved-files", Tree, key) or {}
