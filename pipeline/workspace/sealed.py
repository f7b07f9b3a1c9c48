"""A file of records that ends in a seal: the key of its inputs, a summary, and checksums.

A step's result and the stamp that vouches for it are one file, replaced atomically, so they cannot
disagree. A file that was cut short has no seal, and counts as absent.
"""

import os
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

import msgspec
import xxhash

from pipeline import atomic
from pipeline.errors import Damaged, HopgateError

M = TypeVar("M")
R = TypeVar("R")
FORMAT = 1
_MAGIC = b"hopgate"
_FOOTER = struct.Struct("<QQ7sB")  # the seal's length and checksum, the magic word, the format


class _Seal(msgspec.Struct):
    key: str
    meta: msgspec.Raw
    index: list[tuple[int, int, int]]  # each record's offset, length and checksum


def digest(*values: Any) -> str:
    """A short name for plain data. Dictionaries count in the order they are in."""
    return xxhash.xxh3_128_hexdigest(msgspec.msgpack.encode(values))


class Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.index: list[tuple[int, int, int]] = []

    def add(self, record: Any) -> None:
        data = msgspec.msgpack.encode(record)
        self.index.append((self._file.tell(), len(data), xxhash.xxh3_64_intdigest(data)))
        self._file.write(data)


class Sealed(Generic[M]):
    def __init__(self, path: Path, raw_seal: bytes, meta_type: type[M]) -> None:
        seal = msgspec.msgpack.decode(raw_seal, type=_Seal)
        self.path = path
        self.key = seal.key
        self.meta = msgspec.msgpack.decode(seal.meta, type=meta_type)
        self.digest = xxhash.xxh3_128_hexdigest(raw_seal)
        self._index = seal.index

    def __len__(self) -> int:
        return len(self._index)

    def record(self, position: int, kind: type[R]) -> R:
        return msgspec.msgpack.decode(self._bytes(position), type=kind)

    def checksum(self, position: int) -> int:
        return self._index[position][2]

    def has_whole_records(self) -> bool:
        try:
            return all(self._bytes(position) for position in range(len(self)))
        except Damaged:
            return False

    def _bytes(self, position: int) -> bytes:
        offset, length, checksum = self._index[position]
        file = os.open(self.path, os.O_RDONLY)  # a file object would take longer than the reading
        try:
            data = os.pread(file, length, offset)
        finally:
            os.close(file)
        if xxhash.xxh3_64_intdigest(data) != checksum:
            raise Damaged(f"{self.path} is damaged. Run the same command to make it again.")
        return data

    def records(self, kind: type[R]) -> Iterator[R]:
        return (self.record(position, kind) for position in range(len(self)))


def read(path: Path, meta_type: type[M]) -> Sealed[M] | None:
    """The file, or None when it is absent or not whole."""
    try:
        with path.open("rb") as file:
            end = file.seek(0, os.SEEK_END) - _FOOTER.size
            if end < 0:
                return None
            file.seek(end)
            length, checksum, magic, format_ = _FOOTER.unpack(file.read())
            if magic != _MAGIC or length > end:
                return None
            file.seek(end - length)
            raw_seal = file.read(length)
    except FileNotFoundError:
        return None
    if format_ > FORMAT:
        raise HopgateError(f"{path} was written by a newer hopgate. Upgrade hopgate.")
    try:
        whole = xxhash.xxh3_64_intdigest(raw_seal) == checksum
        return Sealed(path, raw_seal, meta_type) if whole else None
    except msgspec.ValidationError:
        return None


def write(path: Path, key: str, meta_type: type[M], fill: Callable[[Writer], M]) -> Sealed[M]:
    """`fill` adds the records and returns the summary. If it raises, `path` is left as it was."""
    return Sealed(path, _write(path, key, fill), meta_type)


def save(path: Path, meta: Any, key: str = "") -> None:
    """A sealed file that is only a summary."""
    _write(path, key, lambda _: meta)


def _write(path: Path, key: str, fill: Callable[[Writer], Any]) -> bytes:
    with atomic.replacing(path, 0o600) as file:
        writer = Writer(file)
        meta = msgspec.Raw(msgspec.msgpack.encode(fill(writer)))
        raw_seal = msgspec.msgpack.encode(_Seal(key, meta, writer.index))
        checksum = xxhash.xxh3_64_intdigest(raw_seal)
        file.write(raw_seal + _FOOTER.pack(len(raw_seal), checksum, _MAGIC, FORMAT))
    return raw_seal


def load(path: Path, meta_type: type[M], key: str = "") -> M | None:
    found = read(path, meta_type)
    return found.meta if found is not None and found.key == key else None


def is_whole(path: Path, key: str) -> bool:
    return load(path, msgspec.Raw, key) is not None
