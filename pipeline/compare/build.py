"""Sets aside what describes the PHP build: its version, the memory that it used, and timings.

Only values that differ between two answers are looked at, so nothing that is steady is hidden.
"""

import re
from functools import cache
from typing import NamedTuple

from pipeline import assets, diff
from pipeline.compare.view import Part, View
from pipeline.recording.model import short

_VERSION, _MEMORY, _TIMING = b"<PHP>", b"<MEMORY>", b"<TIMING>"
_LEAST_BYTES = 1 << 16  # no PHP runs in less
_BEFORE, _AFTER = 120, 40  # bytes of context
_MARGIN = 3 * _BEFORE  # around what differs
_LONGEST = 4 << 20  # bytes from the first difference to the last
_MOST_WORDS = 4
_MARKUP = re.compile(rb"</?\w[^<>]*>|&\w+;")


class _Value(NamedTuple):
    """A number that differs, as one side has it."""

    digits: bytes
    unit: str

    def amount(self, units: dict[str, float]) -> float | None:
        """None if it is no number, or has a unit of another kind."""
        thousands = re.fullmatch(rb"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?", self.digits)
        try:
            number = float(self.digits.replace(b",", b"" if thousands else b"."))
        except ValueError:
            return None
        return number * units.get(self.unit, 1) if self.unit in ("", *units) else None


@cache
def _numbers() -> re.Pattern[bytes]:
    table = assets.table("build")
    units = "|".join([*table["bytes"], *table["seconds"]])
    return re.compile(rf"(?i)(\d+(?:[.,]\d+)*(?:e-\d+)?)(?:(?: |&nbsp;)?({units})\b)?".encode())


def _says(key: str, words: bytes) -> bool:
    return bool(re.search(f"(?ix){assets.table('build')[key]}".encode(), words))


def _words_around(text: bytes, start: int, end: int) -> bytes:
    """The last few before the number, and the first after it. Another number ends them."""
    before = _MARKUP.sub(b" ", text[max(0, start - _BEFORE) : start])
    before = re.sub(rb"(?<=[a-z])(?=[A-Z])", b" ", re.split(rb"\d|\. ", before)[-1])
    after = re.match(rb" (?:of )?[A-Za-z]+(?: [A-Za-z]+)?(?![\w:=])|", text[end : end + _AFTER])
    words = re.findall(rb"[A-Za-z]+", before)[-_MOST_WORDS:]
    return b" ".join(words) + (after[0] if after else b"")


def is_measured(text: bytes, start: int, end: int) -> bool:
    """Whether the number there seems to be a timing or the use of memory, whatever its size."""
    found = _numbers().match(text, start)
    if found and found[2] and found[2].decode().lower() in assets.table("build")["seconds"]:
        return True
    words = _words_around(text, start, found.end() if found else end)
    return _says("memory", words) or _says("timing", words)


def _is_memory(values: list[_Value], words: bytes) -> bool:
    table = assets.table("build")
    sizes = (value.amount(table["bytes"]) for value in values)
    fit = all(size and _LEAST_BYTES <= size <= table["most_bytes"] for size in sizes)
    return fit and _says("memory", words) and not _says("not_memory", words)


def _is_timing(values: list[_Value], words: bytes) -> bool:
    table = assets.table("build")
    has_unit = all(value.unit for value in values)
    if not (has_unit or any(re.search(rb"[.,]\d{3}|[eE]-", value.digits) for value in values)):
        return False
    most = table["most_seconds"] * (has_unit or _says("perhaps_timing", words))
    most = 1 if has_unit and _says("timing", words) else most
    return all((taken := v.amount(table["seconds"])) is not None and taken < most for v in values)


def _release(php: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", php)), 0, 0, 0][:3]


class BuildFacts:
    """`versions` are those of the two PHPs."""

    def __init__(self, *versions: str) -> None:
        self._count = 0
        releases = [*map(_release, versions)]
        self._whole = [version.encode() for version in versions]
        self._exact = (
            [b"%d.%d.%d" % (*each,) for each in releases],
            [b"%d%02d%02d" % (*each,) for each in releases],
        )
        self._short = [short(version).encode() for version in versions]
        self._engines = [b"%d.%d." % (max(2, major - 4), minor) for major, minor, _ in releases]

    def set_aside(self, old: View, new: View) -> tuple[View, View, int]:
        """With how many values that were."""
        a, b, self._count = list(old), list(new), 0
        for at, (was, now) in enumerate(zip(old, new, strict=False)):
            if was != now and was.kind == now.kind:
                a[at], b[at] = (Part(was.kind, text) for text in self._texts(was.text, now.text))
        return tuple(a), tuple(b), self._count

    def _texts(self, old: bytes, new: bytes) -> tuple[bytes, bytes]:
        same = diff.shared(old, new)
        start = max(0, same - _MARGIN)
        tail = max(0, diff.shared_end(old, new, min(len(old), len(new)) - same) - _MARGIN)
        if max(len(old), len(new)) - tail - start > _LONGEST:
            return old, new
        a, b = (text[start : len(text) - tail].split(b"\n") for text in (old, new))
        counted = self._count
        for i, j, k, m in diff.blocks(a, b):
            for x, y in zip(range(i, j), range(k, m), strict=True) if j - i == m - k else ():
                a[x], b[y] = self._lines(a[x], b[y], a[x - 1][-_BEFORE:] if x else b"")
        if self._count == counted:
            return old, new
        head, end = old[:start], old[len(old) - tail :]
        return head + b"\n".join(a) + end, head + b"\n".join(b) + end

    def _lines(self, old: bytes, new: bytes, above: bytes) -> tuple[bytes, bytes]:
        was, now = self._whole  # a distribution's own suffix may make it more than a number
        has_suffix = self._whole != self._exact[0] and was != now
        if has_suffix and (times := old.count(was)) and times == new.count(now):
            old, new = old.replace(was, _VERSION), new.replace(now, _VERSION)
            self._count += times
        ours, theirs = ([*_numbers().finditer(line)] for line in (old, new))
        if len(ours) != len(theirs):
            return old, new
        a, b, at_a, at_b = [], [], 0, 0
        for x, y in zip(ours, theirs, strict=True):
            if x[0] != y[0] and (mask := self._mask(x, y, above)):
                a += [old[at_a : x.start()], mask]
                b += [new[at_b : y.start()], mask]
                at_a, at_b = x.end(), y.end()
                self._count += 1
        return b"".join([*a, old[at_a:]]), b"".join([*b, new[at_b:]])

    def _mask(self, x: re.Match[bytes], y: re.Match[bytes], above: bytes) -> bytes | None:
        digits = [x[0], y[0]]
        if digits in self._exact:
            return _VERSION
        after = x.string[x.end() : x.end() + _AFTER]
        if after.startswith((b':"%s"' % _VERSION, b':"%s"' % self._whole[0])):
            return _VERSION  # its length, as serialize() writes it
        # A table has the label on the line above.
        before = x.string[max(0, x.start() - _BEFORE) : x.start()]
        if not re.search(rb"[A-Za-z]{2}", _MARKUP.sub(b"", before)):
            before = above + b" " + before
        words = _words_around(before + after, len(before), len(before))
        if digits == self._short and _says("php", words):
            return _VERSION
        if all(map(bytes.startswith, digits, self._engines)) and _says("engine", words):
            return _VERSION
        values = [_Value(each[1], (each[2] or b"").decode().lower()) for each in (x, y)]
        if _is_memory(values, words):
            return _MEMORY
        return _TIMING if _is_timing(values, words) else None
