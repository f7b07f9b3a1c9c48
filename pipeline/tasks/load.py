"""What doit is given: a configuration, and a function that makes the tasks."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pipeline import console, lifeline, settings
from pipeline.tasks import invocation, options, outcome


def load(app: Path | None = None) -> tuple[dict[str, Any], Callable[[], Iterator[Any]]]:
    """`app` is the app to use when the command line names none. By default, the current folder."""
    import doit

    typed = invocation.read(sys.argv[1:])
    here = Path(doit.get_initial_workdir() or os.getcwd())
    if sys.getfilesystemencoding() != "utf-8":  # names and commands are UTF-8 in the sandbox
        os.chdir(here)
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if typed.wants_help and typed.command == "run":
        named = [word for word in typed.rest if options.describe(word)]
        text = options.parser(named[0]).format_help() if named else options.overview()
        console.say(text.rstrip())
        sys.exit(0)
    lifeline.leave_on_signals()
    with outcome.or_exit():
        settings.check_words(typed.words)
        if typed.task == "proxy":  # it needs no app, no lock and no graph
            from pipeline.proxy import standalone

            os.chdir(here)
            sys.exit(standalone.run(typed.parsed()))
        gc.set_threshold(200_000)  # an app's files make many objects, and no cycles
        from pipeline.tasks.graph import Graph

        graph = Graph(typed, app or Path.cwd(), here)

        def task_hopgate() -> Iterator[Any]:
            with outcome.or_exit():
                yield from graph.tasks()

        return graph.config(), task_hopgate
