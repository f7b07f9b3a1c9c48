"""What differs between kinds of service: how one is started, and when it is ready."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import docker.errors

from pipeline.errors import HopgateError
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
    def command(self) -> str | list[str] | None:
        """None for the image's own."""

    def environment(self) -> dict[str, str]: ...

    def is_ready(self, live: Live) -> bool: ...


def of(service: "Service") -> ServiceKind:
    return Plain(service)


@dataclass(frozen=True)
class Plain:
    """An image of which hopgate knows nothing."""

    service: "Service"

    def command(self) -> str | list[str] | None:
        return self.service.command

    def environment(self) -> dict[str, str]:
        return self.service.env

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
