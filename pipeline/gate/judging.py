"""Compares a hop's recording with the baseline, and writes the reports."""

import os
from collections.abc import Callable
from functools import cache

from pipeline import console
from pipeline.code.files import checked, is_library
from pipeline.compare.judge import Judge
from pipeline.compare.pairs import Pairs
from pipeline.compare.verdict import Context, Noise, Verdict
from pipeline.gate.baseline import Baseline
from pipeline.gate.side import Side
from pipeline.learn import noise
from pipeline.recording.model import Summary
from pipeline.recording.stored import Recording
from pipeline.report import jsonreport, junit, page, transcript
from pipeline.report.files import Files
from pipeline.requestfile.outline import Comparison
from pipeline.workspace import tree
from pipeline.workspace.source import Source

_SOURCE_WIDTH = 200


def judge(baseline: Baseline, side: Side, new: Recording, files: Files) -> Verdict:
    outline, old = side.requests.outline(), baseline.recording()
    comparison = outline.comparison
    source_line = _source_line(side.source())
    judge = Judge(old.summary, new.summary, outline, source_line)
    with transcript.writing(baseline.files()) as add_old, transcript.writing(files) as add_new:
        for was, now in zip(old.answers(), new.answers(), strict=True):
            pair = judge.see(was, now)
            add_old(pair.was, pair.old)
            add_new(pair.now, pair.new)

    def find_noise(numbers: list[int]) -> Noise:
        other = baseline.other_run()
        return noise.found(numbers, comparison, (old, other, new)) if other else Noise({}, [])

    verdict = judge.verdict(_context(baseline, side, new.summary), find_noise)
    page.write(files["html"], verdict)
    junit.write(files["xml"], verdict)
    jsonreport.write(files["json"], verdict)
    return verdict


def write_transcript(recording: Recording, comparison: Comparison, files: Files) -> int:
    """Of a baseline alone. Returns how many errors PHP logged."""
    pairs, errors = Pairs(recording.summary, recording.summary, comparison), 0
    with transcript.writing(files) as add:
        for answer in recording.answers():
            pair = pairs.of(answer, answer)
            add(pair.was, pair.old)
            errors += sum(times for error, times in answer.errors if error.level != "log")
    return errors


def _source_line(source: Source) -> Callable[[str, int], str]:
    lines = cache(lambda path: (source.read(os.fsencode(path)) or b"").split(b"\n"))

    def line(path: str, number: int) -> str:
        found = lines(path)[number - 1 : number] if path and number > 0 else []
        return console.printable(b"".join(found).strip()[:_SOURCE_WIDTH])

    return line


def _context(baseline: Baseline, side: Side, summary: Summary) -> Context:
    old, files = baseline.old.find(), side.source().files
    changed = [*map(console.printable, tree.changed_files(old.files, files))]
    fixtures = {*map(console.printable, baseline.old.working.fixtures())}
    own = {console.printable(path) for path in checked(files) if not is_library(path)}
    return Context(
        compared_with=old.description,
        changed_files=changed,
        refusing=side.vendor().composer.refusing(summary.php),
        fixed_code=sorted(fixtures.intersection(summary.loaded, changed)),
        not_sent=side.requests.outline().not_sent,
        own_files=len(own),
        unreached=sorted(own - {*summary.loaded}),
    )
