"""Finds the text that is picked at random: each piece by itself, and never what lies between."""

import re
from collections.abc import Iterator, Sequence

from pipeline import diff
from pipeline.learn import anchor
from pipeline.learn.shapes import PICK
from pipeline.learn.values import Spot
from pipeline.learn.volatile import Findings

_MOST_PICKS = 12  # in one text
_LONGEST = 500  # bytes
_TAIL_BYTES = 60
_MARKUP = re.compile(rb'([<>"])')
# What the samples share may be chance, unless it is a label or has several words.
_LEAD = re.compile(rb"(?s).*(?:[:=|] ?|\S \S+ )|\s*")
_TAIL = re.compile(rb"(?s)(?:[,;|.] \S|&\w+=| \S+ \S).*|\s*\Z")


def find(texts: Sequence[bytes]) -> Findings:
    lines = [text.split(b"\n") for text in texts]
    found: list[Spot] = []
    at = 0
    for each in zip(*lines, strict=True) if len({*map(len, lines)}) == 1 else ():
        found += _in_line(at, each) if len({*each}) > 1 else ()
        at += len(each[0]) + 1
    are_short = all(len(sample) <= _LONGEST for spot in found for sample in spot.samples)
    by_run = zip(*(spot.samples for spot in found), strict=True)
    is_a_shuffle = len(found) > 2 and len({tuple(sorted(each)) for each in by_run}) == 1
    return Findings(found if are_short and not is_a_shuffle and len(found) <= _MOST_PICKS else [])


def _in_line(at: int, lines: Sequence[bytes]) -> Iterator[Spot]:
    split = [_MARKUP.split(line) for line in lines]
    if len({tuple(pieces[1::2]) for pieces in split}) > 1:  # the markup is part of the pick
        yield _spot(at, lines, r"[^\n]")
        return
    for samples in zip(*split, strict=True):
        if len({*samples}) > 1:
            yield _spot(at, samples, r'[^<>"\n]')
        at += len(samples[0])


def _spot(at: int, samples: Sequence[bytes], letter: str) -> Spot:
    first = samples[0]
    shared = first[: min(diff.shared(first, each) for each in samples)]
    lead = max(shared.rfind(b">") + 1, found.end() if (found := _LEAD.match(shared)) else 0)
    ends = [each[lead:][::-1] for each in samples]
    shared = ends[0][: min(diff.shared(ends[0], each) for each in ends)][::-1]
    tails = (found[0] for each in (_TAIL, re.compile(b"<.*")) if (found := each.search(shared)))
    tail = max(tails, key=len)
    picked = tuple(each[lead : len(each) - len(tail)] for each in samples)
    ending = anchor.pattern_for(tail[:_TAIL_BYTES]) + f"(?!{letter})" * (len(tail) <= _TAIL_BYTES)
    shape = rf"(?!Array\b){letter}{'+' if all(picked) else '*'}?(?={ending})"
    return Spot(at + lead, at + len(first) - len(tail), PICK, shape, "a random pick", picked)
