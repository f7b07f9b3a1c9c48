"""The baseline: evidence, recorded from the pinned source and from nothing else.

It lies beside the pin, where `clean` and `forget` leave it. The step's own result only says which
recording is the baseline today.
"""

import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pipeline import console
from pipeline.errors import HopgateError, Red, Unavailable
from pipeline.gate import checkouts
from pipeline.gate.machine import Machine
from pipeline.gate.old_app import OldAppFinder
from pipeline.gate.outputs import Outputs, written
from pipeline.gate.requests import Requests
from pipeline.gate.run import Folders
from pipeline.gate.side import Side
from pipeline.gate.step import Step
from pipeline.gate.worktree import SAVED
from pipeline.once import once
from pipeline.recording import stored
from pipeline.recording.findings import Findings
from pipeline.recording.model import STEADIED
from pipeline.recording.stored import Recording
from pipeline.report.files import Files
from pipeline.workspace import pin, sealed, state
from pipeline.workspace.sealed import Writer

_MANY_FILES = 50_000
_FIRST_PIN = (
    "This is the first pin here: the code as it is now counts as the old app. If it has been "
    "changed for the upgrade already, name the old commit as baseline.ref in hopgate.toml."
)


class _Key(NamedTuple):
    inputs: str
    machine: str  # empty when the old PHP can no longer be had, and so must not count


@dataclass(frozen=True)
class Baseline:
    folders: Folders
    requests: Requests
    machine: Machine
    old: OldAppFinder

    @cached_property
    def step(self) -> Step[str]:
        return Step(
            self.folders.steps / "baseline",
            str,
            lambda: self.old.find().name,
            self._make,
            files=[self.requests.fingerprint_file],
            still_holds=self._still_holds,
        )

    @cached_property
    def probed(self) -> Step[None]:
        """Its one record is the findings, so that a cached rerun need not read them."""
        path, settings = self.folders.steps / "old-probed", self.machine.settings
        return Step(path, type(None), lambda: settings.probes, self._probe, [self.step])

    def findings(self) -> Findings:
        return self.probed.result().record(0, Findings)

    def _probe(self, writer: Writer) -> None:
        if self.old.find().saved is not None:
            writer.add(self.old.saved.findings())
        elif not self.machine.settings.probes:
            writer.add(Findings(note="Probes are switched off."))
        else:
            from pipeline.gate import finding

            writer.add(finding.find(self.side(), self.recording()))

    @once
    def side(self) -> Side:
        version, settings = self.old.find().version, self.machine.settings
        return Side(
            "baseline",
            version,
            False,
            self.old.source,
            self.folders,
            settings,
            self.requests,
            self.machine,
        )

    def files(self) -> Files:
        return Files(self.folders.out, "baseline", self.old.find().version)

    def recording(self) -> Recording:
        if (found := self._standing()) is None:
            raise HopgateError("There is no baseline. Record it with `hopgate replay:baseline`.")
        return found

    @once
    def is_steadied(self) -> bool:
        """A hop is replayed as its baseline was, which an earlier release may have recorded."""
        found = self._standing()
        return found is None or STEADIED in found.summary.holds

    def other_run(self) -> Recording | None:
        """The old app ran twice for the baseline. A saved recording holds one run."""
        found = None if self.old.find().saved else stored.read(second_of(self._place()))
        return found if found and found.file.key == self.recording().file.key else None

    def show(self) -> None:
        """`replay:baseline`, when it is asked for by name."""
        standing = self._standing()
        self.step.run()
        recording, files = self.recording(), self.files()
        if standing is not None and standing.file.digest == recording.file.digest:
            self._write_transcript(recording)
            origin = self.old.find().description
            console.say(f"Replay: the baseline stands: {size(recording)}, from {origin}.")
        console.say(console.Styled(f"Transcript: {files['txt']}", "dim"))

    def _place(self) -> Path:
        kind = self.machine.runtime().kind
        suffix = ".real-clock" if self.machine.instant() is None else ""
        return pin.baseline(self.folders.state, self.old.find().name, kind + suffix)

    @once
    def _key(self) -> _Key:
        machine, fingerprint = self.machine, self.old.working.fingerprint()
        inputs = sealed.digest(
            fingerprint, machine.instant(), machine.runtime().root, *self.old.find().excluded()
        )
        try:
            environment = self.side().environment()
        except Unavailable:
            return _Key(inputs, "")
        return _Key(inputs, sealed.digest(environment, state.own_build(), machine.settings.install))

    def _standing(self) -> Recording | None:
        if (saved := self.old.find().saved) is not None:
            if saved.summary.fingerprint != self.old.working.fingerprint():
                raise Red(
                    f"{SAVED} was recorded from another request file: a request, `serve` or a "
                    "fixture has changed since. To record again, hopgate needs the old app: name "
                    "its commit as baseline.ref in hopgate.toml, or run `hopgate replay:record` "
                    "where it is pinned."
                )
            return saved
        found = stored.read(self._place())
        return found if found and found.file.key.startswith("".join(self._key())) else None

    def _is_pinned(self) -> bool:
        old = self.old.find()
        return old.pin is None or pin.is_saved(self.folders.state, old.name)

    def _still_holds(self, digest: str) -> bool:
        found = self._standing()
        return found is not None and found.file.digest == digest and self._is_pinned()

    def _make(self, _: Writer) -> str:
        old, found = self.old.find(), self._standing()
        runs = [found, self.other_run()] if found and not old.saved else []
        if found is None or not all(run.file.has_whole_records() for run in runs if run):
            found = self._record()
        if old.pin is not None and not self._is_pinned():
            self.old.source().fetch(old.pin.tree)
            is_first = not any((self.folders.state / name).exists() for name in pin.FILES)
            pin.save(self.folders.state, old.pin, old.name)
            if is_first and not old.pin.ref:
                console.say(console.Styled(_FIRST_PIN, "yellow"))
        if old.pin is not None:
            checkouts.note(self.folders)
        return found.file.digest

    def _record(self) -> Recording:
        from pipeline.gate import twice

        outdated, side = stored.read(self._place()), self.side()
        self._say_what_comes(outdated)
        place, key = self._place(), "".join(self._key())
        try:
            recording = twice.record(side, self.old, (place, second_of(place)), key, outdated)
        except Red as error:
            raise Red(
                f"The baseline on PHP {side.version} was refused, and nothing was changed.\n{error}"
            ) from None
        errors = self._write_transcript(recording)
        console.say(f"Replay: recorded {size(recording)} from {self.requests.path().name}.")
        for note in recording.summary.notes:
            console.note(note)
        if errors:
            log = self.files()["php-errors.txt"]
            console.say(f"PHP logged {console.count(errors, 'error')}: {log}")
        return recording

    def _say_what_comes(self, outdated: Recording | None) -> None:
        if outdated is not None:
            why = "the requests, `serve`, a fixture or `exclude` changed"
            if outdated.file.key == "".join(self._key()):
                why = "it was damaged"
            elif outdated.file.key.startswith(self._key().inputs):
                why = "the old PHP's build, a service's image, `install` or hopgate changed"
            console.note(f"Recording the baseline again from the pinned source, as {why}.")
        elif len(every := self.old.find().files) > _MANY_FILES:
            ((folder, most),) = Counter(path.partition(b"/")[0] for path in every).most_common(1)
            console.note(
                f"Copying {len(every):,} files, {most:,} of them in {os.fsdecode(folder)}. Runs "
                "are faster with what the requests do not need under `exclude` in hopgate.toml."
            )

    def _write_transcript(self, recording: Recording) -> int:
        """Returns how many errors PHP logged, if it had to be written."""
        comparison, files = self.requests.outline().comparison, self.files()
        memo = self.folders.steps / "transcript"
        key = sealed.digest(recording.file.digest, comparison, os.fsencode(files.out))
        if (outputs := sealed.load(memo, Outputs, key)) and outputs.are_intact():
            return 0
        from pipeline.gate import judging

        errors = judging.write_transcript(recording, comparison, files)
        sealed.save(memo, written(files.all()), key)
        return errors


def second_of(place: Path) -> Path:
    return place.with_name(f"{place.name}.again")


def size(recording: Recording) -> str:
    return f"{console.count(len(recording), 'answer')} on PHP {recording.summary.version}"
