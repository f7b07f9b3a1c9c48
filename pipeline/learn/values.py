"""Narrows a value that varies down to the pieces of it that do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from pipeline.compare import build
from pipeline.learn import shapes
from pipeline.learn.shapes import (
    A_TOKEN,
    ANY_NUMBER,
    DATE,
    NUMBER,
    PADDING,
    SIGN,
    TIME_OF_DAY,
    TOKEN,
    Shape,
    all_like,
)

IN_A_VALUE = r"(?:[\w+/.%=:~-]|\\/)"
VALUE = re.compile(f"{IN_A_VALUE}+".encode())
_PIECES = re.compile(
    (
        rf"{shapes.UUID}|{DATE}|(?<=\d)T(?=\d\d:)|{TIME_OF_DAY}|%[0-9A-F]{{2}}|"
        rf"{ANY_NUMBER}(?![0-9a-fA-F.]|[A-Za-z]+\d|[A-Za-z]{{4}})|[A-Za-z0-9]+|."
    ).encode()
)
_DAY = r"(?:[A-Z][a-z]{2,8},? )?"
DATES_BEFORE_A_TIME = (
    rf"{DATE}[ T]",
    rf"{_DAY}[A-Z][a-z]{{2,8}} \d\d?,? \d{{4}},? (?:at )?",
    rf"{_DAY}\d\d? [A-Z][a-z]{{2,8}},? \d{{4}},? (?:at )?",
    r"\d{1,4}[./]\d\d?[./]\d{1,4},? ",
)
_HALF_OF_DAY = r" ?[AaPp][Mm]\b"
_BEFORE_A_HASH = re.compile(
    rb"\$(?:2\w\$(?P<cost>\d\d\$)|(?:[PH156]|apr1|argon2\w+)\$(?:[^$\s]+\$){0,3})\Z"
)
_IN_A_HASH = r"(?:[./+A-Za-z0-9]|\\/)"
_HASH = re.compile(f"{_IN_A_HASH}*".encode())
_SHARDED = re.compile(rb"(?<![\w.])((?:[0-9a-f]{1,3}/){1,4})([0-9a-f]{8,})")
_BASE64 = re.compile(rf"((?:[A-Za-z0-9]|{SIGN}){{20,}}+){PADDING}(?!\w)|%[0-9A-F]{{2}}".encode())
_BETWEEN_PIECES = re.compile(f"{SIGN}|[_-]".encode())
_A_PROCESS = re.compile(rb"(?i)(?:pid|process)\W{0,9}\Z")
_Samples = tuple[bytes, ...]
_Whole = tuple[Shape, list[re.Match[bytes]]]  # and where each sample has it


@dataclass(frozen=True)
class Spot:
    """A value in the first run's text."""

    start: int
    end: int
    kind: str
    shape: str  # a pattern; for a number, one of any size
    noun: str
    samples: _Samples = ()  # what each run had
    item: str = ""  # of a list in no order: a pattern for each of its items
    has_a_size: bool = False  # of a number: whether the next one must be about as large


def spots(text: bytes, start: int, samples: Sequence[bytes]) -> list[Spot]:
    """The first sample stands in the text at `start`. Nothing is found if one is a word."""
    found = _hash(text[max(0, start - 120) : start], samples) or _in(tuple(samples)) or ()
    return [_in_its_place(text, spot) for spot in _moved(found, start)]


def _hash(before: bytes, samples: Sequence[bytes]) -> list[Spot] | None:
    """What follows `$2y$10$` and the like, which may have any of its letters in any place."""
    if not (scheme := _BEFORE_A_HASH.search(before)):
        return None
    hashes = tuple(found[0] for each in samples if (found := _HASH.match(each)))
    sizes = {len(each.replace(b"\\/", b"/")) for each in hashes}
    rest = _in(tuple(_HASH.sub(b"", each, 1) for each in samples))
    if len(sizes) > 1 or len({*hashes}) < 2 or rest is None:
        return None
    cost = scheme["cost"] or b""  # PHP 8.4 raised the default
    shape = r"\d\d\$" * bool(cost) + f"{_IN_A_HASH}{{{sizes.pop()}}}"
    spot = Spot(-len(cost), len(hashes[0]), TOKEN, shape, "a password hash", hashes)
    return [spot, *_moved(rest, spot.end)]


def _in_its_place(text: bytes, spot: Spot) -> Spot:
    if spot.kind == NUMBER:
        # A busy machine takes a hundred times as long, and has other process ids.
        is_free = build.is_measured(text, spot.start, spot.end)
        is_free |= bool(_A_PROCESS.search(text, max(0, spot.start - 20), spot.start))
        return replace(spot, has_a_size=not is_free)
    return _with_its_date(text, spot) if spot.shape == TIME_OF_DAY else spot


def _with_its_date(text: bytes, spot: Spot) -> Spot:
    """The date around a time that varies is steady only until noon or midnight."""
    start, end, shape = spot.start, spot.end, spot.shape
    for date in DATES_BEFORE_A_TIME:
        if match := re.search(f"{date}\\Z".encode(), text[max(0, start - 40) : start]):
            start, shape = start - len(match[0]), date + shape
            break
    if match := re.match(_HALF_OF_DAY.encode(), text[end : end + 4]):
        end, shape = end + len(match[0]), shape + _HALF_OF_DAY
    return replace(spot, start=start, end=end, shape=shape)


def _spot(shape: Shape, samples: _Samples) -> Spot:
    values = tuple(sample[shape.kept :] for sample in samples)
    return Spot(shape.kept, len(samples[0]), shape.kind, shape.pattern, shape.noun, values)


def _moved(found: Sequence[Spot], by: int) -> list[Spot]:
    return [replace(spot, start=spot.start + by, end=spot.end + by) for spot in found]


@lru_cache(4096)  # a session's token is on every page
def _in(samples: _Samples) -> Sequence[Spot] | None:
    if len(set(samples)) == 1:
        return ()
    if not all(map(VALUE.fullmatch, samples)):
        is_random = len(set(samples)) == len(samples) and all(samples)
        return [_spot(shapes.symbols(samples), samples)] if is_random else None
    if whole := _sharded(samples) or _base64(samples):
        shape, places = whole
        before = _in(tuple(each.string[: each.start()] for each in places))
        after = _in(tuple(each.string[each.end() :] for each in places))
        if before is not None and after is not None:
            middle = _spot(shape, tuple(each[0] for each in places))
            return [*before, *_moved([middle], places[0].start()), *_moved(after, places[0].end())]
    split = [_PIECES.findall(sample) for sample in samples]
    return _piece_by_piece(samples, split) or _as_one_token(samples, split)


def _piece_by_piece(samples: _Samples, split: list[list[bytes]]) -> list[Spot]:
    found: list[Spot] = []
    at = 0
    for column in zip(*split, strict=True) if len({*map(len, split)}) == 1 else ():
        if len(set(column)) > 1:
            if (shape := shapes.of(column)) is None:
                return []
            (spot,) = _moved([_spot(shape, column)], at)
            last = found[-1] if found else spot
            gap = samples[0][last.end : spot.start]
            # Base64 tokens may have as many slashes by chance, and so seem to be made of pieces.
            if A_TOKEN in (last.noun, spot.noun) and _BETWEEN_PIECES.fullmatch(gap):
                both = tuple(map(gap.join, zip(last.samples, spot.samples, strict=True)))
                (spot,) = _moved([_spot(shapes.token(both), both)], found.pop().start)
            found.append(spot)
        at += len(column[0])
    return found


def _as_one_token(samples: _Samples, split: list[list[bytes]]) -> list[Spot] | None:
    """The pieces do not line up, so the separators vary too."""
    lead = _common(split)
    tail = _common([pieces[lead:][::-1] for pieces in split])
    middles = tuple(b"".join(pieces[lead : len(pieces) - tail]) for pieces in split)
    words = rf"(?:(?:{shapes.WORD}|\d+)(?:[\W_]++|$))+"  # a slug or a path, not a token
    shape = shapes.of(middles)
    if all_like(f"{shapes.IN_A_TOKEN}{{10,}}", middles) and not all_like(words, middles):
        shape = shape or shapes.token(middles)
    return shape and _moved([_spot(shape, middles)], len(b"".join(split[0][:lead])))


def _common(lists: list[list[bytes]]) -> int:
    """How many pieces all the lists start with."""
    differing = (at for at, column in enumerate(zip(*lists, strict=False)) if len(set(column)) > 1)
    return next(differing, min(map(len, lists)))


def _base64(samples: _Samples) -> _Whole | None:
    """Whole, as samples may share a sign by chance, and padding comes and goes."""
    runs = [[each for each in _BASE64.finditer(sample) if each[1]] for sample in samples]
    for found in zip(*runs, strict=True) if len({*map(len, runs)}) == 1 else ():
        words = [re.split(SIGN.encode(), each[1]) for each in found]
        is_padded = all(each[0] != each[1] for each in found)
        is_a_path = any(len(word) > 2 * is_padded for word in {*words[0]}.intersection(*words))
        is_mixed = found[0][1].lower() != found[0][1] != found[0][1].upper()
        has_signs = not all(each[0].isalnum() for each in found)
        if has_signs and is_mixed and not is_a_path and max(map(len, words[0])) > 3:
            return shapes.base64([each[1] for each in found]), [*found]
    return None


def _sharded(samples: _Samples) -> _Whole | None:
    """The folders of a/3/a3f9..., which a few samples cannot tell from numbers or constants."""
    for found in zip(*map(_SHARDED.finditer, samples), strict=False):
        are_derived = all(each[2].startswith(each[1].replace(b"/", b"")) for each in found)
        folders, names = ({each[group] for each in found} for group in (1, 2))
        if len(names) > 1 and (are_derived or len(folders) > 1):
            return Shape(TOKEN, f"[0-9a-f/]{{{len(found[0][0])}}}", "a random path"), [*found]
    return None
