"""A hop's cached steps, from the install to the verdict."""

import os
from collections.abc import Collection
from pathlib import Path

import msgspec

from pipeline import atomic, console
from pipeline.compare.explained import Foreseen
from pipeline.compare.verdict import Context, Verdict
from pipeline.errors import HopgateError
from pipeline.gate.baseline import Baseline
from pipeline.gate.outputs import Outputs, written
from pipeline.gate.side import Side
from pipeline.gate.step import Step
from pipeline.once import once
from pipeline.recording.model import Summary
from pipeline.recording.stored import Recording
from pipeline.report import github, terminal
from pipeline.report.files import Files
from pipeline.requestfile.outline import Accepted
from pipeline.settings import Settings
from pipeline.workspace import git, sealed
from pipeline.workspace.sealed import Writer
from pipeline.workspace.source import Source


class Judged(msgspec.Struct, frozen=True):
    verdict: Verdict
    outputs: Outputs


class Hop:
    def __init__(self, version: str, settings: Settings, baseline: Baseline) -> None:
        folders, requests = baseline.folders, baseline.requests
        self.version, self.files = version, Files(folders.out, "hop", version)
        self._baseline, self._working = baseline, baseline.old.working
        self._test_command = settings.hop(version).test
        self.side = side = Side(
            version,
            version,
            True,
            self._source,
            folders,
            settings,
            requests,
            baseline.machine,
            baseline.is_steadied,
        )

        def path(step: str) -> Path:
            return folders.steps / f"{step}-{version}"

        self.test = Step(path("test"), type(None), self._test_inputs, self._test, [side.install])
        self.answers = Step(
            path("answers"),
            Summary,
            self._replay_inputs,
            self._replay,
            reads=[side.setup],
            files=[requests.fingerprint_file],
        )
        self.compare = Step(
            path("compare"),
            Judged,
            self._compare_inputs,
            self._compare,
            reads=[baseline.step, self.answers, baseline.probed],
            still_holds=lambda judged: judged.outputs.are_intact(),
        )

    def _source(self) -> Source:
        return self._with_old_mtimes(self._working.source().digest)

    @once
    def _with_old_mtimes(self, _: str) -> Source:
        return self._working.source().with_mtimes_of(self._baseline.old.find().files)

    def _test_inputs(self) -> object:
        if not self._test_command:
            return None
        side = self.side
        serving = side.requests.outline().serving
        return self._test_command, side.source().digest, serving, side.environment()

    def _test(self, _: Writer) -> None:
        if self._test_command:
            from pipeline.gate import serving

            serving.run_tests(self.side, self._test_command)

    def _replay_inputs(self) -> object:
        """Which code is broken is found here too, and depends on the old app and its PHP."""
        old = self._baseline.recording().summary
        return (
            self._working.fingerprint(),
            old.source,
            old.symbols,
            old.uncompilable,
            old.asked_twice,
        )

    def _replay(self, writer: Writer, only: Collection[str] | None = None) -> Summary:
        from pipeline.gate import recorder

        self.files.discard()
        old, old_files = self._baseline.recording().summary, self._baseline.old.find().files
        return recorder.record_hop(self.side, old, old_files, writer, only)

    def _compare_inputs(self) -> object:
        outline = self.side.requests.outline()
        said = outline.accepted, outline.dead_code, outline.after, outline.not_sent
        shown = outline.found_by, outline.odd, self._known(self._working.source().digest)
        return outline.comparison, said, shown, os.fsencode(self.files.out)

    @once
    def _known(self, _: str) -> Context:
        """Asked again after an upgrade command, which may commit."""
        words = tuple(map(console.printable, self._baseline.old.run.words))
        return Context(commit=git.head(self.side.folders.app), words=words)

    def _needed_elsewhere(self) -> list[Accepted]:
        """The acceptances that the last verdicts of the other hops used."""
        if not self.side.requests.outline().accepted:
            return []
        found = (sealed.read(path, Judged) for path in self.side.folders.steps.glob("compare-*"))
        return [entry for each in found if each is not None for entry in each.meta.verdict.used]

    def _compare(self, _: Writer) -> Judged:
        return self._judged(Recording(self.answers.result()))

    def _judged(self, answers: Recording, is_partial: bool = False) -> Judged:
        from pipeline.gate import judging

        self.files.discard()
        known = self._known(self._working.source().digest)
        known = msgspec.structs.replace(
            known, needed_elsewhere=self._needed_elsewhere(), is_partial=is_partial
        )
        verdict = judging.judge(self._baseline, self.side, answers, self.files, known)
        paths = [*self._baseline.files().all(), *self.files.all()]
        return Judged(verdict, written(filter(Path.exists, paths)))

    def sequences_of(self, only: str) -> set[str] | None:
        """Those that `only=` names. None when trying them first would save nothing."""
        if only == "red":
            last = None if self.answers.current() else self.last_verdict()
            return None if last is None or last.passed else {d.sequence for d in last.differences}
        old = self._baseline.recording()
        if not 1 <= int(only) <= len(old):
            raise HopgateError(f"only={only}: the requests are numbered from 1 to {len(old)}.")
        return {old.answer(int(only)).sequence}

    def judge_part(self, sequences: Collection[str]) -> Verdict:
        """It becomes the last verdict, under a key that no whole hop has."""
        path = self.answers.path.with_name(f".some-{self.version}{atomic.PART}")
        try:
            some = sealed.write(path, "", Summary, lambda writer: self._replay(writer, sequences))
            judged = self._judged(Recording(some), is_partial=True)
        finally:
            path.unlink(missing_ok=True)
        sealed.save(self.compare.path, judged)
        return judged.verdict

    def show(self, verdict: Verdict | None = None) -> Verdict:
        verdict = verdict or self.compare.result().meta.verdict
        terminal.show(verdict, self._baseline.files(), self.files)
        github.publish(verdict, self.side.folders.app)
        return verdict

    def last_verdict(self) -> Verdict | None:
        """The one that was last shown, whatever has changed since."""
        found = sealed.read(self.compare.path, Judged)
        return None if found is None else found.meta.verdict

    def report_failure(self, message: str) -> None:
        from pipeline.gate import serving
        from pipeline.report import early, jsonreport, junit

        old = self._baseline.recording().summary.php
        message = console.printable(serving.hidden(self.side, message))
        foreseen = self._foreseen(old)
        jsonreport.write_failure(
            self.files["json"], old, self.side.php().version, message, foreseen
        )
        early.show_forecast(foreseen, self.files["json"])
        junit.write_failure(self.files["xml"], self.version, message)

    def _foreseen(self, old_php: str) -> list[Foreseen]:
        """Setup often runs the app's code, and then dies of the first of these."""
        from pipeline.gate import serving
        from pipeline.gate.today import Today

        if self._baseline.probed.current() is None or self.side.install.current() is None:
            return []
        listed, _ = Today(self._baseline.findings(), self.side).foreseen(old_php)
        return serving.secrets_of(self.side).in_all(listed)
