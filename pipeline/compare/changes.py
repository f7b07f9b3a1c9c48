"""Sorts an answer's edits into changes. A change is what can be grouped and accepted alone."""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pipeline import assets
from pipeline.compare import excerpts, spelling
from pipeline.compare.edits import Edit
from pipeline.compare.verdict import Mark
from pipeline.compare.view import Part
from pipeline.console import printable
from pipeline.workspace.sealed import digest

CONTEXT = 40  # bytes on each side that tie an accepted edit to its place
ORDER = "order"  # the kind of a change that only moves things
_MOST_SHAPES = 32  # with more, the answer is another one
_LONGEST_SHAPED = 2000  # bytes
_MOST_MOVED = 1 << 20  # bytes
_WORDS = re.compile(rb"\w+|\S")
_DIGITS = re.compile(rb"\d+")
_FIELD = re.compile(rb"""([A-Za-z_][\w.-]*)(?:"?: ?["']?|[=\t])\Z""")


class Placed(NamedTuple):
    part: Part  # the old one
    which: str  # tells it from the answer's other parts
    edit: Edit


class Change(NamedTuple):
    """All the edits of one shape in an answer, or all of the answer."""

    mark: Mark
    shape: str  # equal for the same edit in any answer
    kind: str = ""  # a key of configs/kinds.toml, or ORDER
    where: str = ""  # the kind of the part that it is in
    field: str = ""  # the name of the value that changed
    places: tuple[tuple[str, int, int], ...] = ()  # the first edits' part, hunk and offset
    excerpt: tuple[bytes, ...] = ()  # none for all of the answer


def of(edits: Sequence[Placed], secrets: Mapping[bytes, bytes]) -> list[Change] | None:
    """None where they are too many to tell apart."""
    moved = _moved(edits)
    by_shape: dict[tuple[object, ...], list[Placed]] = defaultdict(list)
    for position, each in enumerate(edits):
        old, new = each.edit.old, each.edit.new
        shape = _shape(old, new) if len(old) + len(new) <= _LONGEST_SHAPED else ("", old, new)
        by_shape[each.part.kind, *((ORDER,) if position in moved else shape)].append(each)
        if len(by_shape) > _MOST_SHAPES:
            return None
    return [_change(shape, found, secrets) for shape, found in by_shape.items()]


def secret_in(texts: Sequence[bytes], secrets: Mapping[bytes, bytes]) -> str:
    """A digest of the values that stand behind these texts' stand-ins."""
    found = [value for name, value in secrets.items() if any(name in text for text in texts)]
    return hashlib.sha256(repr(found).encode()).hexdigest() if found else ""


def _change(
    shape: tuple[object, ...], found: list[Placed], secrets: Mapping[bytes, bytes]
) -> Change:
    (part, _, first), kind = found[0], str(shape[1])
    exact = [(which, edit.at, edit.old, edit.new) for _, which, edit in found]
    loose = [(p.kind, excerpts.title(p), *_around(p.text, e), e.old, e.new) for p, _, e in found]
    fields = {_field(each.part.text, each.edit.at) for each in found}
    field = fields.pop() if len(fields) == 1 else ""
    said = spelling.said(first.old, first.new)
    if kind == ORDER:  # one list is told from another by what stands before it
        before = part.text[max(0, first.at - CONTEXT) : first.at]
        shape = (*shape, _DIGITS.sub(b"#", before[-CONTEXT // 4 :]))
    secret = secret_in([each.edit.new for each in found], secrets)
    return Change(
        Mark(digest(exact)[:16], digest(loose)[:16], said, secret),
        digest(shape),
        kind,
        part.kind,
        field,
        tuple((which, edit.hunk, edit.at) for _, which, edit in found[:_MOST_SHAPES]),
        excerpts.cut_out(part, first),
    )


def _around(text: bytes, edit: Edit) -> tuple[list[bytes], bytes]:
    """Within its line and the one before."""
    before, after = text[max(0, edit.at - CONTEXT) : edit.at], text[edit.end : edit.end + CONTEXT]
    return before.split(b"\n")[-2:], after.partition(b"\n")[0]


def _field(text: bytes, at: int) -> str:
    found = _FIELD.search(text[max(0, at - CONTEXT) : at])
    return printable(found[1]) if found else ""


@lru_cache(4096)
def _shape(old: bytes, new: bytes) -> tuple[str, bytes, bytes]:
    """Its kind, and the edit without the numbers that are only along for the ride."""
    if kind := _kind(old, new):
        return kind, b"", b""
    numbers = [{*_DIGITS.findall(side)} for side in (old, new)]
    riding = numbers[0] & numbers[1]
    if not all(numbers) and re.search(rb"[A-Za-z]", old if numbers[0] else new):
        riding = numbers[0] | numbers[1]  # nav0 and nav1 go in the same way
    old, new = (_DIGITS.sub(lambda n: b"#" if n[0] in riding else n[0], s) for s in (old, new))
    if not (old and new):  # the text around it decides at which word it starts
        old, new = (b" ".join(sorted(_WORDS.findall(side))) or side for side in (old, new))
    return "", old, new


def _kind(old: bytes, new: bytes) -> str:
    for name, kind in assets.table("kinds").items():
        if re.fullmatch(kind["edit"].encode(), b"%s => %s" % (old, new)) and (
            not kind.get("same_number") or math.isclose(float(old), float(new), rel_tol=1e-12)
        ):
            return name
    return ""


def _moved(edits: Sequence[Placed]) -> set[int]:
    """The edits of the body that, taken together, add no word and remove none."""
    sides = {at: each.edit[1:3] for at, each in enumerate(edits) if each.part.kind == "body"}
    if not sides or sum(len(old) + len(new) for old, new in sides.values()) > _MOST_MOVED:
        return set()
    words = {edit: [*map(_WORDS.findall, edit)] for edit in {*sides.values()}}
    for _ in range(2):
        gained = Counter(word for edit in sides.values() for word in words[edit][1])
        gained.subtract(word for edit in sides.values() for word in words[edit][0])
        if not (uneven := {word for word, times in gained.items() if times}):
            is_spacing = all(words[edit][0] == words[edit][1] for edit in sides.values())
            return set() if is_spacing else set(sides)
        sides = {at: edit for at, edit in sides.items() if all(map(uneven.isdisjoint, words[edit]))}
    return set()
