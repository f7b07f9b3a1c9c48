"""Queries to MySQL, and what it says of its tables."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE

from pipeline.replay.databases.changes import Table
from pipeline.replay.databases.link import Link
from pipeline.runtime.protocol import Database
from pipeline.runtime.relay import Relay

_INTEGERS = ("TINY", "SHORT", "INT24", "LONG", "LONGLONG", "YEAR")
# All else stays as the server spells it.
_CONVERSIONS = pymysql.converters.encoders | {getattr(FIELD_TYPE, name): int for name in _INTEGERS}
_CASCADES = """
    SELECT r.constraint_schema, r.table_name, r.constraint_name, r.unique_constraint_schema,
        r.referenced_table_name
    FROM information_schema.referential_constraints AS r
    WHERE r.delete_rule IN ('CASCADE', 'SET NULL') OR r.update_rule IN ('CASCADE', 'SET NULL')
    ORDER BY 1, 2, 3
"""


def quoted(*names: str) -> str:
    """For a statement that has values too, in which % is special."""
    return ".".join("`" + name.replace("`", "``").replace("%", "%%") + "`" for name in names)


class Connection:
    def __init__(self, relay: Relay, database: Database) -> None:
        self._client = pymysql.connect(
            user=database.user,
            password=database.password,
            conv=_CONVERSIONS,
            autocommit=True,
            defer_connect=True,
            ssl_disabled=True,
        )
        self._client._secure = True  # as it would be, had it opened the socket itself
        self._client.connect(Link(relay, database))
        self.rows("SET time_zone = '+00:00', lock_wait_timeout = 5, wait_timeout = 1000000")
        self.rows("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._client.cursor() as cursor:
            cursor.execute(sql, values or None)
            return list(cursor.fetchall())


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # as it was declared
    charset: str | None

    @cached_property
    def choices(self) -> list[str]:
        return [each.replace("''", "'") for each in re.findall(r"'((?:[^']|'')*)'", self.type)]


@dataclass(frozen=True)
class Definition:
    table: Table
    columns: list[Column]
    can_roll_back: bool = True


@dataclass(frozen=True)
class Cascade:
    """A foreign key by which the server itself changes rows."""

    database: str
    table: str
    name: str


class Schema:
    """Each table is asked about when it is first written."""

    def __init__(self, connection: Connection) -> None:
        self._ask = connection.rows
        self._known: dict[tuple[str, str], Definition] = {}
        self._earlier: dict[tuple[str, str], Definition] = {}
        self.cascades: dict[tuple[str, str], list[Cascade]] = {}  # by the table that they follow
        self.refresh()

    def refresh(self) -> None:
        self._earlier |= self._known
        self._known, self.cascades = {}, {}
        for database, table, name, *parent in self._ask(_CASCADES):
            following = self.cascades.setdefault((parent[0], parent[1]), [])
            following.append(Cascade(database, table, name))

    def of(self, database: str, table: str) -> Definition:
        if (database, table) not in self._known:
            self._known[database, table] = self._read(database, table)
        return self._known[database, table]

    def with_columns(self, database: str, table: str, count: int) -> Definition:
        """The request may have altered or dropped the table since it wrote the row."""
        for found in (self.of(database, table), self._earlier.get((database, table))):
            if found and len(found.columns) == count:
                return found
        numbered = [Column(f"column {number + 1}", "", "utf8") for number in range(count)]
        return Definition(Table(database, table, ()), numbered)

    def columns_of(self, cascade: Cascade) -> dict[str, str]:
        """Each of its columns, and the one that it refers to."""
        sql = """
            SELECT column_name, referenced_column_name FROM information_schema.key_column_usage
            WHERE table_schema = %s AND table_name = %s AND constraint_name = %s
                AND referenced_column_name IS NOT NULL
        """
        return dict(self._ask(sql, cascade.database, cascade.table, cascade.name))

    def _read(self, database: str, table: str) -> Definition:
        def ask(what: str, source: str, rest: str = "") -> list[Any]:
            where = f"WHERE table_schema = %s AND table_name = %s {rest}"
            found = self._ask(
                f"SELECT {what} FROM information_schema.{source} {where}", database, table
            )
            return [[v.decode() if isinstance(v, bytes) else v for v in row] for row in found]

        described = ask(
            "column_name, column_type, character_set_name", "columns", "ORDER BY ordinal_position"
        )
        indexes = ask(
            "index_name, column_name, nullable, index_type",
            "statistics",
            "AND non_unique = 0 ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index",
        )
        keys = [list(parts) for _, parts in groupby(indexes, lambda part: part[0])]
        usable = (parts for parts in keys if all(part[1] and not part[2] for part in parts))
        key = [part[1] for part in next(usable, [])]
        columns = [Column(*each) for each in described]
        # MariaDB keeps a long unique key in a hidden column, after the others.
        is_innodb = ask("engine", "tables") == [["InnoDB"]]
        hashed = sum(parts[0][3] == "HASH" for parts in keys) if is_innodb else 0
        columns += [Column("", "", None)] * hashed
        return Definition(Table(database, table, key), columns, is_innodb)
