"""A doit task whose options, output and dependencies are hopgate's own affair."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from doit.task import Task

from pipeline.errors import HopgateError
from pipeline.tasks import options


@dataclass(frozen=True)
class Check:
    """For `uptodate`. `doit info` shows its words when it fails."""

    words: str
    test: Callable[[], bool]

    def __call__(self) -> bool:
        try:
            return self.test()
        except (HopgateError, OSError):
            return False  # running the task says why

    def __repr__(self) -> str:
        return self.words


class _Task(Task):  # type: ignore[misc]
    def __setattr__(self, name: str, value: object) -> None:
        """`doit -s` takes a task's dependencies away, and a verdict cannot do without them."""
        if not (name == "task_dep" and value == [] and vars(self).get(name)):
            super().__setattr__(name, value)

    def clean(self, _: object, dry_run: bool) -> None:
        """Without doit's line about which Python function it calls."""
        for action in self.clean_actions:
            action.py_callable(dry_run)

    def init_options(self, args: list[str] | None = None) -> list[str] | None:
        """They have been read from the command line as it was typed."""
        super().init_options()
        return [] if self.params else args


def task(name: str, action: Callable[[], Any], **details: Any) -> Task:
    params = [
        {"name": flag, "long": flag, "default": "", "help": how["help"]}
        for flag, how in options.OPTIONS.get(name, {}).items()
    ]
    return _Task(
        name, [action], doc=options.describe(name), params=params, io={"capture": False}, **details
    )
