"""A verdict, or the ladder, as one self-contained HTML file."""

import base64
import hashlib
from collections import defaultdict
from pathlib import Path

import jinja2

from pipeline import __version__, assets, atomic
from pipeline.compare.verdict import Difference, Verdict
from pipeline.console import count, day, printable, some
from pipeline.recording.model import short
from pipeline.report import sentences, work
from pipeline.workspace import state

# Beyond these, differences are listed with the first rows of their diff only.
FULL_DIFFS = 300


def write(path: Path, verdict: Verdict) -> None:
    groups_of: dict[int, list[int]] = defaultdict(list)
    for position, group in enumerate(verdict.groups, 1):
        for number in group.marks:
            groups_of[number].append(position)
    by_reason: dict[str | None, list[Difference]] = defaultdict(list)
    for each in verdict.accepted:
        by_reason[each.reason].append(each)
    render(
        path,
        "report.html",
        v=verdict,
        work=work,
        by_number={each.number: each for each in verdict.differences},
        groups_of=groups_of,
        by_reason=by_reason,
        compact=len(verdict.differences) + len(verdict.accepted) > FULL_DIFFS,
    )


def render(path: Path, template: str, **values: object) -> None:
    compiled = state.shared_cache() / "templates"
    compiled.mkdir(parents=True, exist_ok=True)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(assets.CONFIGS),
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(compiled)),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    script = (assets.CONFIGS / "report.js").read_text("utf-8")
    page = environment.get_template(template).render(
        say=sentences,
        short=short,
        count=count,
        some=some,
        day=day,
        version=__version__,
        style=(assets.CONFIGS / "report.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )
    atomic.write(path, printable(page))
