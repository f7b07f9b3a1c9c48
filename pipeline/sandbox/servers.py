"""The web servers that can serve the app."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from pipeline import assets
from pipeline.requestfile.serve import Serve
from pipeline.runtime.protocol import ADDRESS, APP, SUPPORT
from pipeline.sandbox import literals

_RUN_BY_ROUTER = ("auto_prepend_file", "auto_append_file")


class Server(Protocol):
    def support_files(self) -> Mapping[str, bytes]:
        """What it needs in hopgate's folder of the sandbox."""

    def command(self) -> str:
        """Starts it in the foreground. The relay replaces PORT."""


def chosen(serve: Serve, root: str) -> Server:
    return Builtin(serve, root)


@dataclass(frozen=True)
class Builtin:
    """`php -S`, with php/router.php."""

    serve: Serve
    root: str

    @property
    def _docroot(self) -> str:
        return os.path.normpath(f"{self.root}{APP}/{self.serve.docroot}")

    def support_files(self) -> Mapping[str, bytes]:
        config = {
            "docroot": self._docroot,
            "front_controller": self.serve.front_controller or "",
            "env": self.serve.env,
            "port": ADDRESS.rpartition(":")[2],
            "types": assets.table("serving")["types"],
        }
        return {"config.php": f"<?php\nreturn {literals.php(config)};\n".encode()}

    def command(self) -> str:
        ini, support = self.serve.ini, self.root + SUPPORT
        options = [] if "error_log" in ini else [f'error_log="{support}/run/log"']
        for name in _RUN_BY_ROUTER:
            options += [f"{name}=", f"hopgate.{name}={literals.ini(ini.get(name, ''))}"]
        words = [word for option in options for word in ("-d", option)]
        words += ["-t", self._docroot, f"{support}/router.php"]
        return f"exec php -q -S 127.0.0.1:PORT {shlex.join(words)}"
