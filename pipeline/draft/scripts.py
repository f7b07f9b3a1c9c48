"""The commands that run beside an app: cron jobs, and scripts for the command line."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from pipeline import assets
from pipeline.code.command_line import Refuses, refuses
from pipeline.draft.requests import DraftRequest, literal
from pipeline.draft.routes import Sources, runs_on_its_own

SHEBANG = re.compile(rb"#![^\n]*\bphp")
_CRON_LINE = re.compile(r"(?m)^[ \t]*(?:@\w+|[\d*][\w*,/-]*(?:[ \t]+[\w*,/-]+){4})[ \t]+(.*)")
_FETCHES = re.compile(r"\b(?:curl|wget|lynx)\b")


def is_never_a_page(source: bytes) -> bool:
    return bool(SHEBANG.match(source)) or refuses(source) is Refuses.THE_WEB


def drafted(sources: Sources, crontabs: Mapping[str, str]) -> list[DraftRequest]:
    """`sources` includes the scripts whose names do not end in .php."""
    known = assets.table("drafting")["scripts"]
    calls = [call for text in crontabs.values() for call in _scheduled(text, sources)]
    scheduled = {path for path, *_ in calls}
    for path, source in sources.items():
        if path not in scheduled and _is_a_script(path, source):
            calls.append((path, *known["arguments"].get(path, ())))
    drafts = []
    for call in dict.fromkeys(calls):
        script = f"./{call[0]}" if call[0].startswith("-") else call[0]
        draft: DraftRequest = {"run": literal(shlex.join(["php", script, *call[1:]]))}
        if call[0] not in scheduled and re.search(known["one_off"], call[0]):
            draft["skip"] = "by its name, it installs or removes something"
        drafts.append(draft)
    return drafts


def _is_a_script(name: str, source: bytes) -> bool:
    known, path = assets.table("drafting")["scripts"], PurePosixPath(name)
    folders = {part.lower() for part in path.parts[:-1]}
    if folders & {*known["other_folders"]}:
        return False
    if name in known["arguments"] or SHEBANG.match(source):
        return True
    is_named_so = re.search(known["names"], name) and not folders & {*known["class_folders"]}
    return bool(is_named_so or refuses(source) is not Refuses.NOBODY) and runs_on_its_own(
        path, source
    )


def _scheduled(crontab: str, sources: Sources) -> Iterator[tuple[str, ...]]:
    """Each of the app's scripts that it runs, and the arguments."""
    for line in _CRON_LINE.findall(crontab):
        lexer = shlex.shlex(re.sub(r"\s\d?>.*", "", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            words = [] if _FETCHES.search(line) else list(lexer)
        except ValueError:
            continue
        folder = words[words.index("cd") + 1] if "cd" in words[:-1] else ""
        for position, word in enumerate(words):
            if path := _in_the_app(os.path.normpath(os.path.join(folder, word)), sources):
                rest = [*words[position + 1 :], ";"]
                end = next(n for n, each in enumerate(rest) if re.fullmatch(r"[;&|<>()]+", each))
                yield (path, *rest[:end])
                break


def _in_the_app(path: str, sources: Sources) -> str | None:
    """A crontab has the path on the server, which ends in the path in the app."""
    steps = path.split("/")
    return next(
        filter(sources.__contains__, ("/".join(steps[n:]) for n in range(len(steps)))), None
    )
