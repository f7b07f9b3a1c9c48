"""On GitHub Actions: a job summary, and annotations at the causes."""

import os
import re
from pathlib import Path

from pipeline import console
from pipeline.compare.verdict import Cause, Verdict
from pipeline.report import sentences, work

_MOST = 10  # GitHub shows no more annotations of one level for a step


def publish(verdict: Verdict, app: Path) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    causes = dict.fromkeys(each.cause for each in verdict.differences if each.cause)
    causes |= dict.fromkeys(verdict.broken)
    console.write("".join(_annotation(cause, app) for cause in list(causes)[:_MOST]))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8") as file:
            file.write(_markdown(verdict))


def _annotation(cause: Cause, app: Path) -> str:
    path = os.path.relpath(app / cause.error.file, os.environ.get("GITHUB_WORKSPACE", app))
    place = f"file={_escaped(path, ':,')},line={cause.error.line},title=hopgate"
    return f"::error {place}::{_escaped(cause.error.message, '')}\n"


def _escaped(text: str, also: str) -> str:
    return re.sub(f"[%\r\n{also}]", lambda match: f"%{ord(match[0]):02X}", text)


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|#&~!$@]", r"\\\g<0>", " ".join(console.printable(text).split()))


def _markdown(verdict: Verdict) -> str:
    facts = [
        f"App: {verdict.context.app}. Commit: {sentences.commit(verdict)}.",
        sentences.basis(verdict),
        sentences.reach(verdict),
        *sentences.writes(verdict),
        *sentences.cautions(verdict),
    ]
    blocks = [f"### {_text(sentences.headline(verdict))}", *map(_text, facts)]
    by_number = {each.number: each for each in verdict.differences}
    for position, group in enumerate(verdict.groups[:_MOST], 1):
        example = by_number[group.example]
        diff = f"{sentences.plain(group)}\n\n{work.repeat(verdict, example.number)}"
        fence = "`" * (3 + max(map(len, re.findall("`+", diff)), default=0))
        blocks += [
            f"#### {position}. {_text(group.title)} ({sentences.requests(group)})",
            _text(f"{group.why} {example.title}"),
            f"{fence}diff\n{diff}\n{fence}",
        ]
    for each in work.lines(verdict)[:_MOST]:
        error = each.cause.error
        said = f"{error.file}:{error.line} {each.state}: {error.message}"
        blocks.append(f"- {_text(f'{said} {each.fix}')}")
    return "\n\n".join(blocks) + "\n\n"
