"""The rows that reports show of a diff."""

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from pipeline import diff
from pipeline.compare import spelling
from pipeline.compare.edits import Edit
from pipeline.compare.verdict import Line, Row
from pipeline.compare.view import Part
from pipeline.console import printable

MOST_ROWS = 40
_MOST_PIECES = 6
_AROUND = 50  # bytes kept on each side of a change in a long line
_WIDTH = 160


def title(part: Part) -> bytes:
    """The line that names a mail, a call or a write. The head and the body need none."""
    return b"" if part.kind in ("head", "body") else part.text[:1000].partition(b"\n")[0]


def of_hunks(part: Part, hunks: Sequence[diff.Hunk], is_first: bool) -> Iterator[Row]:
    for position, hunk in enumerate(hunks):
        skipped = position or hunk.line - len(hunk.before)
        if not position and skipped and title(part):
            yield _unchanged(title(part))
            skipped, is_first = skipped - 1, False
        if skipped and hunk.before and (position or not is_first):
            yield Row(False, None, None)
        yield from map(_unchanged, hunk.before)
        yield from _changed(hunk.old, hunk.new, hunk.blocks)
        yield from map(_unchanged, hunk.after)


def cut_out(part: Part, edit: Edit) -> tuple[bytes, ...]:
    """What `of_edit` needs, so that the answer need not be kept."""
    before = part.text[max(0, edit.at - 3 * _AROUND) : edit.at].rpartition(b"\n")[2]
    after = part.text[edit.end : edit.end + 3 * _AROUND].partition(b"\n")[0]
    old, new = (side[: _MOST_PIECES * _WIDTH] for side in (edit.old, edit.new))
    return title(part) if edit.at > len(title(part)) else b"", before, old, new, after


def of_edit(name: bytes, before: bytes, old: bytes, new: bytes, after: bytes) -> Iterator[Row]:
    """The line with this one edit made."""
    yield from [_unchanged(name)] * bool(name)
    if not (before or (old and new)) and (old or new).endswith(b"\n"):
        block = (0, max(0, len(old) - 1), 0, max(0, len(new) - 1))
        yield from _changed(old[:-1] if old else None, new[:-1] if new else None, [block])
        return
    at = len(before)
    was, now = before + old + after, before + new + after
    yield from _changed(was or None, now or None, [(at, at + len(old), at, at + len(new))])


def _changed(old: bytes | None, new: bytes | None, blocks: list[diff.Block]) -> Iterator[Row]:
    blocks, was, now = blocks[: MOST_ROWS * _MOST_PIECES], old or b"", new or b""
    also = frozenset[str]().union(
        *(spelling.alike(was[i:j][:_WIDTH], now[k:m][:_WIDTH]) for i, j, k, m in blocks)
    )
    a = _lines(old, [block[:2] for block in blocks], also)
    b = _lines(new, [block[2:] for block in blocks], also)
    return (Row(True, *sides) for sides in zip_longest(a, b))


def _unchanged(line: bytes) -> Row:
    shown = [_cut(line, _WIDTH)]
    return Row(False, shown, shown)


def _cut(text: bytes, width: int) -> str:
    return printable(text[:width]) + "..." * (len(text) > width)


def _lines(
    text: bytes | None, spans: list[tuple[int, int]], also: frozenset[str]
) -> Iterator[Line]:
    start = 0
    for line in text.split(b"\n", MOST_ROWS)[:MOST_ROWS] if text is not None else ():
        end = start + len(line)
        inside = (
            (max(i, start) - start, min(j, end) - start)
            for i, j in spans
            if i <= end and j >= start
        )
        yield _marked(line, list(islice(inside, _MOST_PIECES)), also)
        start = end + 1


def _marked(line: bytes, spans: list[tuple[int, int]], also: frozenset[str]) -> Line:
    """The line in pieces, with the long unchanged stretches left out."""
    pieces: Line = []
    at = 0
    for start, end in spans:
        gap = line[at:start]
        if len(gap) > 2 * _AROUND:
            gap = (gap[:_AROUND] if pieces else b"") + b"..." + gap[-_AROUND:]
        changed = spelling.spelled(line[start : min(end, start + _WIDTH)], also)
        pieces += [printable(gap), changed + "..." * (end - start > _WIDTH)]
        at = end
    return [*pieces, _cut(line[at:], _AROUND if spans else _WIDTH)]
