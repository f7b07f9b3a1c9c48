"""The host's end of php/relay.php."""

import os
import socket
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakSet

from pipeline.console import quoted
from pipeline.errors import HopgateError

Field = bytes | str | int | float
Moment = tuple[bytes, str]  # the pinned clock's counter, and the seed
_ANY_TIME = (b"", "")
_HEAD = struct.Struct(">cII")
_LENGTH = struct.Struct(">I")
_PATIENCE = 120  # seconds beyond a command's own limit before the relay counts as stuck


@dataclass(frozen=True)
class Finished:
    code: int | None  # None when it ran out of time
    output: bytes

    def failure(self) -> str:
        how = "ran out of time" if self.code is None else f"exited with code {self.code}"
        return f"{how}:{quoted(self.output)}"


class Relay:
    def __init__(
        self, link: socket.socket, receive: Callable[[], bytes], last_words: Callable[[], bytes]
    ) -> None:
        self._link = link
        self._receive = receive
        self._last_words = last_words
        self._buffer = bytearray()
        self._sending = threading.Lock()
        self._before: list[Sequence[Field]] = []
        self._after: list[tuple[Sequence[Field], Callable[[list[bytes]], None]]] = []
        _open.add(self)
        # Gets the frames of the app's outbound connections: O opens, D is data, C closes.
        self.on_outbound: Callable[[bytes, int, bytes], None] = lambda *_: None

    def send(self, kind: bytes, channel: int, payload: bytes = b"") -> None:
        with self._sending:
            self._link.sendall(_HEAD.pack(kind, channel, len(payload)) + payload)

    def ask(
        self, *command: Field, seconds: float = 0, data: Callable[[bytes], object] = len
    ) -> list[bytes]:
        """Runs one of the relay's commands. `data` gets what it streams before its reply."""
        before, after, self._before, self._after = self._before, self._after, [], []
        commands = [*before, command, *(each for each, _ in after)]
        self._link.settimeout(seconds + _PATIENCE)
        try:
            with self._sending:
                self._link.sendall(b"".join(map(_question, commands)))
        except OSError:
            raise self._lost() from None
        replies = [self._reply(data) for _ in commands][len(before) :]
        for (_, hear), reply in zip(after, replies[1:], strict=True):
            hear(reply)
        return replies[0]

    # A trip to a container costs more than most commands do, so these go with the next one.

    def before_next(self, *command: Field) -> None:
        self._before.append(command)

    def after_next(self, *command: Field, hear: Callable[[list[bytes]], None]) -> None:
        self._after.append((command, hear))

    def _reply(self, data: Callable[[bytes], object]) -> list[bytes]:
        while True:
            kind, channel, length = _HEAD.unpack(self._take(_HEAD.size))
            if kind not in b"RODC":
                raise self._lost()
            payload = self._take(length)
            if kind == b"R":
                return list(_fields(payload))
            if channel:
                self.on_outbound(kind, channel, payload)
            else:
                data(payload)

    def start(self, command: str, folder: str, moment: Moment = _ANY_TIME) -> bytes:
        return self.ask("start", command, folder, *moment)[0]

    def finish(self, job: bytes, seconds: float) -> Finished:
        code, output = self.ask("finish", job, seconds, seconds=seconds)
        return Finished(int(code) if code else None, output)

    def run(
        self, command: str, folder: str, seconds: float, moment: Moment = _ANY_TIME
    ) -> Finished:
        return self.finish(self.start(command, folder, moment), seconds)

    def hang_up(self) -> None:
        """From another thread. Whatever waits for the sandbox then fails."""
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)

    def _take(self, size: int) -> bytes:
        while len(self._buffer) < size:
            try:
                piece = self._receive()
            except OSError:
                piece = b""
            if not piece:
                raise self._lost()
            self._buffer += piece
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken

    def _lost(self) -> HopgateError:
        words = self._last_words()
        return HopgateError(
            "The sandbox stopped before its work was done, and nothing of that work was kept. "
            "Run the same command again." + (quoted(words) if words.strip() else "")
        )


_open: WeakSet[Relay] = WeakSet()


def hang_up_all() -> None:
    """For Ctrl-C, which only the main thread hears."""
    for each in list(_open):
        each.hang_up()


def _question(command: Sequence[Field]) -> bytes:
    fields = (each if isinstance(each, bytes) else os.fsencode(str(each)) for each in command)
    payload = b"".join(_LENGTH.pack(len(each)) + each for each in fields)
    return _HEAD.pack(b"Q", 0, len(payload)) + payload


def _fields(payload: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(payload):
        (length,) = _LENGTH.unpack_from(payload, at)
        at += _LENGTH.size + length
        yield payload[at - length : at]
