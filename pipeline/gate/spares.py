"""Sandboxes that outlast their step.

One in which setup has just run stays open for the replay. One that has replayed is removed while
its answers are compared.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipeline.sandbox.site import Site


class Spares:
    def __init__(self) -> None:
        self._kept: dict[Path, tuple[Site, ExitStack]] = {}  # by the step's file
        self._leaving: list[threading.Thread] = []

    def leave(self, thread: threading.Thread) -> None:
        self._leaving.append(thread)

    def wait(self) -> None:
        for thread in list(self._leaving):
            thread.join()

    def keep(self, step: Path, site: "Site", closing: ExitStack) -> None:
        self._kept[step] = site, closing

    def take(self, step: Path) -> "AbstractContextManager[Site] | None":
        found = self._kept.pop(step, None)
        return found and _using(*found)

    def close(self) -> None:
        self.wait()
        while self._kept:
            self._kept.popitem()[1][1].close()


@contextmanager
def _using(site: "Site", closing: ExitStack) -> Iterator["Site"]:
    with closing:
        yield site
