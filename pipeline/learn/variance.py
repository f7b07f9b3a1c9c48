"""Two runs of the old app -> what varies in one answer's headers, cookies, files and rows."""

import re
import string
from collections import defaultdict
from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

from pipeline import diff
from pipeline.compare import headers, varied
from pipeline.compare.varied import Item
from pipeline.learn import volatile
from pipeline.recording.model import Answer, Spot, Varied
from pipeline.workspace.sealed import digest

_LETTERS = r"(?:[\w+/.=,-]|\\/|%[0-9A-F]{2})"
_SERIALIZED_LENGTH = re.compile(rb's:(\d+):"[^"]*\Z')
_SHARDED = re.compile(rb"(?<![\w.])((?:[0-9a-f]{1,3}/){1,4})([0-9a-f]{8,})")
_COST = re.compile(rb"\$2\w\$\d\d\$")
_SIGN = r"[+/]|\\/|%2[0BF]|%5C%2F"  # of base64, as it stands in JSON, in a URL or in both
_PADDING = "(?:=|%3D){0,2}"
_BASE64 = re.compile(rf"((?:[A-Za-z0-9]|{_SIGN}){{20,}}+){_PADDING}(?!\w)|%[0-9A-F]{{2}}".encode())
_TOKEN = "a token"
_IN_BASE64 = re.compile(f"{_SIGN}|[_-]".encode())
_IN_A_WORD = (string.ascii_letters + string.digits).encode()
_IN_A_TOKEN = re.compile(rb"[\w+/=%.\\-]")
_Span = tuple[int, int, str]
_Whole = tuple[_Span, tuple[int, int]]  # and its place in the other sample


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
    """Two samples say little, so where narrow spots do not cover both, all between them is one."""
    if one == other:
        return []
    start, end = _changed_stretch(one, other)
    spans = [*_spans(one, other, (start, end))]
    if not _is_gibberish(one[start:end], other[start : len(other) - len(one) + end]):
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


def _is_gibberish(one: bytes, other: bytes) -> bool:
    """Such as two salts: even the punctuation differs, and they have next to nothing in common."""
    filler = b"x" if len(one) == len(other) >= 12 else b""  # then its places count too
    return (
        max(len(one), len(other)) < 300
        and _IN_A_TOKEN.sub(filler, one) != _IN_A_TOKEN.sub(filler, other)
        and Levenshtein.normalized_similarity(one, other) < 0.3
    )


def _spans(one: bytes, other: bytes, changed: tuple[int, int]) -> Iterator[_Span]:
    wholes = sorted([*_base64(one, other), *_sharded(one, other)], key=lambda each: each[1])
    done = len(other)
    for (start, end, _), (first, last) in reversed(wholes):
        if last <= done:  # made alike, so that the rest of the two lines up
            other, done = other[:first] + one[start:end] + other[last:], first
    found = volatile.find([one, other])
    spans = [span for span, _ in wholes]
    spans += [_lenient(spot, one) for spot in _whole_tokens(found.spots, one)]
    spans += [(max(a, changed[0]), min(b, changed[1]), ".*?") for a, b in found.troubled]
    for start, end, shape in spans:
        yield start, end, shape
        # A value that varies may vary in length, which serialize() writes before it.
        if length := _SERIALIZED_LENGTH.search(one, max(0, start - 500), start):
            yield *length.span(1), r"\d+"


def _whole_tokens(spots: list[volatile.Spot], text: bytes) -> list[volatile.Spot]:
    """Two base64 tokens may have as many slashes by chance, and so seem to be made of pieces."""
    joined: list[volatile.Spot] = []
    for spot in spots:
        last = joined[-1] if joined else spot
        if _TOKEN in (last.noun, spot.noun) and _IN_BASE64.fullmatch(text[last.end : spot.start]):
            spot = volatile.Spot(joined.pop().start, spot.end, "", _TOKEN)
        joined.append(spot)
    return joined


def _base64(one: bytes, other: bytes) -> Iterator[_Whole]:
    """Whole, as two samples may share a sign by chance, and padding comes and goes."""
    runs = [[each for each in _BASE64.finditer(text) if each[1]] for text in (one, other)]
    for a, b in zip(*runs, strict=True) if len(runs[0]) == len(runs[1]) else ():
        ours, theirs = (re.split(_SIGN.encode(), each[1]) for each in (a, b))
        is_padded = a[0] != a[1] and b[0] != b[1]
        is_a_path = any(len(word) > 2 * is_padded for word in {*ours} & {*theirs})
        is_mixed = a[1].lower() != a[1] != a[1].upper()
        has_signs = not (a[0].isalnum() and b[0].isalnum())
        is_bcrypt = _COST.search(one, max(0, a.start() - 60), a.start())
        if has_signs and is_mixed and not (is_a_path or is_bcrypt) and max(map(len, ours)) > 3:
            size = len(b"/".join(ours))
            shape = f"(?:[A-Za-z0-9]|{_SIGN}){{{size * 3 // 4},{size * 5 // 4}}}{_PADDING}"
            yield (a.start(), a.end(), shape), b.span()


def _sharded(one: bytes, other: bytes) -> Iterator[_Whole]:
    """The folders of a/3/a3f9..., which two samples cannot tell from numbers or from constants."""
    for a, b in zip(_SHARDED.finditer(one), _SHARDED.finditer(other), strict=False):
        are_derived = all(each[2].startswith(each[1].replace(b"/", b"")) for each in (a, b))
        if a[2] != b[2] and (are_derived or a[1] != b[1]):
            yield (a.start(), a.end(), f"[0-9a-f/]{{{len(a[0])}}}"), b.span()


def _lenient(spot: volatile.Spot, text: bytes) -> _Span:
    """The next sample may have a letter, a sign or a length that these two lacked."""
    start, shape, size = spot.start, spot.shape, spot.end - spot.start
    size -= 2 * text.count(b"%", spot.start, spot.end)
    about = f"{{{size * 3 // 4},{size * 5 // 4 + 2}}}?"
    if spot.is_number:
        shape = rf"(?:-?{shape}|[0-9a-f]{{{size}}})" if size > 3 else f"-?{shape}"
    elif spot.noun == _TOKEN or (spot.noun.endswith("hex digits") and size < 6):
        # The random part of tempnam()'s names is 13 letters longer from PHP 8.4 on.
        shape = rf"(?!Array\b)(?:{_LETTERS}{about}|[A-Za-z0-9]{{{size + 13}}})"
    elif spot.noun.endswith("hex digits"):
        shape = f"[0-9a-fA-F]{about}"
    elif spot.noun == "a password hash" and _COST.fullmatch(text, start - 7, start):
        start, shape = start - 3, rf"\d\d\${shape}"  # PHP 8.4 raised the default cost
    return start, spot.end, shape
