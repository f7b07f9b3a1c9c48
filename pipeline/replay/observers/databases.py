"""The rows that each request writes to the database services."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Protocol

from msgspec.structs import replace

from pipeline import console
from pipeline.errors import HopgateError
from pipeline.recording.model import Answer, Summary
from pipeline.replay.databases.changes import Changes
from pipeline.replay.observer import Observer, Turn
from pipeline.runtime.protocol import Database
from pipeline.sandbox.site import Site

_say_once = cache(console.note)


class _Log(Protocol):
    """It starts when it is made, which is after setup."""

    is_pinned: bool

    def read(self, changes: Changes) -> None:
        """Adds what was committed since the last time."""


class Databases(Observer):
    def __init__(self, site: Site) -> None:
        self._site = site
        self._logs = {each: self._opened(each) for each in site.sandbox.databases}

    def see(self, turn: Turn, answer: Answer) -> None:
        for database, log in self._logs.items():
            changes = Changes()
            with self._translated(database):
                log.read(changes)
            answer.effects += changes.effects()

    def finish(self, summary: Summary) -> Summary:
        known = {each.name for each in self._logs}
        if not (others := [s.name for s in self._site.spec.serve.services if s.name not in known]):
            return summary
        note = (
            f"What requests write to these services is not compared: {console.some(others)}. "
            "To compare it, print it with a command in effects.commands."
        )
        return replace(summary, notes=[*summary.notes, note])

    def _opened(self, database: Database) -> _Log:
        # Their libraries are slow to load, and most apps need one at most.
        log: _Log
        with self._translated(database):
            if database.kind == "mysql":
                from pipeline.replay.databases.mysql import Mysql  # noqa: PLC0415

                log = Mysql(self._site.relay, database)
            else:
                from pipeline.replay.databases.postgres import Postgres  # noqa: PLC0415

                log = Postgres(self._site.relay, database)
        if self._site.spec.instant is not None and not log.is_pinned:
            _say_once(
                f'The service "{database.name}" cannot load libfaketime, so its clock is real. '
                "Use an image with glibc, not one with Alpine."
            )
        return log

    @contextmanager
    def _translated(self, database: Database) -> Iterator[None]:
        """Rows that cannot be read must not pass as rows that were not written."""
        try:
            yield
        except HopgateError:
            raise
        except Exception as error:  # the log's parser has no errors of its own
            self._site.sandbox.check_services()
            raise HopgateError(
                f'The rows written to the service "{database.name}" cannot be read '
                f"({console.printable(repr(error)[:300])}). To replay without comparing them, "
                'set its "kind" to "other".'
            ) from None
