"""Where the lines of an old file are today. Of the old file it needs only one byte a line."""

import re
from zlib import crc32

from pipeline import diff

# Without its strings, a line's byte tells nothing of a password.
_UNCOUNTED = re.compile(rb"""(['"])[^'"\n]*['"]|[^\S\n]+""")


def sketch(source: bytes) -> bytes:
    return bytes(crc32(line) & 255 for line in _UNCOUNTED.sub(rb"\1", source).split(b"\n"))


class Moves:
    """With no sketches, no line has moved."""

    def __init__(self, old: bytes = b"", new: bytes = b"") -> None:
        self._today: list[int | None] = [0]
        self._edited: set[int] = set()
        lines = ([bytes([each]) for each in side] for side in (old, new))
        self._shift = 0
        for start, end, new_start, new_end in diff.blocks(*lines):
            self._today += range(len(self._today) + self._shift, new_start + 1)
            replaced = range(new_start + 1, new_end + 1)[: end - start]
            self._today += [*replaced, *[None] * (end - start - len(replaced))]
            self._edited.update(range(start + 1, end + 1))
            self._shift = new_end - end

    def today(self, line: int) -> int | None:
        """An edited line is where its replacement is. None if it is gone."""
        return self._today[line] if 0 <= line < len(self._today) else line + self._shift

    def all_today(self, lines: list[int]) -> list[int]:
        return [*filter(None, map(self.today, lines))] if self._today[1:] or self._shift else lines

    def is_edited(self, line: int) -> bool:
        return line in self._edited
