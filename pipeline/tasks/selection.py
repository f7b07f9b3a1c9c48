"""Which of hopgate's tasks exist for this command line, and which it asks for."""

from argparse import Namespace
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pipeline import settings, userfile
from pipeline.errors import HopgateError
from pipeline.settings import Settings
from pipeline.tasks import options
from pipeline.tasks.invocation import Invocation


def versions(typed: Invocation, stated: Settings, option: str | None) -> list[str]:
    """Those that have tasks. With no ladder, `list` shows the usual hops."""
    usual = [] if typed.command == "run" else [v for v in settings.VERSIONS if v >= "8.0"]
    ladder = [hop.php for hop in stated.hops]
    return sorted({*(ladder or usual), *typed.versions, *filter(None, [option])})


def names(hops: Sequence[str]) -> list[str]:
    return [*options.COMMANDS, *(f"{step}:{version}" for version in hops for step in options.STEPS)]


def chosen(typed: Invocation, hops: Sequence[str], stated: Settings) -> list[str]:
    found = [name for word in typed.named for name in _matching(word, names(hops))]
    if found and typed.command == "ignore":
        raise HopgateError("hopgate's tasks cannot be ignored: a hop would pass unchecked.")
    rungs = [name for name in found if name.startswith(("hop:", "upgrade:"))]
    if typed.command == "run" and stated.has_upgrades and rungs != sorted(rungs):
        raise HopgateError(
            f"Hops with upgrade commands must go up. Write {' '.join(sorted(rungs))}."
        )
    return found if typed.named else ["ladder"]


def asked(named: Sequence[str], given: Namespace) -> list[str]:
    """The versions that the tasks are to serve."""
    if {"replay:check", "replay:browse"} & {*named} and getattr(given, "php", None):
        return [given.php]
    steps = (name.partition(":") for name in named)
    return sorted({version for step, _, version in steps if step in options.STEPS})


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
    """For a run that has no tasks but hopgate's own."""
    every = names(settings.VERSIONS)
    for word in typed.named if typed.command != "help" else ():
        if not (options.describe(word) or any(fnmatchcase(name, word) for name in every)):
            version = word.partition(":")[2] or "8.1"
            choices = [*options.COMMANDS, *(f"{step}:{version}" for step in options.STEPS)]
            advice = userfile.did_you_mean(f"replay:{word}", options.COMMANDS, 0.9)
            advice = advice or userfile.did_you_mean(word, choices)
            raise HopgateError(f'"{word}" is not a task.{advice} `hopgate --help` lists them.')
