"""A hop's cached steps, from the install to the verdict."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from pipeline import console, locks
from pipeline.compare.verdict import Verdict
from pipeline.errors import Red, Unavailable
from pipeline.gate import baseline, runtimes
from pipeline.gate.before import before
from pipeline.gate.fixtures import fingerprint, fixtures
from pipeline.gate.outputs import Outputs, written
from pipeline.gate.project import Project, once
from pipeline.gate.side import Side
from pipeline.gate.step import Step
from pipeline.recording.model import Answer, Recording, Summary
from pipeline.report.files import Files
from pipeline.workspace import sealed, tree
from pipeline.workspace.sealed import Writer
from pipeline.workspace.source import Source

_SOURCE_WIDTH = 200


class Judged(msgspec.Struct, frozen=True):
    verdict: Verdict
    outputs: Outputs


@once
def hop(project: Project, version: str) -> "Hop":
    return Hop(project, version)


@once
def _new_source(project: Project, _: str) -> Source:
    return project.working_tree().with_mtimes_of(before(project).files)


@once
def _again(project: Project) -> Step[Summary]:
    """The old app once more, setup included, to tell noise from change."""

    def inputs() -> object:
        recording, now = baseline.ensure(project), int(time.time())
        if not (recording.meta.instant is None or baseline.may_show_real_time(project)):
            return recording.digest
        return recording.digest, now // 60 > recording.meta.recorded_at // 60, time.strftime("%F")

    side = baseline.old_side(project)
    return Step(
        project.steps / "again", Summary, inputs, lambda writer: side.record(writer, again=True)
    )


class Hop:
    def __init__(self, project: Project, version: str) -> None:
        self.project, self.version = project, version
        self.files = Files(project.out, "hop", version)

        def source() -> Source:
            return _new_source(project, project.working_tree().digest)

        self.side = Side(project, version, source, is_hop=True)
        self.install, self.setup = self.side.install, self.side.setup

        def path(step: str) -> Path:
            return project.steps / f"{step}-{version}"

        self.test = Step(path("test"), bool, self._test_inputs, self._test, [self.install])
        self.answers = Step(
            path("answers"), Summary, lambda: fingerprint(project), self._replay, [self.setup]
        )
        self.compare = Step(
            path("compare"), Judged, self._compare_inputs, self._compare, [self.answers]
        )
        self.compare.still_holds = lambda judged: judged.outputs.are_intact()

    def _test_inputs(self) -> object:
        if not (command := self.project.settings.hop(self.version).test):
            return None
        machine = runtimes.environment(self.project, self.version)
        return command, self.side.source().digest, self.project.plan().serving, machine

    def _test(self, _: Writer) -> bool:
        if command := self.project.settings.hop(self.version).test:
            from pipeline.sandbox.site import opened

            with opened(replace(self.side.start(), instant=None)) as site:
                site.sandbox.await_services()
                site.require("the test command", command)
        return True

    def _replay(self, writer: Writer) -> Summary:
        self.files.discard()
        return self.side.record(writer)

    def _compare_inputs(self) -> object:
        project, plan = self.project, self.project.plan()
        recording = baseline.current(project) if project.passive else baseline.ensure(project)
        digest = None if recording is None else recording.digest
        return digest, plan.comparison, plan.accepted, os.fsencode(project.out)

    def _compare(self, _: Writer) -> Judged:
        from pipeline.compare.judge import Judge
        from pipeline.compare.likeness import Likeness
        from pipeline.report import jsonreport, junit, page, transcript

        self.files.discard()
        project, plan = self.project, self.project.plan()
        old, new = baseline.ensure(project), self.answers.ensure()
        fresh = map(Likeness(old.meta, plan.comparison).of, new.records(Answer))
        judge = Judge(
            old.meta, new.meta, plan.comparison, plan.accepted, plan.after, self._source_line()
        )
        with (
            transcript.writing(baseline.files(project)) as add_old,
            transcript.writing(self.files) as add_new,
        ):
            for was, now in zip(old.records(Answer), fresh, strict=True):
                old_view, new_view = judge.see(was, now)
                add_old(was, old_view)
                add_new(now, new_view)
        verdict = judge.verdict(lambda found: self._mark_noise(found, old, new))
        self._add_context(verdict, new.meta)
        page.write(self.files["html"], verdict)
        junit.write(self.files["xml"], verdict)
        jsonreport.write(self.files["json"], verdict)
        return Judged(verdict, written([*baseline.files(project).all(), *self.files.all()]))

    def _source_line(self) -> Callable[[str, int], str]:
        source = self.side.source()
        lines = cache(lambda path: (source.read(os.fsencode(path)) or b"").split(b"\n"))

        def line(path: str, number: int) -> str:
            found = lines(path)[number - 1 : number] if path and number > 0 else []
            return console.printable(b"".join(found).strip()[:_SOURCE_WIDTH])

        return line

    def _mark_noise(self, verdict: Verdict, old: Recording, new: Recording) -> None:
        """A rerun that only compares starts no PHP, so it uses what is cached or does without."""
        if all(d.has_fatal for d in verdict.differences) or before(self.project).source is None:
            return
        step = _again(self.project)
        try:
            with locks.locked(self.project.steps / "again.lock"):
                again = step.ensure() if self.answers.ran else step.current()
        except (Red, Unavailable) as error:
            console.note(f"The old app could not be run again to look for noise: {error}")
            return
        if again is not None:
            from pipeline.learn import noise

            noise.content_stamp(verdict, self.project.plan().comparison, old, again, new)

    def _add_context(self, verdict: Verdict, summary: Summary) -> None:
        from pipeline.replay import reach

        old, files = before(self.project), self.side.source().files
        verdict.compared_with = old.description
        verdict.changed_files = [
            console.printable(path) for path in tree.changed_files(old.files, files)
        ]
        verdict.refusing = self.side.vendor().composer.refusing(summary.php)
        fixed = {console.printable(path) for path in fixtures(self.project)}
        verdict.fixed_code = sorted(fixed.intersection(summary.loaded, verdict.changed_files))
        own = {console.printable(path) for path in reach.own_files(files)}
        unreached = own - {*summary.loaded}
        verdict.own_files, verdict.unreached = len(own), sorted(unreached)
        fatal = {
            each.cause.error.file for each in verdict.logged if each.cause.error.level == "fatal"
        }
        verdict.uncompilable = [
            e for e in summary.uncompilable if e.file in unreached and e.file not in fatal
        ]

    def show(self) -> Verdict:
        from pipeline.report import github, terminal

        verdict = self.compare.ensure().meta.verdict
        terminal.show(verdict, baseline.files(self.project), self.files)
        github.publish(verdict, self.project.app)
        return verdict

    def last_verdict(self) -> Verdict | None:
        """The one that was last shown, whatever has changed since."""
        found = sealed.read(self.compare.path, Judged)
        return None if found is None else found.meta.verdict

    def report_failure(self, message: str) -> None:
        from pipeline.report import jsonreport, junit

        old = baseline.ensure(self.project).meta.php
        message = console.printable(message)
        jsonreport.write_failure(
            self.files["json"], old, runtimes.php(self.project, self.version).version, message
        )
        junit.write_failure(self.files["xml"], self.version, message)
