"""Sets aside what differed between the baseline's two runs in headers, cookies, files and rows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pipeline.compare import constants
from pipeline.recording.model import Answer, Effect, Spot, Varied
from pipeline.workspace.sealed import digest

VARIES = b"<VARIES>"
_SHORTEST_TOKEN = 13
WRITTEN = ("write", "row")
# These are part of every release's comparison, and vary only by a normalizer's leave.
ALWAYS_COMPARED = ("content-type", "location", "allow", "set-cookie")


class Item(NamedTuple):
    kind: str
    name: bytes
    text: bytes
    group: bytes = b""  # its folder or its table


def items(answer: Answer) -> Iterator[Item]:
    yield from (_of_header(*each) for each in answer.headers if each[0] not in ALWAYS_COMPARED)
    yield from map(_of_cookie, answer.cookies)
    yield from (_of_effect(each) for each in answer.effects if each.kind in WRITTEN)


def _of_header(name: str, value: bytes) -> Item:
    return Item("header", name.encode(), value, name.encode())


def _of_cookie(cookie: bytes) -> Item:
    name, _, rest = cookie.partition(b"=")
    return Item("cookie", name, rest.replace(b"; ", b"\n"), name)


def _of_effect(each: Effect) -> Item:
    return Item(each.kind, each.name, each.body, each.table or each.name.rpartition(b"/")[0])


def masked_line(line: bytes, spots: Sequence[Spot], repeated: Collection[bytes] = ()) -> bytes:
    """A value that has lost its shape or has stopped varying stays, as a difference."""
    pieces, done = [], 0
    for spot in spots:
        # A saved recording has it masked already.
        pattern, expected = re.compile(VARIES + b"|" + spot.shape.encode()), done + spot.gap
        found = pattern.match(line, expected) if expected <= len(line) else None
        if found is None:  # the text before it may have changed
            near = pattern.finditer(line, max(done, expected - 200), expected + 2000)
            found = min(near, key=lambda match: abs(match.start() - expected), default=None)
        if found is None:
            continue
        # A spot may be a pick or a count, which two runs can share by chance.
        is_a_token = len(found[0]) >= _SHORTEST_TOKEN and not found[0].isdigit()
        if not constants.is_constant(found[0], repeated if is_a_token else ()):
            pieces += [line[done : found.start()], VARIES]
            done = found.end()
    return b"".join([*pieces, line[done:]])


class _Masks:
    def __init__(self, varied: Sequence[Varied], repeated: Collection[bytes]) -> None:
        self._repeated = repeated
        self._by_name = {(each.kind, each.name): each for each in varied if not each.comes_and_goes}
        self._groups = {(each.kind, each.name) for each in varied if each.comes_and_goes}
        self._name_spots: dict[str, dict[tuple[Spot, ...], None]] = defaultdict(dict)
        for each in varied:
            self._name_spots[each.kind][tuple(each.name_spots)] = None

    def of(self, item: Item) -> Item | None:
        if self._groups and (item.kind, digest(item.group)) in self._groups:
            return None
        for spots in sorted(self._name_spots[item.kind], key=len):
            name = masked_line(item.name, spots, self._repeated)
            if (found := self._by_name.get((item.kind, digest(name)))) is not None:
                if found.lines is None:
                    return item._replace(name=name, text=VARIES)
                lines = enumerate(item.text.split(b"\n"))
                text = b"\n".join(
                    masked_line(line, found.lines.get(at, ()), self._repeated) for at, line in lines
                )
                return item._replace(name=name, text=text)
        return item


def set_aside(answer: Answer, varied: Sequence[Varied], repeated: Collection[bytes] = ()) -> Answer:
    masks = _Masks(varied, repeated)
    headers = [
        (name, found.text)
        for name, value in answer.headers
        if (found := masks.of(_of_header(name, value)))
    ]
    cookies = filter(None, (masks.of(_of_cookie(each)) for each in answer.cookies))
    effects = [
        replace(each, name=found.name, body=found.text)
        for each in answer.effects
        if (found := masks.of(_of_effect(each)))
    ]
    return replace(
        answer,
        headers=headers,
        cookies=[b"%s=%s" % (each.name, each.text.replace(b"\n", b"; ")) for each in cookies],
        effects=effects,
    )
