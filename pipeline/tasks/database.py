"""doit's own record of tasks. Losing it costs nothing, as each step's result carries its key."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import doit
import msgspec
from doit.dependency import JSONCodec, MD5Checker

from pipeline import atomic
from pipeline.workspace import sealed, tree


def config(state_folder: Path) -> dict[str, Any]:
    def is_hopgates(path: str) -> bool:
        return path.startswith(f"{state_folder}/")

    class Checker(MD5Checker):  # type: ignore[misc]
        """By content. doit's own takes a file that has kept its mtime for unchanged."""

        def info(self, path: str) -> Any:
            return None if is_hopgates(path) else super().info(path)

        def check_modified(self, path: str, info: Any, was: Any) -> bool:
            if is_hopgates(path):
                return bool(_digest(path) != was)
            return bool(super().check_modified(path, info, was))

        def get_state(self, path: str, was: Any) -> Any:
            return _digest(path) if is_hopgates(path) else super().get_state(path, was)

    Checker.__name__ = MD5Checker.__name__  # under a new name, the user's tasks would all run again
    return {
        "backend": "json",
        "dep_file": str(state_folder / "doit.json"),
        "codec_cls": _Codec,
        "check_file_uptodate": Checker,
    }


def when_closed(is_ours: Callable[[str], bool], then: Callable[[], None]) -> None:
    """Takes over saving it, which doit does in place and with a traceback on a full disk.

    Only the tasks that `is_ours` names are saved: another process may have saved the others.
    """
    manager = doit.Globals.dep_manager

    def close() -> None:
        path, stored = Path(manager.name), {}
        with suppress(OSError):
            stored = _Codec().decode(path.read_text(errors="replace"))
        records = {name: each for name, each in stored.items() if not is_ours(name)}
        records |= {name: each for name, each in manager.backend._db.items() if is_ours(name)}
        with suppress(OSError):
            if (text := json.dumps(records, sort_keys=True)) != json.dumps(stored, sort_keys=True):
                atomic.write(path, text)
        then()

    manager.close = close


class _Codec(JSONCodec):  # type: ignore[misc]
    def decode(self, data: str) -> dict[str, Any]:
        try:
            return msgspec.json.decode(data, type=dict[str, dict[str, Any]])
        except ValueError:
            return {}


def _digest(path: str) -> str:
    if not Path(path).is_file():
        return ""
    found = sealed.read(Path(path), msgspec.Raw)
    return tree.hash_file(path).hex() if found is None else found.digest
