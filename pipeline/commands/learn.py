"""`replay:learn`"""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice

import tomli_w

from pipeline import atomic, console, userfile
from pipeline.console import Styled, count
from pipeline.draft.requests import CRAWLED
from pipeline.errors import Red
from pipeline.gate import baseline
from pipeline.gate.project import Project
from pipeline.learn import steady
from pipeline.recording.model import Answer, Recording, Summary
from pipeline.requestfile.outline import LEARNED, Normalizer
from pipeline.workspace import sealed

FIRST_RUNS = 3
PROOFS = 2  # fresh runs in a row that the normalizers must steady
MOST_RUNS = 12
_MOST_NAMED = 15
_HEAD = """\
# Normalizers that `hopgate replay:learn` found by running the old app several times.
# Review them: what one hides, no hop can catch. Text before \\K is context, and is still compared.
version = 1
"""


def learn(project: Project) -> None:
    first, normalizers = baseline.ensure(project), project.plan().comparison
    with ExitStack() as scratch:
        runs = [first]
        for _ in range(FIRST_RUNS):
            runs.append(_run(project, len(runs), scratch))
        lesson, proofs = steady.lesson(normalizers, runs, _is_crawled), 0
        while proofs < PROOFS and len(runs) <= MOST_RUNS:
            runs.append(_run(project, len(runs), scratch))
            proofs += 1
            still = steady.varying(normalizers.plus(lesson.normalizers), [first, runs[-1]])
            if {*still} - lesson.unsteady.keys():
                lesson, proofs = steady.lesson(normalizers, runs, _is_crawled), 0
    _write(project, lesson.normalizers, len(runs))
    if lesson.unsteady:
        named = (
            f"\n  {first.record(n - 1, Answer).title}: {why}" for n, why in lesson.unsteady.items()
        )
        raise Red(
            f"{count(len(lesson.unsteady), 'answer')} could not be steadied:"
            + "".join(islice(named, _MOST_NAMED))
            + "\nSeed or sort them in the app or in setup, write a normalizer, or `skip` them."
        )
    if not proofs:
        raise Red("The last run still showed something new. Run `hopgate replay:learn` again.")
    every = "The 1 answer is" if len(first) == 1 else f"All {len(first):,} answers are"
    said = f"{every} steady, proved on a fresh run."
    console.say(Styled(said, "bold green"))


def _is_crawled(answer: Answer) -> bool:
    """Nobody chose a crawled page, so one that will not hold still must not keep the gate red."""
    return answer.sequence.startswith(CRAWLED)


def _run(project: Project, number: int, scratch: ExitStack) -> Recording:
    # What follows the real clock shows itself only when that has moved, and may tell minutes only.
    period = 60 if number == FIRST_RUNS and baseline.may_show_real_time(project) else 1
    moved_on = (baseline.ensure(project).meta.recorded_at // period + 1) * period
    if (wait := moved_on - time.time()) > 0:
        with console.progress("Waiting for the real clock to move on"):
            time.sleep(min(wait, period))
    path = project.steps / f".learn-{number}{atomic.PART}"
    scratch.callback(path.unlink, missing_ok=True)
    side = baseline.old_side(project)
    return sealed.write(path, "", Summary, lambda writer: side.record(writer, again=True))


def _write(project: Project, found: Sequence[Normalizer], runs: int) -> None:
    if not found:
        console.say(f"{runs} runs of the old app gave no new normalizer.")
        return
    path = project.app / LEARNED
    text = ""
    for normalizer in found:
        written = normalizer.as_written()
        text += "\n[[normalize]]\n" + tomli_w.dumps({"name": written.pop("name")})
        # A literal string spares the reader a second backslash for each one.
        if "'''" not in normalizer.pattern:
            text += f"pattern = '''{written.pop('pattern')}'''\n"
        text += tomli_w.dumps(written)
    userfile.append(path, _HEAD, text)
    learned = count(len(found), "normalizer")
    console.say(f"Learned {learned} from {runs} runs of the old app. Review {path}:")
    _list([normalizer.name for normalizer in found if normalizer.scope != "page"])
    if stretches := [
        normalizer.name.removeprefix(steady.STRETCH_PREFIX)
        for normalizer in found
        if normalizer.scope == "page"
    ]:
        said = "These crawled pages could not be steadied. The stretch that varies is not compared:"
        console.say(Styled(said, "yellow"))
        _list(stretches)


def _list(names: list[str]) -> None:
    for name in names[:_MOST_NAMED]:
        console.say(f"  {name}")
    if len(names) > _MOST_NAMED:
        console.say(f"  ... and {len(names) - _MOST_NAMED} more.")
