"""What doit is given: a configuration, and a function that makes the tasks."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pipeline import console, lifeline, settings, userfile
from pipeline.tasks import failures, invocation, options, order, selection
from pipeline.tasks.invocation import Invocation


def load(
    app: Path | None = None, has_other_tasks: bool = False
) -> tuple[dict[str, Any], Callable[[], Iterator[Any]]]:
    """`app` is the app to use when the command line names none. By default, the current folder."""
    typed = invocation.read(sys.argv[1:])
    doit = sys.modules.get("doit")  # it has changed folders only if it is what runs
    here = Path((doit and doit.get_initial_workdir()) or os.getcwd())
    if sys.getfilesystemencoding() != "utf-8":  # names and commands are UTF-8 in the sandbox
        os.chdir(here)
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if typed.wants_help and typed.command == "run":
        named = [word for word in typed.rest if options.describe(word)]
        text = options.parser(named[0]).format_help() if named else options.overview()
        console.say(text.rstrip())
        sys.exit(0)
    lifeline.leave_on_signals()
    with failures.or_exit():
        lines = order.parts(sys.argv[1:]) if typed.command == "run" else []
        for part in map(invocation.read, lines) if len(lines) > 1 else [typed]:
            _check(part, has_other_tasks)
        if len(lines) > 1:
            order.run_each(lines, here)
        if typed.task == "proxy":  # it needs no app, no lock and no graph
            from pipeline.proxy import standalone

            os.chdir(here)
            sys.exit(standalone.run(typed.parsed()))
        from pipeline.tasks import configuration

        return configuration.loaded(typed, app or Path.cwd(), here)


def _check(typed: Invocation, has_other_tasks: bool) -> None:
    """Before any part of the line runs."""
    words = typed.words
    if not has_other_tasks:
        selection.require_known(typed)
    else:  # an unknown word is the user's own variable, unless it looks like a slip
        is_theirs = any(map(order.is_users_own, typed.named))
        words = {
            name: value
            for name, value in words.items()
            if not is_theirs and userfile.did_you_mean(name, settings.WORDS, 0.75)
        }
    settings.check_words(words)
    if typed.task or typed.tail:
        typed.parsed()
