"""Two views that differ -> a Difference to show, and its changes to group and accept."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import count, islice, zip_longest
from typing import NamedTuple

from pipeline import diff
from pipeline.compare import changes, edits, excerpts, spelling
from pipeline.compare.changes import CONTEXT, Change, Placed
from pipeline.compare.excerpts import MOST_ROWS
from pipeline.compare.varied import WRITTEN
from pipeline.compare.verdict import Difference, Mark, Row
from pipeline.compare.view import Part, View
from pipeline.recording.model import Answer
from pipeline.workspace.sealed import digest

_MOST_EDITS = 20_000  # with more, an answer is one change
_Changed = list[tuple[Part, str, list[diff.Hunk]]]  # each old part, what tells it apart, its hunks
# A part's kind, the line before, the text around, the old and the new. Acceptances of earlier
# releases hold a digest of these.
Block = tuple[str, list[bytes], tuple[bytes, bytes], bytes, bytes]


class Described(NamedTuple):
    difference: Difference
    changes: list[Change]  # never empty. Together they make the new view of the old one
    blocks: list[Block]


def pairs(old: View, new: View) -> Iterator[tuple[Part, Part]]:
    """The parts side by side, kind by kind. One that a side lacks is empty there."""
    for kind in dict.fromkeys(part.kind for part in (*old, *new)):
        a, b = ([part for part in view if part.kind == kind] for view in (old, new))
        if kind in WRITTEN:  # by name, so that one more file does not shift the others
            common = Counter(map(excerpts.title, a)) & Counter(map(excerpts.title, b))
            a, b = (sorted(side, key=_those_first(common)) for side in (a, b))
        yield from zip_longest(a, b, fillvalue=Part(kind, b""))


def _those_first(titles: Counter[bytes]) -> Callable[[Part], bool]:
    left = titles.copy()

    def is_alone(part: Part) -> bool:
        left[excerpts.title(part)] -= 1
        return left[excerpts.title(part)] < 0

    return is_alone


def described(
    was: Answer, now: Answer, old: View, new: View, secrets: Mapping[bytes, bytes] = {}
) -> Described:
    """`secrets` has the value behind each stand-in that only the new view shows."""
    changed = _changed(old, new)
    rows: list[Row] = []
    for part, _, hunks in changed:
        rows += islice(excerpts.of_hunks(part, hunks, not rows), MOST_ROWS - len(rows))
    difference = Difference(
        number=now.number,
        id=now.id,
        sequence=now.sequence,
        name=now.name,
        label=now.label,
        title=now.title,
        rows=rows,
        baseline=digest(old),
        answer=digest(new),
        is_command=now.is_command,
        answered=not now.failure,
        cut=len(rows) >= MOST_ROWS,
        status=(was.status, now.status),
    )
    blocks = list(_blocks(changed))
    is_another_answer = was.status != now.status or now.failure or (now.fatal() and not was.fatal())
    found = None
    if not is_another_answer and len(blocks) <= _MOST_EDITS and _keeps_its_order(old, new):
        placed = [Placed(p, which, e) for p, which, h in changed for e in edits.single(p.text, h)]
        found = changes.of(placed, secrets)
    return Described(difference, found or [_whole(difference, new, blocks, secrets)], blocks)


def _changed(old: View, new: View) -> _Changed:
    found, seen = [], Counter[tuple[str, str]]()
    for a, b in pairs(old, new):
        # A write is known by its text, as its place among the others moves when they change.
        name = a.kind, digest(a.text or b.text) if a.kind in WRITTEN else ""
        seen[name] += 1
        if a != b:
            found.append((a, digest(name, seen[name]), list(diff.hunks(a.text, b.text))))
    return found


def _blocks(changed: _Changed) -> Iterator[Block]:
    for part, _, hunks in changed:
        for hunk in hunks:
            was, now = hunk.old or b"", hunk.new or b""
            for i, j, k, m in hunk.blocks:
                around = was[max(0, i - CONTEXT) : i], was[j : j + CONTEXT]
                yield part.kind, hunk.before[-1:], around, was[i:j], now[k:m]


def _keeps_its_order(old: View, new: View) -> bool:
    """Whether the kinds of part that both have come in the same order. No edit shows that."""

    def ranked(view: View) -> list[tuple[str, int]]:
        ranks = defaultdict[str, Iterator[int]](count)
        return [(part.kind, next(ranks[part.kind])) for part in view]

    a, b = ranked(old), ranked(new)
    both = {*a} & {*b}
    return [each for each in a if each in both] == [each for each in b if each in both]


def _whole(
    difference: Difference, new: View, blocks: list[Block], secrets: Mapping[bytes, bytes]
) -> Change:
    (was, now), first = difference.status, blocks[0][3:] if blocks else None
    shape = digest(sorted({block[3:] for block in blocks}))
    if not difference.answered:
        said = shape = "No answer"
    elif was != now:
        said = shape = f"{'Exit code' if difference.is_command else 'Status'} {was} -> {now}"
    elif first:
        said = f"{len(blocks):,} edits, first {spelling.said(*first)}"
    else:
        said = "Mail, calls or jobs come in another order"
    loose = digest(blocks, [part.kind for part in new])
    secret = changes.secret_in([part.text for part in new], secrets)
    return Change(Mark(difference.answer[:16], loose[:16], said, secret), shape)
