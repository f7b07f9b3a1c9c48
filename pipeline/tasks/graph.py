"""The gate as doit tasks. This is the one place that says what runs after what."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doit.task import Task

from pipeline import console, locks, settings
from pipeline.errors import HopgateError
from pipeline.gate import tidy
from pipeline.gate.hop import Hop
from pipeline.gate.parts import assembled
from pipeline.gate.run import Run, read_settings
from pipeline.gate.side import Side
from pipeline.gate.step import Step
from pipeline.tasks import actions, doittask, failures, options, outcome, selection
from pipeline.tasks.invocation import Invocation
from pipeline.workspace import state
from pipeline.workspace.store import Store

if TYPE_CHECKING:
    from pipeline.requestfile.load import RequestFile

_BASELINE, _REQUESTS, _PROBES = "replay:baseline", "replay:requests", "replay:probes"
_OF_ONE_RUN = ("dry-run", "jobs", "only")  # settings that a verdict's commands need not repeat


class Graph:
    def __init__(self, typed: Invocation, app: Path, here: Path) -> None:
        self.is_dry = settings.switch(typed.words, "dry-run", False)
        self._only = settings.only(typed.words)
        self._running, self._here = typed.command == "run", here
        self._options = typed.parsed() if typed.task or typed.tail else Namespace()
        self._read_settings = partial(read_settings, app, typed.words, here)
        self.folders, self._settings = self._read_settings()
        versions = selection.versions(typed, self._settings, getattr(self._options, "php", None))
        self.named = selection.chosen(typed, versions, self._settings)
        self._run = Run(
            frozenset(self.named if self._running else ()),
            tuple(selection.asked(self.named, self._options)),
            passive=self.is_dry or not self._running,
            words=tuple(f"{k}={v}" for k, v in typed.words.items() if k not in _OF_ONE_RUN),
        )
        self._store = Store(self.folders.state / "files")
        self._parts = assembled(self.folders, self._settings, self._run, self._store)
        self._hops = {each: Hop(each, self._settings, self._parts.baseline) for each in versions}
        if typed.command in ("run", "clean", "forget") and not (typed.wants_help or self.is_dry):
            waiting = f"Waiting for another hopgate run on {self.folders.app} to end ..."
            self._lock = locks.lock(self.folders.state / "lock", waiting)
            tidy.remove_parts(self.folders)
            if typed.command == "forget" or (self._running and typed.is_forced):
                self._forget()
        self._asked = self._parts.baseline.machine.hops()
        is_ladder = "ladder" in self._run.tasks
        self._whole = [
            version
            for version in (self._asked if self._running else versions)
            if is_ladder or not self._running or f"hop:{version}" in self.named
        ]

    def tasks(self) -> Iterator[Task]:
        if self.is_dry and self._running:
            say = cache(lambda: actions.dry_run(self._parts, self.named, self._asked))
            for name in selection.names(list(self._hops)):
                yield doittask.task(name, outcome.action(say, lambda _: None))
            return
        yield from self._commands()
        for hop in self._hops.values():
            yield from self._hop(hop)

    def _commands(self) -> Iterator[Task]:
        parts = self._parts
        yield self._step(_REQUESTS, parts.requests.step)
        yield self._step(_BASELINE, parts.baseline.step, speaks=parts.baseline.show)
        yield self._step(_PROBES, parts.baseline.probed)
        rungs = [each.php for each in self._settings.hops if each.php in self._whole]
        after = {
            "ladder": [_BASELINE, *(f"hop:{version}" for version in rungs)],
            "replay:record": [_PROBES],
            "replay:learn": [_BASELINE],
            "replay:repin": [] if getattr(self._options, "undo", False) else [_BASELINE],
            "replay:check": [_BASELINE, *(f"compare:{version}" for version in self._run.hops)],
        }
        context = (self._options, parts, self._hops, self._side, self._unlocked, self._here)
        for name in (
            each for each in options.COMMANDS if each not in (_REQUESTS, _BASELINE, _PROBES)
        ):
            work = partial(actions.run_command, name, *context)
            clean = [self._clean_all] if name == "ladder" else []
            yield self._task(name, work, task_dep=after.get(name, []), clean=clean)

    def _hop(self, hop: Hop) -> Iterator[Task]:
        version, ladder = hop.version, self._parts.ladder
        upgrade, install, test, setup, answers, compare, whole = (
            f"{step}:{version}" for step in options.STEPS
        )
        # A step that is asked for alone changes no code, and runs no tests.
        is_whole = version in self._whole
        first = [_BASELINE, *self._hop_before(version)]
        yield self._task(
            upgrade,
            partial(ladder.upgrade, version),
            task_dep=first,
            uptodate=[doittask.Check("the upgrade has run", partial(ladder.is_upgraded, version))],
        )
        yield self._step(install, hop.side.install, after=[upgrade if is_whole else _REQUESTS])
        yield self._step(test, hop.test)
        yield self._step(setup, hop.side.setup, after=[_PROBES, test] if is_whole else [_BASELINE])
        first_try = partial(actions.try_first, hop, self._only, ladder) if self._only else None
        yield self._step(answers, hop.answers, first=first_try if self._running else None)
        yield self._step(compare, hop.compare, speaks=partial(self._judge, hop))

        later = None
        with suppress(HopgateError):  # running the hop says what is wrong
            later = ladder.rewritten_by(version) if is_whole else None
        if later:
            work = partial(actions.pass_over, version, later, ladder)
            yield self._task(whole, work, task_dep=first, uptodate=[not self._running])
            return

        def is_green() -> bool:
            judged, is_tested = hop.compare.current(), hop.test.current() is not None
            passed = judged is not None and judged.meta.verdict.passed
            return passed and is_tested and ladder.is_upgraded(version)

        # In a run it is never skipped, as it has the verdict to show.
        yield self._task(
            whole,
            partial(actions.finish_hop, hop, ladder),
            task_dep=[compare],
            uptodate=[not self._running and doittask.Check("it has passed", is_green)],
        )

    def _hop_before(self, version: str) -> list[str]:
        """The one to wait for, where hops cannot run side by side."""
        if not (self._running and ("ladder" in self.named or self._settings.has_upgrades)):
            return []
        return [f"hop:{each}" for each in self._whole if each < version][-1:]

    def _step(
        self,
        name: str,
        step: Step[Any],
        after: Sequence[str] = (),
        speaks: Callable[[], None] | None = None,
        first: Callable[[], None] | None = None,
    ) -> Task:
        """`speaks` runs the step and tells of its result, for someone who asked for it by name."""

        def clean(dry_run: bool) -> None:
            if not (dry_run or self.is_dry):
                step.path.unlink(missing_ok=True)

        def work() -> None:
            if first:
                first()
            step.run()
            if name in self.named:
                console.say(f"{name} is done.")

        speaks = speaks if name in self._run.tasks else None
        is_fresh = doittask.Check("its result is fresh", lambda: step.current() is not None)
        return self._task(
            name,
            speaks or work,
            file_dep=[*map(str, (*(each.path for each in step.reads), *step.files))],
            targets=[*map(str, (step.path, *step.also_writes))],
            task_dep=list(after),
            uptodate=[not (speaks or first) and is_fresh],
            clean=[clean],
        )

    def _task(self, name: str, work: Callable[[], object], **details: Any) -> Task:
        def failed(error: Exception) -> None:
            step, _, version = name.partition(":")
            versions = [version] if step in options.STEPS else self._asked
            hops = [self._hops[each] for each in versions]
            actions.after_failure(name, error, hops, self._parts.ladder)

        return doittask.task(name, outcome.action(work, failed), **details)

    @staticmethod
    def _judge(hop: Hop) -> None:
        hop.compare.run()
        actions.show_verdict(hop)

    def _side(self, draft: "RequestFile", hop: str | None = None) -> Side:
        """By default the old one. `replay:init` may have written hopgate.toml by now."""
        folders, stated = self._read_settings()
        baseline = assembled(folders, stated, self._run, self._store, draft).baseline
        return Hop(hop, stated, baseline).side if hop else baseline.side()

    def _unlocked(self) -> AbstractContextManager[None]:
        return locks.let_go(self._lock)

    def _forget(self) -> None:
        """The baseline is evidence, and is not forgotten."""
        if self.named == ["ladder"]:
            state.remove(self.folders.steps)
        for step, _, version in (name.partition(":") for name in self.named):
            for each in options.STEPS if step == "hop" else [step]:
                state.remove(self.folders.steps / f"{each}-{version}")

    def _clean_all(self, dry_run: bool) -> None:
        freed = "Would free"
        if not (dry_run or self.is_dry):
            with failures.or_exit():
                tidy.clean(self.folders, self._store)
            freed = "Freed"
        console.say(f"{freed} all but the baseline and its pinned source in {self.folders.state}.")

    def at_end(self) -> None:
        if self._run.passive:
            return
        parts = self._parts
        with suppress(HopgateError, OSError):
            parts.baseline.machine.spares.close()
            if self._whole and parts.baseline.step.current() is not None:
                page = parts.ladder.write_page()
                if "ladder" in self.named:
                    parts.ladder.show_table(page)
            if self._store.grew:
                tidy.drop_unused_files(self.folders, self._store, [parts.working.source().files])
