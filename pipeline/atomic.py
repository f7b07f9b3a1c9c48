"""Writes a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

PART = ".hopgate-part"  # ends the name of what is still being written
_BUFFER = 1 << 18  # bytes; a transcript is written in thousands of small pieces


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{path.name}.{os.urandom(4).hex()}{PART}")
    try:
        with open(os.open(part, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb", _BUFFER) as file:
            yield file
        part.replace(path)
    except OSError as error:
        error.filename = path
        raise
    finally:
        part.unlink(missing_ok=True)


def write(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as file:
        file.write(content.encode() if isinstance(content, str) else content)
