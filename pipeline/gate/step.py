"""A cached step. It is fresh when its result is whole and carries the key of today's inputs.

doit orders the steps and skips those that are fresh. It asks the key, as its own database samples
a task's dependencies after the action, and is saved only when the run ends.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pipeline.errors import HopgateError
from pipeline.workspace import sealed, state
from pipeline.workspace.sealed import Sealed, Writer

M = TypeVar("M")


@dataclass(frozen=True)
class Step(Generic[M]):
    path: Path
    meta_type: type[M]
    inputs: Callable[[], object]
    make: Callable[[Writer], M]
    reads: Sequence["Step[Any]"] = ()  # their results are part of its key
    files: Sequence[Path] = ()  # other files that it reads; `inputs` must cover them
    also_writes: Sequence[Path] = ()
    still_holds: Callable[[M], bool] = lambda _: True  # for what it read or wrote elsewhere

    def current(self) -> Sealed[M] | None:
        """Its result, if that and all that it was made from are fresh."""
        read = [found for step in self.reads if (found := step.current()) is not None]
        return self._stored(self._key(read)) if len(read) == len(self.reads) else None

    def result(self) -> Sealed[M]:
        if (found := self.current()) is None:
            raise HopgateError(f"{self.path} changed during the run. Run the same command again.")
        return found

    def run(self) -> Sealed[M]:
        """Makes its result, unless that is fresh. The steps that it reads must have run."""
        key = self._key([step.result() for step in self.reads])
        if (found := self._stored(key)) is not None:
            return found
        self.path.unlink(missing_ok=True)
        return sealed.write(self.path, key, self.meta_type, self.make)

    def _key(self, read: Sequence[Sealed[Any]]) -> str:
        return sealed.digest(state.own_build(), [each.digest for each in read], self.inputs())

    def _stored(self, key: str) -> Sealed[M] | None:
        found = sealed.read(self.path, self.meta_type)
        fresh = found is not None and found.key == key and self.still_holds(found.meta)
        return found if fresh else None
