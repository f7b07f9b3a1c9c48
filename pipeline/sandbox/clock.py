"""The pinned clock of a sandbox, and the seed that goes with each of its seconds."""

import random
import struct
import zlib

from pipeline.runtime.protocol import Php
from pipeline.sandbox import support


class Clock:
    def __init__(self, instant: int | None, is_steadied: bool) -> None:
        self._instant, self._is_steadied = instant, is_steadied
        # Each look at the clock moves it by a tick, since a frozen one hangs uniqid(). The number
        # of looks differs between PHP versions, so fractions of a second cannot be the same on
        # both sides. They are made to vary between runs too, where replay:learn can see it.
        self._tick_ns = random.randrange(1000, 2000)
        self._start_ms = 1

    def run_late(self) -> None:
        """For a second run, whose fractions of a second must not meet the first's by chance."""
        self._start_ms = 106

    def variables(self, opened_at: int, php: Php) -> dict[str, str]:
        """The environment in which a process has this clock. `opened_at` is a real time."""
        pins_files = self._is_steadied and support.stat_library(php)
        return {
            "LD_PRELOAD": f"{support.STAT_LIBRARY} " * bool(pins_files) + support.CLOCK_LIBRARY,
            # The kernel stamps files by a coarser clock. A page may show the environment, so what
            # differs between the sides must vary between runs too: the upper digits see to that.
            "HOPGATE_SINCE": f"{random.getrandbits(32):08x}{opened_at - 1:08x}",
            # No decimal point: the library reads this in whatever locale the app has set.
            "FAKETIME": f"@{self._instant} i{self._tick_ns}5e-10",
            "FAKETIME_FMT": "%s",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }

    def ticks(self, second: int) -> bytes:
        """What sets libfaketime's counter to that second."""
        nanoseconds = second * 10**9 + self._start_ms * 10**6 + random.randrange(90 * 10**6)
        return struct.pack("<Q", nanoseconds // self._tick_ns)

    def seed(self, second: int, of: str) -> str:
        """No two steps that see each other's writes have one second, so their ids do not clash."""
        return str(zlib.crc32(f"{of} {second}".encode()) >> 1) if self._is_steadied else ""

    def mtime(self, second: int) -> int | None:
        """That of the files which are written in that second."""
        return self._instant + second if self._instant is not None and self._is_steadied else None
