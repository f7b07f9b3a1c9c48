"""What changed between two texts: lines first, then the words within them."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

_WORDS = re.compile(rb"&#?\w{1,10};|\d+(?:\.\d+)?(?!\w)|[\w\x80-\xff]+|[ \t]+|.", re.DOTALL)
# Past this product of lengths, two stretches count as wholly different. No verdict depends on it.
_MOST_WORK = 4 * 10**9
_MOST_WORD_BYTES = 1 << 18
_LARGE = 1 << 20  # bytes
_CONTEXT = 2  # lines
Block = tuple[int, int, int, int]  # the start and the end in the old, and in the new


class Hunk(NamedTuple):
    """Changed lines, with the byte ranges that changed in them."""

    line: int  # in the old text, from 0
    old: bytes | None  # None when lines were only added
    new: bytes | None
    blocks: list[Block]
    before: list[bytes]  # unchanged lines around it
    after: list[bytes]


def blocks(old: Sequence[bytes], new: Sequence[bytes]) -> list[Block]:
    numbers: dict[bytes, int] = {}
    a, b = ([numbers.setdefault(item, len(numbers)) for item in side] for side in (old, new))
    start = shared(a, b)
    end = shared(a[start:][::-1], b[start:][::-1])
    a, b = a[start : len(a) - end], b[start : len(b) - end]
    if len(a) * len(b) > _MOST_WORK and len(a) != len(b):
        return [(start, start + len(a), start, start + len(b))]
    if len(a) * len(b) > _MOST_WORK:
        changes = [(at, at + 1, at, at + 1) for at in range(len(a)) if a[at] != b[at]]
    else:
        from rapidfuzz.distance import Levenshtein

        codes = Levenshtein.opcodes(a, b).as_list()
        changes = [(i, j, k, m) for tag, i, j, k, m in codes if tag != "equal"]
    found: list[Block] = []
    for i, j, k, m in changes:
        if found and (found[-1][1], found[-1][3]) == (start + i, start + k):
            i, _, k, _ = (at - start for at in found.pop())
        found.append((start + i, start + j, start + k, start + m))
    return found


def shared(a: Sequence[int] | bytes, b: Sequence[int] | bytes) -> int:
    """The length of the common start."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low


def word_blocks(old: bytes, new: bytes) -> list[Block]:
    """Byte ranges. Only the stretch from the first change to the last is split into words."""
    margin = 256  # so that no word is cut
    start = max(0, shared(old, new) - margin)
    end = max(0, shared_end(old, new, min(len(old), len(new)) - start) - 2 * margin)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) > _MOST_WORD_BYTES:
        inner = [(0, len(old), 0, len(new))]
        a, b = re.split(rb"(?<=[>,])", old), re.split(rb"(?<=[>,])", new)
        if len(a) > 1:
            inner = in_bytes(a, b)
    else:
        inner = in_bytes(_WORDS.findall(old), _WORDS.findall(new))
    return [(start + i, start + j, start + k, start + m) for i, j, k, m in inner]


def in_bytes(a: list[bytes], b: list[bytes]) -> list[Block]:
    at_a, at_b = (list(accumulate(map(len, side), initial=0)) for side in (a, b))
    return [(at_a[i], at_a[j], at_b[k], at_b[m]) for i, j, k, m in blocks(a, b)]


def shared_end(a: bytes, b: bytes, most: int) -> int:
    """The length of the common end. Neither text is copied."""
    low, high, view = 0, most, memoryview(b)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a.endswith(view[len(b) - middle :]) else (low, middle - 1)
    return low


def _around_the_changes(old: bytes, new: bytes) -> tuple[int, bytes, bytes]:
    """How many lines are left off at the start, and the rest. Context lines stay."""
    start = shared(old, new)
    end = len(old) - shared_end(old, new, min(len(old), len(new)) - start)
    for _ in range(_CONTEXT + 2):
        start = max(0, old.rfind(b"\n", 0, start))
        end = found if (found := old.find(b"\n", end + 1)) >= 0 else len(old)
    start += start > 0
    return old.count(b"\n", 0, start), old[start:end], new[start : len(new) - len(old) + end]


def hunks(old: bytes, new: bytes) -> Iterator[Hunk]:
    skipped = 0
    if min(len(old), len(new)) > _LARGE:
        skipped, old, new = _around_the_changes(old, new)
    a, b = old.split(b"\n") if old else [], new.split(b"\n") if new else []
    found = blocks(a, b)
    budget = _MOST_WORD_BYTES
    for position, (i, j, k, m) in enumerate(found):
        floor = min(i, found[position - 1][1] + _CONTEXT) if position else 0
        ceiling = found[position + 1][0] if position + 1 < len(found) else len(a)
        was, now = b"\n".join(a[i:j]), b"\n".join(b[k:m])
        inner = [(0, len(was), 0, len(now))]
        if i < j and k < m and (budget > 0 or j - i == 1):
            if max(j - i, m - k) == 1 or len(was) + len(now) < _MOST_WORD_BYTES:
                inner = word_blocks(was, now)
            budget -= len(was)
        around = a[max(floor, i - _CONTEXT) : i], a[j : min(ceiling, j + _CONTEXT)]
        yield Hunk(skipped + i, was if i < j else None, now if k < m else None, inner, *around)
