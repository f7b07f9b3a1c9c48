"""The command line, read as it was typed.

doit takes any word with a `=` for a variable, even a reason or a command's argument after `--`.
"""

import re
from argparse import Namespace
from collections.abc import Sequence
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


def read(argv: Sequence[str]) -> Invocation:
    found, words = Invocation(), iter(argv)
    for word in words:
        flag, has_value, value = word.partition("=")
        word = _BOOSTER_SWITCHES.get(word, word)
        if word == "--":
            found.tail = list(words)
        elif word == "--replay":
            continue  # Booster's switch for what hopgate always does
        elif flag in _BOOSTER_VALUES:
            found.words[_BOOSTER_VALUES[flag]] = value if has_value else next(words, "")
        elif "=" in word and not word.startswith("-"):
            name, _, value = word.partition("=")
            found.words[name] = value
        elif found.task:
            takes = word in _TAKES_A_VALUE
            found.arguments.append(f"{word}={next(words, '')}" if takes else word)
        elif word:
            found.rest.append(word)
            if word in options.OPTIONS and found.rest[0] not in DOIT_COMMANDS[1:]:
                found.task = word
    if found.rest and found.rest[0] in DOIT_COMMANDS:
        found.command = found.rest[0]
    return found
