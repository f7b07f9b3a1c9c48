"""Makes a database's files: the image's entrypoint sets it up, and its client loads the dumps."""

import re
import shlex
import tarfile
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import docker.errors

from pipeline import console
from pipeline.errors import HopgateError
from pipeline.requestfile import dumps
from pipeline.runtime import engine
from pipeline.runtime.databases import container
from pipeline.runtime.databases.container import CACHE
from pipeline.runtime.databases.server import FOLDER, Server

_START_SECONDS = 600  # the entrypoint may load data of the image's own
_UNNAMED = "app"
_CREATES = re.compile(rb"(?mi)^(CREATE (?:DATABASE|SCHEMA)) (?!IF |/\*)")


class Loading:
    def __init__(
        self, api: Any, labels: dict[str, str], server: Server, volume: str, instant: int | None
    ) -> None:
        self._api, self._server, self._instant = api, server, instant
        mounts = [engine.volume_at(FOLDER), engine.volume_at(CACHE, volume)]
        self._container = container.create(api, server, labels, mounts)

    def run(self, paths: Sequence[Path]) -> tuple[str, int]:
        """Fills the volume. The result is the server's data folder and its port."""
        server = self._server
        # An entrypoint cannot set up its users under the options that let every user in.
        self._start(server.script(), "is_real")
        if paths:
            self._stop()
            self._start(server.script("options", "open_options"), "is_up", self._instant)
            self._load(paths)
            self._require("settle")
        folder, port = self._require("facts").decode().splitlines()[-2:]
        self._stop()
        copy = f"mkdir {CACHE}/data && cp -a {shlex.quote(folder)}/. {CACHE}/data"
        container.start(self._api, self._container, {"start": copy.encode()}, [CACHE])
        if self._api.wait(self._container, timeout=None)["StatusCode"]:
            raise self._failure("could not save its data")
        self._api.remove_container(self._container, v=True)
        return folder.rstrip("/"), int(port)

    def _start(self, script: str, test: str, instant: int | None = None) -> None:
        container.start(self._api, self._container, self._server.files(script, instant))
        deadline = time.monotonic() + _START_SECONDS
        while (done := self._exec(test))[0] != 0:
            state = self._api.inspect_container(self._container)["State"]
            if not state["Running"]:
                raise self._failure(f"stopped with code {state['ExitCode']}")
            if done[0] == 127 or b": not found" in done[1] or time.monotonic() > deadline:
                raise self._failure(f"did not answer its own client:{console.quoted(done[1])}\n")
            time.sleep(0.1)

    def _stop(self) -> None:
        self._api.kill(self._container, self._server.table["stop_signal"])
        self._api.wait(self._container, timeout=_START_SECONDS)

    def _load(self, paths: Sequence[Path]) -> None:
        database = self._server.database or self._named_by(paths[0])
        self._require("create", DATABASE=database)
        for path in paths:
            self._api.put_archive(self._container, FOLDER, _archive(self._text(path)))
            code, output = self._exec("load", DATABASE=database, DUMP=f"{FOLDER}/dump")
            self._check(path, code, output)

    def _named_by(self, path: Path) -> str:
        table, head = self._server.table, dumps.head(path)
        found = re.search(table["chosen_in_dump"], head) or re.search(table["named_in_dump"], head)
        if found:
            return found[1]
        return self._server.superuser if self._server.kind == "postgres" else _UNNAMED

    def _text(self, path: Path) -> Iterator[bytes]:
        """Every line keeps its number."""
        pieces = dumps.pieces(path)
        left_out = re.compile(self._server.table["left_out"].encode())
        head = next(pieces)
        if not head.startswith(b"PGDMP"):
            head = left_out.sub(lambda found: b"\n" * found[0].count(b"\n"), head)
        is_mysql = self._server.kind == "mysql"
        yield _CREATES.sub(rb"\1 IF NOT EXISTS ", head) if is_mysql else head
        yield from pieces

    def _check(self, path: Path, code: int, output: bytes) -> None:
        table, service = self._server.table, self._server.service
        advice = (
            f"Correct the dump, or name the image of the server that made it, not {service.image}."
        )
        for found in re.finditer(table["failure"], output.decode(errors="replace")):
            is_ending = found["message"].startswith("invalid command \\unrestrict")
            if is_ending or re.match(
                table["harmless"], f"{found['message']}: {found['statement']}"
            ):
                continue
            raise HopgateError(
                f'{path}, line {found["line"]}: the service "{service.name}" cannot load this: '
                f"{console.printable(found['message'][:300])}\n{advice}"
            )
        if code:
            raise HopgateError(
                f'{path}: the service "{service.name}" cannot load this. {advice}'
                f"{console.quoted(output)}"
            )

    def _require(self, script: str, **variables: str) -> bytes:
        code, output = self._exec(script, **variables)
        if code:
            raise self._failure(f"refused a command:{console.quoted(output)}\n")
        return output

    def _exec(self, script: str, **variables: str) -> tuple[int, bytes]:
        api, server = self._api, self._server
        text = server.table["client"] + server.table[script]
        variables = {"SUPERUSER": server.superuser, "PASSWORD": server.password, **variables}
        variables["INSTANT"] = str(self._instant or "")
        try:
            job = api.exec_create(self._container, ["sh", "-c", text], environment=variables)
            output = api.exec_start(job)
            while (state := api.exec_inspect(job))["Running"]:
                time.sleep(0.01)
        except docker.errors.APIError as error:  # it has just stopped
            return 1, str(error.explanation).encode()
        return state["ExitCode"], output

    def _failure(self, what: str) -> HopgateError:
        return engine.service_failure(self._api, self._server.service.name, self._container, what)


def _archive(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """A tar names a file's size first, which a packed dump does not tell."""
    with tempfile.TemporaryFile() as file:
        file.writelines(pieces)
        member = tarfile.TarInfo("dump")
        member.size = file.tell()
        yield member.tobuf(tarfile.GNU_FORMAT)
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")
        yield bytes(-member.size % tarfile.BLOCKSIZE + 2 * tarfile.BLOCKSIZE)
