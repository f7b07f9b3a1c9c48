"""A doit task whose options and output are hopgate's own affair."""

from collections.abc import Callable
from typing import Any

from doit.task import Task

from pipeline.tasks import options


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
