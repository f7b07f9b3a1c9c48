"""What was written to MySQL or MariaDB."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import pymysql

from pipeline.replay.databases import binlog
from pipeline.replay.databases.binlog import Binlog, Statement, Written
from pipeline.replay.databases.changes import Changes
from pipeline.replay.databases.mysql_schema import Cascade, Connection, Definition, Schema, quoted
from pipeline.replay.databases.mysql_undo import Mark, Undo
from pipeline.replay.rows import Row
from pipeline.runtime.protocol import Database
from pipeline.runtime.relay import Relay

_TRANSACTION = re.compile(r"(?i)(BEGIN|COMMIT|SAVEPOINT|ROLLBACK TO|ROLLBACK|XA)\b\s*(.*)")
# Temporary tables end with the connection, and the others change no data.
_NO_CHANGE = re.compile(r"(?i)(?:DROP|CREATE) (?:/\*!\d+ )?TEMPORARY|FLUSH|ANALYZE|OPTIMIZE|#")
_AT_ONCE = 500


class Mysql:
    is_pinned = True  # by the relay, which needs nothing of the image

    def __init__(self, relay: Relay, database: Database) -> None:
        self._relay, self._database = relay, database
        self._now = Connection(relay, database)
        self._schema = Schema(self._now)
        self._log = Binlog(relay, database, self._schema, self._now.rows("SHOW BINARY LOGS")[-1][0])
        self._undo: Undo | None = None  # from the first mark on
        self._remember()

    def expect(self) -> None:
        self._log.read_after_next()

    def mark(self) -> Mark:
        if self._undo is None:
            connection = Connection(self._relay, self._database)
            self._undo = Undo(connection, self._log.description(), self._schema)
        return self._undo.mark()

    def rewind(self, mark: Mark) -> None:
        if self._undo and self._undo.rewind(mark):
            self._remember()

    def read(self, changes: Changes) -> None:
        if not (events := self._log.new_events()):
            return
        statements = filter(None, map(binlog.statement, events))
        if any(not _TRANSACTION.match(each.sql) for each in statements):
            self._schema.refresh()
        gone: defaultdict[tuple[str, str], list[Written]] = defaultdict(list)
        done = self._committed(events)
        for each in done:
            if isinstance(each, Statement):
                changes.statement(each.database or self._database.name, each.sql)
            elif (table := each.definition.table).database != "mysql":
                changes.add(table, each.old, each.new)
                gone[table.database, table.name] += [each] if each.old else []
        seen: set[object] = set()
        cascaded = [each for written in gone.values() for each in self._follow(written, seen)]
        for each in cascaded:
            changes.add(each.definition.table, each.old, each.new, whole=True)
        if self._undo:  # they are known as they were before the request, so they are put back last
            self._undo.note([*cascaded, *done])
        self._remember()

    def _committed(self, events: Sequence[bytes]) -> list[Statement | Written]:
        """A rollback is logged when the transaction also wrote a table that cannot roll back."""
        found: list[Statement | Written] = []
        marks: dict[str, int] = {}
        for event in events:
            for each in self._log.decoded(event):
                control = _TRANSACTION.match(each.sql) if isinstance(each, Statement) else None
                if control is None:
                    is_change = isinstance(each, Written) or not _NO_CHANGE.match(each.sql)
                    found += [each] if is_change else []
                elif control[1].upper().startswith("ROLLBACK"):
                    start = marks.get(control[2].lower(), len(found))
                    found[start:] = filter(_outlasts_rollback, found[start:])
                else:
                    marks[control[2].lower()] = len(found)
            if binlog.starts_transaction(event):
                marks[""] = len(found)
        return found

    @cached_property
    def _before(self) -> Connection:
        return Connection(self._relay, self._database)

    def _remember(self) -> None:
        """InnoDB logs no cascade. A snapshot shows those rows as they were, and takes no lock."""
        if self._schema.cascades:
            self._before.rows("START TRANSACTION WITH CONSISTENT SNAPSHOT")

    def _follow(self, written: Sequence[Written], seen: set[object]) -> Iterator[Written]:
        if not written:
            return
        parent = written[0].definition.table
        for cascade in self._schema.cascades.get((parent.database, parent.name), ()):
            with suppress(pymysql.OperationalError):  # the table is newer than the snapshot
                found = self._cascaded(cascade, written)
                found = [each for each in found if (cascade.table, repr(each.old)) not in seen]
                seen.update((cascade.table, repr(each.old)) for each in found)
                yield from found
                yield from self._follow(found, seen)

    def _cascaded(self, cascade: Cascade, written: Sequence[Written]) -> list[Written]:
        columns = self._schema.columns_of(cascade)
        child = self._schema.of(cascade.database, cascade.table)

        def values(row: Row | None, names: Sequence[str]) -> tuple[object, ...]:
            return tuple(map(row.get, names)) if row else ()

        referred, key = list(columns.values()), child.table.key
        pairs = ((values(each.old, referred), values(each.new, referred)) for each in written)
        moved = {old: new for old, new in pairs if old != new}
        olds = _select(self._before, child, list(columns), list(moved))
        if key:
            # A key that holds the foreign key moves with it.
            found = _select(self._now, child, key, [values(row, key) for row in olds])
            news = {values(row, key): row for row in found}
            changed = [Written(child, old, news.get(values(old, key))) for old in olds]
        else:
            staying = _select(self._now, child, list(columns), list(moved))
            changed = [Written(child, old, None) for old in olds if old not in staying]
        return [each for each in changed if each.old != each.new]


def _outlasts_rollback(each: Statement | Written) -> bool:
    return isinstance(each, Statement) or not each.definition.can_roll_back


def _select(
    connection: Connection,
    definition: Definition,
    columns: Sequence[str],
    wanted: Sequence[tuple[object, ...]],
) -> list[Row]:
    table = definition.table
    names = [column.name for column in definition.columns if column.name]
    source = quoted(table.database, table.name)
    one = "(" + " AND ".join(f"{quoted(name)} = %s" for name in columns) + ")"
    found: list[Row] = []
    for start in range(0, len(wanted), _AT_ONCE):
        some = wanted[start : start + _AT_ONCE]
        sql = f"SELECT {', '.join(map(quoted, names))} FROM {source} WHERE "
        sql += " OR ".join([one] * len(some))
        sql += f" ORDER BY {', '.join(map(quoted, table.key))}" if table.key else ""
        rows = connection.rows(sql, *(value for each in some for value in each))
        found += [dict(zip(names, row, strict=True)) for row in rows]
    return found
