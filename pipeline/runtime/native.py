"""PHP on this machine, from conda-forge or from a binary that the user names."""

import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from pipeline import console, lifeline, locks
from pipeline.errors import Unavailable
from pipeline.runtime import bubblewrap, probes
from pipeline.runtime.conda import Forge
from pipeline.runtime.protocol import RELAY, SUPPORT, Database, Php, SandboxSpec, in_tree
from pipeline.runtime.relay import Relay
from pipeline.settings import Settings
from pipeline.workspace import sealed, stage, state, tree
from pipeline.workspace.store import Store

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_PREFIX = "/opt/php"  # where every conda-forge build appears, so that both sides see one path


@dataclass
class _Sandbox:
    relay: Relay
    borrowed: Sequence[str]
    writable: Sequence[str] = ("/dev/shm",)
    databases: Sequence[Database] = ()

    def set_clock(self, time: int) -> None:
        """There are no databases."""

    def await_services(self) -> None:
        """There are none."""

    check_services = await_services


class Native:
    kind = "native"

    def __init__(
        self, app: Path, settings: Settings, folder: Path, store: Store, passive: bool = False
    ) -> None:
        self._app, self._settings, self._store = app, settings, store
        self._stages = folder / "stages"
        self._forge = Forge(passive)

    @cached_property
    def _bwrap(self) -> str | None:
        if self._settings.sandbox == "off":
            return None
        try:
            return bubblewrap.find(self._forge)
        except Unavailable as error:
            if self._settings.sandbox == "optional":
                return None
            raise Unavailable(
                f'{error}. To run the app with no isolation at all, set sandbox = "off" in '
                "hopgate.toml"
            ) from None

    @property
    def root(self) -> str:
        return "" if self._bwrap else str(self._stages / "0")

    def require(self, versions: Sequence[str]) -> None:
        """Raises Unavailable before any PHP is fetched in vain."""
        named = self._settings.php
        if lacking := [v for v in versions if v not in named and not self._forge.has_php(v)]:
            raise Unavailable(
                f"PHP {', '.join(lacking)} cannot be had natively. These can: "
                f"{', '.join(sorted({*self._forge.php_versions(), *named}))}. For another, name "
                "its binary under [php] in hopgate.toml"
            )
        _ = self._bwrap

    def identify(self, service_image: str) -> str:
        raise Unavailable("serve.services needs Docker")

    def php(self, version: str, extensions: Sequence[str]) -> Php:
        if named := self._settings.php.get(version):
            place = str(self._app / os.path.expanduser(named)) if "/" in named else named
            if not (binary := shutil.which(place)):
                raise Unavailable(
                    f'hopgate.toml: php."{version}" names {named}, which is no program'
                )
        else:
            self.require([version])
            binary = str(self._forge.php(version))
        return probes.require_version(self._probe(os.path.realpath(binary)), version, binary)

    def _probe(self, binary: str) -> Php:
        library = self._forge.clock_library() if self._bwrap else None

        def probe() -> Php:
            trial = [binary, str(probes.SCRIPT), *filter(None, [library])]
            done = subprocess.run(
                trial, env={"PATH": _PATH}, cwd="/", stdin=subprocess.DEVNULL, capture_output=True
            )
            found = probes.described(done.stdout + done.stderr, binary, library)
            return msgspec.structs.replace(found, build=_build(found))

        php = probes.remembered(binary, library, probe, lambda known: known.build == _build(known))
        inside, borrowed = self._placed(php)
        if inside != binary:
            moved = php.extension_dir.replace(borrowed[0][0], _PREFIX)
            return msgspec.structs.replace(php, extension_dir=moved)
        return php

    def _placed(self, php: Php) -> tuple[str, list[tuple[str, str]]]:
        """The binary's path in the sandbox, and what must be mounted for it to run."""
        if self._bwrap and (prefix := _conda_prefix(php)):
            return f"{_PREFIX}/bin/{Path(php.source).name}", [(str(prefix), _PREFIX)]
        libraries = {os.path.dirname(path) for path in php.files if ".so" in path}
        paths = sorted({php.source, php.extension_dir, *php.files, *libraries})
        outermost = [p for p in paths if not any(p.startswith(f"{other}/") for other in paths)]
        hidden = (p for p in outermost if p[:1] == "/" and not bubblewrap.is_visible(p))
        return php.source, [(path, path) for path in hidden]

    @contextmanager
    def open(self, php: Php, spec: SandboxSpec) -> Iterator[_Sandbox]:
        binary, borrowed = self._placed(php)
        launcher = self._store.put(
            [f'#!/bin/sh\nexec {shlex.quote(binary)} "$@"\n'.encode()], 0o755
        )
        files = tree.merged(spec.tree, {in_tree(f"{SUPPORT}/bin/php"): launcher})
        environment = {"PATH": _PATH}
        ours, theirs = socket.socketpair()
        with (
            ours,
            theirs,
            self._free_stage() as folder,
            tempfile.TemporaryFile(dir=folder.parent) as log,
        ):
            stage.sync(folder, files, self._store)
            if self._bwrap:
                sandbox = bubblewrap.command(self._bwrap, folder, spec, borrowed)
                command = [*sandbox, binary, *RELAY]
                if binary != php.source:
                    environment["OPENSSL_CONF"] = f"{_PREFIX}/ssl/openssl.cnf"
            else:
                console.note("No sandbox: the app can reach this machine and the network.")
                command = [binary, RELAY[0], f"{folder}{RELAY[1]}"]
            with lifeline.child(
                command, stdin=theirs, stdout=theirs, stderr=log, env=environment, cwd="/"
            ) as process:
                theirs.close()
                relay = Relay(
                    ours, lambda: ours.recv(1 << 18), lambda: os.pread(log.fileno(), 4096, 0)
                )
                try:
                    yield _Sandbox(relay, [place for _, place in borrowed] if self._bwrap else [])
                finally:
                    ours.close()
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(5)

    @contextmanager
    def _free_stage(self) -> Iterator[Path]:
        if not self._bwrap:  # one path for both sides, so one replay at a time
            with locks.locked(self._stages / "0.lock"):
                yield self._stages / "0"
            return
        with locks.first_free(self._stages) as folder:
            yield folder


def _build(php: Php) -> str:
    # conda hard-links files between its builds, so there a ctime moves when nothing has changed.
    kept = slice(1, 3) if _conda_prefix(php) else slice(None)
    return sealed.digest(
        php.version, [state.stamp(path)[kept] for path in (php.source, *php.files)]
    )


def _conda_prefix(php: Php) -> Path | None:
    prefix = Path(php.source).parent.parent
    return prefix if (prefix / "conda-meta").is_dir() else None
