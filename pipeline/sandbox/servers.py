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
from pipeline.sandbox.support import watched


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
        support = self.root + SUPPORT
        words = ["-d", "auto_prepend_file=", "-d", "auto_append_file=", "-t", self._docroot]
        serves = f"php -q -S 127.0.0.1:PORT {shlex.join([*words, f'{support}/router.php'])}"
        return watched(f"exec {serves}", self.root)
