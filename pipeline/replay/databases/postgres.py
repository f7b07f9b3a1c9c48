"""What was written to PostgreSQL, by logical decoding with its own `test_decoding`."""

import re
from typing import Any

import pg8000.native

from pipeline import assets
from pipeline.errors import CannotRewind
from pipeline.replay.databases.changes import Changes, Table
from pipeline.replay.databases.link import Link
from pipeline.replay.databases.postgres_copies import Copies, Copy
from pipeline.replay.rows import Row
from pipeline.runtime.protocol import Database
from pipeline.runtime.relay import Relay

_NAME = r'(?:"(?:[^"]|"")*+"|[^\s".:,\[]+)'
_CHANGE = re.compile(rf"(?s)table ({_NAME}\.{_NAME}(?:, {_NAME}\.{_NAME})*): (\w+):(.*)")
_CELL = re.compile(rf"(?s) (?:(old-key|new-tuple):|({_NAME})\[(.*?)\]:(B?'(?:[^']++|'')*+'|[^ ]+))")
_MESSAGE = re.compile(r"(?s)message: transactional: 1 prefix: hopgate, sz: \d+ content:(.*)")
_UNCHANGED = "unchanged-toast-datum"
# A slot reads the log again from its last checkpoint, each time that it is asked.
_READS_TO_A_CHECKPOINT = 20


class Postgres:
    def __init__(self, relay: Relay, database: Database) -> None:
        self._relay, self._database = relay, database
        self._sql = assets.table("databases")["postgres"]["watching"]
        self._keys: dict[tuple[str, str], Table] = {}
        self._reads = 0
        self._marked_at: object = None
        self._prepared: set[str] = set()
        self._copies = Copies(lambda: self._connect("template1"))
        self._watch_all()
        self.is_pinned = self._cluster.run(self._sql["stands_still"]) == [[True]]

    def expect(self) -> None:
        """Its log is read by queries, which cannot go ahead."""

    def mark(self) -> Copy:
        if self._copies.current is None or self._progress() != self._marked_at:
            used = {name for name, each in self._watched.items() if each.run(self._sql["is_used"])}
            names = list(self._watched)
            self._let_go()
            self._copies.make(names, used)
            self._watch_all()
            self._marked_at = self._progress()
        assert self._copies.current is not None
        return self._copies.current

    def rewind(self, mark: Copy) -> None:
        if mark is self._copies.current and self._progress() == self._marked_at:
            return
        unused = (each for name, each in self._watched.items() if name not in mark.copies)
        if list(self._watched) != mark.names or any(e.run(self._sql["is_used"]) for e in unused):
            raise CannotRewind
        self._let_go()
        self._copies.restore(mark)
        self._watch_all()
        self._marked_at = self._progress()

    def _progress(self) -> object:
        """A sequence moves outside of transactions."""
        if not self._cluster.run(self._sql["lists_sequences"]):
            return object()
        moved = [each.run(self._sql["sequences"]) for each in self._watched.values()]
        return self._cluster.run(self._sql["state"]), moved

    def _watch_all(self) -> None:
        self._cluster = self._connect("postgres")
        self._watched: dict[str, Any] = {}
        for name in self._names():
            self._watch(name)
        self._state = self._cluster.run(self._sql["state"])

    def _let_go(self) -> None:
        """A database cannot be copied or dropped while it has a connection or a slot."""
        self._keys.clear()
        for connection in self._watched.values():
            connection.run(self._sql["drop_slot"])
            connection.close()

    def _connect(self, name: str) -> Any:
        link = Link(self._relay, self._database)
        return pg8000.native.Connection(
            self._database.user, database=name, sock=link, ssl_context=False
        )

    def _names(self) -> list[str]:
        return [name for (name,) in self._cluster.run(self._sql["databases"])]

    def _watch(self, name: str) -> Any:
        connection = self._cluster if name == "postgres" else self._connect(name)
        connection.run(self._sql["session"])
        if name not in self._prepared:
            connection.run(self._sql["prepare"])
            self._prepared.add(name)
        connection.run(self._sql["slot"])
        self._watched[name] = connection
        return connection

    def read(self, changes: Changes) -> None:
        if (state := self._cluster.run(self._sql["state"])) == self._state:
            return
        self._state = state
        for name in self._names():
            if name not in self._watched:
                self._read_whole(name, changes)
                continue
            for (line,) in self._watched[name].run(self._sql["changes"]):
                self._take(name, line, changes)
        self._reads += 1
        if self._reads % _READS_TO_A_CHECKPOINT == 0:
            self._cluster.run("CHECKPOINT")

    def _read_whole(self, database: str, changes: Changes) -> None:
        """This request made the database, so all that it holds is the request's."""
        changes.statement(database, "CREATE DATABASE")
        connection = self._watch(database)
        for (name,) in connection.run(self._sql["tables"]):
            for (row,) in connection.run(f"SELECT row_to_json(t) FROM ONLY {name} AS t"):
                changes.add(self._table(database, name), None, row)

    def _take(self, database: str, line: str, changes: Changes) -> None:
        if message := _MESSAGE.match(line):
            self._keys.clear()
            changes.statement(database, message[1])
        elif (found := _CHANGE.match(line)) is None:
            return
        elif found[2] == "TRUNCATE":
            for name in re.findall(rf"{_NAME}\.{_NAME}", found[1]):
                table = self._table(database, name).name
                changes.statement(database, f"TRUNCATE {table}", table)
        elif not re.search(r"\.pg_temp_\d+$", found[1]):  # a table that is being rewritten
            old, new = _rows(found[3])
            sides = {"INSERT": (None, new), "DELETE": (new, None)}.get(found[2], (old, new))
            changes.add(self._table(database, found[1]), *sides)

    def _table(self, database: str, quoted: str) -> Table:
        if (database, quoted) not in self._keys:
            key = self._watched[database].run(self._sql["key"], name=quoted)
            name = ".".join(map(_unquoted, re.findall(_NAME, quoted))).removeprefix("public.")
            self._keys[database, quoted] = Table(database, name, [each for (each,) in key])
        return self._keys[database, quoted]


def _rows(text: str) -> tuple[Row, Row]:
    """The old row is empty unless this is an update."""
    old: dict[str, object] = {}
    new = row = dict[str, object]()
    for side, name, kind, value in _CELL.findall(text):
        if side:
            row = old if side == "old-key" else new
        elif value == _UNCHANGED:
            row[_unquoted(name)] = old.get(_unquoted(name))
        else:
            row[_unquoted(name)] = _value(kind, value)
    return dict.fromkeys(new) | old, new  # the old row's NULLs are not logged


def _value(kind: str, text: str) -> object:
    if text == "null":
        return None
    if kind in ("smallint", "integer", "bigint"):
        return int(text)
    if kind == "bytea" and text.startswith("'\\x"):
        return bytes.fromhex(text[3:-1])
    return text[1:-1].replace("''", "'") if text.startswith("'") else text


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name
