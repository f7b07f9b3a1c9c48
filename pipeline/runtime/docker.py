"""PHP in a container. Files go in as an archive, so the engine may be on another machine."""

import os
import shlex
import struct
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.errors import HopgateError, Unavailable
from pipeline.runtime import engine, probes, recipe, volumes
from pipeline.runtime.conda import Forge
from pipeline.runtime.databases import cache
from pipeline.runtime.protocol import (
    APP,
    HOST_NAME,
    RELAY,
    SUPPORT,
    Database,
    Php,
    SandboxSpec,
    in_tree,
)
from pipeline.runtime.relay import Relay
from pipeline.runtime.services import Services, prepared
from pipeline.settings import Settings
from pipeline.workspace import tree
from pipeline.workspace.store import Store
from pipeline.workspace.tree import Tree

_FRAME = struct.Struct(">BxxxI")
_STDOUT = 1
_CERTIFICATES = "/etc/ssl/certs"
# The relay answers for every name, and the app trusts the certificates that it shows.
_CUT_OFF = (
    f"cat {SUPPORT}/etc/resolv.conf >/etc/resolv.conf && "
    f"{{ cat {SUPPORT}/etc/hosts; printf %s HOSTS; }} >/etc/hosts && mkdir -p {_CERTIFICATES} && "
    f"cp {SUPPORT}{_CERTIFICATES}/* {_CERTIFICATES}/"
)


@dataclass
class _Sandbox:
    relay: Relay
    services: Services
    borrowed: Sequence[str] = ()
    writable: Sequence[str] = ("/", "/dev/shm")

    @property
    def databases(self) -> Sequence[Database]:
        return self.services.databases

    def await_services(self) -> None:
        self.services.wait(self.relay)

    def set_clock(self, time: int) -> None:
        if self.databases:
            self.relay.before_next("helper", "Forwards", "setClock", time)

    def check_services(self) -> None:
        self.services.check()


class Docker:
    kind = "docker"
    root = ""

    def __init__(
        self, settings: Settings, folder: Path, store: Store, run: str, passive: bool = False
    ) -> None:
        self._settings, self._store, self._passive = settings, store, passive
        self._api, self._stages = engine.connect(), folder / "stages"
        self._owner = engine.Owner.of(folder, run)
        if not passive:  # this run holds the app's lock, so the others are a killed run's
            with engine.translated():
                engine.sweep(self._api, self._owner.app, but=run)

    def identify(self, service_image: str) -> str:
        return str(engine.image(self._api, service_image, self._passive)["Id"])

    def php(self, version: str, extensions: Sequence[str]) -> Php:
        images = self._settings.image
        name = images.get(version, images.get("*", "")).replace("{php}", version)
        with engine.translated():
            name = name or recipe.built(
                self._api, self._store, self._settings, extensions, version, self._passive
            )
        details = engine.image(self._api, name, self._passive)
        library = Forge(self._passive).clock_library(details["Architecture"])
        php = probes.remembered(details["Id"], library, lambda: self._probe(details["Id"], library))
        return probes.require_version(php, version, f"The image {name}")

    def _probe(self, image: str, library: str | None) -> Php:
        if self._passive:
            raise Unavailable("its image has not been run yet")
        sources = [probes.SCRIPT, *([Path(library)] if library else [])]
        files = {os.fsencode(path.name): self._store.put([path.read_bytes()]) for path in sources}
        files, mounts = tree.under(in_tree(SUPPORT), files), [engine.volume_at(SUPPORT)]
        with engine.labelled(self._api, self._owner) as labels:
            arguments = [f"{SUPPORT}/{path.name}" for path in sources]
            with self._started(image, arguments, files, labels, "none", mounts) as stream:
                output = b"".join(iter(stream.receive, b"")) + stream.errors
        return probes.described(output, image, library)

    @contextmanager
    def open(self, php: Php, spec: SandboxSpec) -> Iterator[_Sandbox]:
        api, kept = self._api, spec.tree if spec.kept_as else {}
        with (
            engine.translated(),
            volumes.free_one(api, self._owner, self._stages, spec.kept_as, kept) as volume,
        ):
            wanted = prepared(api, self._owner, spec)
            with engine.labelled(api, self._owner) as labels, ThreadPoolExecutor() as pool:
                services = Services(api, labels, wanted, pool)
                network = "default" if spec.online else services.network
                mounts = [*map(engine.volume_at, spec.mounts), *services.mounts]
                if volume:
                    mounts[spec.mounts.index(APP)] = engine.volume_at(APP, volume.name)
                files = volume.lacking(spec.tree) if volume else spec.tree
                with self._started(php.source, RELAY, files, labels, network, mounts) as stream:
                    relay = Relay(stream.link, stream.receive, lambda: stream.errors)
                    relay.ask("hello", "")
                    if volume:
                        volume.repair(relay, spec.tree, partial(self._put, stream.container))
                    if not spec.online:
                        script = _CUT_OFF.replace("HOSTS", shlex.quote(services.hosts()))
                        if (done := relay.run(script, "/", 60)).code != 0:
                            raise Unavailable(f"Preparing the container {done.failure()}")
                    yield _Sandbox(relay, services)

    def _put(self, container: str, files: Tree) -> None:
        self._api.put_archive(container, "/", engine.archive(files, self._store))

    @contextmanager
    def _started(
        self,
        image: str,
        arguments: Sequence[str],
        files: Tree,
        labels: dict[str, str],
        network: str,
        mounts: list[dict[str, Any]],
    ) -> Iterator["_Stream"]:
        api = self._api
        container = api.create_container(
            image,
            list(arguments),
            entrypoint=["php"],
            hostname=HOST_NAME,
            user="0:0",
            working_dir="/",
            stdin_open=True,
            labels=labels,
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            host_config=api.create_host_config(
                network_mode=network,
                mounts=mounts,
                cap_drop=["NET_RAW"],
                dns=None if network == "default" else engine.NO_RESOLVER,
                log_config={"type": "none"},
            ),
        )["Id"]
        self._put(container, files)
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        with closing(_Stream(container, api.attach_socket(container, streams))) as stream:
            api.start(container)
            yield stream


def free(folder: Path) -> None:
    """Removes what the engine keeps for the app whose state folder this is, if it is there."""
    with suppress(HopgateError), engine.translated():
        api, owner = engine.connect(), engine.Owner.of(folder, "")
        cache.free(api, owner)
        volumes.free(api, owner)


class _Stream:
    """A container's output. The library's own reader has no timeout and hides a cut frame."""

    def __init__(self, container: str, attached: Any) -> None:
        self.container, self._attached = container, attached
        self.link = getattr(attached, "_sock", attached)
        self.errors = b""

    def receive(self) -> bytes:
        while head := self._exactly(_FRAME.size):
            origin, length = _FRAME.unpack(head)
            payload = self._exactly(length)
            if origin == _STDOUT and payload:
                return payload
            self.errors = (self.errors + payload)[-4096:]
        return b""

    def _exactly(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (piece := self.link.recv(size - len(data))):
                return b""
            data += piece
        return data

    def close(self) -> None:
        self._attached.close()
        self.link.close()
