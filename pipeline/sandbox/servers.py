"""The web servers that can serve the app."""

import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from pipeline import assets
from pipeline.proxy.authority import Authority
from pipeline.requestfile.serve import Serve
from pipeline.runtime.protocol import ADDRESS, APP, SUPPORT, Php
from pipeline.sandbox import apache, literals
from pipeline.sandbox.origin import Origin
from pipeline.sandbox.own_settings import WRAPPING, OwnSettings, Setting
from pipeline.sandbox.support import watched

_KEEP_RIGHTS = "keep-rights.pl"


class Server(Protocol):
    def support_files(self, authority: Authority | None) -> Mapping[str, bytes]:
        """What it needs in hopgate's folder of the sandbox."""

    def late_files(self, own: OwnSettings) -> Mapping[str, str]:
        """What it needs there too, and depends on what setup did."""

    def command(self, own: OwnSettings) -> str:
        """Starts it in the foreground, as one process. The relay replaces PORT."""

    def unapplied(self, own: OwnSettings) -> list[Setting]:
        """The app's settings that it cannot apply."""


def chosen(serve: Serve, root: str, php: Php) -> Server:
    return Apache(serve, php) if serve.server == "apache" else Builtin(serve, root)


@dataclass(frozen=True)
class Builtin:
    """`php -S`, with php/router.php."""

    serve: Serve
    root: str

    @property
    def _docroot(self) -> str:
        return os.path.normpath(f"{self.root}{APP}/{self.serve.docroot}")

    def support_files(self, authority: Authority | None) -> Mapping[str, bytes]:
        origin = Origin.of(self.serve)
        seen = {"SERVER_PORT": str(origin.port)}
        if self.serve.url:
            seen |= {"SERVER_NAME": origin.name, "REQUEST_SCHEME": origin.scheme}
            seen |= {"HTTPS": "on"} if origin.is_https else {}
        config = {
            "docroot": self._docroot,
            "front_controller": self.serve.front_controller or "",
            "env": self.serve.env,
            "server": seen,
            "types": assets.table("serving")["types"],
        }
        return _configured(self.serve, authority, "tcp", config)

    def late_files(self, own: OwnSettings) -> Mapping[str, str]:
        return _for_scripts(filter(own.can_set_in_script, own.applied), self.root)

    def command(self, own: OwnSettings) -> str:
        settings = {each.name: literals.ini(each.value) for each in self._at_start(own)}
        settings |= dict.fromkeys(WRAPPING, "")
        words = [word for pair in settings.items() for word in ("-d", "=".join(pair))]
        words += ["-t", self._docroot, f"{self.root}{SUPPORT}/router.php"]
        return watched(f"exec php -q -S 127.0.0.1:PORT {shlex.join(words)}", self.root)

    def _at_start(self, own: OwnSettings) -> list[Setting]:
        """Those that a script cannot set hold for the whole server, so they must be for all."""
        return [
            each
            for each in own.applied
            if not own.can_set_in_script(each)
            and (each.folder, each.files) == (self.serve.docroot, "")
            and each.name not in assets.table("apache")["php_settings"]
        ]

    def unapplied(self, own: OwnSettings) -> list[Setting]:
        everywhere = {("engine", "1"), *((each.name, each.value) for each in self._at_start(own))}
        return [
            each
            for each in own.applied
            if not own.can_set_in_script(each) and (each.name, each.value) not in everywhere
        ]


@dataclass(frozen=True)
class Apache:
    """Apache with mod_php. It runs in Docker only, so its paths need no root."""

    serve: Serve
    php: Php

    def support_files(self, authority: Authority | None) -> Mapping[str, bytes]:
        transport = "tls" if Origin.of(self.serve).is_https else "tcp"
        return _configured(self.serve, authority, transport, {}) | {
            _KEEP_RIGHTS: (assets.PHP / _KEEP_RIGHTS).read_bytes(),
            "mime.types": apache.mime_types().encode(),
        }

    def late_files(self, own: OwnSettings) -> Mapping[str, str]:
        wrapping = (e for e in own.applied if e.name in WRAPPING and own.can_set_in_script(e))
        configuration = apache.configuration(self.php, self.serve, own)
        return _for_scripts(wrapping, "") | {"run/apache.conf": configuration}

    def command(self, own: OwnSettings) -> str:
        # With -X it is one process that takes one request at a time, as `php -S` is.
        return watched(
            f"exec perl {SUPPORT}/{_KEEP_RIGHTS} /usr/sbin/apache2 -X -f {SUPPORT}/run/apache.conf "
            f'-c "Listen 127.0.0.1:PORT http" -c "PidFile {SUPPORT}/run/apache.$$"',
            "",
        )

    def unapplied(self, own: OwnSettings) -> list[Setting]:
        return [each for each in own.applied if each.name in WRAPPING and each.files is None]


def _configured(
    serve: Serve, authority: Authority | None, transport: str, config: Mapping[str, object]
) -> dict[str, bytes]:
    """Adds what php/servers.php reads. With no authority, the app's calls are not intercepted."""
    origin = Origin.of(serve)
    own = [f"{origin.loopback}:{port}" for port in origin.ports] if authority else []
    whole = {**config, "transport": transport, "addresses": [a for a in own if a != ADDRESS]}
    files = {"config.php": _returning(whole).encode()}
    if authority and origin.is_https:
        files[apache.CERTIFICATE] = authority.key_and_certificate(origin.name)
    return files


def _for_scripts(settings: Iterable[Setting], root: str) -> dict[str, str]:
    """The table of php/own.php."""
    rows = [
        [os.path.normpath(f"{root}{APP}/{each.folder}"), each.files, each.name, each.value]
        for each in settings
    ]
    return {"run/settings.php": _returning(rows)}


def _returning(value: object) -> str:
    return f"<?php\nreturn {literals.php(value)};\n"
