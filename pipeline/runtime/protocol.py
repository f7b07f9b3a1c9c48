"""What the gate needs of a place where PHP runs."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import msgspec

from pipeline.workspace.tree import Tree

if TYPE_CHECKING:
    from pipeline.requestfile.dumps import Dump
    from pipeline.requestfile.service import Service
    from pipeline.runtime.relay import Relay

APP, TMP, SUPPORT = "/app", "/tmp", "/hopgate"
HOST_NAME = "hopgate"
ADDRESS = "127.0.0.1:8765"
RELAY = ("-n", f"{SUPPORT}/relay.php")


def in_tree(path: str) -> bytes:
    """A path in the sandbox, as the spec's tree has it."""
    return os.fsencode(path.removeprefix("/"))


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
    apache: list[str] = []  # the files that load Apache's modules, if it has Apache with mod_php


@dataclass(frozen=True)
class SandboxSpec:
    """What a sandbox starts with. The tree's paths are relative to /."""

    tree: Tree
    mounts: Sequence[str] = (APP, TMP, SUPPORT)
    services: "Sequence[Service]" = ()
    online: bool = False
    dumps: "Mapping[str, Dump]" = field(default_factory=dict)  # by the name in a service's `load`
    instant: int | None = None  # where the databases' clocks start, if they are pinned
    kept_as: str = ""  # a name for the copy of the app, if that is worth keeping for the next time


@dataclass(frozen=True)
class Database:
    """A service that hopgate knows, as the relay reaches it. The paths are the sandbox's."""

    name: str
    kind: str
    folder: str
    socket: str
    user: str
    password: str


class Sandbox(Protocol):
    relay: "Relay"

    @property
    def borrowed(self) -> Sequence[str]:
        """Paths in the sandbox that are the PHP build's, wherever they lie."""

    @property
    def writable(self) -> Sequence[str]:
        """The folders that can be written beside the spec's mounts."""

    @property
    def databases(self) -> Sequence[Database]: ...

    def await_services(self) -> None: ...

    def set_clock(self, time: int) -> None:
        """That of the databases. It stands still until it is set again."""

    def check_services(self) -> None:
        """Raises if a service has stopped."""


class Runtime(Protocol):
    kind: str

    @property
    def root(self) -> str:
        """What stands before the spec's paths: nothing, unless there is no isolation."""

    def php(self, version: str, extensions: Sequence[str]) -> Php:
        """Fetches it if need be, or builds it with the extensions. Raises Unavailable."""

    def identify(self, service_image: str) -> str: ...

    def open(self, php: Php, spec: SandboxSpec) -> AbstractContextManager[Sandbox]: ...
