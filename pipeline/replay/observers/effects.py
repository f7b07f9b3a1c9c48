"""What the app stored: the databases, files and command output that the request file names."""

import os
import re
import shlex
import sqlite3
import stat
from collections.abc import Iterator
from fnmatch import fnmatchcase

from pipeline.content import as_bytes
from pipeline.recording.model import Answer, Effect
from pipeline.replay import sqlite
from pipeline.replay.observer import Observer, Turn
from pipeline.replay.rows import cell
from pipeline.requestfile.model import Effects
from pipeline.runtime.protocol import APP, SUPPORT, TMP
from pipeline.sandbox.site import Site

FAILED = b"hopgate could not look: it "
# Each table, and whether its rows have no key but their order.
_TABLES = """
    SELECT name, name NOT GLOB 'sqlite_*' AND NOT (SELECT max(pk) FROM pragma_table_info(t.name))
    FROM sqlite_master AS t WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'
"""


class NamedEffects(Observer):
    def __init__(self, site: Site, named: Effects) -> None:
        self._site, self._named = site, named

    def see(self, turn: Turn, answer: Answer) -> None:
        if turn.ends_sequence:
            answer.effects += _look(self._site, self._named, turn.second)


def _look(site: Site, named: Effects, second: int) -> list[Effect]:
    found = [
        _database(site, name, path) for glob in named.sqlite for name, path in _matching(site, glob)
    ]
    for glob in named.files:
        found += [
            Effect("file", name, site.read(path) or b"") for name, path in _matching(site, glob)
        ]
    output = f"{site.root}{SUPPORT}/run/effect"
    for command in named.commands:
        done = site.run(f"exec >{shlex.quote(output)}\n{command}", second)
        failure = b"" if done.code == 0 else FAILED + as_bytes(done.failure()) + b"\n"
        found.append(
            Effect("command", command.encode(), failure + (site.read(os.fsencode(output)) or b""))
        )
    sent = site.mails() if named.commands else []  # by the commands themselves
    return found + [Effect("mail", b"", mail) for mail in sent]


def matches(glob: str, name: bytes) -> bool:
    return fnmatchcase(os.fsdecode(name), _named(glob).replace("**/", "*"))


def _named(path: str) -> str:
    return os.path.normpath(os.path.join(APP, path)).removeprefix(f"{APP}/")


def _matching(site: Site, glob: str) -> list[tuple[bytes, bytes]]:
    """The name to show and the path to read, for each file."""
    whole = os.path.normpath(os.path.join(APP, glob))
    root = os.fsencode(site.root if whole.startswith((APP, TMP)) else "")
    if re.search(r"[*?\[]", glob):
        folder = re.split(r"/[^/]*[*?\[]", whole)[0]
        walked = site.walk([folder], 2**40, everything=True)
        paths = [b"/" + path for path, entry, _ in walked if stat.S_ISREG(entry.mode)]
    else:
        paths = [os.fsencode(whole)] if site.is_file(root + os.fsencode(whole)) else []
    named = sorted((os.fsencode(_named(os.fsdecode(path))), root + path) for path in paths)
    return [(name, path) for name, path in named if matches(glob, name)]


def _database(site: Site, name: bytes, path: bytes) -> Effect:
    """One line a row."""
    files = {suffix: site.read(path + suffix) for suffix in (b"", *sqlite.BESIDE)}
    try:
        with sqlite.opened({s: data for s, data in files.items() if data is not None}) as database:
            tables = database.execute(_TABLES).fetchall()
            text = "".join(line for table, _ in tables for line in _lines(database, table))
    except sqlite3.Error as error:
        return Effect("sqlite", name, FAILED + f"is no SQLite database ({error}).\n".encode())
    ordered = [as_bytes(table) for table, is_keyless in tables if is_keyless]
    return Effect("sqlite", name, as_bytes(text), ordered)


def _lines(database: sqlite3.Connection, table: str) -> Iterator[str]:
    rows = database.execute(f"SELECT * FROM {sqlite.quoted(table)} NOT INDEXED")
    columns = [column[0] for column in rows.description]
    yield f"{table} has {', '.join(columns)}\n"
    for row in rows:
        cells = (f"{name}={cell(value)}" for name, value in zip(columns, row, strict=True))
        yield f"{table}: {' '.join(cells)}\n"
