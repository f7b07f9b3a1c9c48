"""Where hopgate keeps things, and how it tells that a file has changed."""

import os
import re
import shutil
import stat
from functools import cache
from pathlib import Path

import platformdirs

from pipeline import __version__, assets
from pipeline.workspace import tree
from pipeline.workspace.sealed import digest

_WORTH_HASHING = 8 << 20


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
    files = [
        f"{folder}/{name}"
        for root in (assets.PACKAGE, assets.CONFIGS, assets.PHP)
        for folder, _, names in os.walk(root)
        if not folder.endswith("__pycache__")
        for name in names
    ]
    return digest(__version__, [stamp(path)[1:3] for path in sorted({*files})])


def stamp(path: str | Path) -> tuple[int, ...]:
    """Changes when the file does, even if its mtime is put back."""
    try:
        info = os.stat(path)
    except OSError:
        return ()
    return (info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)


def content_stamp(path: Path) -> str:
    """A stamp that also tells apart two quick changes of a small file."""
    if not path.is_file():
        return ""
    found = stamp(path)
    return f"{found} {tree.hash_file(path).hex() if found[1] < _WORTH_HASHING else ''}"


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
