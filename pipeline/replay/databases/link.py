"""A connection to a database through the relay, which a client library takes for a socket."""

import io
from typing import Any

from pipeline.runtime.protocol import Database
from pipeline.runtime.relay import Relay


class Link(io.RawIOBase):
    """What is sent waits for the next read, so that a query is one trip to the sandbox."""

    def __init__(self, relay: Relay, database: Database) -> None:
        self._relay = relay
        (self._number,) = relay.ask("helper", "Forwards", "connect", database.socket)
        self._unsent = bytearray()
        self._unread = io.BytesIO()

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._unsent += data
        return len(data)

    sendall = write

    def readinto(self, buffer: Any) -> int:
        if size := self._unread.readinto(buffer):
            return size
        data, self._unsent = bytes(self._unsent), bytearray()
        (reply,) = self._relay.ask("helper", "Forwards", "talk", self._number, data)
        self._unread = io.BytesIO(reply)
        return self._unread.readinto(buffer)

    def makefile(self, mode: str) -> io.BufferedRWPair:
        return io.BufferedRWPair(self, self)

    def settimeout(self, seconds: float | None) -> None:
        """The relay has its own limit."""
