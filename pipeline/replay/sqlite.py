"""Reads SQLite databases that were copied out of the sandbox."""

import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from pipeline.content import as_text
from pipeline.recording.model import Effect
from pipeline.replay import rows, sqlite_pages

MAGIC = b"SQLite format 3\0"
BESIDE = (b"-wal", b"-journal")  # files that hold part of the database
_SCHEMA = "SELECT name, type, sql, rootpage FROM sqlite_master"
# How a full-text index is packed depends on SQLite's version.
_PACKED = ("data", "idx", "docsize", "config", "segments", "segdir", "stat", "node", "parent")


class Table(NamedTuple):
    key: list[str]  # the columns that tell its rows apart
    columns: list[str]
    rows: dict[tuple[object, ...], tuple[object, ...]]


@contextmanager
def opened(files: Mapping[bytes, bytes]) -> Iterator[sqlite3.Connection]:
    """`files` are by what their names add to the database's. Raises sqlite3.Error."""
    with tempfile.TemporaryDirectory() as folder:
        for suffix, data in files.items():
            Path(folder, f"db{suffix.decode()}").write_bytes(data)
        with closing(sqlite3.connect(f"{folder}/db")) as database:
            database.text_factory = as_text
            yield database


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


class Read(NamedTuple):
    image: bytes  # the database as one file
    tables: dict[str, Table]


def read(files: Mapping[bytes, bytes], like: Read | None = None) -> Read:
    """The tables that have not changed since `like` was read are taken from there."""
    with opened(files) as database:
        listed = database.execute(_SCHEMA).fetchall()
        schema = [row[:3] for row in listed if not row[0].startswith("sqlite_")]
        image = database.serialize() if listed and len(files) > 1 else files.get(b"", b"")
        virtual = {name for name, _, sql in schema if str(sql).upper().startswith("CREATE VIRTUAL")}
        skipped = virtual | {f"{name}_{part}" for name in virtual for part in _PACKED}
        kept = [row for row in schema if row[0] in virtual or row[0] not in skipped]
        found = {
            "sqlite_master": Table(["name"], ["name", "type", "sql"], {r[:1]: r for r in kept})
        }
        roots = {name: root for name, _, _, root in listed if root}
        known = like.tables if like else {}
        same = sqlite_pages.untouched(like.image, image, roots) if like else set()
        for name in (name for name, kind, _ in kept if kind == "table" and name not in virtual):
            found[name] = known[name] if name in same and name in known else _table(database, name)
        return Read(image, found)


def _table(database: sqlite3.Connection, name: str) -> Table:
    listed = database.execute("SELECT name, pk FROM pragma_table_info(?)", [name]).fetchall()
    key = [column for column, _ in sorted(listed, key=lambda each: each[1]) if _]
    columns = [column for column, _ in listed]
    chosen = ", ".join([*([] if key else ["_rowid_"]), *map(quoted, columns)])
    columns = columns if key else ["rowid", *columns]
    places = [columns.index(column) for column in key or ["rowid"]]
    found = database.execute(f"SELECT {chosen} FROM {quoted(name)} NOT INDEXED")
    by_key: dict[tuple[object, ...], tuple[object, ...]] = {}
    for row in found:
        identity = tuple([row[at] for at in places])
        # SQLite lets several rows have NULL for their key.
        by_key[(*identity, len(by_key)) if identity in by_key else identity] = row
    return Table(key or ["rowid"], columns, by_key)


def changed_rows(name: str, old: dict[str, Table], new: dict[str, Table]) -> Iterator[Effect]:
    for table in dict.fromkeys([*new, *old]):
        was, now = (side.get(table, Table([], [], {})) for side in (old, new))
        if was == now:
            continue
        for identity in {**now.rows, **was.rows}:
            a, b = was.rows.get(identity), now.rows.get(identity)
            if a != b or was.columns != now.columns:
                key = dict(zip((was if b is None else now).key, identity, strict=False))
                before = None if a is None else dict(zip(was.columns, a, strict=True))
                after = None if b is None else dict(zip(now.columns, b, strict=True))
                yield from filter(None, [rows.changed(name, table, key, before, after)])
