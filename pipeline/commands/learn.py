"""`replay:learn`"""

import re
import time
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import tomli_w

from pipeline import atomic, console, userfile
from pipeline.console import Styled, count
from pipeline.errors import Red
from pipeline.gate import recorder
from pipeline.gate.baseline import Baseline
from pipeline.gate.side import Side
from pipeline.learn import steady
from pipeline.recording.model import Answer, Summary
from pipeline.recording.stored import Recording
from pipeline.requestfile.outline import LEARNED, Normalizer
from pipeline.workspace import sealed
from pipeline.workspace.sealed import Writer

FIRST_RUNS = 3
PROOFS = 2  # fresh runs in a row that the normalizers must steady
MOST_RUNS = 12
_MOST_NAMED = 15
_HEAD = """\
# Normalizers that `hopgate replay:learn` found by running the old app several times.
# Review them: what one hides, no hop can catch. Text before \\K is context, and is still compared.
version = 1
"""


def learn(baseline: Baseline) -> None:
    first, side = baseline.recording(), baseline.side()
    comparison = side.requests.outline().comparison
    drafted = {each.name for each in side.requests.file().sequences if each.found_by}

    def is_drafted(answer: Answer) -> bool:
        """Nobody chose such a page, so one that will not hold still must not keep the gate red."""
        return answer.sequence in drafted

    side.install.run()
    with ExitStack() as scratch:
        runs = [first, *filter(None, [baseline.other_run()])]
        while len(runs) <= FIRST_RUNS:
            runs.append(_run(side, first, len(runs), scratch))
        lesson, proofs = steady.lesson(comparison, runs, is_drafted), 0
        while proofs < PROOFS and len(runs) <= MOST_RUNS:
            runs.append(_run(side, first, len(runs), scratch))
            proofs += 1
            still = steady.varying(comparison.plus(lesson.normalizers), [first, runs[-1]])
            if {*still} - lesson.unsteady.keys():
                lesson, proofs = steady.lesson(comparison, runs, is_drafted), 0
    _write(side.folders.app / LEARNED, lesson.normalizers, len(runs))
    if lesson.unsteady:
        named = (f"\n  {first.answer(n).title}: {why}" for n, why in lesson.unsteady.items())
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


def _run(side: Side, first: Recording, number: int, scratch: ExitStack) -> Recording:
    # What follows the real clock shows itself only when that has moved, and may tell minutes only.
    period = 60 if number == FIRST_RUNS and _may_show_real_time(side, first) else 1
    moved_on = (first.summary.recorded_at // period + 1) * period
    if (wait := moved_on - time.time()) > 0:
        with console.progress("Waiting for the real clock to move on"):
            time.sleep(min(wait, period))
    path = side.folders.steps / f".learn-{number}{atomic.PART}"
    scratch.callback(path.unlink, missing_ok=True)

    def record(writer: Writer) -> Summary:
        return recorder.record(side, None, lambda _, answer: writer.add(answer), again=True)

    return Recording(sealed.write(path, "", Summary, record))


def _may_show_real_time(side: Side, recording: Recording) -> bool:
    """A service may have a real clock, and the mtimes of the files that requests write are real."""
    summary, services = recording.summary, side.requests.outline().service_images
    may_have_written = summary.wrote or summary.hiding  # a saved recording does not say
    if summary.instant is not None and not (may_have_written or services):
        return False
    end = summary.recorded_at
    start = end - int(summary.seconds.get("requests", 0)) - 1
    minutes = b"|".join(b"%02d" % (at % 60) for at in range(start // 60, end // 60 + 1))
    time_of_day = re.compile(rb":(?<=\d:)(?<!:\d\d:)(?:%s)\b(?!:\d)" % minutes)  # with no seconds
    return any(time_of_day.search(answer.body) for answer in recording.answers())


def _write(path: Path, found: Sequence[Normalizer], runs: int) -> None:
    if not found:
        console.say(f"{runs} runs of the old app gave no new normalizer.")
        return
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
