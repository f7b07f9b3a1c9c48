"""Takes back what was written to MySQL, by having it apply its own log in reverse.

That is exact for every type of column, and fires no trigger.
"""

import base64
import itertools
import re
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import pymysql
from pymysqlreplication.constants import BINLOG

from pipeline.errors import CannotRewind
from pipeline.replay.databases.binlog import Logged, Statement, Written
from pipeline.replay.databases.mysql_schema import Connection, Schema, quoted

_OPPOSITE = {
    getattr(BINLOG, f"{one}_ROWS_EVENT_V{version}"): getattr(
        BINLOG, f"{other}_ROWS_EVENT_V{version}"
    )
    for one, other in (("WRITE", "DELETE"), ("DELETE", "WRITE"), ("UPDATE", "UPDATE"))
    for version in (1, 2)
}
_KIND_AT, _LENGTH_AT, _FLAGS_AT = 4, 9, 25
_LAST_AND_NO_FOREIGN_KEYS = 3
_MOST_ROWS = 100_000  # past this, a new sandbox is quicker
_INSERTS = """SHOW GLOBAL STATUS WHERE Variable_name IN
    ('Com_insert', 'Com_insert_select', 'Com_replace', 'Com_replace_select', 'Com_load')"""
_COUNTERS = """
    SELECT table_schema, table_name, auto_increment FROM information_schema.tables
    WHERE table_schema NOT IN ('mysql', 'information_schema', 'performance_schema', 'sys')
        AND auto_increment IS NOT NULL
"""
_TABLES = "SELECT table_schema, table_name FROM information_schema.tables"
_MAKES_OR_DROPS = re.compile(
    r"(?i)\s*(?:CREATE TABLE (?:IF NOT EXISTS )?|DROP TABLE (?:IF EXISTS )?)"
    r"(?:`?([\w$]+)`?\.)?`?([\w$]+)`?\s*(?:[(/]|$|AS\b|LIKE\b|SELECT\b)"
)
_TRIGGERS = """SELECT 1 FROM information_schema.triggers
    WHERE event_object_schema = %s AND event_object_table = %s"""


class Mark(NamedTuple):
    length: int
    counters: frozenset[tuple[str, str, int]]
    tables: frozenset[tuple[str, str]]


class Undo:
    def __init__(self, connection: Connection, description: bytes, schema: Schema) -> None:
        self._schema = schema
        self._ask: Callable[..., list[tuple[str, str, int]]] = connection.rows
        self._ask("SET sql_log_bin = 0, foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO'")
        self._ask("SET /*!80003 information_schema_stats_expiry = 0, */ autocommit = 1")
        self._description = description
        self._is_described = False
        self._done: list[Statement | Written] = []
        self._inserts: object = None
        self._counters: frozenset[tuple[str, str, int]] = frozenset()
        self._has_written = False
        self._tables: frozenset[tuple[str, str]] | None = None  # None after a statement

    def note(self, done: Sequence[Statement | Written]) -> None:
        # Reading the counters opens every table, and many apps change a row on each request.
        self._has_written |= any(
            isinstance(each, Statement) or each.old is None or _has_moved(each) for each in done
        )
        self._done += done
        if any(isinstance(each, Statement) for each in done):
            self._tables = None
        if len(self._done) > _MOST_ROWS:
            self._done[_MOST_ROWS:] = [Statement("", "")]

    def mark(self) -> Mark:
        if self._tables is None:
            self._tables = frozenset((row[0], row[1]) for row in self._ask(_TABLES))
        return Mark(len(self._done), self._current_counters(), self._tables)

    def rewind(self, mark: Mark) -> bool:
        """Whether there was anything to take back."""
        done, counters = self._done[mark.length :], self._current_counters()
        # Some apps make a table on the first page that needs it, and so in every fresh sequence.
        made = {_table(each) for each in done if isinstance(each, Statement)} - mark.tables
        done = [each for each in done if _table(each) not in made - {None}]
        rows = [each for each in done if isinstance(each, Written) and _can_undo(each)]
        if len(rows) < len(done) or mark.length > _MOST_ROWS:
            raise CannotRewind
        # ON UPDATE CASCADE may have given a row another key, and it then looks removed.
        if any(map(_has_moved, rows)) and not all(row.logged for row in rows):
            raise CannotRewind
        try:
            for table_ in filter(None, made):
                self._ask(f"DROP TABLE IF EXISTS {quoted(*table_)}")
            if made:
                self._schema.refresh()
            for is_logged, run in itertools.groupby(reversed(rows), lambda row: bool(row.logged)):
                if is_logged:
                    self._apply(_reversed([row.logged for row in run if row.logged]))
                else:
                    self._put_back(list(run))
            for database, table, value in sorted(mark.counters - counters):
                self._ask(f"ALTER TABLE {quoted(database, table)} AUTO_INCREMENT = %s", value)
        except pymysql.MySQLError:
            raise CannotRewind from None
        del self._done[mark.length :]
        self._counters, self._tables = mark.counters, mark.tables
        if not all(row.logged for row in rows):
            self._inserts = self._ask(_INSERTS)
        return bool(rows or made)

    def _current_counters(self) -> frozenset[tuple[str, str, int]]:
        """An INSERT that fails or is rolled back moves a counter too, and is not in the log."""
        inserts = self._ask(_INSERTS)
        if self._has_written or inserts != self._inserts:
            self._counters = frozenset(self._ask(_COUNTERS))
        self._inserts, self._has_written = inserts, False
        return self._counters

    def _apply(self, statements: Iterator[bytes]) -> None:
        first = [] if self._is_described else [self._description]
        self._is_described = True
        for events in itertools.chain(first, statements):
            self._ask("BINLOG %s", base64.b64encode(events).decode())

    def _put_back(self, rows: Sequence[Written]) -> None:
        """Those that a foreign key changed, which the log lacks."""
        for table in {(row.definition.table.database, row.definition.table.name) for row in rows}:
            if self._ask(_TRIGGERS, *table):
                raise CannotRewind
        for row in rows:
            table_, old = row.definition.table, row.old or {}
            cells = ", ".join(f"{quoted(name)} = %s" for name in old)
            self._ask(f"REPLACE {quoted(table_.database, table_.name)} SET {cells}", *old.values())


def _table(done: Statement | Written) -> tuple[str, str] | None:
    """None for a statement that does anything but make or drop one table."""
    if isinstance(done, Written):
        return done.definition.table.database, done.definition.table.name
    found = _MAKES_OR_DROPS.match(done.sql)
    return (found[1] or done.database, found[2]) if found else None


def _can_undo(row: Written) -> bool:
    """A row that is put back into a table with no key would come last, and not where it was."""
    return bool(row.definition.table.key or (row.logged and row.new is not None))


def _has_moved(row: Written) -> bool:
    old, new = row.old, row.new
    return bool(old and new and any(old[name] != new[name] for name in row.definition.table.key))


def _reversed(rows: Sequence[Logged]) -> Iterator[bytes]:
    """For rows that come latest first, the events that undo them, each with its table's map."""
    for (table_map, head), run in itertools.groupby(rows, lambda row: row[:2]):
        event = bytearray(head + b"".join(image for row in run for image in row.images[::-1]))
        event[_KIND_AT] = _OPPOSITE[event[_KIND_AT]]
        struct.pack_into("<I", event, _LENGTH_AT, len(event) + 4)
        struct.pack_into("<H", event, _FLAGS_AT, _LAST_AND_NO_FOREIGN_KEYS)
        yield table_map + event + struct.pack("<I", zlib.crc32(event))
