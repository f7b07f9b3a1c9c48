"""Plays tracks in several sandboxes at once, and gives the answers in the order of the file."""

import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec

from pipeline.recording.model import Answer
from pipeline.replay.player import Player
from pipeline.replay.tracks import Track
from pipeline.requestfile.request import Request


class _Board:
    """Answers that come before their turn wait in a file, so that memory stays flat."""

    def __init__(self, tracks: Sequence[Track], file: IO[bytes]) -> None:
        self._left, self._file = deque(tracks), file
        self._changed = threading.Condition()
        self._waiting: dict[int, Answer | tuple[int, int]] = {}
        self._wanted = 0
        self.failure: BaseException | None = None
        self._players: list[Player] = []

    def join(self, player: Player) -> None:
        with self._changed:
            self._players.append(player)
            self._changed.notify()

    def await_a_player(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._players or self.failure)
            if self.failure:
                raise self.failure

    def tracks(self) -> Iterator[Track]:
        while True:
            with self._changed:
                if not self._left:
                    return
                track = self._left.popleft()
            yield track

    def put(self, answer: Answer) -> None:
        with self._changed:
            if self.failure:
                raise self.failure
            if answer.number == self._wanted:
                self._waiting[answer.number] = answer
                self._changed.notify()
            else:
                start = self._file.seek(0, 2)
                size = self._file.write(msgspec.msgpack.encode(answer))
                self._waiting[answer.number] = start, size

    def take(self, number: int) -> Answer:
        with self._changed:
            self._wanted = number
            self._changed.wait_for(lambda: number in self._waiting or self.failure)
            if self.failure and number not in self._waiting:
                raise self.failure
            if isinstance(found := self._waiting.pop(number), Answer):
                return found
            self._file.seek(found[0])
            return msgspec.msgpack.decode(self._file.read(found[1]), type=Answer)

    def fail(self, failure: BaseException) -> None:
        with self._changed:
            self.failure = self.failure or failure
            self._left.clear()
            self._changed.notify()
        for player in self._players:
            player.site.relay.hang_up()


@contextmanager
def played(
    players: Sequence[Callable[[], Player]],
    tracks: Sequence[Track],
    scratch: Path,
    leave: Callable[[threading.Thread], None],
) -> Iterator[Iterator[tuple[Request, Answer]]]:
    """Each player has a thread. `leave` gets those that only have their sandbox to remove."""
    steps = [each for track in tracks for leg in track.legs for each in leg.requests]
    steps.sort(key=lambda each: each.number)

    def work(make: Callable[[], Player]) -> None:
        try:
            with make() as player:
                board.join(player)
                for _, answer in player.play(board.tracks()):
                    board.put(answer)
                player.finish()
                finished.release()
        except BaseException as failure:
            board.fail(failure)
            finished.release()

    with tempfile.TemporaryFile(dir=scratch) as file:
        board, finished = _Board(tracks, file), threading.Semaphore(0)
        threads = [threading.Thread(target=work, args=[make], daemon=True) for make in players]
        for thread in threads:
            thread.start()
        try:
            board.await_a_player()
            yield ((each.request, board.take(each.number)) for each in steps)
            for _ in threads:
                finished.acquire()
            if board.failure:
                raise board.failure
        except BaseException as failure:
            board.fail(failure)
            for thread in threads:
                thread.join()
            raise
        for thread in threads:
            leave(thread)
