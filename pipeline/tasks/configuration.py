"""doit's configuration and tasks, for a run of hopgate's tasks or of the user's own."""

import gc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pipeline.gate.run import read_settings
from pipeline.tasks import database, failures, options, order, outcome, selection, users_tasks
from pipeline.tasks.graph import Graph
from pipeline.tasks.invocation import Invocation

Loaded = tuple[dict[str, Any], Callable[[], Iterator[Any]]]


def loaded(typed: Invocation, app: Path, here: Path) -> Loaded:
    gc.set_threshold(200_000)  # an app's files make many objects, and no cycles
    if typed.command == "run" and any(map(order.is_users_own, typed.named[:1])):
        return _for_the_users_tasks(typed, app, here)
    graph = Graph(typed, app, here)
    outcome.count_red_as_red()

    def tasks() -> Iterator[Any]:
        database.when_closed(lambda _: not graph.is_dry, graph.at_end)
        with failures.or_exit():
            yield from graph.tasks()

    config = _config(graph.folders.state, graph.named)
    # Each hop that is asked for gets its verdict. One that must wait has a task_dep.
    config["continue"] = len(graph.named) > 1 and all(n.startswith("hop:") for n in graph.named)
    return config, tasks


def _for_the_users_tasks(typed: Invocation, app: Path, here: Path) -> Loaded:
    folders, stated = read_settings(app, typed.words, here)
    hops = selection.versions(typed, stated, None)

    def tasks() -> Iterator[Any]:
        database.when_closed(lambda name: not options.describe(name), lambda: None)
        yield from users_tasks.stand_ins(hops, folders.app, typed.words, here)

    return _config(folders.state, []), tasks


def _config(state_folder: Path, named: list[str]) -> dict[str, Any]:
    return database.config(state_folder) | {
        "default_tasks": ["ladder"],
        "par_type": "thread",  # PHP does the work, and threads share what this run has read
        "reporter": outcome.reporter(named),
    }
