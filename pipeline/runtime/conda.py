"""PHP, bubblewrap and libfaketime from conda-forge, fetched once for every app.

conda-forge has no libfaketime for Arm, so that one comes from Debian.
"""

import platform
import subprocess
import sys
import time
from pathlib import Path

from pipeline import atomic, console, lifeline, locks
from pipeline.errors import Unavailable
from pipeline.workspace import state

_LIST_LIFETIME = 24 * 3600
_RETRY_AFTER = 3600
# The relay sets the clock through this release's shared memory.
_FAKETIME = "libfaketime ==0.9.8"
_BULLSEYE = "debian:bullseye-slim"  # the one Debian that has the same release
_CONDA, _DEBIAN = "conda_child.py", "debian_child.py"
_ADVICE = {
    _CONDA: "Check the network and the disk, or name a PHP binary under [php] in hopgate.toml.",
    _DEBIAN: "On Arm it is taken from Debian, through Docker. Check the network and the engine.",
}
_PLATFORMS = {"x86_64": "linux-64", "amd64": "linux-64"}
_PLATFORMS |= {"aarch64": "linux-aarch64", "arm64": "linux-aarch64"}


class Forge:
    """With `passive`, it uses what is on this machine and fetches nothing."""

    def __init__(self, passive: bool = False) -> None:
        self._passive = passive
        self.folder = state.shared_cache() / "conda"

    def has_php(self, version: str) -> bool:
        return self._marker(f"php-{version}").exists() or version in self.php_versions()

    def php_versions(self) -> list[str]:
        listing = self.folder / "php-versions"
        if _age(listing) > _LIST_LIFETIME or not listing.read_text().endswith("\n"):
            atomic.write(listing, self._ask("Asking conda-forge for its PHPs", _CONDA, "versions"))
        return sorted(listing.read_text().split())

    def php(self, version: str) -> Path:
        return self._package(f"php-{version}", f"php {version}.*", f"PHP {version}") / "bin/php"

    def bubblewrap(self) -> Path:
        return self._package("bubblewrap", "bubblewrap", "bubblewrap") / "bin/bwrap"

    def clock_library(self, architecture: str = platform.machine()) -> str | None:
        """None where it cannot be had. A failure is not tried again for an hour."""
        name = f"libfaketime-{_PLATFORMS.get(architecture)}"
        failed = self.folder / f"{name}.failed"
        if architecture not in _PLATFORMS or _age(failed) < _RETRY_AFTER:
            return None
        try:
            if _PLATFORMS[architecture] == "linux-aarch64":
                prefix = self._fetched(name, "libfaketime", _DEBIAN, _BULLSEYE, "arm64")
            else:
                prefix = self._package(name, _FAKETIME, "libfaketime", _PLATFORMS[architecture])
        except Unavailable as error:
            if not self._passive:
                failed.touch()
                console.note(f"{error}\nTo try again within the hour, delete {failed}.")
            return None
        return str(prefix / "lib/faketime/libfaketime.so.1")

    def _marker(self, name: str) -> Path:
        return self.folder / f"{name}.installed"

    def _package(self, name: str, spec: str, title: str, target: str = "") -> Path:
        return self._fetched(name, title, _CONDA, "install", spec, target)

    def _fetched(self, name: str, title: str, child: str, *arguments: str) -> Path:
        prefix = self.folder / name
        if not self._marker(name).exists():
            with locks.locked(self.folder / f"{name}.lock"):
                if not self._marker(name).exists():
                    state.remove(prefix)
                    self._ask(f"Fetching {title}, once", child, *arguments, str(prefix))
                    self._marker(name).touch()
        return prefix

    def _ask(self, doing: str, child: str, *arguments: str) -> bytes:
        if self._passive:
            raise Unavailable("it has not been fetched yet")
        command = [sys.executable, "-P", str(Path(__file__).with_name(child)), *arguments]
        with (
            console.progress(doing),
            lifeline.child(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process,
        ):
            output, errors = process.communicate()
        if process.returncode:
            raise Unavailable(f"{doing} failed. {_ADVICE[child]}{console.quoted(output + errors)}")
        return output


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime if path.exists() else float("inf")
