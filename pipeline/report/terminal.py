"""The verdict as it is printed."""

import json
import shlex
from collections.abc import Iterator
from itertools import groupby

from pipeline import console
from pipeline.compare.verdict import Difference, Verdict
from pipeline.console import Styled, count, render
from pipeline.recording.model import short
from pipeline.report import sentences
from pipeline.report.files import Files

_MOST_GROUPS = 6
_MOST_NORMALIZERS = 3
_NORMALIZER_WIDTH = 400
_COLOURS = {"-": "red", "+": "green", " ": "dim"}


def show(verdict: Verdict, baseline: Files, hop: Files) -> None:
    # In one piece, as hops may run side by side.
    console.write("".join(_lines(verdict, baseline, hop)))


def _lines(verdict: Verdict, baseline: Files, hop: Files) -> Iterator[str]:
    yield render(
        Styled(sentences.headline(verdict), f"bold {'green' if verdict.passed else 'red'}")
    )
    if verdict.differences:
        first = verdict.differences[0]
        yield render("First difference: ", Styled(first.title, "bold"), " (- baseline, + now)")
        yield from _difference(first, is_brief=False)
        yield from _groups(verdict)
        yield from _how_to_accept(verdict)
        yield from _suggestions(verdict)
    yield from _broken(verdict)
    yield from (render(Styled(caution, "yellow")) for caution in sentences.cautions(verdict))
    facts = [sentences.basis(verdict), sentences.reach(verdict), *sentences.writes(verdict)]
    if errors := [each for each in verdict.logged if each.cause.error.level != "log"]:
        facts.append(
            f"PHP logged {count(sum(each.times for each in errors), 'error')} "
            f"({len(errors):,} distinct, "
            f"{sum(each.new for each in errors):,} new): {hop['php-errors.txt']}"
        )
    if verdict.differences:
        facts.append(
            f"Every difference: {shlex.join(['diff', str(baseline['txt']), str(hop['txt'])])}"
        )
    facts.append(f"Report: {hop['html']}")
    yield from (render(Styled(fact, "dim")) for fact in facts)


def _difference(difference: Difference, is_brief: bool) -> Iterator[str]:
    indent, most_lines = ("     ", 2) if is_brief else ("  ", 8)
    lines = []
    for sign, run in groupby(sentences.unified(difference), key=lambda pair: pair[0]):
        same = list(run)
        lines += same if sign == " " else same[: max(1, most_lines // 3)]
    if is_brief:
        lines = [pair for pair in lines if pair[0] != " "]
    for sign, line in lines[:most_lines]:
        colour = _COLOURS[sign]
        pieces = (
            Styled(text, f"{colour} mark" if at % 2 else colour) for at, text in enumerate(line)
        )
        yield render(indent, Styled(f"{sign} ", colour), *pieces)
        # Without colour, a long line needs its changed part pointed out.
        if sign == "+" and len(line) > 1 and len("".join(line)) > 80 and not console.has_colour():
            yield render(indent, "  ", " " * len(line[0]), "^" * max(1, len(line[1])))
    is_explained = difference.kind and not difference.has_fatal
    errors = filter(None, [difference.cause]) if is_brief else difference.errors[:3]
    for found in () if is_explained else errors:
        said, *source = sentences.cause(found)
        yield render(indent, "New on this PHP: ", Styled(said, "yellow"))
        yield from (render(indent, line) for line in source)
        if found.error.is_fatal:
            break
    yield from (
        render(indent, Styled(remark, "yellow")) for remark in sentences.remarks(difference)
    )


def _broken(verdict: Verdict) -> Iterator[str]:
    """What is the cause of a difference has been shown."""
    shown = {each.cause.error.file for each in verdict.differences if each.cause and each.has_fatal}
    if not (broken := [each for each in verdict.broken if each.error.file not in shown]):
        return
    php = short(verdict.php)
    yield render(Styled(f"Code that PHP {php} cannot run:", "bold"))
    for found in broken[:_MOST_GROUPS]:
        yield render(
            f"  {found.error.file}:{found.error.line}: ", Styled(found.error.message, "red")
        )
        yield from (render(f"    {line}") for line in [*sentences.cause(found)][1:])
    if len(broken) > _MOST_GROUPS:
        yield render(f"  ... and {len(broken) - _MOST_GROUPS:,} more, in the report.")
    file = shlex.quote(broken[0].error.file)
    command = f'hopgate replay:accept --php {php} --files {file} --reason "..."'
    yield render(Styled(f"To accept a file or a folder that is never run: {command}", "dim"))


def _groups(verdict: Verdict) -> Iterator[str]:
    by_number = {each.number: each for each in verdict.differences}
    if len(by_number) == 1 and not verdict.groups[0].why:
        return
    yield render(f"{count(len(verdict.groups), 'group')} of differences:")
    for position, group in enumerate(verdict.groups[:_MOST_GROUPS], 1):
        yield render(
            f"  {position}. ", Styled(group.title, "bold"), f" ({sentences.requests(group)})"
        )
        if group.why:
            yield render(f"     {group.why}")
        example = by_number[group.numbers[0]]
        if group.more:
            yield render(f"     Also: {'; '.join(group.more)}")
        if example is not verdict.differences[0] and not group.knock_on:
            yield render(f"     {example.title}")
            yield from _difference(example, is_brief=True)
    if len(verdict.groups) > _MOST_GROUPS:
        yield render(f"  ... and {len(verdict.groups) - _MOST_GROUPS:,} more, in the report.")


def _how_to_accept(verdict: Verdict) -> Iterator[str]:
    differences = verdict.differences
    if any(each.answered and len({*each.status}) == 1 and not each.noise for each in differences):
        what, which = "a group that", "--groups N"
        if len(differences) == 1:
            what, which = "what", f"--requests {differences[0].number}"
        command = f'hopgate replay:accept --php {short(verdict.php)} {which} --reason "..."'
        yield render(Styled(f"To accept {what} you have reviewed: {command}", "dim"))


def _suggestions(verdict: Verdict) -> Iterator[str]:
    if not verdict.suggestions:
        return
    normalizers = [json.dumps(normalizer.as_written()) for normalizer in verdict.suggestions]
    if len(normalizers) > _MOST_NORMALIZERS or max(map(len, normalizers)) > _NORMALIZER_WIDTH:
        yield render("To hide the noise, run `hopgate replay:learn`.")
        return
    yield render("To hide the noise, run `hopgate replay:learn`, or add to `normalize`:")
    yield from (render(f"  {normalizer}") for normalizer in normalizers)
