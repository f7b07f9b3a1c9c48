"""The single edits that turn one text into another.

A diff can often place an edit in several ways, and picks by what else has changed. These edits
are placed by the old text alone, so that each stays the same when another is mended.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pipeline import diff

_LONGEST_SLIDE = 200  # bytes
_LONGEST_GAP = 40
_MOST_IN_A_LIKE_TEXT = 5  # distinct edits, where they also cover most of it
_NUMBER = re.compile(rb"-?\d[\d.]*")
_INSIDE_A_WORD = re.compile(rb"[\w\x80-\xff]{2}")


class Edit(NamedTuple):
    at: int  # its offset in the old text
    old: bytes
    new: bytes
    hunk: int  # tells apart runs of changed lines

    @property
    def end(self) -> int:
        return self.at + len(self.old)


def single(text: bytes, hunks: Iterable[diff.Hunk]) -> list[Edit]:
    """`hunks` lead from `text` to the new one."""
    found: list[Edit] = []
    for edit in _located(text, hunks):
        if found and (joined := _joined(text, found[-1], edit)):
            found[-1] = joined
        else:
            found.append(edit)
    for position, edit in enumerate(found):
        if not (edit.old and edit.new):
            floor = found[position - 1].end if position else 0
            ceiling = found[position + 1].at if position + 1 < len(found) else len(text)
            found[position] = _settled(text, edit, floor, ceiling)
    return found


def _located(text: bytes, hunks: Iterable[diff.Hunk]) -> Iterator[Edit]:
    line = start = 0
    for number, hunk in enumerate(hunks):
        for _ in range(hunk.line - line):
            start = text.find(b"\n", start) + 1 or len(text) + 1
        line, old, new = hunk.line, hunk.old, hunk.new
        if old is not None and new is not None:
            blocks = _whole_if_unlike(old, new, hunk.blocks)
            yield from (Edit(start + i, old[i:j], new[k:m], number) for i, j, k, m in blocks)
            continue
        # Whole lines come or go with one line end, unless they are all of the text.
        at, lines = start, old or new or b""
        if text and start + (0 if old is None else len(old) + 1) <= len(text):
            lines += b"\n"
        elif start:
            at, lines = start - 1, b"\n" + lines
        yield Edit(at, b"", lines, number) if old is None else Edit(at, lines, b"", number)


def _whole_if_unlike(old: bytes, new: bytes, blocks: list[diff.Block]) -> list[diff.Block]:
    """Two texts that have little to do with each other share only spaces and brackets."""
    changed = sum(j - i + m - k for i, j, k, m in blocks)
    distinct = {(old[i:j], new[k:m]) for i, j, k, m in blocks}
    if len(distinct) > _MOST_IN_A_LIKE_TEXT and 3 * changed > len(old) + len(new):
        return [(blocks[0][0], blocks[-1][1], blocks[0][2], blocks[-1][3])]
    return blocks


def _joined(text: bytes, a: Edit, b: Edit) -> Edit | None:
    """One removal or addition that the diff has cut in two, as one."""
    is_removal = not (a.new or b.new)
    if b.at - a.end > _LONGEST_GAP or not (is_removal or not (a.old or b.old)):
        return None
    gap, first, second = text[a.end : b.at], a.old or a.new, b.old or b.new
    whole = first + gap + second
    if first == second == b'"' and _NUMBER.fullmatch(gap):
        return Edit(a.at, whole, gap, a.hunk) if is_removal else Edit(a.at, gap, whole, a.hunk)
    if whole.endswith(gap):
        at, moved = a.at, whole[: len(whole) - len(gap)]
    elif whole.startswith(gap):
        at, moved = a.at + len(gap), whole[len(gap) :]
    else:
        return None
    return Edit(at, moved, b"", a.hunk) if is_removal else Edit(at, b"", moved, a.hunk)


def _settled(text: bytes, edit: Edit, floor: int, ceiling: int) -> Edit:
    """A removal or an addition, slid to the first place where it reads best."""
    moved, size = edit.old or edit.new, len(edit.old or edit.new)
    before = text[max(floor, edit.at - _LONGEST_SLIDE) : edit.at]
    after = text[edit.end : min(ceiling, edit.end + _LONGEST_SLIDE)]
    whole = before + moved + after
    left = diff.shared(before[::-1], (before + moved[-_LONGEST_SLIDE:])[::-1])
    right = diff.shared(after, moved[:_LONGEST_SLIDE] + after)
    if not (left or right):
        return edit

    def awkwardness(start: int) -> int:
        end = start + size
        if (whole[start], whole[end - 1]) == tuple(b"<>") or whole[end - 1] == ord("\n"):
            return 0
        if any(at and _INSIDE_A_WORD.match(whole, at - 1) for at in (start, end)):
            return 3
        return 1 if whole[start] in b" \n" else 2

    start = min(range(len(before) - left, len(before) + right + 1), key=awkwardness)
    at, moved = edit.at + start - len(before), whole[start : start + size]
    return Edit(at, moved, b"", edit.hunk) if edit.old else Edit(at, b"", moved, edit.hunk)
