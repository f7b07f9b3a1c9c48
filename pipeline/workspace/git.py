"""What hopgate asks of git. It never changes the user's repository."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from pipeline.console import some
from pipeline.errors import HopgateError
from pipeline.workspace.sealed import digest

_SUBMODULE = b"160000"


def _git(folder: Path, *arguments: str, index: str | None = None) -> bytes:
    environment = os.environ | {"GIT_OPTIONAL_LOCKS": "0"}
    if index:
        environment["GIT_INDEX_FILE"] = index
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True)
    except FileNotFoundError:
        raise HopgateError("git is not installed") from None
    if done.returncode:
        raise HopgateError(done.stderr.decode(errors="replace").strip().removeprefix("fatal: "))
    return done.stdout


def _paths(folder: Path, *arguments: str) -> list[bytes]:
    return [path.rstrip(b"/") for path in _git(folder, *arguments).split(b"\0") if path]


def ignored(app: Path) -> list[bytes]:
    return _paths(
        app, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )


def committed(app: Path, commit: str) -> list[bytes]:
    return _paths(app, "ls-tree", "-r", "-z", "--name-only", commit)


def names(app: Path) -> list[str]:
    """What tells the app's repository, wherever it lies: its first commits, and its remotes."""
    try:
        place = _git(app, "rev-parse", "--show-prefix").strip()
        found = _git(app, "rev-list", "--max-parents=0", "HEAD").split()
        found += _git(app, "remote", "-v").split()[1::3]
    except HopgateError:
        return []
    return sorted({digest(name, place) for name in found})  # an address may hold a password


def export(app: Path, ref: str, target: Path) -> str:
    """Writes the app as it is in a commit, and returns the commit's id."""
    try:
        commit = _git(app, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        _check_out(app, commit.decode().strip(), target)
    except HopgateError as error:
        raise HopgateError(
            f'hopgate.toml: baseline.ref "{ref}" cannot be read: {error}. Name a commit that this '
            "clone has; a shallow CI checkout needs `fetch-depth: 0`."
        ) from None
    return commit.decode().strip()


def _check_out(folder: Path, commit: str, target: Path) -> None:
    # Not `git archive`: it leaves out whatever is marked export-ignore.
    top = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").rstrip(b"\n")))
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        index = f"{scratch}/index"
        _git(top, "read-tree", f"{commit}:./{folder.resolve().relative_to(top)}", index=index)
        _git(top, "checkout-index", "--all", f"--prefix={target}/", index=index)
    for line in _paths(folder, "ls-tree", "-r", "-z", commit):
        details, _, path = line.partition(b"\t")
        if details.startswith(_SUBMODULE):
            inner = os.fsdecode(path)
            _check_out(folder / inner, details.split()[2].decode(), target / inner)


def head(app: Path) -> str:
    """The commit that is checked out. Empty where git has none, or tracks nothing of the app."""
    if not any((folder / ".git").exists() for folder in (app, *app.parents)):
        return ""
    try:
        return _git(app, "rev-parse", "HEAD", "HEAD:./").split()[0].decode()
    except HopgateError:
        return ""


def unsaved(app: Path, is_own: Callable[[bytes], object]) -> list[str]:
    """The files that differ from that commit, but for hopgate's own."""
    paths = _paths(app, "diff", "-z", "--name-only", "--relative", "HEAD")
    paths += _paths(app, "ls-files", "-z", "--others", "--exclude-standard")
    return [os.fsdecode(path) for path in paths if not is_own(path)]


def require_restorable(app: Path, is_own: Callable[[bytes], object]) -> None:
    """Refuses an app that git could not bring back after an upgrade command rewrote it."""
    try:
        if not _paths(app, "ls-files", "-z"):
            raise HopgateError("git tracks no file there")
        if names := unsaved(app, is_own):
            raise HopgateError(f"these changes are not committed: {some(names)}")
    except HopgateError as error:
        raise HopgateError(
            f"The upgrade command would rewrite {app}, and git could not restore it: {error}. "
            "Commit the app, then run the same command again."
        ) from None
