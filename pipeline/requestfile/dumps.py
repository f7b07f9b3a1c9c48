"""The SQL dumps that services load, as people save them."""

import bz2
import codecs
import gzip
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.errors import HopgateError
from pipeline.requestfile.service import Service
from pipeline.workspace import sealed, state, tree

_PIECE = 1 << 20


@dataclass(frozen=True)
class Dump:
    path: Path
    digest: str


def named(
    services: Iterable[Service], request_file: Path, watched: Callable[[Path], Path]
) -> dict[str, Dump]:
    """By the name that `load` gives it."""
    found = {}
    for service in services:
        for name in service.load:
            path = watched(Path(os.path.normpath(request_file.parent / name)))
            if not (path.is_file() and os.access(path, os.R_OK)):
                raise HopgateError(
                    f'{request_file}: the service "{service.name}" loads {path}, which is not a '
                    "file that can be read. Correct its path."
                )
            found[name] = Dump(path, _digest(path))
    return found


def _digest(path: Path) -> str:
    """A large dump is read only when it has changed."""
    memo = state.shared_cache() / "dumps" / sealed.digest(os.fsencode(path))
    stamp = sealed.digest(state.content_stamp(path))
    if (found := sealed.load(memo, str, stamp)) is None:
        sealed.save(memo, found := tree.hash_file(path).hex(), stamp)
    return found


def pieces(path: Path) -> Iterator[bytes]:
    """Its text: unpacked, without a BOM, and in UTF-8 if it was saved as UTF-16."""
    try:
        with _opened(path) as file:
            head, rest = file.read(_PIECE), iter(partial(file.read, _PIECE), b"")
            if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                decoder = codecs.getincrementaldecoder("utf-16")()
                head = decoder.decode(head).encode()
                rest = (decoder.decode(piece).encode() for piece in rest)
            yield head.removeprefix(codecs.BOM_UTF8)
            yield from rest
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        why = getattr(error, "strerror", None) or error
        raise HopgateError(f"The dump {path} cannot be read ({why}). Name a whole one.") from None


def head(path: Path) -> str:
    return next(pieces(path)).decode(errors="replace")


def _opened(path: Path) -> Any:
    with path.open("rb") as file:
        start = file.read(6)
    if start.startswith(b"PK\3\4"):
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
            if len(names) != 1:
                raise ValueError("it must hold exactly one file")
            return archive.open(names[0])
    packers: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
    packer = next((each for magic, each in packers.items() if start.startswith(magic)), None)
    return packer.open(path) if packer else path.open("rb")
