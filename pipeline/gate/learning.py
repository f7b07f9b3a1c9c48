"""`replay:learn`"""

import time
from collections.abc import Sequence
from contextlib import ExitStack

import msgspec
import tomli_w

from pipeline import console, userfile
from pipeline.compare.learn import Learner, Texts
from pipeline.compare.view import Viewer
from pipeline.console import Styled, count
from pipeline.errors import Red
from pipeline.gate import baseline
from pipeline.gate.project import Project
from pipeline.replay.recording import Answer, Recording, Summary
from pipeline.requestfile.plan import LEARNED, Rule, Rules
from pipeline.workspace import sealed

FIRST_RUNS = 3
PROOFS = 2  # fresh runs in a row that the rules must steady
MOST_RUNS = 9
_MOST_NAMED = 15
_HEAD = """\
# Normalizers that `hopgate replay:learn` found by running the old app several times.
# Review them: what one hides, no hop can catch. Text before \\K is context, and is still compared.
version = 1
"""


def learn(project: Project) -> None:
    first, rules = baseline.ensure(project), project.plan().rules
    with ExitStack() as scratch:
        runs = [first]
        for _ in range(FIRST_RUNS):
            runs.append(_run(project, len(runs), scratch))
        (found, unsteady), proofs = _rules(rules, runs), 0
        while proofs < PROOFS and len(runs) <= MOST_RUNS:
            runs.append(_run(project, len(runs), scratch))
            proofs += 1
            if _differing(rules, found, [first, runs[-1]]).keys() - unsteady.keys():
                (found, unsteady), proofs = _rules(rules, runs), 0
        left = _differing(rules, found, runs)
    _write(project, found, len(runs))
    if not left and proofs:
        console.say(
            Styled(
                f"All {count(len(first), 'answer')} are steady, proved on a fresh run.",
                "bold green",
            )
        )
        return
    lines = [
        f"  {title}: {unsteady.get(n, 'it varies in a way that no rule covers')}"
        for n, title in left.items()
    ]
    raise Red(
        f"{count(len(left), 'answer')} could not be steadied:\n"
        + "\n".join(lines[:_MOST_NAMED])
        + "\nSeed or sort them in the app or in setup, write a normalizer, or switch them off with `skip`."
        if left
        else "Each run showed something new, so the rules are not proved. Run `hopgate replay:learn` again."
    )


def _run(project: Project, number: int, scratch: ExitStack) -> Recording:
    if number == 1:  # so that what follows the real clock shows itself
        time.sleep(max(0, baseline.ensure(project).meta.recorded_at + 1 - time.time()))
    path = project.steps / f".learn-{number}.hopgate-part"
    scratch.callback(path.unlink, missing_ok=True)
    side = baseline.old_side(project)
    return sealed.write(path, "", Summary, lambda writer: side.record(writer, afresh=True))


def _rules(rules: Rules, runs: Sequence[Recording]) -> tuple[list[Rule], dict[int, str]]:
    viewer, learner = Viewer(rules, runs[0].meta.php), Learner()
    for answers in zip(*(run.records(Answer) for run in runs), strict=True):
        if len({viewer.view(answer) for answer in answers}) > 1:
            learner.see(
                answers[0].number, answers[0].request, [viewer.normalized(each) for each in answers]
            )

    def texts() -> Texts:
        return (
            (each.number, each.request, viewer.normalized(each)) for each in runs[0].records(Answer)
        )

    return learner.rules(texts), learner.unsteady


def _differing(rules: Rules, found: Sequence[Rule], runs: Sequence[Recording]) -> dict[int, str]:
    viewer = Viewer(
        msgspec.structs.replace(rules, normalizers=(*rules.normalizers, *found)), runs[0].meta.php
    )
    return {
        answers[0].number: answers[0].title
        for answers in zip(*(run.records(Answer) for run in runs), strict=True)
        if len({viewer.view(answer) for answer in answers}) > 1
    }


def _write(project: Project, found: Sequence[Rule], runs: int) -> None:
    if not found:
        console.say(f"{runs} runs of the old app gave no new normalizer.")
        return
    path = project.app / LEARNED
    text = userfile.read_text(path) if path.exists() else _HEAD
    for rule in found:
        written = rule.as_written()
        text += "\n[[normalize]]\n" + tomli_w.dumps({"name": written.pop("name")})
        # A literal string spares the reader a second backslash for each one.
        if "'''" not in rule.pattern:
            text += f"pattern = '''{written.pop('pattern')}'''\n"
        text += tomli_w.dumps(written)
    userfile.replace(path, text)
    console.say(
        f"Learned {count(len(found), 'normalizer')} from {runs} runs of the old app. Review {path}:"
    )
    for rule in found[:_MOST_NAMED]:
        console.say(f"  {rule.name}")
    if len(found) > _MOST_NAMED:
        console.say(f"  ... and {len(found) - _MOST_NAMED} more.")
