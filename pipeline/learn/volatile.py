"""Finds the values that vary between runs of the old app, in any kind of text."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from rapidfuzz.distance import Levenshtein

from pipeline import diff
from pipeline.learn import values
from pipeline.learn.shapes import NUMBER, all_like
from pipeline.learn.values import VALUE, Spot

_SHUFFLED = "the same items in another order, such as a shuffled list"
# Each value, as coarsely as it can be told from the markup around it.
_VALUES = re.compile(
    rf"&#?\w{{1,10}};|%(?:22|7[BD])|(?:(?!%22){values.IN_A_VALUE})+|[ \t]+|.".encode()
)
_IN_A_VALUE = re.compile(rb"[\w+/.%=:~\\-]")
_QUOTES = re.compile(rb"""["']""")
# As serialize() writes it before a string, and as a binary file is described.
_LENGTH = re.compile(rb's:(\d+):"[^"]*\Z|shown, (\d+) bytes, sha256 \Z')
_NEAR = 200  # bytes
Span = tuple[int, int]


@dataclass
class Findings:
    spots: list[Spot] = field(default_factory=list)
    # What varies in a way that no shape describes, and where.
    trouble: str = ""
    troubled: list[Span] = field(default_factory=list)

    def note(self, trouble: str, *spans: Span) -> None:
        self.trouble = _SHUFFLED if _SHUFFLED in (trouble, self.trouble) else trouble
        self.troubled += spans

    def is_troubled(self, at: int, margin: int = 0) -> bool:
        """Needs `troubled` to be in order, with no overlaps."""
        position = bisect_right(self.troubled, (at + margin, math.inf)) - 1
        return position >= 0 and at - margin <= self.troubled[position][1]


def find(texts: Sequence[bytes]) -> Findings:
    """`texts` is one part of one answer, as each run gave it."""
    first, found = texts[0], Findings()
    seen: dict[Span, list[bytes]] = {}
    for other in (text for text in texts if text != first):
        for span, value in _changed_values(first, other, found):
            seen.setdefault(span, []).append(value)
    for (start, end), others in sorted(seen.items()):
        samples = [first[start:end]] * (len(texts) - len(others)) + others
        spots = values.spots(first, start, samples)
        if not spots or (found.spots and found.spots[-1].end > spots[0].start):
            found.note("words that change, such as a random pick", (start, end))
        else:
            found.spots += spots
    found.troubled = _joined(found.troubled)
    # A value beside a random pick, such as its price, is part of the pick: it is content.
    beside = {s for s in found.spots if found.is_troubled(s.start, _NEAR * (s.kind == NUMBER))}
    found.spots = _with_lengths(first, [spot for spot in found.spots if spot not in beside])
    found.troubled = _joined(found.troubled + [(spot.start, spot.end) for spot in beside])
    return found


def _with_lengths(text: bytes, spots: list[Spot]) -> list[Spot]:
    """A value that varies may vary in length, also where these samples do not."""
    by_start = {spot.start: spot for spot in spots}
    for spot in spots:
        if length := _LENGTH.search(text, max(0, spot.start - 500), spot.start):
            start, end = length.span(length.lastindex or 0)
            known = by_start.get(start, Spot(start, end, NUMBER, "", "a length"))
            shape = rf"\d{{{max(1, end - start - 1)},{end - start + 1}}}"
            by_start[start] = replace(known, shape=shape, has_a_size=False)
    return [by_start[start] for start in sorted(by_start)]


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return joined


def _changed_values(old: bytes, new: bytes, found: Findings) -> list[tuple[Span, bytes]]:
    a, b = old.split(b"\n"), new.split(b"\n")
    starts = list(accumulate((len(line) + 1 for line in a), initial=0))
    changed, is_shuffled = [], len(old) == len(new) and sorted(a) == sorted(b)
    for i, j, k, m in diff.blocks(a, b):
        if is_shuffled or j - i != m - k:
            trouble = _SHUFFLED if is_shuffled else "lines that come and go"
            found.note(trouble, (starts[i], starts[j]))
            continue
        for at, was, now in zip(starts[i:j], a[i:j], b[k:m], strict=True):
            for start, end, value in _changed_in_line(was, now):
                pair = (was[start:end], value)
                if all(map(VALUE.fullmatch, pair)) or _are_gibberish(*pair):
                    changed.append(((at + start, at + end), value))
                else:
                    found.note("text that changes, such as a random pick", (at + start, at + end))
    # Values that other places had in the other run have only moved. A few small numbers can meet
    # by chance.
    were = {old[start:end] for (start, end), _ in changed}
    moved = were & {value for _, value in changed}
    if len(moved) < 2 or (len(moved) * 3 < len(were) and all(len(value) < 4 for value in moved)):
        return changed
    kept = [
        (span, value)
        for span, value in changed
        if value not in moved and old[slice(*span)] not in moved
    ]
    found.note(_SHUFFLED, *{span for span, _ in changed} - {span for span, _ in kept})
    return kept


def _are_gibberish(old: bytes, new: bytes) -> bool:
    """Such as two salts or generated passwords: symbols at random, and little in common."""
    is_a_salt = 12 <= len(old) == len(new) <= 300 and (old + new).count(b" ") * 8 < len(old)
    filler = b"x" * (len(old) == len(new))  # then the places of the symbols count too
    return (
        (is_a_salt or all_like(r"[^<>\s]{12,128}", (old, new)))
        and not _QUOTES.search(old + new)
        and _IN_A_VALUE.sub(filler, old) != _IN_A_VALUE.sub(filler, new)
        and Levenshtein.normalized_similarity(old, new) < 0.35
    )


def _changed_in_line(old: bytes, new: bytes) -> Iterator[tuple[int, int, bytes]]:
    a, b = _QUOTES.split(old), _QUOTES.split(new)
    at = 0
    for was, now in zip(a, b, strict=True) if len(a) == len(b) else [(old, new)]:
        if was != now and at and _are_gibberish(was, now):
            yield at, at + len(was), now
        elif was != now:
            yield from ((at + i, at + j, value) for i, j, value in _changed_in_text(was, now))
        at += len(was) + 1


def _changed_in_text(old: bytes, new: bytes) -> Iterator[tuple[int, int, bytes]]:
    a, b = _VALUES.findall(old), _VALUES.findall(new)
    if len(a) != len(b):
        yield from ((i, j, new[k:m]) for i, j, k, m in diff.in_bytes(a, b))
        return
    at = 0
    for was, now in zip(a, b, strict=True):
        if was != now:
            yield at, at + len(was), now
        at += len(was)
