"""PostgreSQL goes back to an earlier state by way of a copy of the whole database.

Undoing rows would not do: it returns them in the order in which they lie, and an update moves them.
"""

import itertools
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import pg8000.native

from pipeline.errors import CannotRewind

_HANG_UP = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = :name"
_ABOUT = "SELECT oid::bigint, pg_get_userbyid(datdba)::text FROM pg_database WHERE datname = :name"
_MOVE_SETTINGS = "UPDATE pg_db_role_setting SET setdatabase = :new WHERE setdatabase = :old"


@dataclass(frozen=True, eq=False)
class Copy:
    names: list[str]  # of all the databases
    copies: dict[str, str]  # of those that hold something, by their names


class Copies:
    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect = connect
        self._numbers = itertools.count()
        self._made: list[Copy] = []

    @property
    def current(self) -> Copy | None:
        """The one that was last made or restored."""
        return self._made[-1] if self._made else None

    def make(self, names: list[str], used: Collection[str]) -> None:
        copies = {name: f"hopgate_copy{next(self._numbers)}" for name in used}
        with closing(self._connect()) as server:
            for name, copy in copies.items():
                server.run(_HANG_UP, name=name)
                options = "IS_TEMPLATE true ALLOW_CONNECTIONS false"
                server.run(f"CREATE DATABASE {copy} TEMPLATE {_quoted(name)} {options}")
        self._made.append(Copy(names, copies))

    def restore(self, to: Copy) -> None:
        with self._or_give_up() as server:
            while self.current is not to:
                for copy in self._made.pop().copies.values():
                    server.run(f"ALTER DATABASE {copy} IS_TEMPLATE false")
                    server.run(f"DROP DATABASE {copy}")
            for name, copy in to.copies.items():
                ((old, owner),) = server.run(_ABOUT, name=name)
                server.run(_HANG_UP, name=name)
                server.run(f"ALTER DATABASE {_quoted(name)} RENAME TO hopgate_gone")
                server.run(
                    f"CREATE DATABASE {_quoted(name)} TEMPLATE {copy} OWNER {_quoted(owner)}"
                )
                server.run(_MOVE_SETTINGS, old=old, new=server.run(_ABOUT, name=name)[0][0])
                server.run("DROP DATABASE hopgate_gone")

    @contextmanager
    def _or_give_up(self) -> Iterator[Any]:
        try:
            with closing(self._connect()) as server:
                yield server
        except pg8000.native.DatabaseError:
            raise CannotRewind from None


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
