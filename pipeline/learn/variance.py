"""Two runs of the old app -> what varies in one answer's headers, cookies, files and rows."""

import re
import string
from collections import defaultdict
from collections.abc import Iterator

from pipeline import diff
from pipeline.compare import headers, varied
from pipeline.compare.varied import Item
from pipeline.learn import shapes, volatile
from pipeline.recording.model import Answer, Spot, Varied
from pipeline.workspace.sealed import digest

_IN_A_WORD = (string.ascii_letters + string.digits).encode()
_Span = tuple[int, int, str]


def between(one: Answer, other: Answer) -> list[Varied]:
    found: dict[tuple[str, str], Varied] = {}
    for a, b in _pairs(*(_compared(each) for each in (one, other))):
        if b is None:
            found[a.kind, digest(a.group)] = Varied(a.kind, digest(a.group), comes_and_goes=True)
            continue
        name_spots = _spots(a.name, b.name, is_a_name=True)
        name, lines = digest(varied.masked_line(a.name, name_spots)), _lines(a.text, b.text)
        # Rows with random keys have one name once those are masked, and share their spots.
        if (twin := found.get((a.kind, name))) and lines is not None:
            lines = None if twin.lines is None else _most(twin.lines, lines)
        found[a.kind, name] = Varied(a.kind, name, name_spots, lines)
    return list(found.values())


def _most(one: dict[int, list[Spot]], other: dict[int, list[Spot]]) -> dict[int, list[Spot]]:
    return {at: max(one.get(at, []), other.get(at, []), key=len) for at in one | other}


def _compared(answer: Answer) -> list[Item]:
    every = varied.items(answer)
    return [e for e in every if e.kind != "header" or headers.is_the_apps(e.name.decode(), e.text)]


def _pairs(one: list[Item], other: list[Item]) -> Iterator[tuple[Item, Item | None]]:
    """Those that differ: first by name, then those with random names by what else they hold."""
    named: dict[tuple[str, bytes], list[Item]] = defaultdict(list)
    for item in reversed(other):
        named[item.kind, item.name].append(item)
    left: dict[object, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
    for item in one:
        if not (twins := named[item.kind, item.name]):
            left[_sort_of(item)][0].append(item)
        elif (twin := twins.pop()) != item:
            yield item, twin
    for item in (item for items in named.values() for item in items):
        left[_sort_of(item)][1].append(item)
    for ours, theirs in left.values():
        if len(ours) == len(theirs):
            yield from zip(sorted(ours, key=_look), sorted(theirs, key=_look), strict=True)
        else:
            yield from ((item, None) for item in (*ours, *theirs))


def _sort_of(item: Item) -> object:
    if item.kind == "write":  # its folder's name may be random too
        return item.name.count(b"/"), item.text[:4]
    return item.kind, b"" if item.kind == "cookie" else item.group


def _look(item: Item) -> tuple[bytes, ...]:
    plain = (re.sub(rb"\w*\d\w*|\w{16,}", b"", text) for text in (item.name, item.text))
    return (*plain, item.text)


def _lines(one: bytes, other: bytes) -> dict[int, list[Spot]] | None:
    a, b = one.split(b"\n"), other.split(b"\n")
    if len(a) != len(b):
        return None
    return {at: _spots(*pair) for at, pair in enumerate(zip(a, b, strict=True)) if len({*pair}) > 1}


def _spots(one: bytes, other: bytes, is_a_name: bool = False) -> list[Spot]:
    """Two samples say little, so where narrow spots do not cover both, all between them is one."""
    if one == other:
        return []
    start, end = _changed_stretch(one, other)
    found = volatile.find([one, other])
    spans = [(max(a, start), min(b, end), ".*?") for a, b in found.troubled]
    for each in found.spots:
        # A number in a file's name is often a process id.
        shape = shapes.sized([each.samples]) if each.has_a_size and not is_a_name else each.shape
        spans.append((each.start, each.end, shape))
    spots = _placed(one, spans)
    if varied.masked_line(one, spots) == varied.masked_line(other, spots):
        return spots
    before, after = one[max(0, start - 1) : start], len(one) - end
    return [Spot(start, _edge(before, "<=", "^") + f".*(?=.{{{after}}}$)")]


def _placed(text: bytes, spans: list[_Span]) -> list[Spot]:
    spots, done = [], 0
    for start, end, shape in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            # With the bytes on each side of it, so that it is found whole.
            left, right = text[max(0, start - 1) : start], text[end : end + 3]
            right = right if right.startswith(b"%") else right[:1]
            spots.append(
                Spot(start - done, _edge(left, "<=", "^") + shape + _edge(right, "=", "$"))
            )
            done = end
    return spots


def _edge(text: bytes, look: str, otherwise: str) -> str:
    return f"(?{look}" + "".join(f"\\x{byte:02x}" for byte in text) + ")" if text else otherwise


def _changed_stretch(one: bytes, other: bytes) -> tuple[int, int]:
    """From the first word that differs to the last."""
    start = diff.shared(one, other)
    end = diff.shared(one[start:][::-1], other[start:][::-1])
    head, tail = one[:start], one[len(one) - end :]
    # Random symbols may begin or end alike by chance, but a quote holds them.
    if quoted := re.search(rb"""['"][^'"]{,2}\Z""", head[-3:]):
        start -= len(quoted[0]) - 1
    else:
        start = len(head.rstrip(_IN_A_WORD).removesuffix(b"%"))
    if quoted := re.match(rb"""[^'"]{,2}['"]""", tail):
        end -= len(quoted[0]) - 1
    else:
        end = len(tail.lstrip(_IN_A_WORD))
    return start, len(one) - end
