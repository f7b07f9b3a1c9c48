"""Sandboxes side by side, each with a thread that takes the next job."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

from pipeline import console
from pipeline.errors import HopgateError
from pipeline.replay.player import Player

T = TypeVar("T")
_MOST_BREAKDOWNS = 8
_Job = tuple[Callable[[Player], Any], Future[Any]]


class Crew:
    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._players: list[Player] = []
        self._breakdowns = 0
        self._is_over = False

    def give(self, job: Callable[[Player], T]) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((job, future))
        return future

    def _work(self, make_player: Callable[[], Player]) -> None:
        """A sandbox ends with the thread that opened it, so that thread also closes it."""
        while not self._is_over and (job := self._jobs.get()):
            try:
                with make_player() as player:
                    self._players.append(player)
                    while job and not self._is_over:
                        job[1].set_result(job[0](player))
                        job = self._jobs.get()
                    return
            except BaseException as error:  # the next job gets a new sandbox
                if job and not job[1].done():
                    job[1].set_exception(error)

    @contextmanager
    def at_work(self, make_player: Callable[[], Player], size: int) -> Iterator["Crew"]:
        """Jobs that have not begun when this ends are dropped."""
        threads = [
            threading.Thread(target=self._work, args=[make_player], daemon=True)
            for _ in range(size)
        ]
        for thread in threads:
            thread.start()
        try:
            yield self
        except BaseException:
            self._is_over = True
            for player in self._players:
                player.site.relay.hang_up()
            raise
        finally:
            self._is_over = True
            for _ in threads:
                self._jobs.put(None)
            for thread in threads:
                thread.join()

    def result(self, future: Future[T]) -> T | None:
        """None if the job broke its sandbox. One odd request must not cost the whole draft."""
        try:
            return future.result()
        except HopgateError as error:
            self._breakdowns += 1
            if self._breakdowns > _MOST_BREAKDOWNS:
                raise
            console.note(f"Left out a trial that broke the sandbox: {str(error).splitlines()[0]}")
            return None
