"""In a run of the user's own tasks, each of hopgate's that they depend on is a run of its own.

It then sees the app as their tasks have left it, and behaves as it does on the command line.
"""

import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from doit.task import Task

from pipeline import settings
from pipeline.errors import HopgateError, Red
from pipeline.tasks import doittask, options, order, outcome, selection

_BY_NAME_ONLY = (*options.OPTIONS, "replay:unpin")


def stand_ins(hops: list[str], app: Path, words: Mapping[str, str], here: Path) -> Iterator[Task]:
    ours = {name: value for name, value in words.items() if name in settings.WORDS}
    line = [f"{name}={value}" for name, value in (ours | {"app": str(app)}).items()]
    for name in selection.names(hops):
        yield doittask.task(name, outcome.action(partial(_run, name, line, here), lambda _: None))


def _run(task: str, words: list[str], here: Path) -> None:
    if task in _BY_NAME_ONLY:
        raise HopgateError(f"{task} cannot be a dependency. Name it on the command line.")
    if code := order.exit_code([sys.executable, "-P", "-m", "pipeline.cli", task, *words], here):
        raise Red if code == 1 else HopgateError  # it has said why
