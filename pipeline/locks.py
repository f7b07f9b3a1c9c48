"""Locks between processes. The kernel lets go of them, however a process ends."""

import fcntl
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline import console


def try_lock(path: Path) -> int | None:
    """An open file that holds the lock until it is closed, or None when another has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(handle)
        return None
    return handle


def lock(path: Path, waiting: str = "") -> int:
    handle = try_lock(path)
    if handle is None:
        if waiting:
            console.note(waiting)
        handle = os.open(path, os.O_RDWR)
        fcntl.flock(handle, fcntl.LOCK_EX)
    return handle


@contextmanager
def let_go(handle: int) -> Iterator[None]:
    """Others may take a lock that is held, until the block ends."""
    fcntl.flock(handle, fcntl.LOCK_UN)
    try:
        yield
    finally:
        fcntl.flock(handle, fcntl.LOCK_EX)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    handle = lock(path)
    try:
        yield
    finally:
        os.close(handle)


@contextmanager
def first_free(folder: Path, start: str = "") -> Iterator[Path]:
    """The first of the numbered places that nobody has locked. Each is `start` with a number."""
    for number in itertools.count():
        if (handle := try_lock(folder / f"{start}{number}.lock")) is not None:
            try:
                yield folder / f"{start}{number}"
            finally:
                os.close(handle)
            return
