"""What each request wrote: files made, changed or removed, and the rows of SQLite databases."""

import gzip
import hashlib
import re
import sqlite3
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from io import BytesIO

from msgspec.structs import replace

from pipeline import assets, content, diff
from pipeline.console import printable
from pipeline.recording import images
from pipeline.recording.model import Answer, Effect, Summary
from pipeline.replay import sqlite
from pipeline.replay.observer import Observer, Turn
from pipeline.runtime.protocol import APP
from pipeline.sandbox.changes import Change, File
from pipeline.sandbox.site import Site
from pipeline.workspace import sealed

_MOST_NAMED = 1000
_MOST_PARSED = 4
_LONGEST_DIFF = 4 << 20
_USUAL_MODE = stat.S_IFREG | 0o644
_TEXT_KEY = re.compile(rb", table [^,]*, .*='")


def _name(path: bytes) -> bytes:
    return (b"/" + path).removeprefix(f"{APP}/".encode())


@cache
def _left_out() -> re.Pattern[bytes]:
    table = assets.table("writes")
    return re.compile(rf"(?ix)/(?:(?:{table['folders']})/|(?:{table['files']})$)".encode())


def is_left_out(path: bytes) -> bool:
    """Whether it is a session, a cache, a compiled template or a log."""
    return bool(_left_out().search(b"/" + path))


class Writes(Observer):
    """It must come after the other observers that add rows."""

    def __init__(self, site: Site) -> None:
        self._is_cache_table = re.compile(assets.table("writes")["tables"].encode(), re.I).fullmatch
        self._changes = site.changes
        self._tables: dict[str, sqlite.Read] = {}  # the last few, by content
        self._left_out: set[bytes] = set()

    def see(self, turn: Turn, answer: Answer) -> None:
        databases: dict[bytes, dict[bytes, File | None]] = {}
        for change in self._changes.take(lambda path: not is_left_out(path)):
            if (found := self._part_of_a_database(change)) is None:
                answer.effects.append(Effect("write", _name(change.path), _described(change)))
            else:
                databases.setdefault(found[0], {})[found[1]] = change.old
        for path, before in databases.items():
            answer.effects += self._rows(path, before)
        kept = [each for each in answer.effects if not self._is_a_cache(each)]
        self._left_out.update(b"table " + e.table for e in answer.effects if self._is_a_cache(e))
        answer.effects = kept

    def finish(self, summary: Summary) -> Summary:
        written = sorted(self._changes.written)
        left_out = [_name(path) for path in written if is_left_out(path)]
        return replace(
            summary,
            wrote=[printable(_name(path)) for path in written[:_MOST_NAMED]],
            left_out=[*map(printable, (*sorted(self._left_out), *left_out[:_MOST_NAMED]))],
        )

    def _is_a_cache(self, each: Effect) -> bool:
        table = each.table.rpartition(b".")[2]
        return bool(table and self._is_cache_table(table) and _TEXT_KEY.search(each.name))

    def _part_of_a_database(self, change: Change) -> tuple[bytes, bytes] | None:
        """The database's path, and what this file's name adds to it."""
        sides = [file.data for file in (change.old, change.new) if file and file.data]
        if sides and all(data.startswith(sqlite.MAGIC) for data in sides):
            return change.path, b""
        for suffix in (each for each in (*sqlite.BESIDE, b"-shm") if change.path.endswith(each)):
            main = self._changes.held(path := change.path.removesuffix(suffix))
            if main is None or main.data.startswith(sqlite.MAGIC) or not main.data:
                return path, suffix
        return None

    def _rows(self, path: bytes, before: dict[bytes, File | None]) -> list[Effect]:
        now = {suffix: self._changes.held(path + suffix) for suffix in (b"", *sqlite.BESIDE)}
        try:
            old, new = self._read(now | before), self._read(now)
        except sqlite3.Error:  # it is compared as any other file
            change = Change(path, (now | before)[b""], now[b""])
            return [Effect("write", _name(path), _described(change))]
        return list(sqlite.changed_rows(content.as_text(_name(path)), old, new))

    def _read(self, files: dict[bytes, File | None]) -> dict[str, sqlite.Table]:
        parts = {end: file.data for end, file in files.items() if file and end != b"-shm"}
        parts = parts if b"" in parts else {}
        key = sealed.digest(list(parts.items()))
        last = next(reversed(self._tables.values()), None)
        self._tables[key] = found = self._tables.pop(key, None) or sqlite.read(parts, last)
        if len(self._tables) > _MOST_PARSED:
            del self._tables[next(iter(self._tables))]
        return found.tables


def _described(change: Change) -> bytes:
    """As a diff, so that a line added to a long file is all that is kept of it."""
    old, new = change.old, change.new
    if new is None:
        return b"removed"
    how = b"made" if old is None else b"changed"
    if stat.S_ISLNK(new.mode):
        return b"%s, a link to %s" % (how, new.data)
    if new.mode != (_USUAL_MODE if old is None else old.mode):
        how += b", mode %o" % stat.S_IMODE(new.mode)
    if not new.is_whole:
        return b"%s\n(a large file, sha1 %s)" % (how, new.data)
    was, now = (_legible(_unzipped(file.data)) if file else b"" for file in (old, new))
    lines = b"" if b"\0" in now else b"\n".join(_diff(was, now, old is None))
    if b"\0" in now or b"\0" in lines or len(lines) > _LONGEST_DIFF:
        kind = images.described(now) or b"%d bytes" % len(now)
        lines = b"(not shown, %s, sha256 %s)" % (kind, hashlib.sha256(now).hexdigest().encode())
    return b"%s\n%s" % (how, lines)


def _diff(old: bytes, new: bytes, is_made: bool) -> Iterator[bytes]:
    if is_made:
        yield new
        return
    a, b = old.split(b"\n"), new.split(b"\n")
    for i, j, k, m in diff.blocks(a, b):
        yield b"at line %d:" % (i + 1)
        yield from (b"was: " + line for line in a[i:j])
        yield from (b"now: " + line for line in b[k:m])


def _legible(data: bytes) -> bytes:
    """serialize() puts NULs around the names of private properties, in what is otherwise text."""
    is_text = 0 < data.count(b"\0") < len(data) / 4 and content.utf8(data) is not None
    return data.replace(b"\0", "\N{SYMBOL FOR NULL}".encode()) if is_text else data


def _unzipped(data: bytes) -> bytes:
    """Packed bytes depend on zlib's version, and say nothing to a reader."""
    if data.startswith(b"\x1f\x8b"):
        with suppress(OSError, EOFError, zlib.error), gzip.open(BytesIO(data)) as file:
            if len(text := file.read(content.BODY_LIMIT + 1)) <= content.BODY_LIMIT:
                return b"(gzip)\n" + text
    return data
