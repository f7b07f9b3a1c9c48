"""Compares a hop's recording with the baseline, and writes the reports."""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from pipeline import console
from pipeline.code.files import checked, is_library
from pipeline.compare import kept
from pipeline.compare.explained import Explained
from pipeline.compare.judge import Judge
from pipeline.compare.pairs import Pairs
from pipeline.compare.verdict import Context, Noise, Verdict
from pipeline.gate.baseline import Baseline
from pipeline.gate.explaining import Explainer
from pipeline.gate.side import Side
from pipeline.recording.model import Answer, Summary
from pipeline.recording.stored import Recording
from pipeline.report import cobertura, jsonreport, junit, page, transcript
from pipeline.report.files import Files
from pipeline.requestfile.outline import Comparison
from pipeline.workspace import git, state, tree


def judge(baseline: Baseline, side: Side, new: Recording, files: Files, known: Context) -> Verdict:
    """`known` has what only the hop can tell. A partial replay has some of the answers."""
    outline, old, source = side.requests.outline(), baseline.recording(), side.source()
    pairs: Iterable[tuple[Answer, Answer]] = zip(old.answers(), new.answers(), strict=True)
    if known.is_partial:
        pairs = ((old.answer(now.number), now) for now in new.answers())

    def see_all(views: kept.Kept) -> Judge:
        judge = Judge(
            old.summary, new.summary, outline, lambda p: source.read(os.fsencode(p)) or b"", views
        )
        with transcript.writing(baseline.files()) as add_old, transcript.writing(files) as add_new:
            for was, now in pairs:
                pair = judge.see(was, now)
                add_old(pair.was, pair.old)
                add_new(pair.now, pair.new)
        return judge

    place, inputs = (
        side.folders.steps / f"views-{side.name}",
        (old.file.digest, new.file.digest, state.own_build()),
    )
    judge = kept.using(place, inputs, outline.comparison, len(new), see_all)
    puzzling, found = judge.without_a_fatal(), Noise({}, [])
    if puzzling and not known.is_partial and (other := baseline.other_run()):
        from pipeline.learn import noise

        found = noise.found(judge.differing(), outline.comparison, (old, other, new))
    explained = (
        Explained() if known.is_partial else Explainer(baseline, side, new).explain(puzzling)
    )
    verdict = judge.verdict(_context(baseline, side, new.summary, known), found, explained)
    page.write(files["html"], verdict)
    junit.write(files["xml"], verdict)
    jsonreport.write(files["json"], verdict)
    if explained.reach:
        cobertura.write(
            files["cobertura.xml"], explained.reach, side.folders.app, verdict.replayed_at
        )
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


def _context(baseline: Baseline, side: Side, summary: Summary, known: Context) -> Context:
    old, files = baseline.old.find(), side.source().files
    changed = [*map(console.printable, tree.changed_files(old.files, files))]
    fixtures = {*map(console.printable, baseline.old.working.fixtures())}
    own = {console.printable(path) for path in checked(files) if not is_library(path)}
    app, is_own = side.folders.app, baseline.old.working.is_own()
    unsaved = git.unsaved(app, is_own) if known.commit else []
    return replace(
        known,
        app=console.printable(app.name),
        unsaved=len(unsaved),
        compared_with=old.description,
        changed_files=changed,
        refusing=side.vendor().composer.refusing(summary.php),
        fixed_code=sorted(fixtures.intersection(summary.loaded, changed)),
        not_sent=side.requests.outline().not_sent,
        own_files=len(own),
        unreached=sorted(own - {*summary.loaded}),
    )
