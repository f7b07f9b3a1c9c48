"""The verdict as it is printed. It fits one screen, and points to the report for the rest."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pipeline import console
from pipeline.compare.verdict import Branch, Cause, Difference, Group, Row, Verdict, Work
from pipeline.console import Styled, count, render
from pipeline.recording.model import short
from pipeline.report import sentences, work
from pipeline.report.files import Files

_SCREEN = (120, 40)  # where there is no terminal to ask
_FEWEST_LISTED = 3
_MOST_LISTED = 20
_MOST_NORMALIZERS = 3
_NORMALIZER_WIDTH = 400
_COLOURS = {"-": "red", "+": "green", " ": "dim"}
_STYLE = re.compile("\x1b\\[[0-9;]*m")
_INDENT = "     "


class _Item(NamedTuple):
    brief: str  # one row
    full: str


class _List(NamedTuple):
    heading: str
    items: list[_Item]  # the first few
    total: int
    advice: str


def show(verdict: Verdict, baseline: Files, hop: Files) -> None:
    # In one piece, as hops may run side by side.
    console.write(text(verdict, baseline, hop, *shutil.get_terminal_size(_SCREEN)))


def text(verdict: Verdict, baseline: Files, hop: Files, width: int, height: int) -> str:
    colour = "green" if verdict.passed else "red" if verdict.differences else "yellow"
    top = render(Styled(sentences.headline(verdict), f"bold {'red' if verdict.broken else colour}"))
    bottom = "".join([*_suggestions(verdict), *_facts(verdict, baseline, hop)])
    if verdict.passed:
        return top + bottom
    first = min(verdict.differences, key=lambda d: d.rank, default=None)
    top += "".join(_first(verdict, first, width)) if first else ""
    lists = [
        each
        for each in (_groups(verdict, first, width), _work(verdict, width))
        if each.items or each.advice
    ]
    room = height - 2 - _rows(top + bottom, width)  # the prompt needs some too
    if sum(each.total for each in lists) <= _FEWEST_LISTED:
        room = sys.maxsize  # so few are always told in full
    return top + "".join(_fitted(lists, room, width)) + bottom


def _rows(text: str, width: int) -> int:
    return sum(max(1, -(-len(line) // width)) for line in _STYLE.sub("", text).splitlines())


def _fitted(lists: Sequence[_List], room: int, width: int) -> Iterator[str]:
    """The first item of each in full, as many more as fit in brief, and then those in full."""
    room -= sum(_rows(each.heading + each.advice, width) + 1 for each in lists)
    shown: list[list[str]] = [[] for _ in lists]
    turns = [
        (at, texts, each.items[at])
        for at in range(_MOST_LISTED)
        for texts, each in zip(shown, lists, strict=True)
        if at < len(each.items)
    ]
    for at, texts, item in turns:
        wanted = item.brief if at or _rows(item.full, width) > room // 3 else item.full
        if at == len(texts) and (_rows(wanted, width) <= room or at < _FEWEST_LISTED):
            texts.append(wanted)
            room -= _rows(wanted, width)
    for at, texts, item in (turn for turn in turns if turn[0] < len(turn[1])):
        if (room := room - _rows(item.full, width) + _rows(texts[at], width)) < 0:
            break
        texts[at] = item.full
    for texts, each in zip(shown, lists, strict=True):
        yield from (each.heading, *texts)
        if rest := each.total - len(texts):
            yield render(f"  ... and {rest:,} more, in the report.")
        yield each.advice


def _within(width: int, *parts: str | Styled) -> str:
    """One line, cut to a width."""
    kept: list[Styled] = []
    for text, style in (Styled(part, "") if isinstance(part, str) else part for part in parts):
        text = console.printable(text).replace("\n", " ")
        if len(text) > width - 3:
            return render(*kept, Styled(text[: max(0, width - 3)] + "...", style))
        kept.append(Styled(text, style))
        width -= len(text)
    return render(*kept)


def _first(verdict: Verdict, first: Difference, width: int) -> Iterator[str]:
    yield render("First difference: ", Styled(first.title, "bold"), " (- baseline, + now)")
    groups = [group for group in verdict.groups if first.number in group.marks]
    errors = first.errors if any(group.errors for group in groups) else []
    suspect = first.suspect if any(group.suspect for group in groups) else None
    yield from _blame(errors[: 1 if first.has_fatal else 2], suspect, "  ", width)
    yield from _diff(first.rows, "  ", 3 if first.has_fatal else 8, width)
    yield from (render("  ", Styled(remark, "yellow")) for remark in sentences.remarks(first))
    yield render(Styled(f"  Repeat it: {work.repeat(verdict, first.number)}", "dim"))
    yield render(Styled(f"  Open it:   {work.browse(verdict, first.number)}", "dim"))


def _blame(errors: list[Cause], suspect: Branch | None, indent: str, width: int) -> Iterator[str]:
    found = [("New on this PHP: ", *sentences.cause(each)) for each in errors]
    found += [("Suspect: ", *sentences.branch(suspect))] if suspect else []
    for lead, said, *source in found:
        yield _within(3 * width, indent, lead, Styled(said, "yellow"))
        yield from (_within(width, indent, line) for line in source)


def _diff(rows: list[Row], indent: str, most_lines: int, width: int) -> Iterator[str]:
    lines = []
    for sign, run in groupby(sentences.unified(rows), key=lambda pair: pair[0]):
        if sign != " " or most_lines > 3:
            lines += list(run)[: None if sign == " " else max(1, most_lines // 3)]
    for sign, line in lines[:most_lines]:
        colour = _COLOURS[sign]
        pieces = (
            Styled(text, f"{colour} mark" if at % 2 else colour) for at, text in enumerate(line)
        )
        yield _within(
            width * (1 if sign == " " else 2), indent, Styled(f"{sign} ", colour), *pieces
        )
        # Without colour, a long line needs its changed part pointed out.
        if sign == "+" and len(line) > 1 and len("".join(line)) > 80 and not console.has_colour():
            yield _within(width, indent, "  ", " " * len(line[0]), "^" * max(1, len(line[1])))


def _groups(verdict: Verdict, first: Difference | None, width: int) -> _List:
    groups, advice = verdict.groups, ""
    answers = {each.number: each for each in verdict.differences}
    if any(
        each.answered and len({*each.status}) == 1 and not (each.noise or each.has_fatal)
        for each in answers.values()
    ):
        what, which = "a group that", ("--groups", "N")
        if len(answers) == len(groups) == 1:
            what, which = "what", ("--requests", str(groups[0].example))
        command = work.accept(verdict, *which)
        advice = render(Styled(f"To accept {what} you have reviewed: {command}", "dim"))
    if len(answers) == len(groups) == 1 and not (groups[0].why or groups[0].more):
        return _List("", [], 0, advice)  # it has been shown
    items = []
    for position, group in enumerate(groups[:_MOST_LISTED], 1):
        example = answers[group.example]
        has_been_shown = example is first and sum(first.number in g.marks for g in groups) == 1
        lead, where = f"  {position}. ", f" ({sentences.requests(group)})"
        gist, title = _gist(group), group.title
        if gist and len(title) > width // 2:
            title = f"{title[: width // 2 - 3]}..."
        details = _details(verdict, group, None if has_been_shown else example, width)
        full = render(lead, Styled(group.title, "bold"), where) + "".join(details)
        items.append(_Item(_within(width, lead, Styled(title, "bold"), where, gist), full))
    return _List(
        render(f"{count(len(groups), 'group')} of differences:"), items, len(groups), advice
    )


def _gist(group: Group) -> str:
    if group.errors:
        error = group.errors[0].error
        return f": {error.message if error.is_fatal else error}"
    return f": suspect {group.suspect.file}:{group.suspect.line}" if group.suspect else ""


def _details(
    verdict: Verdict, group: Group, example: Difference | None, width: int
) -> Iterator[str]:
    if group.why:
        yield render(_INDENT, group.why)
    places = [work.place(each) for each in group.errors[:1]]
    fix = next((each.fix for each in verdict.forecast if work.place(each.cause) in places), "")
    if fix:
        yield render(_INDENT, fix)
    if group.more:
        yield render(_INDENT, f"Also: {'; '.join(group.more)}")
    if example and not group.knock_on:
        yield _within(width, _INDENT, example.title)
        yield from _blame(group.errors[:1], group.suspect, _INDENT, width)
        yield from () if example.has_fatal else _diff(group.rows, _INDENT, 2, width)
        yield from (render(_INDENT, Styled(said, "yellow")) for said in sentences.remarks(example))
        yield render(_INDENT, Styled(f"Repeat it: {work.repeat(verdict, example.number)}", "dim"))


def _work(verdict: Verdict, width: int) -> _List:
    """The lines that fail already are among the groups."""
    lines = [each for each in work.lines(verdict) if each.state != "fails"]
    advice = ""
    if broken := [each.cause.error.file for each in lines if each.state == "cannot run"]:
        command = work.accept(verdict, "--files", broken[0])
        advice = render(Styled(f"To accept a file or a folder that is never run: {command}", "dim"))
    heading = f"Code that PHP {short(verdict.php)} cannot run, most requests first:"
    folded = work.folded(lines)
    items = [_line(first, len(rest), width) for first, *rest in folded[:_MOST_LISTED]]
    return _List(render(Styled(heading, "bold")), items, len(folded), advice)


def _line(each: Work, others: int, width: int) -> _Item:
    error, (_, *source) = each.cause.error, sentences.cause(each.cause)
    why = f" (forecast, {count(len(each.requests), 'request')})" if each.requests else ""
    more = f" and {count(others, 'more line')}" * bool(others)
    lead = (
        f"  {error.file}:{error.line}{why}{more}: ",
        Styled(error.message, "yellow" if why else "red"),
    )
    details = [_within(width, "    ", line) for line in source]
    details += [render(f"      {each.fix}")] * bool(each.fix)
    return _Item(_within(width, *lead), _within(2 * width, *lead) + "".join(details))


def _suggestions(verdict: Verdict) -> Iterator[str]:
    if not verdict.suggestions:
        return
    normalizers = [json.dumps(normalizer.as_written()) for normalizer in verdict.suggestions]
    learn = f"To hide the noise, run `{work.command(verdict, 'replay:learn')}`"
    if len(normalizers) > _MOST_NORMALIZERS or max(map(len, normalizers)) > _NORMALIZER_WIDTH:
        yield render(f"{learn}.")
        return
    yield render(f"{learn}, or add to `normalize`:")
    yield from (render(f"  {normalizer}") for normalizer in normalizers)


def _facts(verdict: Verdict, baseline: Files, hop: Files) -> Iterator[str]:
    yield from (render(Styled(caution, "yellow")) for caution in sentences.cautions(verdict))
    facts = [sentences.basis(verdict), sentences.reach(verdict), *sentences.writes(verdict)]
    if errors := [each for each in verdict.logged if each.cause.error.level != "log"]:
        facts.append(
            f"PHP logged {count(sum(each.times for each in errors), 'error')} "
            f"({len(errors):,} distinct, "
            f"{sum(each.new for each in errors):,} new): {hop['php-errors.txt']}"
        )
    facts += sentences.old_errors(verdict)
    if verdict.differences:
        facts.append(
            f"Every difference: {shlex.join(['diff', str(baseline['txt']), str(hop['txt'])])}"
        )
    facts.append(f"Report: {hop['html']}")
    yield from (render(Styled(fact, "dim")) for fact in facts)
