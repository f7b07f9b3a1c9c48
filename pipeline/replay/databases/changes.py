"""What one request did to a database, whatever way it took there."""

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipeline.content import as_bytes
from pipeline.recording.model import Effect
from pipeline.replay import rows
from pipeline.replay.rows import Row

_MOST_SHOWN = 1000  # rows of one table; the rest are compared by a digest
_TABLE = re.compile(
    r"(?i)(?:\b(?:TABLE|TRUNCATE(?! TABLE))|\bINDEX\b.*?\bON)\s+(?:IF (?:NOT )?EXISTS |ONLY )*"
    r"(?:[`\"]?[\w$]+[`\"]?\.)?[`\"]?([\w$]+)"
)


@dataclass(frozen=True)
class Table:
    database: str
    name: str
    key: Sequence[str]  # its columns; empty when the table has none


@dataclass
class _Change:
    table: Table
    old: Row | None
    new: Row | None


class Changes:
    def __init__(self) -> None:
        self._statements: list[Effect] = []
        self._rows: list[_Change] = []
        # The changes that left a row so. In a table with no key, several rows may be alike.
        self._last: defaultdict[tuple[str, ...], list[_Change]] = defaultdict(list)

    def add(self, table: Table, old: Row | None, new: Row | None, whole: bool = False) -> None:
        """With `whole`, `old` is the row before the request, and replaces what is known of it."""
        if old and new and table.key and _identity(table, old) != _identity(table, new):
            self.add(table, old, None, whole)
            self.add(table, None, new, whole)
            return
        sought = old or (new if table.key else None)
        earlier = self._last.get(_identity(table, sought)) if sought else None
        if earlier:
            change = earlier.pop()
            change.old, change.new = old if whole else change.old, new
        else:
            self._rows.append(change := _Change(table, old, new))
        if left := new or (old if table.key else None):
            self._last[_identity(table, left)].append(change)

    def statement(self, database: str, sql: str, table: str = "") -> None:
        """One that changes the schema, or empties a table."""
        sql = " ".join(sql.split())
        table = table or (found[1] if (found := _TABLE.search(sql)) else "")
        name = f"{database}, table {table}" if table else f"{database}, schema"
        effect = Effect("row", as_bytes(name), as_bytes(f"ran\n{sql}"), table=as_bytes(table))
        if effect not in self._statements[-1:]:
            self._statements.append(effect)
        # A row that is written after this is another row.
        for identity in [each for each in self._last if each[1] == table]:
            del self._last[identity]

    def effects(self) -> Iterator[Effect]:
        yield from self._statements

        def place(change: _Change) -> tuple[str, str]:
            return change.table.database, change.table.name

        for (database, table), changes in itertools.groupby(sorted(self._rows, key=place), place):
            found = list(filter(None, map(_effect, changes)))
            yield from found[:_MOST_SHOWN]
            if rest := sorted(each.name + b"\n" + each.body for each in found[_MOST_SHOWN:]):
                digest = hashlib.sha256(b"\0".join(rest)).hexdigest()[:32]
                body = f"more rows\ncount: {len(rest)}\ndigest: {digest}".encode()
                name = as_bytes(f"{database}, table {table}")
                yield Effect("row", name, body, table=as_bytes(table))


def _identity(table: Table, row: Row) -> tuple[str, ...]:
    return table.database, table.name, *(rows.cell(row.get(name)) for name in table.key or row)


def _effect(change: _Change) -> Effect | None:
    table, row = change.table, change.new or change.old
    if row is None:
        return None
    key = {name: row.get(name) for name in table.key}
    old = change.old
    if old and change.new and not key:  # nothing else tells which row it is
        if old == change.new:
            return None
        old = {}
    return rows.changed(table.database, table.name, key, old, change.new)
