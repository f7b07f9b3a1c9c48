"""The gate as doit tasks."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from doit.task import Task

from pipeline import console, locks, settings
from pipeline.errors import HopgateError
from pipeline.gate import baseline, ladder, tidy
from pipeline.gate.before import hops
from pipeline.gate.hop import hop
from pipeline.gate.project import Project
from pipeline.gate.step import Step
from pipeline.tasks import commands, options, outcome, selection
from pipeline.tasks.doittask import task
from pipeline.tasks.invocation import Invocation
from pipeline.workspace import state

_BASELINE, _REQUESTS = "replay:baseline", "replay:requests"


class Graph:
    def __init__(self, typed: Invocation, app: Path, here: Path) -> None:
        self._dry = settings.switch(typed.words, "dry-run", False)
        self._running = typed.command == "run"
        self._options = typed.parsed() if typed.task or typed.tail else Namespace()
        tasks, passive = typed.named if self._running else [], self._dry or not self._running
        self._project = project = Project(app, typed.words, here, tasks, passive)
        self._ladder = [each.php for each in project.settings.hops]
        self._versions = selection.versions(typed, self._ladder)
        self._selected = selection.chosen(typed, selection.names(self._versions))
        is_acting = typed.command in ("run", "clean", "forget") and not typed.wants_help
        if is_acting and not self._dry:
            waiting = f"Waiting for another hopgate run on {project.app} to end ..."
            locks.lock(project.folder / "lock", waiting)
            tidy.remove_parts(project)
        if "ladder" in self._selected and self._running:
            self._selected += [f"hop:{version}" for version in hops(project)]
        named = {name.partition(":")[2] for name in self._selected}
        project.asked = sorted(named.intersection(self._versions))
        if typed.task == "replay:check":
            project.asked = [self._options.php]
        is_forced = self._running and {"-a", "--always-execute"} & {*typed.rest}
        if is_acting and (typed.command == "forget" or is_forced):
            self._forget()

    def _forget(self) -> None:
        """The baseline is evidence, and is not forgotten."""
        if self._selected == ["ladder"]:
            state.remove(self._project.steps)
        for step, _, version in (name.partition(":") for name in self._selected):
            for each in options.STEPS if step == "hop" else [step]:
                state.remove(self._project.steps / f"{each}-{version}")

    def config(self) -> dict[str, Any]:
        database = self._project.folder / "doit.json"
        try:
            json.loads(database.read_bytes())
        except (OSError, ValueError):
            database.unlink(missing_ok=True)  # it decides nothing for hopgate's tasks
        return {
            "default_tasks": ["ladder"],
            # Each hop that is asked for gets its verdict. One that must wait has a task_dep.
            "continue": {name.partition(":")[0] for name in self._selected} == {"hop"},
            "backend": "json",
            "dep_file": str(database),
            "par_type": "thread",  # PHP does the work, and threads share what this run has read
            "reporter": outcome.reporter(self._at_end),
        }

    def _at_end(self) -> None:
        project = self._project
        if self._dry:
            return
        with suppress(HopgateError):
            if "ladder" in self._selected and project.asked and baseline.current(project):
                ladder.show_table(project)
            if project.store.grew:
                tidy.drop_unused_files(project, [project.working_tree().files])

    def tasks(self) -> Iterator[Task]:
        if self._dry and self._running:
            say = cache(lambda: commands.dry_run(self._project, self._selected))
            for name in selection.names(self._versions):
                yield task(name, outcome.action(say, lambda _: None))
            return
        yield from self._commands()
        for version in self._versions:
            yield from self._hop(version)

    def _commands(self) -> Iterator[Task]:
        project = self._project

        def is_recorded() -> bool:
            return baseline.current(project) is not None

        yield self._step(_REQUESTS, project.requests)
        record = baseline.show if _BASELINE in self._selected else baseline.ensure
        yield self._task(_BASELINE, partial(record, project), [_REQUESTS], is_recorded)
        rungs = [f"hop:{version}" for version in self._ladder]
        needs = {
            "ladder": [_BASELINE, *(n for n in rungs if n in self._selected or not self._running)],
            "replay:record": [_BASELINE],
            "replay:learn": [_BASELINE],
        }
        for name in options.COMMANDS:
            if name not in (_REQUESTS, _BASELINE):
                work = partial(commands.run, project, name, self._options)
                clean = [self._clean_all] if name == "ladder" else []
                yield self._task(name, work, needs.get(name, []), clean=clean)

    def _clean_all(self, dry_run: bool) -> None:
        freed = "Would free"
        if not (dry_run or self._dry):
            with outcome.or_exit():
                tidy.clean(self._project)
            freed = "Freed"
        console.say(
            f"{freed} all but the baseline and its pinned source in {self._project.folder}."
        )

    def _hop(self, version: str) -> Iterator[Task]:
        project, steps = self._project, hop(self._project, version)
        upgrade, install, test, setup, answers, compare, whole = (
            f"{step}:{version}" for step in options.STEPS
        )
        is_whole = whole in self._selected
        first = [_BASELINE, *self._hop_before(version)]

        def is_settled() -> bool:
            return bool(ladder.rewritten_by(project, version))

        def is_green() -> bool:
            judged = steps.compare.current()
            done = ladder.is_upgraded(project, version) and steps.test.current() is not None
            return is_settled() or (done and judged is not None and judged.meta.verdict.passed)

        is_upgraded = partial(ladder.is_upgraded, project, version)
        yield self._task(upgrade, partial(ladder.upgrade, project, version), first, is_upgraded)
        # A step that is asked for alone changes no code, and runs no tests.
        yield self._step(install, steps.install, [upgrade if is_whole else _REQUESTS])
        yield self._step(test, steps.test)
        yield self._step(setup, steps.setup, [_BASELINE, test] if is_whole else [_BASELINE])
        yield self._step(answers, steps.answers)
        if is_whole or not self._running:
            yield self._step(compare, steps.compare)
        else:  # whoever asked for it gets the verdict
            yield self._task(compare, partial(commands.judge, project, version), [answers])
        # As a dependency of the user's own task, a hop takes its steps itself.
        needs = first if self._running and (not is_whole or _holds(is_settled)) else [compare]
        yield self._task(whole, partial(commands.finish_hop, project, version), needs, is_green)

    def _hop_before(self, version: str) -> list[str]:
        """The one to wait for, where hops cannot run side by side."""
        if not ("ladder" in self._selected or self._project.settings.has_upgrades):
            return []
        earlier = (f"hop:{each}" for each in self._versions if each < version)
        return [name for name in earlier if name in self._selected][-1:]

    def _action(self, name: str, work: Callable[[], object]) -> Callable[[], Any]:
        return outcome.action(work, partial(commands.after_failure, self._project, name))

    def _task(
        self,
        name: str,
        work: Callable[[], object],
        needs: Sequence[str],
        is_done: Callable[[], bool] = lambda: False,
        clean: Sequence[Callable[[bool], None]] = (),
    ) -> Task:
        """A task that always runs, as it has something to say. `is_done` is for `doit list -s`."""
        return task(
            name,
            self._action(name, work),
            task_dep=list(needs),
            uptodate=[lambda: not self._running and _holds(is_done)],
            clean=list(clean),
        )

    def _step(self, name: str, step: Step[Any], needs: Sequence[str] = ()) -> Task:
        def work() -> None:
            step.ensure()
            if name in self._selected:
                console.say(f"{name} is {'done' if step.ran else 'up to date'}.")

        def is_fresh(task: Task) -> bool:
            # The dependency is real, and orders the tasks. Freshness is for the step's key alone.
            task.file_dep = set()
            return not self._running and _holds(lambda: step.current() is not None)

        def clean(dry_run: bool) -> None:
            if not (dry_run or self._dry):
                step.path.unlink(missing_ok=True)

        return task(
            name,
            self._action(name, work),
            clean=[clean],
            file_dep=[str(each.path) for each in step.needs],
            targets=[str(step.path)],
            task_dep=list(needs),
            uptodate=[is_fresh],
        )


def _holds(test: Callable[[], bool]) -> bool:
    """A task that would fail is not up to date. Running it says why."""
    try:
        return test()
    except (HopgateError, OSError):
        return False
