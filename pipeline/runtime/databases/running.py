"""A database beside the app. The two share a folder, and the relay leads the app to its socket."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pipeline import console
from pipeline.errors import HopgateError
from pipeline.runtime import engine
from pipeline.runtime.databases import container
from pipeline.runtime.databases.cache import Loaded
from pipeline.runtime.databases.container import CACHE
from pipeline.runtime.databases.server import FOLDER, Server
from pipeline.runtime.protocol import Database
from pipeline.runtime.relay import Relay
from pipeline.runtime.service_kinds import Live

# The sandbox's own, and the one that every other name resolves to.
_LOCAL = ("127.0.0.1", "127.0.0.2")


@dataclass
class Running:
    server: Server
    loaded: Loaded
    number: int  # among the sandbox's databases
    is_first: bool  # of its kind, and so the one on localhost
    instant: int | None

    @cached_property
    def _shared(self) -> str:
        return f"hopgate-shared-{os.urandom(8).hex()}"

    @cached_property
    def database(self) -> Database:
        server, folder = self.server, f"/run/hopgate/database{self.number}"
        socket = server.table["socket"].replace("PORT", str(self.loaded.port))
        return Database(
            server.service.name,
            server.kind,
            folder,
            f"{folder}/{socket}",
            server.superuser,
            server.password,
        )

    def mounts(self, api: Any, labels: dict[str, str]) -> list[dict[str, Any]]:
        api.create_volume(self._shared, labels=labels)
        return [engine.volume_at(self.database.folder, self._shared)]

    def start(self, api: Any, labels: dict[str, str], network: str) -> str:
        server, folder = self.server, self.loaded.folder
        data = engine.volume_at(folder)
        copy = f"cp -a {CACHE}/data/. {shlex.quote(folder)}"
        if server.image["Config"].get("User"):  # only the image's own folder is that user's
            del data["VolumeOptions"]
            copy = f"find {shlex.quote(folder)} -mindepth 1 -delete\n{copy}"
        cached = engine.volume_at(CACHE, self.loaded.volume) | {"ReadOnly": True}
        mounts = [engine.volume_at(FOLDER, self._shared), cached, data]
        made = container.create(api, server, labels, mounts, network, dns=engine.NO_RESOLVER)
        script = server.script("options", "open_options", "watch_options", before=copy)
        container.start(api, made, server.files(script, self.instant))
        return made

    def address(self, own: Callable[[], str]) -> str:
        return self._loopback

    @property
    def _loopback(self) -> str:
        return f"127.0.1.{self.number + 1}"

    def connect(self, live: Live) -> None:
        table, database, relay = self.server.table, self.database, live.relay
        ports = sorted({table["port"], self.loaded.port})
        hosts = [self._loopback, *(_LOCAL if self.is_first else ())]
        places = [f"{host}:{port}" for host in hosts for port in ports]
        if self.is_first:
            usual = table["usual_sockets"]
            places += {path.replace("PORT", str(port)) for path in usual for port in ports}
            places += _sockets_of_php(relay, table["socket_settings"])
        clock = f"{database.folder}/{table['clock_file']}" if "clock_file" in table else ""
        # A server that checks logins tells them apart by where they come from.
        address = "" if self.server.is_open else f"{live.address}:{self.loaded.port}"
        facts = (database.kind, database.socket, address, database.user, clock)
        if relay.ask("helper", "Forwards", "open", *facts, *places) != [b"1"]:
            raise HopgateError(
                f'The sandbox cannot listen for the service "{database.name}". Run this again.'
            )

    def is_ready(self, live: Live) -> bool:
        """Its data is there, so the entrypoint starts no temporary server."""
        return live.relay.ask("helper", "Forwards", "isReady", self.database.socket) == [b"1"]


def _sockets_of_php(relay: Relay, settings: list[str]) -> list[str]:
    if not settings:
        return []
    code = "".join(f'echo "\\n", ini_get("{name}");' for name in settings)
    output = relay.run(f"php -r {shlex.quote(code)}", "/", 60).output
    return [line for line in map(console.printable, output.split(b"\n")) if line.startswith("/")]
