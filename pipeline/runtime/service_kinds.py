"""What differs between kinds of service: how one is started, and when it is ready."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import docker.errors

from pipeline.errors import HopgateError
from pipeline.runtime.engine import NO_RESOLVER
from pipeline.runtime.relay import Relay

if TYPE_CHECKING:
    from pipeline.requestfile.service import Service


@dataclass(frozen=True)
class Live:
    """A service's running container."""

    api: Any
    container: str
    details: dict[str, Any]
    address: str
    relay: Relay

    def answers_on(self, port: int) -> bool:
        return self.relay.ask("reaches", f"{self.address}:{port}") == [b"1"]

    def succeeds(self, command: str) -> bool:
        try:
            job = self.api.exec_create(self.container, ["sh", "-c", command])
            self.api.exec_start(job, detach=True)
            deadline = time.monotonic() + 10
            while (state := self.api.exec_inspect(job))["ExitCode"] is None or state["Running"]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.02)
        except docker.errors.APIError:
            return False  # it has just stopped, which the next look reports
        return bool(state["ExitCode"] == 0)


class ServiceKind(Protocol):
    def mounts(self, api: Any, labels: dict[str, str]) -> list[dict[str, Any]]:
        """Makes the volumes that it shares with the sandbox. The result is the sandbox's."""

    def start(self, api: Any, labels: dict[str, str], network: str) -> str:
        """The result is its container."""

    def address(self, own: Callable[[], str]) -> str:
        """Where its name leads. `own` is its container's address."""

    def connect(self, live: Live) -> None:
        """Opens the sandbox's ways to it."""

    def is_ready(self, live: Live) -> bool: ...


@dataclass(frozen=True)
class Plain:
    """An image of which hopgate knows nothing."""

    service: "Service"

    def mounts(self, api: Any, labels: dict[str, str]) -> list[dict[str, Any]]:
        return []

    def start(self, api: Any, labels: dict[str, str], network: str) -> str:
        service = self.service
        names = {network: api.create_endpoint_config(aliases=[service.name])}
        container: str = api.create_container(
            service.image,
            service.command,
            hostname=service.name,
            environment=service.env,
            labels=labels,
            use_config_proxy=False,
            networking_config=api.create_networking_config(names),
            host_config=api.create_host_config(
                network_mode=network, dns=NO_RESOLVER, log_config={"type": "json-file"}
            ),
        )["Id"]
        api.start(container)
        return container

    def address(self, own: Callable[[], str]) -> str:
        return own()

    def connect(self, live: Live) -> None:
        """The app reaches it over the network."""

    def is_ready(self, live: Live) -> bool:
        service, details = self.service, live.details
        if service.ready:
            return live.succeeds(service.ready)
        if health := details["State"].get("Health"):
            return bool(health["Status"] == "healthy")
        exposed = details["Config"].get("ExposedPorts") or ()
        ports = [int(port.removesuffix("/tcp")) for port in exposed if port.endswith("/tcp")]
        if not ports:
            raise HopgateError(
                f'The image of the service "{service.name}" has no health check and exposes no '
                'port, so hopgate cannot tell when it is ready. Give the service a "ready" command.'
            )
        return live.answers_on(min(ports))
