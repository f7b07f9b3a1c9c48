"""Finds the values that vary between runs of the old app, and the shape of each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from pipeline.compare import diff

# A value, as coarsely as it can be told from the markup around it.
_VALUES = re.compile(rb"&#?\w{1,10};|(?:[\w+/.%=:~-]|\\/)+|[ \t]+|.", re.DOTALL)
_IS_VALUE = re.compile(rb"(?:[\w+/.%=:~-]|\\/)+")
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_NUMBER = r"\d+(?:\.\d+)?(?:[eE]-\d+)?"
_TIME = r"\d\d?:\d\d(?::\d\d)?(?:\.\d+)?"
_DATE = r"\d{4}-\d\d-\d\d"
_BCRYPT = r"[./A-Za-z0-9]{53}"
_PIECES = re.compile(
    rf"{_UUID}|{_DATE}|{_TIME}|%[0-9A-F]{{2}}|{_NUMBER}(?![0-9a-fA-F.]|[A-Za-z]+\d|[A-Za-z]{{4}})|[A-Za-z0-9]+|.".encode()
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
    repeats: bool  # two runs agreed, so agreeing elsewhere may be chance too


@dataclass
class Findings:
    spots: list[Spot]
    trouble: str = ""  # what varies in a way that no normalizer should hide


def find(texts: Sequence[bytes]) -> Findings:
    """`texts` is one part of one answer, as each run gave it."""
    first, found = texts[0], Findings([])
    seen: dict[tuple[int, int], list[bytes]] = {}
    for other in (text for text in texts if text != first):
        changed, trouble = _changed_values(first, other)
        found.trouble = found.trouble or trouble
        for span, value in changed:
            seen.setdefault(span, []).append(value)
    for (start, end), values in sorted(seen.items()):
        samples = [first[start:end]] * (len(texts) - len(values)) + values
        spots = list(_spots(start, samples))
        if not spots or (found.spots and found.spots[-1].end > start):
            found.trouble = found.trouble or "words that change, such as a random pick"
        else:
            found.spots += [_with_its_date(first, spot) for spot in spots]
    if found.trouble:  # a number beside a random pick belongs to the pick: it is content
        found.spots = [spot for spot in found.spots if spot.noun != "a number"]
    return found


def _with_its_date(text: bytes, spot: Spot) -> Spot:
    """The date before a time that varies is steady only until midnight."""
    if spot.shape == _TIME and _all_like(
        f"{_DATE}[ T]", [text[max(0, spot.start - 11) : spot.start]]
    ):
        return Spot(spot.start - 11, spot.end, f"{_DATE}[ T]{_TIME}", "a time", spot.repeats)
    return spot


def _changed_values(old: bytes, new: bytes) -> tuple[list[tuple[tuple[int, int], bytes]], str]:
    a, b = old.split(b"\n"), new.split(b"\n")
    starts = list(accumulate((len(line) + 1 for line in a), initial=0))
    values, trouble = [], ""
    for i, j, k, m in diff.blocks(a, b):
        pairs = zip(range(i, j), a[i:j], b[k:m], strict=True) if j - i == m - k else ()
        trouble = trouble if pairs else "lines that come and go, or change places"
        for number, was, now in pairs:
            at = starts[number]
            for start, end, value in _changed_in_line(was, now):
                if _IS_VALUE.fullmatch(was[start:end]) and _IS_VALUE.fullmatch(value):
                    values.append(((at + start, at + end), value))
                else:
                    trouble = "text that changes, such as a random pick"
    # A value that another spot had in the other run has only moved.
    were, are = {old[start:end] for (start, end), _ in values}, {value for _, value in values}
    moved = were & are if len(were & are) > 1 else set()
    if moved or (trouble and sorted(a) == sorted(b)):
        trouble = "the same items in another order, such as a shuffled list"
    return [(span, value) for span, value in values if value not in moved], trouble


def _changed_in_line(old: bytes, new: bytes) -> Iterator[tuple[int, int, bytes]]:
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
    repeats = len(set(samples)) < len(samples)
    if _all_like(_BCRYPT, samples):
        yield Spot(start, start + 53, _BCRYPT, "a password hash", repeats)
        return
    columns = list(zip(*(split := [_PIECES.findall(sample) for sample in samples]), strict=False))
    varying = [column for column in columns if len(set(column)) > 1]
    if len({len(pieces) for pieces in split}) == 1 and all(map(_shape, varying)):
        for column in columns:
            if shape := len(set(column)) > 1 and _shape(column):
                kept, text, noun = shape
                yield Spot(
                    start + kept, start + len(column[0]), text, noun, len(set(column)) < len(column)
                )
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
        yield Spot(start, start + len(middles[0]), _BASE64 + _repeat(sizes), "a token", repeats)


def _all_like(regex: str, values: Sequence[bytes]) -> bool:
    return all(re.fullmatch(regex.encode(), value) for value in values)


def _common(lists: list[list[bytes]]) -> int:
    """How many pieces all the lists start with."""
    differing = (at for at, column in enumerate(zip(*lists, strict=False)) if len(set(column)) > 1)
    return next(differing, min(map(len, lists)))


def _repeat(sizes: set[int]) -> str:
    return (
        f"{{{max(sizes)}}}" if len(sizes) == 1 else f"{{{max(1, min(sizes) - 4)},{max(sizes) + 4}}}"
    )


def _shape(samples: Sequence[bytes]) -> tuple[int, str, str] | None:
    """How many bytes at the start are steady, the pattern for the rest, and its name."""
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
