"""Tasks on one line run in the order typed.

doit runs each task once, and one task may change what the next must see: the pin, the normalizers
or the app itself. So a line is cut into parts, and each part is a run of its own.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from pipeline import lifeline, settings
from pipeline.tasks import invocation, options

_OWN = "a task of the user's own"
_BEFORE_EVERY_HOP = ("replay:requests", "replay:baseline")


def kind(word: str) -> str:
    step = word.partition(":")[0]
    if word in options.COMMANDS:
        return word
    return step if step in options.STEPS or "*" in step else _OWN


def is_users_own(word: str) -> bool:
    return kind(word) == _OWN


def parts(argv: Sequence[str]) -> list[list[str]]:
    """Each as a whole command line."""
    doits: list[str] = []
    named: list[str] = []  # name=value, and Booster's flags
    groups: list[list[str]] = []
    last = ""
    for words in invocation.phrases(argv):
        word = words[0]
        if invocation.setting(words) is not None:
            named += words
        elif word.startswith("-") or (word == "run" and not groups):
            (groups[-1] if groups else doits).extend(words)
        elif groups and _goes_on(last, kind(word)):
            groups[-1].append(word)
            last = last if last in options.OPTIONS else kind(word)
        else:
            groups.append([word])
            last = kind(word)
    # The user's own variables are for the user's own tasks.
    ours = named
    if any(is_users_own(group[0]) for group in groups):
        ours = [w for w in named if w[0] == "-" or w.partition("=")[0] in (w, *settings.WORDS)]
    return [[*doits, *(named if is_users_own(g[0]) else ours), *g] for g in groups]


def _goes_on(last: str, this: str) -> bool:
    if last in options.OPTIONS:
        return this == _OWN  # a stray word, which that task's parser will refuse
    if last in _BEFORE_EVERY_HOP:
        return this in (*_BEFORE_EVERY_HOP, "ladder", "hop")
    return this == last and this not in options.COMMANDS


def run_each(lines: Sequence[list[str]], here: Path) -> NoReturn:
    """With the command that started this process. It stops at the first that fails."""
    program = [sys.executable, *sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]]
    for line in lines[:-1]:
        if code := exit_code([*program, *line], here):
            sys.exit(code)
    os.chdir(here)
    os.execv(sys.executable, [*program, *lines[-1]])


def exit_code(command: Sequence[str], here: Path) -> int:
    """The command stays in our process group, so that it keeps the terminal."""
    with (
        subprocess.Popen(command, cwd=here) as process,
        lifeline.if_abandoned("/bin/sh", "-c", f"kill {process.pid}"),
    ):
        code = process.wait()
    return code if code >= 0 else lifeline.INTERRUPTED
