"""The verdict as one self-contained HTML file."""

import base64
import hashlib
from pathlib import Path

import jinja2

from pipeline import assets, atomic
from pipeline.compare.verdict import Verdict
from pipeline.console import count, printable
from pipeline.recording.model import short
from pipeline.report import sentences
from pipeline.workspace import state

# Beyond these, differences are listed with the first rows of their diff only.
FULL_DIFFS = 300


def write(path: Path, verdict: Verdict) -> None:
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
    page = environment.get_template("report.html").render(
        v=verdict,
        say=sentences,
        short=short,
        count=count,
        by_number={each.number: each for each in verdict.differences},
        compact=len(verdict.differences) + len(verdict.accepted) > FULL_DIFFS,
        style=(assets.CONFIGS / "report.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    atomic.write(path, printable(page))
