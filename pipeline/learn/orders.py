"""Finds the lists whose items come in another order in each run."""

import re
from collections.abc import Iterator, Sequence

from pipeline import diff, pattern
from pipeline.learn.shapes import ORDER
from pipeline.learn.values import Spot
from pipeline.learn.volatile import Findings

_MOST_TAGS = 40
_BETWEEN = r"(?:[\s,;|]|<br ?/?>)*+"
_ITEMS = (
    r"\{(?:[^{}]++|\{[^{}]*+\})*+\}",  # objects in JSON
    r'"[^"\n]*+"',
    r"\d++(?:\.\d++)?",
    r"[^\s<>,;|][^<>\n,;|]*+",  # plain text
    r"[\w\x80-\xff-]++",
)


def find(texts: Sequence[bytes]) -> Findings:
    """Of the ways to cut a list into items, the one with the largest items keeps most together."""
    lists = [spot for item in _kinds_of_item(texts) for spot in _shuffled(item, texts)]
    found: list[Spot] = []
    for _, spot in sorted(lists, key=lambda each: each[0]):
        if all(spot.end <= other.start or other.end <= spot.start for other in found):
            found.append(spot)
    return Findings(sorted(found, key=lambda spot: spot.start))


def _kinds_of_item(texts: Sequence[bytes]) -> Iterator[str]:
    for tag in [*dict.fromkeys(re.findall(rb"</([A-Za-z][\w:-]*)>", texts[0]))][:_MOST_TAGS]:
        name = tag.decode()
        inside = rf"[^<]++|<(?!/?{name}\b)"
        yield rf"<{name}\b(?:{inside}|<{name}\b(?:{inside})*+</{name}>)*+</{name}>"
    lines = zip(*(text.split(b"\n") for text in texts), strict=False)
    moved = [line.strip() for each in lines if len({*each}) > 1 for line in each]
    shared = moved[0][: diff.shared(min(moved), max(moved))] if moved else b""
    if start := re.match(rb"\D*", shared):
        yield pattern.literal(start[0]) + r"[^\r\n]*+" if start[0] else r"(?m:^)[^<\s][^\r\n]*+"
    yield from _ITEMS


def _shuffled(item: str, texts: Sequence[bytes]) -> Iterator[tuple[int, Spot]]:
    """Each list of such items that differs in their order alone, with how many it has."""
    # Trying again from each letter of one long item would take quadratic time.
    skip = "" if item.startswith(("<", r"\{")) else "(*SKIP)"
    shape = f"{item}{skip}(?:{_BETWEEN}{item})++"
    places = [pattern.compiled(shape).spans(text) for text in texts]
    for spans in zip(*places, strict=True) if len({*map(len, places)}) == 1 else ():
        lists = tuple(text[start:end] for text, (start, end) in zip(texts, spans, strict=True))
        if len({*lists}) > 1 and len({pattern.in_order(item, each) for each in lists}) == 1:
            size = len(pattern.compiled(item).spans(lists[0]))
            start, end = spans[0]
            yield size, Spot(start, end, ORDER, shape, "a list in any order", lists, item)
