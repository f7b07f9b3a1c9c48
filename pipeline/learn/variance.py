"""Two runs of the old app -> what varies in one answer's headers, cookies, files and rows."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pipeline.compare import headers, varied
from pipeline.compare.varied import Item
from pipeline.learn import volatile
from pipeline.recording.model import Answer, Spot, Varied
from pipeline.workspace.sealed import digest

_LETTERS = r"(?:[\w+/.=,-]|\\/|%[0-9A-F]{2})"
_SERIALIZED_LENGTH = re.compile(rb's:(\d+):"[^"]*\Z')
_Span = tuple[int, int, str]


def between(one: Answer, other: Answer) -> list[Varied]:
    found: dict[tuple[str, str], Varied] = {}
    for a, b in _pairs(*(_compared(each) for each in (one, other))):
        if b is None:
            found[a.kind, digest(a.group)] = Varied(a.kind, digest(a.group), comes_and_goes=True)
            continue
        name_spots = _spots(a.name, b.name)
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


def _spots(one: bytes, other: bytes) -> list[Spot]:
    """Two samples say little, so where the narrow spots do not cover both, the line is one."""
    if one == other:
        return []
    spots, done = [], 0
    for start, end, shape in sorted(_spans(one, other)):
        if start >= done:
            # With the bytes on each side of it, so that it is found whole.
            left, right = one[max(0, start - 1) : start], one[end : end + 1]
            spots.append(
                Spot(start - done, _edge(left, "<=", "^") + shape + _edge(right, "=", "$"))
            )
            done = end
    if varied.masked_line(one, spots) == varied.masked_line(other, spots):
        return spots
    label = re.match(rb"[\w ]*: ", one)
    return [Spot(label.end() if label and other.startswith(label[0]) else 0, ".*")]


def _edge(byte: bytes, look: str, otherwise: str) -> str:
    return f"(?{look}\\x{byte[0]:02x})" if byte else otherwise


def _spans(one: bytes, other: bytes) -> Iterator[_Span]:
    found = volatile.find([one, other])
    spans = [(spot.start, spot.end, _lenient(spot, one)) for spot in found.spots]
    for start, end, shape in (*spans, *((a, b, ".*?") for a, b in found.troubled)):
        yield start, end, shape
        # A value that varies may vary in length, which serialize() writes before it.
        if length := _SERIALIZED_LENGTH.search(one, max(0, start - 500), start):
            yield *length.span(1), r"\d+"


def _lenient(spot: volatile.Spot, text: bytes) -> str:
    """The next sample may have a letter, a sign or a length that these two lacked."""
    size = spot.end - spot.start
    if spot.is_number:
        return rf"(?:-?{spot.shape}|[0-9a-f]{{{size}}})" if size > 3 else f"-?{spot.shape}"
    if spot.noun == "a token" or spot.noun.endswith("hex digits"):
        size -= 2 * text.count(b"%", spot.start, spot.end)
        return f"{_LETTERS}{{{size * 3 // 4},{size * 5 // 4 + 2}}}?"
    return spot.shape
