"""Tells whether a service is a database, and how its server is to be started."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pipeline import assets
from pipeline.errors import HopgateError
from pipeline.runtime.conda import Forge

if TYPE_CHECKING:
    from pipeline.requestfile.service import Service

KINDS = ("mysql", "postgres")
FOLDER = "/hopgate-database"  # in the server's container


def recognised(service: "Service", image: Mapping[str, Any]) -> "Server | None":
    """hopgate adds options to the command, so the command must be the server itself."""
    if service.kind == "other":
        return None
    config = image["Config"]
    own = shlex.split(service.command) if isinstance(service.command, str) else service.command
    entrypoint, default = config.get("Entrypoint") or [], config.get("Cmd") or []
    command = own or default
    candidates = (command[:1], entrypoint[-1:], default[:1])
    if command and not command[0].startswith("-"):
        candidates = (command[:1], [], [])
    programs = {posixpath.basename(word) for words in candidates for word in words}
    table = assets.table("databases")
    runs = next((k for k in KINDS if programs & {*table[k]["servers"]}), None)
    kind = service.kind or runs
    if kind is None and service.load:
        raise HopgateError(
            f'The service "{service.name}" has a dump to load, but its command is not that of '
            "MySQL, MariaDB or PostgreSQL. Use an official image. If this one passes its "
            'arguments on to the server, give the service a "kind".'
        )
    return Server(service, kind, image, [*entrypoint, *command]) if kind else None


def is_named_as_one(image: str) -> bool:
    name = re.split("[:@]", posixpath.basename(image))[0]
    return any(re.fullmatch(assets.table("databases")[kind]["images"], name) for kind in KINDS)


@dataclass(frozen=True)
class Server:
    service: "Service"
    kind: str
    image: Mapping[str, Any]
    command: Sequence[str]  # with the entrypoint

    @property
    def table(self) -> Any:
        return assets.table("databases")[self.kind]

    @cached_property
    def environment(self) -> dict[str, str]:
        unwanted = re.compile(self.table["unwanted_variables"])
        own = {name: "" if unwanted.fullmatch(name) else v for name, v in self.service.env.items()}
        return dict(self.table["environment"] | own)

    def _variable(self, key: str) -> str:
        every = dict(each.partition("=")[::2] for each in self.image["Config"].get("Env") or ())
        every |= self.environment
        return next(filter(None, map(every.get, self.table[key])), "")

    @property
    def superuser(self) -> str:
        return self._variable("user_variables") or str(self.table["superuser"])

    @property
    def password(self) -> str:
        return self._variable("password_variables")

    @property
    def database(self) -> str:
        return self._variable("database_variables")

    @property
    def is_open(self) -> bool:
        """Whether any login will do. MySQL then refuses CREATE USER, which a setup may need."""
        has_login = any("PASSWORD" in name for name in self.service.env)
        return bool(self.service.load) or not has_login or not self.table["open_options"]

    def script(self, *lists: str, before: str = "") -> str:
        """Starts the server, with these lists of options from the table."""
        names = [name for name in lists if name != "open_options" or self.is_open]
        options = [each.replace("FOLDER", FOLDER) for name in names for each in self.table[name]]
        return f'set -e\n{before}\nexec "$@" {shlex.join(options)}\n'

    def files(self, script: str, instant: int | None) -> dict[str, bytes]:
        """What the server's folder starts with."""
        files = {name: text.encode() for name, text in self.table["files"].items()}
        clock = self.table.get("clock_file")
        if clock and instant and (library := Forge().clock_library(self.image["Architecture"])):
            with open(library, "rb") as file:
                files["libfaketime.so.1"] = file.read()
            files[clock] = str(instant).encode()
            files[f"bin/{self.table['servers'][0]}"] = _pinning(clock).encode()
            script = f'export PATH="{FOLDER}/bin:$PATH"\n{script}'
        return files | {"start": script.encode()}


def _pinning(clock: str) -> str:
    """Stands before the server on the PATH, as libfaketime does not survive a change of user."""
    return f"""#!/bin/sh
PATH=${{PATH#{FOLDER}/bin:}}
pinned="LD_PRELOAD={FOLDER}/libfaketime.so.1 FAKETIME_TIMESTAMP_FILE={FOLDER}/{clock}
    FAKETIME_FMT=%s FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1"
env $pinned date >/dev/null 2>&1 || pinned=
exec env $pinned "${{0##*/}}" "$@"
"""
