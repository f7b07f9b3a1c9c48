"""The one place where failures become messages and exit codes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from doit.exceptions import TaskError, TaskFailed, UnmetDependency
from doit.reporter import ConsoleReporter

from pipeline import console
from pipeline.errors import HopgateError, Red, explain
from pipeline.tasks import options

COULD_NOT_RUN = 2


def _complain(error: HopgateError | OSError) -> None:
    first, newline, rest = explain(error).partition("\n")
    if first:
        say = console.say if isinstance(error, Red) else console.note
        say(console.Styled(first, "bold red"), newline + rest)


@contextmanager
def or_exit() -> Iterator[None]:
    """For what happens outside a task."""
    try:
        yield
    except (HopgateError, OSError) as error:
        _complain(error)
        sys.exit(COULD_NOT_RUN)


def action(work: Callable[[], object], failed: Callable[[Exception], None]) -> Callable[[], Any]:
    """A doit action. It returns None or a failure: doit takes a returned string for success."""

    def run() -> Any:
        try:
            work()
        except (HopgateError, OSError) as error:
            _complain(error)
            with or_exit():
                failed(error)
            return (TaskFailed if isinstance(error, Red) else TaskError)("", report=False)
        return None

    return run


def reporter(at_end: Callable[[], None]) -> type:
    class Quiet(ConsoleReporter):  # type: ignore[misc]
        """hopgate's tasks speak for themselves. A user's own are reported as usual."""

        def execute_task(self, task: Any) -> None:
            if not options.describe(task.name):
                super().execute_task(task)

        def skip_uptodate(self, task: Any) -> None:
            if not options.describe(task.name):
                super().skip_uptodate(task)

        def add_failure(self, task: Any, fail: Any) -> None:
            if isinstance(fail, UnmetDependency):
                fail.__class__ = TaskFailed  # or doit would turn a red hop's exit code into 2
            else:
                super().add_failure(task, fail)

        def complete_run(self) -> None:
            super().complete_run()
            with or_exit():
                at_end()

    return Quiet
