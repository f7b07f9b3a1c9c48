"""A site's database services: what was written to them, and the way back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from pipeline import console
from pipeline.errors import CannotRewind, HopgateError
from pipeline.recording.model import Effect
from pipeline.replay.databases.changes import Changes
from pipeline.runtime.protocol import Database
from pipeline.sandbox.site import Site


class _Log(Protocol):
    """It starts when it is made, which is after setup."""

    is_pinned: bool

    def expect(self) -> None:
        """The relay's next command is a step, and `read` will follow it."""

    def read(self, changes: Changes) -> None:
        """Adds what was committed since the last time."""

    def mark(self) -> Any:
        """Names the present state."""

    def rewind(self, mark: Any) -> None:
        """Raises CannotRewind."""


def unknown_services(site: Site) -> list[str]:
    known = {each.name for each in site.sandbox.databases}
    return [each.name for each in site.spec.serve.services if each.name not in known]


class Logs:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._logs = {each: self._opened(each) for each in site.sandbox.databases}

    def expect(self) -> None:
        for log in self._logs.values():
            log.expect()

    def written(self) -> list[Effect]:
        """Since the last time."""
        found: list[Effect] = []
        for database, log in self._logs.items():
            changes = Changes()
            with self._translated(database):
                log.read(changes)
            found += changes.effects()
        return found

    def mark(self) -> list[object]:
        self.written()  # by the commands in `effects`
        marks = []
        for database, log in self._logs.items():
            with self._translated(database):
                marks.append(log.mark())
        return marks

    def rewind(self, marks: Sequence[object]) -> None:
        self.written()
        for (database, log), mark in zip(self._logs.items(), marks, strict=True):
            with self._translated(database):
                log.rewind(mark)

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
            console.note_once(
                f'The service "{database.name}" cannot load libfaketime, so its clock is real. '
                "Use an image with glibc, not one with Alpine."
            )
        return log

    @contextmanager
    def _translated(self, database: Database) -> Iterator[None]:
        """Rows that cannot be read must not pass as rows that were not written."""
        try:
            yield
        except (HopgateError, CannotRewind):
            raise
        except Exception as error:  # the log's parser has no errors of its own
            self._site.sandbox.check_services()
            raise HopgateError(
                f'The rows written to the service "{database.name}" cannot be read '
                f"({console.printable(repr(error)[:300])}). To replay without comparing them, "
                'set its "kind" to "other".'
            ) from None
