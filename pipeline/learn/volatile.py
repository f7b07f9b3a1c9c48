"""Finds the values that vary between runs of the old app, and the shape of each."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from rapidfuzz.distance import Levenshtein

from pipeline import diff

# A value, as coarsely as it can be told from the markup around it.
_VALUES = re.compile(rb"&#?\w{1,10};|(?:[\w+/.%=:~-]|\\/)+|[ \t]+|.", re.DOTALL)
_IS_VALUE = re.compile(rb"(?:[\w+/.%=:~-]|\\/)+")
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_NUMBER = r"\d+(?:\.\d+)?(?:[eE]-\d+)?"
_TIME = r"\d\d?:\d\d(?::\d\d)?(?:\.\d+)?"
_DATE = r"\d{4}-\d\d-\d\d"
_DAY = r"(?:[A-Z][a-z]{2,8},? )?"
_DATES_BEFORE_A_TIME = (
    rf"{_DATE}[ T]",
    rf"{_DAY}[A-Z][a-z]{{2,8}} \d\d?,? \d{{4}},? (?:at )?",
    rf"{_DAY}\d\d? [A-Z][a-z]{{2,8}},? \d{{4}},? (?:at )?",
    r"\d{1,4}[./]\d\d?[./]\d{1,4},? ",
)
_HALF_OF_DAY = r" ?[AaPp][Mm]\b"
_SHUFFLED = "the same items in another order, such as a shuffled list"
_NEAR = 200  # bytes
Span = tuple[int, int]
_GIBBERISH = r'[^"<>\s]{12,128}'
_WHOLE_SECONDS = re.compile(rb"(?:\d\d?:\d\d:\d\d|\d{10})\.(?=\d+$)|\d{10}(?=\d{3}$)")
_BCRYPT = r"[./A-Za-z0-9]{53}"
_PIECES = re.compile(
    (
        rf"{_UUID}|{_DATE}|(?<=\d)T(?=\d\d:)|{_TIME}|%[0-9A-F]{{2}}|"
        rf"{_NUMBER}(?![0-9a-fA-F.]|[A-Za-z]+\d|[A-Za-z]{{4}})|[A-Za-z0-9]+|."
    ).encode()
)
_WORD = r"[A-Z]?[a-z]{1,14}(?:[A-Z][a-z]{2,14})*|[A-Z]{1,14}"
_BASE64 = r"(?:[\w+/.=-]|\\/|%[0-9A-F]{2})"


@dataclass(frozen=True)
class Spot:
    """A value in the first run's text."""

    start: int
    end: int
    shape: str  # a PCRE pattern
    noun: str  # the shape in words
    samples: frozenset[bytes] = frozenset()  # of a number: what each run had

    @property
    def is_number(self) -> bool:
        return self.shape == _NUMBER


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
    for (start, end), values in sorted(seen.items()):
        samples = [first[start:end]] * (len(texts) - len(values)) + values
        spots = list(_spots(start, samples))
        if not spots or (found.spots and found.spots[-1].end > start):
            found.note("words that change, such as a random pick", (start, end))
        else:
            found.spots += [_with_its_date(first, spot) for spot in spots]
    found.troubled = _joined(found.troubled)
    # A value beside a random pick, such as its price, is part of the pick: it is content.
    beside = {s for s in found.spots if found.is_troubled(s.start, _NEAR if s.is_number else 24)}
    found.spots = [spot for spot in found.spots if spot not in beside]
    found.troubled = _joined(found.troubled + [(spot.start, spot.end) for spot in beside])
    return found


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return joined


def _with_its_date(text: bytes, spot: Spot) -> Spot:
    """The date around a time that varies is steady only until noon or midnight."""
    if spot.shape != _TIME:
        return spot
    start, end, shape = spot.start, spot.end, spot.shape
    for date in _DATES_BEFORE_A_TIME:
        if match := re.search(f"{date}\\Z".encode(), text[max(0, start - 40) : start]):
            start, shape = start - len(match[0]), date + shape
            break
    if match := re.match(_HALF_OF_DAY.encode(), text[end : end + 4]):
        end, shape = end + len(match[0]), shape + _HALF_OF_DAY
    return Spot(start, end, shape, spot.noun)


def _changed_values(old: bytes, new: bytes, found: Findings) -> list[tuple[Span, bytes]]:
    a, b = old.split(b"\n"), new.split(b"\n")
    starts = list(accumulate((len(line) + 1 for line in a), initial=0))
    values, is_shuffled = [], sorted(a) == sorted(b)
    for i, j, k, m in diff.blocks(a, b):
        if is_shuffled or j - i != m - k:
            found.note(
                _SHUFFLED if is_shuffled else "lines that come and go", (starts[i], starts[j])
            )
            continue
        for at, was, now in zip(starts[i:j], a[i:j], b[k:m], strict=True):
            for start, end, value in _changed_in_line(was, now):
                pair = (was[start:end], value)
                if all(map(_IS_VALUE.fullmatch, pair)) or _are_gibberish(*pair):
                    values.append(((at + start, at + end), value))
                else:
                    found.note("text that changes, such as a random pick", (at + start, at + end))
    # Values that other places had in the other run have only moved. A few small numbers can meet
    # by chance.
    were = {old[start:end] for (start, end), _ in values}
    moved = were & {value for _, value in values}
    if len(moved) < 2 or (len(moved) * 3 < len(were) and all(len(value) < 4 for value in moved)):
        return values
    kept = [
        (span, value)
        for span, value in values
        if value not in moved and old[slice(*span)] not in moved
    ]
    found.note(_SHUFFLED, *{span for span, _ in values} - {span for span, _ in kept})
    return kept


def _are_gibberish(old: bytes, new: bytes) -> bool:
    """Such as two generated passwords: symbols at random, and next to nothing in common."""
    return (
        _all_like(_GIBBERISH, (old, new))
        and not all(map(_IS_VALUE.fullmatch, (old, new)))
        and Levenshtein.normalized_similarity(old, new) < 0.35
    )


def _changed_in_line(old: bytes, new: bytes) -> Iterator[tuple[int, int, bytes]]:
    a, b = old.split(b'"'), new.split(b'"')
    at = 0
    for was, now in zip(a, b, strict=True) if len(a) == len(b) else [(old, new)]:
        if at and _are_gibberish(was, now):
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


def _spots(start: int, samples: list[bytes]) -> Iterator[Spot]:
    """Narrows a value down to the pieces of it that vary. Yields nothing if one is a word."""
    if not all(map(_IS_VALUE.fullmatch, samples)):
        if len(set(samples)) == len(samples):
            yield Spot(start, start + len(samples[0]), _GIBBERISH, "random symbols")
        return
    if _all_like(_BCRYPT, samples):
        yield Spot(start, start + 53, _BCRYPT, "a password hash")
        return
    columns = list(zip(*(split := [_PIECES.findall(sample) for sample in samples]), strict=False))
    varying = [column for column in columns if len(set(column)) > 1]
    if len({len(pieces) for pieces in split}) == 1 and all(map(_shape, varying)):
        for column in columns:
            if shape := len(set(column)) > 1 and _shape(column):
                kept, text, noun = shape
                yield Spot(start + kept, start + len(column[0]), text, noun, frozenset(column))
            start += len(column[0])
        return
    # The pieces do not line up, so the separators vary too: base64 or its kin.
    lead = _common(split)
    tail = _common([pieces[lead:][::-1] for pieces in split])
    middles = [b"".join(pieces[lead : len(pieces) - tail]) for pieces in split]
    words = rf"(?:(?:{_WORD}|\d+)(?:[\W_]++|$))+"  # a slug or a path, not a token
    if _all_like(f"{_BASE64}{{10,}}", middles) and not _all_like(words, middles):
        start += len(b"".join(split[0][:lead]))
        sizes = {len(re.findall(_BASE64.encode(), middle)) for middle in middles}
        yield Spot(start, start + len(middles[0]), _BASE64 + _repeat(sizes), "a token")


def _all_like(regex: str, values: Sequence[bytes]) -> bool:
    return all(re.fullmatch(regex.encode(), value) for value in values)


def _common(lists: list[list[bytes]]) -> int:
    """How many pieces all the lists start with."""
    differing = (at for at, column in enumerate(zip(*lists, strict=False)) if len(set(column)) > 1)
    return next(differing, min(map(len, lists)))


def _repeat(sizes: set[int]) -> str:
    if len(sizes) == 1:
        return f"{{{max(sizes)}}}"
    return f"{{{max(1, min(sizes) - 4)},{max(sizes) + 4}}}"


def _shape(samples: Sequence[bytes]) -> tuple[int, str, str] | None:
    """How many bytes at the start are steady, the pattern for the rest, and its name."""
    # Under the pinned clock only the fraction of a second varies. The rest is to be compared.
    wholes = {match and match[0] for match in map(_WHOLE_SECONDS.match, samples)}
    if len(wholes) == 1 and (whole := wholes.pop()):
        return len(whole), r"\d+" if whole.endswith(b".") else r"\d{3}", "a fraction of a second"
    for regex, noun in (
        (_UUID, "a UUID"),
        (_DATE, "a date"),
        (_TIME, "a time"),
        (_NUMBER, "a number"),
    ):
        if _all_like(regex, samples):
            return 0, regex, noun
    # uniqid('order') has no separator after its prefix.
    prefix = re.match(rb"[A-Za-z]*[g-zG-Z]|", samples[0])
    kept = (
        len(prefix[0]) if prefix and all(sample.startswith(prefix[0]) for sample in samples) else 0
    )
    rest = [sample[kept:] for sample in samples]
    sizes = {len(sample) for sample in rest}
    if kept and _all_like(r"\d+", rest):
        return kept, _NUMBER, "a number"
    for digits in ("[0-9a-f]", "[0-9A-F]"):
        if _all_like(f"{digits}{{4,}}", rest) and not _all_like("[A-Za-z]+", rest):
            return kept, digits + _repeat(sizes), f"{max(sizes)} hex digits"
    sizes = {len(sample) for sample in samples}
    if _all_like("[A-Za-z0-9]{6,}", samples) and not _all_like(_WORD, samples):
        # A base64 token need not show its + and / in a few samples.
        return 0, (_BASE64 if len(sizes) == 1 else "[A-Za-z0-9]") + _repeat(sizes), "a token"
    return None
