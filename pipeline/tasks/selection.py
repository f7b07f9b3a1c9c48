"""Which of hopgate's tasks exist for this command line, and which it asks for."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from pipeline import settings, userfile
from pipeline.errors import HopgateError
from pipeline.tasks import options
from pipeline.tasks.invocation import Invocation


def versions(typed: Invocation, ladder: Sequence[str]) -> list[str]:
    """Those that have tasks. With no ladder, `list` shows the usual hops."""
    usual = [] if typed.command == "run" else [v for v in settings.VERSIONS if v >= "8.0"]
    return sorted({*(ladder or usual), *typed.versions})


def names(hops: Sequence[str]) -> list[str]:
    return [*options.COMMANDS, *(f"{step}:{version}" for version in hops for step in options.STEPS)]


def chosen(typed: Invocation, known: Sequence[str]) -> list[str]:
    found = [name for word in typed.named for name in _matching(word, known)]
    if found and typed.command == "ignore":
        raise HopgateError("hopgate's tasks cannot be ignored: a hop would pass unchecked.")
    return found if typed.named else ["ladder"]


def _matching(word: str, known: Sequence[str]) -> list[str]:
    """Nothing, for what may be a task of the user's own."""
    found = [name for name in known if fnmatchcase(name, word)]
    if "*" in word and {*options.COMMANDS} & {*found}:
        raise HopgateError(f'"{word}" covers more than the steps of hops. Name each task.')
    kind = word.partition(":")[0]
    if not found and any(fnmatchcase(step, kind) for step in options.STEPS):
        raise HopgateError(
            f'"{word}" names no task. A hop is written hop:8.1, '
            "and a * covers the hops of hopgate.toml."
        )
    return found


def require_known(typed: Invocation) -> None:
    """For the `hopgate` command, which has no tasks but its own."""
    every = names(settings.VERSIONS)
    for word in typed.named if typed.command != "help" else ():
        if not (options.describe(word) or any(fnmatchcase(name, word) for name in every)):
            version = word.partition(":")[2] or "8.1"
            choices = [*options.COMMANDS, *(f"{step}:{version}" for step in options.STEPS)]
            advice = userfile.did_you_mean(f"replay:{word}", options.COMMANDS, 0.9)
            advice = advice or userfile.did_you_mean(word, choices)
            raise HopgateError(f'"{word}" is not a task.{advice} `hopgate --help` lists them.')
