"""The tasks, their descriptions and their options."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from pipeline import settings
from pipeline.errors import HopgateError

DESCRIPTIONS = {
    "ladder": "the baseline, then each hop of hopgate.toml; "
    "stops at the first red one (the default)",
    "replay:baseline": "record the old PHP's answers, and pin the app's source",
    "replay:record": "save the baseline in the app as hopgate.recording.json, to commit",
    "replay:check": "replay on one PHP and compare with the saved recording; changes no code",
    "replay:repin": "take the working tree for the old app; the pin that it replaces is kept",
    "replay:unpin": "drop the pin, so that the saved recording is the baseline",
    "replay:init": "draft replay.jsonnet and hopgate.toml; never overwrites",
    "replay:browse": "serve the sandboxed app to your own browser, and record what you do",
    "replay:learn": "find what varies between runs of the old app, and write normalizers for it",
    "replay:accept": "accept reviewed differences of the last verdict",
    "replay:outbound": "record the app's outbound calls, with only the named hosts let through",
    "replay:requests": "evaluate and check the request file",
    "replay:probes": "replay the old app with probes, for reach and the forecast",
    "proxy": "answer HTTP and HTTPS requests from a HAR recording; needs no app",
    "hop": "upgrade, install, test, set up, replay and compare on PHP {php}",
    "upgrade": "run the upgrade command for PHP {php} on the working tree, once",
    "install": "run composer install on PHP {php}, in hopgate's copy",
    "test": "run the test command on PHP {php}, in the sandbox",
    "setup": "run the setup command on PHP {php}",
    "answers": "send the requests to PHP {php}",
    "compare": "compare PHP {php}'s answers with the baseline, and write the reports",
}
STEPS = ("upgrade", "install", "test", "setup", "answers", "compare", "hop")
COMMANDS = tuple(name for name in DESCRIPTIONS if name not in STEPS)
_PROXY_HELP = "-- COMMAND runs a command with the proxy set, then stops."
SETTINGS_HELP = """\
settings, which override hopgate.toml:
  app=DIR  file=FILE  out=DIR  from=X.Y  runtime=native|docker  image=NAME
  install=no  jobs=N  only=red|N  probes=no  dry-run=yes"""


def _version(text: str) -> str:
    try:
        return settings.version(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _flag(text: str) -> dict[str, Any]:
    return {"action": "store_true", "help": text}


def _value(metavar: str, text: str, **more: Any) -> dict[str, Any]:
    kind = Path if metavar in ("FILE", "DIR") else str
    return {"metavar": metavar, "help": text, "type": kind, **more}


def _values(metavar: str, text: str) -> dict[str, Any]:
    return _value(metavar, text, action="append", default=[])


_PHP = _value("X.Y", "the PHP version", required=True, type=_version)
_KEEP_SECRETS = _flag("save credentials, cookies and secret fields as they are")
OPTIONS: dict[str, dict[str, dict[str, Any]]] = {
    "replay:check": {"php": _PHP},
    "replay:repin": {"undo": _flag("bring back the pin that was last replaced")},
    "replay:init": {
        "crawl": _flag("serve the old app and use it: its links, forms and scripts"),
        "har": _value("FILE", "turn a browser's recording of the app into a sequence"),
        "host": _value(
            "HOST", "the app's host in that recording (default: that of its first page)"
        ),
        "user": _value("NAME", "find the sign-in, and draft it for this user of the fixture"),
        "password": _value("WORD", "that user's password (default: ask for it)"),
        "sequence": _value("NAME", "crawl on from this sequence (default: the first sign-in)"),
        "limit": _value("N", "the most requests that exploring sends", type=int),
        "minutes": _value("N", "how long to explore (default: 5)", type=float, default=5),
        "dump": _value("FILE", "draft a database service that loads this SQL dump"),
        "db-image": _value("NAME", "its image (default: that of the server that was dumped)"),
        "json": _flag("write plain booster-replay.json"),
    },
    "replay:browse": {
        "php": _value("X.Y", "serve today's app on this PHP (default: the old app)", type=_version),
        "port": _value("N", "the port on 127.0.0.1 (default: 8765, or any free one)", type=int),
        "record": _value("NAME", "write what you do as a sequence of this name"),
        "request": _value("N", "start as the visitor who is about to send this request", type=int),
    },
    "replay:accept": {
        "php": _PHP,
        "requests": _value("1,2", "request numbers, or ranges such as 3-7", default=""),
        "groups": _value("1,2", "group numbers", default=""),
        "files": _values("PATH", "a file or a folder whose broken code is never run"),
        "reason": _value("TEXT", "why this is fine, for whoever reviews it", required=True),
    },
    "replay:outbound": {
        "hosts": _value(
            "A,B", "the hosts that may really be called, each HOST or HOST:PORT", required=True
        ),
        "keep-secrets": _KEEP_SECRETS,
    },
    "proxy": {
        "har": _values("FILE", "a HAR, a zipped HAR or an .ezsession; may be repeated"),
        "port": _value(
            "N", "the port on 127.0.0.1 (default: 8080, or any free one with a command)", type=int
        ),
        "ca-dir": _value("DIR", "where the CA is kept; its certificate is ca.pem"),
        "mocks": _value("FILE", "mock rules, which win over the recording"),
        "ignore": _values("A,B", "query and body fields that do not count in matching"),
        "bodies-differ-in": _value(
            "WHAT",
            "what a body may differ in and still be answered: nothing, nonces (and times; the "
            "default), values (but not the query or operation) or anything",
            choices=("nothing", "nonces", "values", "anything"),
            default="nonces",
        ),
        "timing": _flag("wait as long as the server did"),
        "passthrough": _flag("send misses on to the real server"),
        "record": _value("FILE", "write what passed through as a HAR"),
        "keep-secrets": _KEEP_SECRETS,
        "fail-on-miss": _flag("exit with 1 if any request was missed"),
    },
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise HopgateError(f"{message.removesuffix('.')}. See `{self.prog} --help`.")


def describe(task: str) -> str | None:
    step, _, version = task.partition(":")
    if step in STEPS:
        return DESCRIPTIONS[step].format(php=version or "X.Y")
    return DESCRIPTIONS.get(task)


def parser(task: str) -> argparse.ArgumentParser:
    found = _Parser(
        prog=f"hopgate {task}",
        description=describe(task),
        epilog=_PROXY_HELP if task == "proxy" else SETTINGS_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for name, details in OPTIONS.get(task, {}).items():
        found.add_argument(f"--{name}", **details)
    return found


def overview() -> str:
    names = [f"{name}:X.Y" if name in STEPS else name for name in DESCRIPTIONS]
    tasks = "\n".join(f"  {name:<17}{describe(name)}" for name in names)
    return (
        "usage: hopgate [-n PROCESSES] [TASK ...] [name=value ...]\n\n"
        f"tasks, each with a --help:\n{tasks}\n\n{SETTINGS_HELP}\n"
        "  Booster's --path, --replay=FILE, --replay-out, --no-install and --dry-run work too.\n\n"
        "doit's commands: list [-s], info TASK, forget [TASK], clean, help\n"
        "exit codes: 0 passed; 1 red, or the baseline was refused; 2 or 3 could not run; "
        "130 interrupted"
    )
