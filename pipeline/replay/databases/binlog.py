"""MySQL's binary log, as statements and changed rows."""

import datetime
import decimal
import json
import struct
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from pymysql.charset import charset_by_name
from pymysql.protocol import MysqlPacket
from pymysqlreplication import row_event
from pymysqlreplication.constants import BINLOG, NONE_SOURCE
from pymysqlreplication.packet import BinLogPacketWrapper

from pipeline.content import as_text
from pipeline.replay.databases.mysql_schema import Column, Definition, Schema
from pipeline.replay.rows import Row
from pipeline.runtime.protocol import Database
from pipeline.runtime.relay import Field, Relay

_HEAD = struct.Struct("<IBIIIH")
_QUERY = struct.Struct("<8xB2xH")
_START, _CHECKSUM, _PIECE = 4, 4, 4 << 20
_ROWS = {
    getattr(BINLOG, f"{how.upper()}_ROWS_EVENT_V{version}"): getattr(row_event, f"{how}RowsEvent")
    for how in ("Write", "Update", "Delete")
    for version in (1, 2)
}
# The library gives None for these too.
_NOT_NULL = {
    NONE_SOURCE.OUT_OF_DATE_RANGE: "0000-00-00",
    NONE_SOURCE.OUT_OF_DATETIME_RANGE: "0000-00-00 00:00:00",
    NONE_SOURCE.OUT_OF_DATETIME2_RANGE: "0000-00-00 00:00:00",
    NONE_SOURCE.EMPTY_SET: "",
}


@dataclass(frozen=True)
class Statement:
    database: str
    sql: str


class Logged(NamedTuple):
    """A changed row as the log has it."""

    table_map: bytes
    head: bytes  # of its event, up to the rows
    images: list[bytes]  # an update has two


@dataclass(frozen=True)
class Written:
    definition: Definition
    old: Row | None
    new: Row | None
    logged: Logged | None = None  # None for a row that a foreign key changed


class _NoServer:
    """All that the library asks of a connection, when it is given the events."""

    charset = "utf8"

    def _get_dbms(self) -> str:
        return "mysql"


class _TableMap(row_event.TableMapEvent):  # type: ignore[misc]
    def _get_optional_meta_data(self) -> None:
        """Older servers log none, so the schema is asked in its place."""


class Binlog:
    """It is read as a file, so a request that wrote nothing costs no query."""

    def __init__(self, relay: Relay, database: Database, schema: Schema, name: str) -> None:
        self._relay, self._folder, self._schema = relay, database.folder, schema
        self._name = name
        self._early: list[list[bytes]] = []
        self._at = int(self._tail(0, 0)[0])
        self._tables: dict[int, Any] = {}
        self._definitions: dict[int, Definition] = {}
        self._maps: dict[int, bytes] = {}

    def _tail(self, start: int, most: int) -> list[bytes]:
        return self._relay.ask(*self._tail_command(start, most))

    def _tail_command(self, start: int, most: int) -> tuple[Field, ...]:
        return "helper", "Forwards", "tail", f"{self._folder}/{self._name}", start, most

    def read_after_next(self) -> None:
        self._relay.after_next(*self._tail_command(self._at, _PIECE), hear=self._early.append)

    def description(self) -> bytes:
        """The log's first event, which says how the others are written."""
        data = self._tail(_START, 4096)[1]
        return data[: _HEAD.unpack_from(data)[3]]

    def new_events(self) -> list[bytes]:
        events: list[bytes] = []
        wanted = _PIECE
        while True:
            size, data = self._early.pop() if self._early else self._tail(self._at, wanted)
            at, name = 0, self._name
            while len(data) - at >= _HEAD.size:
                _, kind, _, length, _, _ = _HEAD.unpack_from(data, at)
                if at + length > len(data):
                    wanted = max(length, _PIECE)
                    break
                events.append(event := data[at : at + length])
                at += length
                if kind == BINLOG.ROTATE_EVENT:
                    name = event[_HEAD.size + 8 : -_CHECKSUM].decode()
            is_all = self._at + len(data) >= int(size)
            if name != self._name:
                self._name, self._at = name, _START
                continue
            self._at += at
            if is_all:
                return events

    def decoded(self, event: bytes) -> Iterator[Statement | Written]:
        kind = event[4]
        if found := statement(event):
            yield found
        elif kind == BINLOG.TABLE_MAP_EVENT:
            self._map(parsed := self._parsed(_TableMap, event))
            self._maps[parsed.table_id] = event
        elif kind in _ROWS:
            parsed = self._parsed(_ROWS[kind], event)
            definition = self._definitions[parsed.table_id]
            head, images = event[: _HEAD.size + parsed.packet.read_bytes], _images(parsed, event)
            for each in parsed.rows:
                old: Row | None
                new: Row | None
                if "values" not in each:
                    old, new = (_row(definition, each, side) for side in ("before_", "after_"))
                elif _ROWS[kind] is row_event.WriteRowsEvent:
                    old, new = None, _row(definition, each)
                else:
                    old, new = _row(definition, each), None
                own = [images.popleft() for row in (old, new) if row is not None]
                yield Written(definition, old, new, Logged(self._maps[parsed.table_id], head, own))

    def _parsed(self, kind: Any, event: bytes) -> Any:
        options = dict.fromkeys(
            ("only_tables", "ignored_tables", "only_schemas", "ignored_schemas")
        )
        options |= dict.fromkeys(("freeze_schema", "ignore_decode_errors", "verify_checksum"))
        options |= dict.fromkeys(("optional_meta_data", "enable_logging"))
        server, raw = _NoServer(), MysqlPacket(b"\0" + event, "utf8")
        packet = BinLogPacketWrapper(raw, self._tables, server, (0, 0, 0), True, (), **options)
        return kind(packet, len(event) - _HEAD.size - _CHECKSUM, self._tables, server, **options)

    def _map(self, event: Any) -> None:
        definition = self._schema.with_columns(event.schema, event.table, len(event.columns))
        self._definitions[event.table_id] = definition
        for number, (logged, column) in enumerate(
            zip(event.columns, definition.columns, strict=True)
        ):
            logged.name, logged.unsigned = str(number), " unsigned" in column.type
            logged.character_set_name = "binary"  # the library would lose bytes that are no text
            choices = column.choices if column.type.startswith(("enum", "set")) else []
            if hasattr(logged, "size"):
                logged.enum_values = _Choices(enumerate(["", *choices]))
                logged.set_values = [*choices, *map(str, range(len(choices), 64))]


def _images(parsed: Any, event: bytes) -> deque[bytes]:
    """Fills with the bytes of each row, as the library reads them."""
    found: deque[bytes] = deque()
    read, packet = parsed._read_column_data, parsed.packet

    def noting(*arguments: Any) -> Any:
        start, values = packet.read_bytes, read(*arguments)
        found.append(event[_HEAD.size + start : _HEAD.size + packet.read_bytes])
        return values

    parsed._read_column_data = noting
    return found


class _Choices(dict[int, str]):
    def __missing__(self, number: int) -> str:
        return str(number)


def starts_transaction(event: bytes) -> bool:
    """MariaDB logs this in place of BEGIN."""
    return bool(event[4] == BINLOG.MARIADB_GTID_EVENT)


def statement(event: bytes) -> Statement | None:
    if event[4] != BINLOG.QUERY_EVENT:
        return None
    name_length, skipped = _QUERY.unpack_from(event, _HEAD.size)
    rest = event[_HEAD.size + _QUERY.size + skipped : -_CHECKSUM]
    return Statement(as_text(rest[:name_length]), as_text(rest[name_length + 1 :]))


def _row(definition: Definition, logged: dict[str, Any], side: str = "") -> Row:
    values, why_none = logged[f"{side}values"], logged[f"{side}none_sources"]
    return {
        column.name: _NOT_NULL.get(why_none[place]) if value is None else _value(column, value)
        for column, (place, value) in zip(definition.columns, values.items(), strict=True)
        if column.name
    }


def _value(column: Column, value: object) -> object:
    if column.type == "json":
        return json.dumps(_decoded(value), ensure_ascii=False, default=str)
    if isinstance(value, bytes) and column.charset not in (None, "binary"):
        with suppress(AttributeError, LookupError, UnicodeError):
            if not column.charset.startswith("utf8"):
                return value.decode(charset_by_name(column.charset).encoding)
        return as_text(value)
    if isinstance(value, bytes) and column.type.startswith("binary("):
        return value.ljust(int(column.type[7:].partition(")")[0]), b"\0")  # the log cuts these off
    if isinstance(value, set):
        return ",".join(sorted(value))
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    if isinstance(value, datetime.timedelta):
        hours, rest = divmod(abs(value), datetime.timedelta(hours=1))
        return f"{'-' * (value.days < 0)}{hours:02d}{str(rest)[1:]}"
    return str(value) if isinstance(value, datetime.date) else value


def _decoded(value: object) -> object:
    if isinstance(value, dict):
        return {_decoded(name): _decoded(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_decoded(each) for each in value]
    return as_text(value) if isinstance(value, bytes) else value
