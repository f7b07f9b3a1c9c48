"""Two views that differ -> a Difference: an excerpt to show, and digests to group and accept by."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, zip_longest

from pipeline import assets, diff
from pipeline.compare.varied import WRITTEN
from pipeline.compare.verdict import Difference, Line, Row
from pipeline.compare.view import Part, View
from pipeline.console import printable
from pipeline.recording.model import Answer
from pipeline.workspace.sealed import digest

MOST_ROWS = 40
_MOST_EDITS = 8
_LARGEST_REORDERED = 2 << 20  # bytes; the test needs some twenty times as much memory
_MOST_PIECES = 6
_AROUND = 50  # bytes kept on each side of a change in a long line
_MARKED_WIDTH = 160
_CONTEXT = 40  # bytes on each side that tie an accepted edit to its place


def pairs(old: View, new: View) -> Iterator[tuple[Part, Part]]:
    """The parts side by side, kind by kind. One that a side lacks is empty there."""
    for kind in dict.fromkeys(part.kind for part in (*old, *new)):
        a, b = ([part for part in view if part.kind == kind] for view in (old, new))
        if kind in WRITTEN:  # by name, so that one more file does not shift the others
            common = Counter(map(_title, a)) & Counter(map(_title, b))
            a, b = (sorted(side, key=_those_first(common)) for side in (a, b))
        yield from zip_longest(a, b, fillvalue=Part(kind, b""))


def _title(part: Part) -> bytes:
    return _first_line(part.text)


def _those_first(titles: Counter[bytes]) -> Callable[[Part], bool]:
    left = titles.copy()

    def is_alone(part: Part) -> bool:
        left[_title(part)] -= 1
        return left[_title(part)] < 0

    return is_alone


def difference(baseline: Answer, now: Answer, old: View, new: View) -> Difference:
    rows: list[Row] = []
    edits: dict[tuple[bytes, bytes], None] = {}
    placed = []
    for a, b in pairs(old, new):
        for position, hunk in enumerate(diff.hunks(a.text, b.text) if a != b else ()):
            was, is_now = hunk.old or b"", hunk.new or b""
            for i, j, k, m in hunk.blocks:
                edits[was[i:j], is_now[k:m]] = None
                around = was[max(0, i - _CONTEXT) : i], was[j : j + _CONTEXT]
                placed.append((a.kind, hunk.before[-1:], around, was[i:j], is_now[k:m]))
            if len(rows) < MOST_ROWS:
                skipped = position or hunk.line - len(hunk.before)
                if not position and a.kind not in ("head", "body") and skipped:
                    rows.append(_unchanged(_first_line(a.text)))
                    skipped -= 1
                rows += islice(_rows(hunk, bool(rows and skipped)), MOST_ROWS - len(rows))
    status = (baseline.status, now.status)
    reordered = _reordered(old, new)
    same_edit = (status, now.failure) if status[0] != status[1] else reordered or sorted(edits)
    shown = [
        (printable(a[:_MARKED_WIDTH]), printable(b[:_MARKED_WIDTH]))
        for a, b in islice(edits, _MOST_EDITS)
    ]
    return Difference(
        number=now.number,
        id=now.id,
        sequence=now.sequence,
        name=now.name,
        label=now.label,
        title=now.title,
        rows=rows,
        edits=shown,
        signature=digest(same_edit),
        baseline=digest(old),
        answer=digest(new),
        edits_digest=digest(placed),
        places=len(placed),
        is_command=now.is_command,
        answered=not now.failure,
        cut=len(rows) >= MOST_ROWS,
        status=status,
        kind="sorting" if reordered else _kind(list(edits)),
    )


def _first_line(text: bytes) -> bytes:
    return text[:1000].partition(b"\n")[0]


def _reordered(old: View, new: View) -> bool:
    sizes = [[len(part.text) for part in view] for view in (old, new)]
    if sizes[0] != sizes[1] or old[0] != new[0] or sum(sizes[0]) > _LARGEST_REORDERED:
        return False
    words = [
        sorted(re.findall(rb"\w+|\S", b"\n".join(part.text for part in view)))
        for view in (old, new)
    ]
    return words[0] == words[1]


def _kind(edits: list[tuple[bytes, bytes]]) -> str:
    for name, kind in assets.table("kinds").items():
        if "edit" in kind and all(
            re.fullmatch(kind["edit"].encode(), b"%s => %s" % edit) for edit in edits
        ):
            return name
    return ""


def _rows(hunk: diff.Hunk, continued: bool) -> Iterator[Row]:
    if continued and hunk.before:
        yield Row(False, None, None)
    yield from map(_unchanged, hunk.before)
    old = _lines(hunk.old, [block[:2] for block in hunk.blocks])
    new = _lines(hunk.new, [block[2:] for block in hunk.blocks])
    yield from (Row(True, a, b) for a, b in zip_longest(old, new))
    yield from map(_unchanged, hunk.after)


def _unchanged(line: bytes) -> Row:
    shown = [_cut(line, _MARKED_WIDTH)]
    return Row(False, shown, shown)


def _cut(text: bytes, width: int) -> str:
    return printable(text[:width]) + ("..." if len(text) > width else "")


def _lines(text: bytes | None, spans: list[tuple[int, int]]) -> Iterator[Line]:
    start = 0
    for line in text.split(b"\n", MOST_ROWS)[:MOST_ROWS] if text is not None else ():
        end = start + len(line)
        inside = (
            (max(i, start) - start, min(j, end) - start)
            for i, j in spans
            if i <= end and j >= start
        )
        yield _marked(line, list(islice(inside, _MOST_PIECES)))
        start = end + 1


def _marked(line: bytes, spans: list[tuple[int, int]]) -> Line:
    """The line in pieces, with the long unchanged stretches left out."""
    pieces: Line = []
    at = 0
    for start, end in spans:
        gap = line[at:start]
        if len(gap) > 2 * _AROUND:
            gap = (gap[:_AROUND] if pieces else b"") + b"..." + gap[-_AROUND:]
        pieces += [printable(gap), _cut(line[start:end], _MARKED_WIDTH)]
        at = end
    return [*pieces, _cut(line[at:], _AROUND if spans else _MARKED_WIDTH)]
