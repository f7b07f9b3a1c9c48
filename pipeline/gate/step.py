"""A cached step. It is fresh when its result is whole and carries the key of today's inputs.

doit's own test goes by mtimes and a database, and calls a task up to date when it is not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pipeline.workspace import sealed, state
from pipeline.workspace.sealed import Sealed, Writer

M = TypeVar("M")


@dataclass
class Step(Generic[M]):
    path: Path
    meta_type: type[M]
    inputs: Callable[[], object]
    make: Callable[[Writer], M]
    needs: Sequence["Step[Any]"] = ()
    still_holds: Callable[[M], bool] = lambda _: True  # for what the step read or wrote elsewhere
    ran: bool = False

    def _key(self, upstream: Sequence[Sealed[Any]]) -> str:
        return sealed.digest(state.own_build(), [each.digest for each in upstream], self.inputs())

    def _stored(self, key: str) -> Sealed[M] | None:
        found = sealed.read(self.path, self.meta_type)
        fresh = found is not None and found.key == key and self.still_holds(found.meta)
        return found if fresh else None

    def current(self) -> Sealed[M] | None:
        upstream = [found for step in self.needs if (found := step.current()) is not None]
        return self._stored(self._key(upstream)) if len(upstream) == len(self.needs) else None

    def ensure(self) -> Sealed[M]:
        key = self._key([step.ensure() for step in self.needs])
        if (found := self._stored(key)) is not None:
            return found
        self.path.unlink(missing_ok=True)
        self.ran = True
        return sealed.write(self.path, key, self.meta_type, self.make)
