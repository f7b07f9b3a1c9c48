"""What the gate needs of a place where PHP runs."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import msgspec

from pipeline.console import quoted
from pipeline.errors import HopgateError, Unavailable
from pipeline.workspace.tree import Tree

if TYPE_CHECKING:
    from pipeline.requestfile.model import Service
    from pipeline.runtime.relay import Relay

APP, TMP, KIT = "/app", "/tmp", "/hopgate"
HOST_NAME = "hopgate"
RELAY = ("-n", f"{KIT}/relay.php")


class Php(msgspec.Struct, frozen=True):
    """One build of PHP, as it described itself."""

    source: str  # the binary, or the image's id
    build: str  # changes when the build does
    version: str
    extensions: list[str]
    extension_dir: str
    loads: list[str]  # php.ini lines
    files: list[str]
    clock_library: str | None  # libfaketime on this machine, if the build can load it


def described(output: bytes, source: str, clock_library: str | None) -> Php:
    """Reads what php/probe.php printed."""
    facts: dict[str, list[str]] = {}
    for line in output.decode(errors="replace").splitlines():
        name, _, value = line.partition("=")
        facts.setdefault(name, []).append(value)
    if "extension" not in facts:
        raise Unavailable(f"{source} does not run as PHP's command line:{quoted(output)}")
    return Php(
        source=source,
        build=source,
        version=facts["version"][0],
        extensions=sorted(map(extension_name, facts["extension"])),
        extension_dir=facts["extension_dir"][0],
        loads=facts.get("load", []),
        files=sorted(facts.get("file", [])),  # libraries are mapped in no fixed order
        clock_library=clock_library if facts.get("clock") == ["yes"] else None,
    )


def extension_name(name: str) -> str:
    return name.lower().replace(" ", "-").removeprefix("ext-").removeprefix("zend-")


def require_version(php: Php, version: str, named: str) -> Php:
    if not php.version.startswith(f"{version}."):
        raise HopgateError(
            f"{named} is PHP {php.version}, not {version}. Name a PHP {version} for that version."
        )
    return php


@dataclass(frozen=True)
class Layout:
    """What a sandbox starts with. The tree's paths are relative to /."""

    tree: Tree
    mounts: Sequence[str] = (APP, TMP, KIT)
    services: "Sequence[Service]" = ()
    online: bool = False


class Sandbox(Protocol):
    relay: "Relay"

    @property
    def borrowed(self) -> Sequence[str]:
        """Paths in the sandbox that are the PHP build's, wherever they lie."""

    def await_services(self) -> None: ...

    def check_services(self) -> None:
        """Raises if a service has stopped."""

    def wrote_elsewhere(self) -> bool:
        """Whether a file outside the layout's mounts has changed."""


class Runtime(Protocol):
    kind: str

    @property
    def root(self) -> str:
        """What stands before the layout's paths: nothing, unless there is no isolation."""

    def php(self, version: str) -> Php:
        """Fetches or builds it if need be. Raises Unavailable."""

    def identify(self, service_image: str) -> str: ...

    def open(self, php: Php, layout: Layout) -> AbstractContextManager[Sandbox]: ...
