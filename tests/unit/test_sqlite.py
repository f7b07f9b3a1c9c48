"""A SQLite database is read again only where it has changed, and with the same result."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.replay import sqlite

START = """
PRAGMA page_size = 512; PRAGMA synchronous = OFF;
CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT, note); CREATE INDEX by_note ON a (note);
CREATE TABLE b (id PRIMARY KEY, note) WITHOUT ROWID; CREATE TABLE c (id, note);
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 90)
INSERT INTO a SELECT i, printf('%.*c', i % 30 * 40, 'x') FROM n;
INSERT INTO b SELECT * FROM a; INSERT INTO c SELECT * FROM a;
"""
WRITES = [
    "UPDATE {t} SET note = {n} WHERE id = {n}",
    "UPDATE {t} SET note = substr(note, 1, length(note) - 1) || 'y' WHERE id = {n}",
    "DELETE FROM {t} WHERE id BETWEEN {n} AND {n} + 20",
    "REPLACE INTO {t} (id, note) VALUES ({n}, printf('%.*c', {n} * 30, 'z'))",
    "ALTER TABLE {t} RENAME TO x; ALTER TABLE x RENAME TO {t}; VACUUM",
    "ALTER TABLE a RENAME TO x; ALTER TABLE c RENAME TO a; ALTER TABLE x RENAME TO c",
]
writes = st.builds(
    str.format, st.sampled_from(WRITES), t=st.sampled_from("abc"), n=st.integers(1, 99)
)


def files(path):
    return {
        end: found.read_bytes()
        for end in (b"", b"-wal")
        if (found := Path(f"{path}{end.decode()}")).exists()
    }


@settings(max_examples=40)
@given(st.lists(writes, min_size=1, max_size=5), st.sampled_from(["delete", "wal"]))
def test_reading_the_changed_tables_gives_what_reading_all_does(statements, journal):
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(f"{folder}/db")) as db:
        db.executescript(f"{START} PRAGMA journal_mode = {journal};")
        last = sqlite.read(files(f"{folder}/db"))
        for sql in statements:
            db.executescript(sql)
            last = sqlite.read(files(f"{folder}/db"), last)
            assert last.tables == sqlite.read(files(f"{folder}/db")).tables


def test_a_table_that_was_left_alone_is_not_read_again(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.executescript(START)
        first = sqlite.read(files(tmp_path / "db"))
        db.executescript("UPDATE c SET id = 2 WHERE id = 3")
        second = sqlite.read(files(tmp_path / "db"), first)
    assert [second.tables[name] is first.tables[name] for name in "abc"] == [True, True, False]
