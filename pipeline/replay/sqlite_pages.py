"""Tells from a SQLite file's pages which tables a write has left alone."""

import struct
from collections.abc import Mapping

_HEADER = 100  # bytes at the start of the first page, which change with every write
_INTERIOR = (2, 5)  # the kinds of page that lead to others


def untouched(old: bytes, new: bytes, roots: Mapping[str, int]) -> set[str]:
    """`roots` has the first page of each table and index in `new`."""
    size = int.from_bytes(new[16:18]) if len(new) >= _HEADER else 0
    size = 1 << 16 if size == 1 else size
    if size < 512 or old[16:18] != new[16:18]:
        return set()
    changed = {
        start // size + 1
        for start in range(0, len(new), size)
        if old[start or _HEADER : start + size] != new[start or _HEADER : start + size]
    }
    try:
        pages = {name: _pages(new, size, root) for name, root in roots.items()}
    except (struct.error, IndexError):
        return set()
    # Any other page is the schema's, or holds the rest of a long value of some table.
    if changed.difference(*pages.values()):
        return set()
    return {name for name, own in pages.items() if own.isdisjoint(changed)}


def _pages(image: bytes, size: int, root: int) -> set[int]:
    found, waiting = set(), [root]
    while waiting:
        found.add(page := waiting.pop())
        if image[start := (page - 1) * size] in _INTERIOR:
            cells, last = struct.unpack_from(">3xH3xI", image, start)
            places = struct.unpack_from(f">{cells}H", image, start + 12)
            children = [last, *(struct.unpack_from(">I", image, start + at)[0] for at in places)]
            waiting += (child for child in children if child not in found)
    return found
