"""Fixture containers beside the app, fresh for every sandbox."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from typing import Any

from pipeline import console
from pipeline.runtime import engine
from pipeline.runtime.databases import cache as loaded_data
from pipeline.runtime.databases import server
from pipeline.runtime.databases.running import Running
from pipeline.runtime.protocol import SandboxSpec
from pipeline.runtime.relay import Relay
from pipeline.runtime.service_kinds import Live, Plain, ServiceKind

READY_SECONDS = 180
# `internal` alone leaves the host reachable, at its addresses on the bridge.
_NO_HOST = {
    "com.docker.network.bridge.inhibit_ipv4": "true",
    "com.docker.network.enable_ipv6": "false",
}


def prepared(api: Any, owner: engine.Owner, spec: SandboxSpec) -> dict[str, ServiceKind]:
    """By name. Loads the databases that are not cached."""
    return {} if spec.online else dict(_prepared(api, owner, spec))


def _prepared(
    api: Any, owner: engine.Owner, spec: SandboxSpec
) -> Iterator[tuple[str, ServiceKind]]:
    kinds: list[str] = []
    for service in spec.services:
        found = server.recognised(service, engine.image(api, service.image, passive=False))
        if found is None:
            if service.kind is None and server.is_named_as_one(service.image):
                console.note_once(
                    f'The command of the service "{service.name}" is not a database server '
                    "itself, so its rows are not compared and its clock is real. Use an official "
                    'image with its own command, or give the service a "kind".'
                )
            yield service.name, Plain(service)
            continue
        dumps = [spec.dumps[name] for name in service.load]
        data = loaded_data.loaded(api, owner, found, dumps, spec.instant)
        yield service.name, Running(found, data, len(kinds), found.kind not in kinds, spec.instant)
        kinds.append(found.kind)


class Services:
    """They start in the pool, while the app is copied in."""

    def __init__(
        self, api: Any, labels: dict[str, str], services: dict[str, ServiceKind], pool: Executor
    ) -> None:
        self._api, self._services = api, services
        self.databases = [each.database for each in services.values() if isinstance(each, Running)]
        self.network = "none"
        # A database that takes any login is reached by its socket, and a network is slow to make.
        if not all(isinstance(each, Running) and each.server.is_open for each in services.values()):
            self.network = f"hopgate-{os.urandom(6).hex()}"
            api.create_network(self.network, "bridge", _NO_HOST, internal=True, labels=labels)
        self.mounts = [mount for each in services.values() for mount in each.mounts(api, labels)]
        self._starting = {
            name: pool.submit(each.start, api, labels, self.network)
            for name, each in services.items()
        }

    def hosts(self) -> str:
        """Lines for /etc/hosts."""
        return "".join(
            f"{service.address(partial(self._own_address, name))} {name}\n"
            for name, service in self._services.items()
        )

    def check(self) -> None:
        for name in self._services:
            self._inspect(name)

    def wait(self, relay: Relay) -> None:
        deadline = time.monotonic() + READY_SECONDS
        for name, service in self._services.items():
            with console.progress(f"Waiting for the service {name}"):
                service.connect(self._live(name, relay))
                while not service.is_ready(self._live(name, relay)):
                    if time.monotonic() > deadline:
                        raise self._failure(name, f"was not ready in {READY_SECONDS} s")
                    time.sleep(0.05)

    def _live(self, name: str, relay: Relay) -> Live:
        details = self._inspect(name)
        return Live(self._api, details["Id"], details, self._address(details), relay)

    def _own_address(self, name: str) -> str:
        return self._address(self._inspect(name))

    def _address(self, details: dict[str, Any]) -> str:
        return str(details["NetworkSettings"]["Networks"][self.network]["IPAddress"])

    def _inspect(self, name: str) -> dict[str, Any]:
        details: dict[str, Any] = self._api.inspect_container(self._starting[name].result())
        if not details["State"]["Running"]:
            raise self._failure(name, f"stopped with code {details['State']['ExitCode']}")
        return details

    def _failure(self, name: str, what: str) -> Exception:
        return engine.service_failure(self._api, name, self._starting[name].result(), what)
