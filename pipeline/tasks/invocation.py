"""The command line, read as it was typed.

doit takes any word with a `=` for a variable, even a reason or a command's argument after `--`.
"""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pipeline.errors import HopgateError
from pipeline.tasks import options

DOIT_COMMANDS = (
    *("run", "list", "info", "clean", "forget", "ignore", "help"),
    *("dumpdb", "strace", "tabcompletion", "reset-dep"),
)
_DOIT_VALUES = (
    *("-n", "--process", "-P", "--parallel-type", "-v", "--verbosity", "-r", "--reporter"),
    *("-o", "--output-file", "-f", "--file", "-d", "--dir", "--db-file", "--backend"),
)
_BOOSTER_VALUES = {"--path": "app", "--replay": "file", "--replay-out": "out", "--from": "from"}
_BOOSTER_SWITCHES = {"--no-install": "install=no", "--dry-run": "dry-run=yes"}
_TAKES_A_VALUE = {
    f"--{name}"
    for task in options.OPTIONS.values()
    for name, how in task.items()
    if "metavar" in how
}


@dataclass
class Invocation:
    command: str = "run"
    words: dict[str, str] = field(default_factory=dict)
    rest: list[str] = field(default_factory=list)  # what doit is to read
    task: str = ""  # the task that has options, if there is one
    arguments: list[str] = field(default_factory=list)  # that task's
    tail: list[str] = field(default_factory=list)  # after --

    @property
    def wants_help(self) -> bool:
        return bool({"--help", "-h"} & {*self.rest, *self.arguments})

    @property
    def is_forced(self) -> bool:
        return bool({"-a", "--always-execute"} & {*self.rest})

    @property
    def named(self) -> list[str]:
        """The tasks, the user's own included."""
        after = zip(["", *self.rest], self.rest, strict=False)
        words = [w for previous, w in after if w[0] != "-" and previous not in _DOIT_VALUES]
        return words[1:] if words[:1] == [self.command] else words

    @property
    def versions(self) -> list[str]:
        named = (re.fullmatch(r"(\w+):([0-9]\.[0-9])", word) for word in self.rest)
        return sorted({match[2] for match in named if match and match[1] in options.STEPS})

    def parsed(self) -> Namespace:
        if self.tail and self.task != "proxy":
            raise HopgateError("Only `proxy` takes a command after --.")
        return options.parser(self.task).parse_args(self.arguments, Namespace(command=self.tail))


def phrases(argv: Sequence[str]) -> Iterator[list[str]]:
    """Each word, with its value if it takes one. All that follows -- belongs to it."""
    words = iter(argv)
    for word in words:
        if word == "--":
            yield [word, *words]
        elif word in (*_BOOSTER_VALUES, *_DOIT_VALUES, *_TAKES_A_VALUE) and word != "--replay":
            yield [word, next(words, "")]
        elif word and word != "--replay":  # Booster's switch for what hopgate always does
            yield [word]


def setting(phrase: Sequence[str]) -> tuple[str, str] | None:
    """Its name and its value, if it is one."""
    name, is_joined, value = _BOOSTER_SWITCHES.get(phrase[0], phrase[0]).partition("=")
    if name in _BOOSTER_VALUES:
        return _BOOSTER_VALUES[name], value if is_joined else phrase[1]
    return (name, value) if is_joined and not name.startswith("-") else None


def read(argv: Sequence[str]) -> Invocation:
    """One part of a line, as order.py cuts it: only its last task may have options."""
    found = Invocation()
    for phrase in phrases(argv):
        if phrase[0] == "--":
            found.tail = phrase[1:]
        elif (pair := setting(phrase)) is not None:
            found.words[pair[0]] = pair[1]
        elif found.task:
            found.arguments.append("=".join(phrase))
        else:
            found.rest += filter(None, phrase)
            if phrase[0] in options.OPTIONS and found.rest[0] not in DOIT_COMMANDS[1:]:
                found.task = phrase[0]
    if found.rest and found.rest[0] in DOIT_COMMANDS:
        found.command = found.rest[0]
    return found
