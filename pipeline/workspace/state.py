"""Where hopgate keeps things, and the locks on them."""

import fcntl
import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import platformdirs

from pipeline import __version__, assets, console
from pipeline.workspace.sealed import digest


def shared_cache() -> Path:
    """PHP builds and Composer's downloads, for every app."""
    return platformdirs.user_cache_path("hopgate")


def folder_for(app: Path) -> Path:
    """The app's state folder. It holds a copy of `.env`, so only its owner may enter it."""
    name = re.sub(r"[^A-Za-z0-9]+", "-", app.name)[:32]
    folder = platformdirs.user_state_path("hopgate") / f"{name}-{digest(os.fsencode(app))[:10]}"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


@cache
def own_build() -> str:
    """Changes whenever hopgate does, in a checkout too."""
    files = [*assets.PACKAGE.glob("*.py"), *assets.PACKAGE.glob("*/*.py")]
    files += [*assets.CONFIGS.iterdir(), *assets.PHP.iterdir()]
    return digest(__version__, [stamp(path)[1:3] for path in sorted(map(str, files))])


def stamp(path: str | Path) -> tuple[int, ...]:
    """Changes when the file does, even if its mtime is put back."""
    try:
        info = os.stat(path)
    except OSError:
        return ()
    return (info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)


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
def locked(path: Path) -> Iterator[None]:
    handle = lock(path)
    try:
        yield
    finally:
        os.close(handle)


def remove(path: str | bytes | Path) -> None:
    """Removes a file or a folder, also one that an app made read-only. Never follows a link."""
    try:
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return
    if not is_folder:
        os.unlink(path)
        return
    os.chmod(path, 0o700)
    for parent, folders, _ in os.walk(os.fsencode(path)):
        for folder in (os.path.join(parent, name) for name in folders):
            if not os.path.islink(folder):
                os.chmod(folder, 0o700)
    shutil.rmtree(path)
