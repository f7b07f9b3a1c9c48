"""Files that a step wrote outside its own result, and whether they are still as written."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
import xxhash

from pipeline.workspace import state, tree


class Outputs(msgspec.Struct, frozen=True):
    files: dict[bytes, tuple[tuple[int, ...], bytes]]  # each one's stamp and hash

    def are_intact(self) -> bool:
        # Another hop writes the baseline's transcript again, with the same content.
        return all(
            (now := state.stamp(os.fsdecode(path))) == stamp or (now and _checksum(path) == content)
            for path, (stamp, content) in self.files.items()
        )


def written(paths: Iterable[Path]) -> Outputs:
    return Outputs({os.fsencode(path): (state.stamp(path), _checksum(path)) for path in paths})


def _checksum(path: Path | bytes) -> bytes:
    return tree.hash_file(path, xxhash.xxh3_128)  # transcripts are large, and SHA-1 would show
