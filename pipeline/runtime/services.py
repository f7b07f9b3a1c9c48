"""Fixture containers beside the app, fresh for every sandbox."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from pipeline import console
from pipeline.errors import HopgateError
from pipeline.runtime import service_kinds
from pipeline.runtime.relay import Relay

if TYPE_CHECKING:
    from pipeline.requestfile.service import Service

READY_SECONDS = 180
NO_RESOLVER = ["127.0.0.1"]  # the engine would otherwise pass unknown names on to the host's
# `internal` alone leaves the host reachable, at its addresses on the bridge.
_NO_HOST = {
    "com.docker.network.bridge.inhibit_ipv4": "true",
    "com.docker.network.enable_ipv6": "false",
}


class Services:
    """They start in the pool, while the app is copied in."""

    def __init__(
        self, api: Any, labels: dict[str, str], services: "Sequence[Service]", pool: Executor
    ) -> None:
        self._api = api
        self.network = "none"
        if services:
            self.network = f"hopgate-{os.urandom(6).hex()}"
            api.create_network(self.network, "bridge", _NO_HOST, internal=True, labels=labels)
        self._starting = [(each, pool.submit(self._start, each, labels)) for each in services]

    @property
    def _running(self) -> "list[tuple[Service, str]]":
        return [(service, started.result()) for service, started in self._starting]

    def _start(self, service: "Service", labels: dict[str, str]) -> str:
        api = self._api
        names = {self.network: api.create_endpoint_config(aliases=[service.name])}
        container: str = api.create_container(
            service.image,
            service_kinds.of(service).command(),
            hostname=service.name,
            environment=service_kinds.of(service).environment(),
            labels=labels,
            use_config_proxy=False,
            networking_config=api.create_networking_config(names),
            host_config=api.create_host_config(
                network_mode=self.network, dns=NO_RESOLVER, log_config={"type": "json-file"}
            ),
        )["Id"]
        api.start(container)
        return container

    def hosts(self) -> str:
        """Lines for /etc/hosts."""
        return "".join(
            f"{self._address(self._inspect(service, container))} {service.name}\n"
            for service, container in self._running
        )

    def check(self) -> None:
        for service, container in self._running:
            self._inspect(service, container)

    def wait(self, relay: Relay) -> None:
        deadline = time.monotonic() + READY_SECONDS
        for service, container in self._running:
            with console.progress(f"Waiting for the service {service.name}"):
                while not service_kinds.of(service).is_ready(self._live(service, container, relay)):
                    if time.monotonic() > deadline:
                        raise self._failure(
                            service, container, f"was not ready in {READY_SECONDS} s"
                        )
                    time.sleep(0.05)

    def _live(self, service: "Service", container: str, relay: Relay) -> service_kinds.Live:
        details = self._inspect(service, container)
        return service_kinds.Live(self._api, container, details, self._address(details), relay)

    def _address(self, details: dict[str, Any]) -> str:
        return str(details["NetworkSettings"]["Networks"][self.network]["IPAddress"])

    def _inspect(self, service: "Service", container: str) -> dict[str, Any]:
        details: dict[str, Any] = self._api.inspect_container(container)
        if not details["State"]["Running"]:
            raise self._failure(
                service, container, f"stopped with code {details['State']['ExitCode']}"
            )
        return details

    def _failure(self, service: "Service", container: str, what: str) -> HopgateError:
        log = console.quoted(self._api.logs(container, tail=50))
        return HopgateError(
            f'The service "{service.name}" {what}. Check it under serve.services. Its log:{log}'
        )
