"""Sandboxes side by side, each with a thread that takes the next job."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

from pipeline.replay.player import Player

T = TypeVar("T")
_Job = tuple[Callable[[Player], Any], Future[Any]]


class Crew:
    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._failure: BaseException | None = None
        self._is_over = False

    def give(self, job: Callable[[Player], T]) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((job, future))
        return future

    def _work(self, make_player: Callable[[], Player]) -> None:
        # A sandbox ends with the thread that opened it, so that thread also closes it.
        job = None
        try:
            with make_player() as player:
                while (job := self._jobs.get()) and not self._is_over:
                    job[1].set_result(job[0](player))
                return
        except BaseException as error:
            self._failure = self._failure or error
        if job and not job[1].done():
            job[1].set_exception(self._failure)
        while not self._is_over and (job := self._jobs.get()):
            job[1].set_exception(self._failure)


@contextmanager
def at_work(make_player: Callable[[], Player], size: int) -> Iterator[Crew]:
    """Jobs that have not begun when this ends are dropped."""
    crew = Crew()
    threads = [
        threading.Thread(target=crew._work, args=[make_player], daemon=True) for _ in range(size)
    ]
    for thread in threads:
        thread.start()
    try:
        yield crew
    finally:
        crew._is_over = True
        for _ in threads:
            crew._jobs.put(None)
        for thread in threads:
            thread.join()
