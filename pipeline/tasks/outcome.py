"""How a task's failure, or its being skipped, reaches doit and the user."""

from collections.abc import Callable, Collection
from typing import Any

import doit.runner
from doit.exceptions import TaskError, TaskFailed
from doit.reporter import ConsoleReporter

from pipeline import console
from pipeline.errors import HopgateError, Red, explain
from pipeline.tasks import options
from pipeline.tasks.failures import complain, or_exit


def action(work: Callable[[], object], failed: Callable[[Exception], None]) -> Callable[[], Any]:
    """A doit action. It returns None or a failure: doit takes a returned string for success."""

    def run() -> Any:
        try:
            work()
        except (HopgateError, OSError) as error:
            complain(error)
            with or_exit():
                failed(error)
            return (TaskFailed if isinstance(error, Red) else TaskError)(
                explain(error), report=False
            )
        return None

    return run


class _Unmet(TaskFailed):  # type: ignore[misc]
    """A task whose dependency failed. That failure has been reported, and sets the exit code."""

    def __init__(self, message: str) -> None:
        super().__init__(f"not run, as {message} failed", report=False)


def count_red_as_red() -> None:
    """doit would exit with 2 once it has skipped a task that follows a red one."""
    doit.runner.UnmetDependency = _Unmet


def reporter(named: Collection[str]) -> type:
    class Quiet(ConsoleReporter):  # type: ignore[misc]
        """hopgate's tasks speak for themselves. A user's own are reported as usual."""

        def execute_task(self, task: Any) -> None:
            if not options.describe(task.name):
                super().execute_task(task)

        def skip_uptodate(self, task: Any) -> None:
            if not options.describe(task.name):
                super().skip_uptodate(task)
            elif task.name in named:
                console.say(f"{task.name} is up to date.")

    return Quiet
