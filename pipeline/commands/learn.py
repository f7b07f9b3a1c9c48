"""`replay:learn`"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import tomli_w

from pipeline import atomic, console, diff, userfile
from pipeline.compare.pairs import Pairs
from pipeline.console import Styled, count
from pipeline.errors import Red
from pipeline.gate import recorder
from pipeline.gate.baseline import Baseline
from pipeline.gate.recorder import Plan
from pipeline.gate.side import Side
from pipeline.learn import real_times, steady
from pipeline.learn.steady import Lesson
from pipeline.recording.model import Answer, Summary
from pipeline.recording.stored import Recording
from pipeline.requestfile.outline import LEARNED, Comparison, Normalizer
from pipeline.workspace import sealed
from pipeline.workspace.sealed import Writer

# Fresh runs that must show nothing new. A few requests run in no time, and each of their
# values is seen only once a run, so they get more.
PROOFS, MORE_PROOFS = 1, 4
MOST_RUNS = 12
_FEW_REQUESTS = 50
_MOST_NAMED = 15
_SHOWN_BYTES = 50
_HEAD = """\
# Normalizers that `hopgate replay:learn` found by running the old app several times.
# Review them: what one hides, no hop can catch. Text before \\K is context, and is still compared.
version = 1
"""


def learn(baseline: Baseline) -> None:
    first, side = baseline.recording(), baseline.side()
    comparison = side.requests.outline().comparison
    drafted = {each.name for each in side.requests.file().sequences if each.found_by}
    side.install.run()
    with ExitStack() as scratch:
        runs = [first, baseline.other_run() or _run(side, scratch, Plan())]
        for_times = steady.for_real_times(comparison, first, _real_times(side, first, scratch))
        lesson, is_proved = _learn_and_prove(side, comparison.plus(for_times), runs, scratch)
        lesson = replace(lesson, normalizers=[*for_times, *lesson.normalizers])
        unsteady = {number: first.answer(number) for number in lesson.unsteady}
        off = [each for each in unsteady.values() if each.sequence in drafted and each.id]
        own = [each for each in unsteady.values() if each not in off]
        if 2 * len(off) > max(len(first), _FEW_REQUESTS):  # what is left would prove little
            off, own = [], [*unsteady.values()]
        shown_off, shown_own = (_shown(each, lesson, comparison, runs) for each in (off, own))
    path = side.folders.app / LEARNED
    _write(path, lesson, off, len(runs))
    if off:
        said = f"Switched off {count(len(off), 'drafted request')} that would not hold still:"
        console.say(Styled(said, "yellow"))
        console.say(shown_off)
    if own:
        raise Red(
            f"{count(len(own), 'answer')} could not be steadied:\n{shown_own}\n"
            "Seed or sort them in the app or in setup, write a normalizer, or `skip` them."
        )
    if not is_proved:
        raise Red("The last run still showed something new. Run `hopgate replay:learn` again.")
    left = len(first) - len(off)
    every = "The 1 answer is" if left == 1 else f"All {left:,} answers are"
    every = every.replace("answer", "other answer") if off else every
    console.say(Styled(f"{every} steady, proved on a fresh run.", "bold green"))


def _learn_and_prove(
    side: Side, comparison: Comparison, runs: list[Recording], scratch: ExitStack
) -> tuple[Lesson, bool]:
    """Adds fresh runs until some show nothing new. Tells whether that came about."""
    lesson, is_proved = steady.lesson(comparison, runs), False
    while not is_proved and len(runs) < MOST_RUNS:
        takes_one = lesson.is_sure or len(runs[0]) > _FEW_REQUESTS
        proofs = min(PROOFS if takes_one else MORE_PROOFS, MOST_RUNS - len(runs))
        runs += (fresh := recorder.side_by_side(side, [partial(_run, side, scratch)] * proofs))
        still = steady.varying(comparison.plus(lesson.normalizers), [runs[0], *fresh])
        is_proved = not {*still} - lesson.unsteady.keys()
        # More samples give a number a narrower size, and may tell what two could not.
        if not (is_proved and lesson.is_sure):
            lesson = steady.lesson(comparison, runs)
    return lesson, is_proved


def _run(side: Side, scratch: ExitStack, plan: Plan) -> Recording:
    path = side.folders.steps / f".learn-{os.urandom(4).hex()}{atomic.PART}"
    scratch.callback(path.unlink, missing_ok=True)
    plan = replace(plan, again=True)

    def record(writer: Writer) -> Summary:
        return recorder.record(side, None, lambda _, answer: writer.add(answer), plan)

    return Recording(sealed.write(path, "", Summary, record))


def _real_times(side: Side, first: Recording, scratch: ExitStack) -> set[real_times.Shown]:
    """Under the pinned clock, only a service knows the real time."""
    instant = first.summary.instant
    if instant is not None and not side.requests.outline().service_images:
        return set()
    shown = real_times.shown(first.answers(), first.summary)
    if instant is None or not shown:
        return shown
    plan = Plan(
        purpose=" with the pinned clock moved",
        only={first.answer(each.number).sequence for each in shown},
        change_spec=lambda spec: replace(spec, instant=instant + real_times.SHIFT),
    )
    later = _run(side, scratch, plan)
    # A real time may have moved on by a minute, so it is known by being recent again.
    stayed = {each[:2] for each in real_times.shown(later.answers(), later.summary)}
    return {each for each in shown if each[:2] in stayed}


def _shown(
    answers: Sequence[Answer], lesson: Lesson, comparison: Comparison, runs: Sequence[Recording]
) -> str:
    pairs = Pairs(runs[0].summary, runs[-1].summary, comparison.plus(lesson.normalizers))
    lines = []
    for answer in answers[:_MOST_NAMED]:
        title = pairs.of(answer, answer).now.title
        lines.append(f"  {title}: {lesson.unsteady[answer.number]}")
        compared = (pairs.of(answer, run.answer(answer.number)) for run in runs[1:])
        for pair in (each for each in compared if each.old != each.new):
            texts = (b"\n".join(part.text for part in view) for view in (pair.old, pair.new))
            lines += _two_values(*texts)
            break
    more = len(answers) - _MOST_NAMED
    return "\n".join(lines + [f"  ... and {more} more."] * (more > 0))


def _two_values(one: bytes, other: bytes) -> Iterator[str]:
    start = max(0, diff.shared(one, other) - _SHOWN_BYTES // 2)
    for label, text in (("one run:", one), ("another:", other)):
        excerpt = b" ".join(text[start : start + 3 * _SHOWN_BYTES // 2].split())
        yield f"    {label} {console.printable(excerpt)}"


def _write(path: Path, lesson: Lesson, off: Sequence[Answer], runs: int) -> None:
    found = lesson.normalizers
    text = "".join(map(_as_toml, found))
    for answer in off:
        entry = {"request": answer.identity, "why": lesson.unsteady[answer.number], "id": answer.id}
        text += "\n[[switched_off]]\n" + tomli_w.dumps(entry)
    if text:
        userfile.append(path, _HEAD, text)
    if not found:
        console.say(f"{runs} runs of the old app gave no new normalizer.")
        return
    learned = count(len(found), "normalizer")
    console.say(f"Learned {learned} from {runs} runs of the old app. Review {path}:")
    for normalizer in found[:_MOST_NAMED]:
        console.say(f"  {normalizer.name}")
    if len(found) > _MOST_NAMED:
        console.say(f"  ... and {len(found) - _MOST_NAMED} more.")


def _as_toml(normalizer: Normalizer) -> str:
    text = "\n[[normalize]]\n"
    for key, value in normalizer.as_written().items():
        # A literal string spares the reader a second backslash for each one.
        is_literal = key in ("pattern", "sort") and "'''" not in f"{value}'"
        text += f"{key} = '''{value}'''\n" if is_literal else tomli_w.dumps({key: value})
    return text
