"""The gate as doit tasks."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path
from typing import Any

from doit.task import Task

from pipeline import console, settings
from pipeline.errors import HopgateError
from pipeline.gate import baseline, ladder, tidy
from pipeline.gate.hop import hop
from pipeline.gate.project import Project
from pipeline.gate.step import Step
from pipeline.tasks import commands, options, outcome
from pipeline.tasks.invocation import Invocation
from pipeline.workspace import state

_BASELINE, _REQUESTS = "replay:baseline", "replay:requests"
_AFTER_THE_BASELINE = ("replay:record", "replay:learn")


class _Task(Task):  # type: ignore[misc]
    def clean(self, _: object, dry_run: bool) -> None:
        """Without doit's line about which Python function it calls."""
        for action in self.clean_actions:
            action.py_callable(dry_run)


class _TaskWithOptions(_Task):
    def init_options(self, args: object = None) -> list[str]:
        """They have been read from the command line as it was typed."""
        super().init_options()
        return []


def task(name: str, action: Callable[[], Any], **details: Any) -> Task:
    params = [
        {"name": flag, "long": flag, "default": "", "help": how["help"]}
        for flag, how in options.OPTIONS.get(name, {}).items()
    ]
    kind = _TaskWithOptions if params else _Task
    return kind(
        name, [action], doc=options.describe(name), params=params, io={"capture": False}, **details
    )


class Graph:
    def __init__(self, invocation: Invocation, app: Path, here: Path) -> None:
        self._invocation = invocation
        self._dry = settings.switch(invocation.words, "dry-run", False)
        self._running = invocation.command == "run"
        self._options = invocation.parsed() if invocation.task or invocation.tail else Namespace()
        self._project = project = Project(
            app, invocation.words, here, passive=self._dry or not self._running
        )
        self._ladder = [each.php for each in project.settings.hops]
        listed = self._ladder or [v for v in settings.VERSIONS if v >= "8.0" and not self._running]
        self._versions = sorted({*listed, *invocation.versions})
        self._selected = self._selection()
        project.repinning = self._running and "replay:repin" in self._selected
        project.saving = "replay:record" in self._selected
        project.checking = invocation.task == "replay:check"
        if invocation.command in ("run", "clean", "forget") and not self._dry:
            state.lock(
                project.folder / "lock",
                f"Waiting for another hopgate run on {project.app} to end ...",
            )
            tidy.remove_drafts(project)
        if "ladder" in self._selected and self._running:
            self._selected += [f"hop:{version}" for version in ladder.hops(project)]
        project.asked = [
            v for v in self._versions if any(name.endswith(f":{v}") for name in self._selected)
        ]
        if project.checking:
            project.asked = [self._options.php]
        if invocation.command == "forget" or (
            {"-a", "--always-execute"} & {*invocation.rest} and self._running
        ):
            self._forget()

    def _names(self) -> list[str]:
        steps = [f"{step}:{version}" for version in self._versions for step in options.STEPS]
        return [name for name in options.DESCRIPTIONS if name not in options.STEPS] + steps

    def _selection(self) -> list[str]:
        selected = []
        for word in self._invocation.selected:
            found = [name for name in self._names() if fnmatchcase(name, word)]
            if "*" in word and options.OPTIONS.keys() & {*found}:
                raise HopgateError(f'"{word}" covers tasks that need options. Name each task.')
            if not found and any(
                fnmatchcase(step, word.partition(":")[0]) for step in (*options.STEPS, "replay")
            ):
                raise HopgateError(
                    f'"{word}" names no task. A hop is written hop:8.1, '
                    "and a * covers the hops of hopgate.toml."
                )
            selected += found
        if selected and self._invocation.command == "ignore":
            raise HopgateError("hopgate's tasks cannot be ignored: a hop would pass unchecked.")
        return selected or (["ladder"] if self._invocation.is_bare else [])

    def _forget(self) -> None:
        """The baseline is evidence, and is not forgotten."""
        if self._selected in ([], ["ladder"]):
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
            # Each hop that is asked for gets its verdict. Those that must wait say so as a
            # task_dep.
            "continue": {name.partition(":")[0] for name in self._selected} == {"hop"},
            "backend": "json",
            "dep_file": str(database),
            "par_type": "thread",  # PHP does the work, and threads share what this run has read
            "reporter": outcome.reporter(self._at_end),
        }

    def _at_end(self) -> None:
        project = self._project
        with suppress(HopgateError):
            if (
                "ladder" in self._selected
                and project.asked
                and not self._dry
                and baseline.current(project)
            ):
                ladder.show_table(project)
            if project.store.grew and not self._dry:
                tidy.drop_unused_files(project, [project.working_tree().files])

    def tasks(self) -> Iterator[Task]:
        project = self._project
        if self._dry and self._running:
            say = cache(lambda: commands.dry_run(project, self._selected))
            yield from (task(name, outcome.action(say, lambda _: None)) for name in self._names())
            return
        yield self._step(_REQUESTS, project.requests)
        record = baseline.show if _BASELINE in self._selected else baseline.ensure
        yield self._task(
            _BASELINE,
            lambda: record(project),
            [_REQUESTS],
            lambda: baseline.current(project) is not None,
        )
        hops = (
            [name for name in self._selected if name.startswith("hop:")]
            if self._running
            else [f"hop:{v}" for v in self._ladder]
        )
        for name in self._names():
            if name not in (_REQUESTS, _BASELINE) and name.partition(":")[0] not in options.STEPS:
                needs = (
                    [_BASELINE, *hops]
                    if name == "ladder"
                    else [_BASELINE] * (name in _AFTER_THE_BASELINE)
                )
                yield self._command(name, needs)
        for version in self._versions:
            yield from self._hop(version)

    def _command(self, name: str, needs: Sequence[str]) -> Task:
        work = partial(commands.run, self._project, name, self._options)
        return self._task(name, work, needs, clean=[self._clean] * (name == "ladder"))

    def _clean(self, dry_run: bool) -> None:
        if not (dry_run or self._dry):
            with outcome.or_exit():
                tidy.clean(self._project)
        console.say(
            f"{'Would free' if dry_run or self._dry else 'Freed'} all but the baseline and "
            f"its pinned source in {self._project.folder}."
        )

    def _hop(self, version: str) -> Iterator[Task]:
        project, steps = self._project, hop(self._project, version)
        whole = f"hop:{version}" in self._selected
        has_upgrades = any(project.settings.hop(v).upgrade for v in self._ladder)
        earlier = [
            f"hop:{v}" for v in self._versions if v < version and f"hop:{v}" in self._selected
        ]
        in_order = earlier[-1:] if "ladder" in self._selected or has_upgrades else []

        def name(step: str) -> str:
            return f"{step}:{version}"

        def is_settled() -> bool:
            return bool(ladder.rewritten_by(project, version))

        def is_green() -> bool:
            judged = steps.compare.current()
            done = ladder.is_upgraded(project, version) and steps.test.current() is not None
            return is_settled() or (done and judged is not None and judged.meta.verdict.passed)

        yield self._task(
            name("upgrade"),
            lambda: ladder.upgrade(project, version),
            [_BASELINE, *in_order],
            lambda: ladder.is_upgraded(project, version),
        )
        # A step that is asked for alone changes no code, and runs no tests.
        yield self._step(name("install"), steps.install, [name("upgrade") if whole else _REQUESTS])
        yield self._step(name("test"), steps.test)
        yield self._step(name("setup"), steps.setup, [_BASELINE, *[name("test")] * whole])
        yield self._step(name("answers"), steps.answers)
        if name("compare") in self._selected and not whole and self._running:
            yield self._task(
                name("compare"), lambda: commands.judge(project, version), [name("answers")]
            )
        else:
            yield self._step(name("compare"), steps.compare)
        needs = (
            [_BASELINE, *in_order]
            if whole and self._running and _holds(is_settled)
            else [name("compare")]
        )
        yield self._task(
            name("hop"), lambda: commands.finish_hop(project, version), needs, is_green
        )

    def _task(
        self,
        name: str,
        work: Callable[[], object],
        needs: Sequence[str],
        is_done: Callable[[], bool] = lambda: False,
        clean: Sequence[Callable[[bool], None]] = (),
    ) -> Task:
        """A task that always runs, as it has something to say. `is_done` is for `doit list -s`."""
        action = outcome.action(
            work, lambda error: commands.after_failure(self._project, name, error)
        )
        return task(
            name,
            action,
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

        action = outcome.action(
            work, lambda error: commands.after_failure(self._project, name, error)
        )

        def clean(dry_run: bool) -> None:
            if not (dry_run or self._dry):
                step.path.unlink(missing_ok=True)

        return task(
            name,
            action,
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
