"""The app in a sandbox: run commands beside it, serve it, and read its files."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pipeline import atomic, console, content
from pipeline.errors import HopgateError, Red
from pipeline.requestfile.dumps import Dump
from pipeline.requestfile.serve import Serve
from pipeline.runtime import walking
from pipeline.runtime.protocol import (
    ADDRESS,
    APP,
    SUPPORT,
    TMP,
    Php,
    Runtime,
    Sandbox,
    SandboxSpec,
    in_tree,
)
from pipeline.runtime.relay import Finished
from pipeline.sandbox import locales, own_settings, servers, support
from pipeline.sandbox.calls import CallCatcher, Refused, Upstreams
from pipeline.sandbox.changes import Changes
from pipeline.sandbox.clock import Clock
from pipeline.workspace import tree
from pipeline.workspace.store import Store
from pipeline.workspace.tree import FileInfo, Tree

COMMAND_SECONDS = 1800
_FOLDERS = {in_tree(path): tree.FOLDER for path in (APP, TMP)}
# The variables in which an official image describes its build, and so differs from the next.
_IMAGES_OWN = (
    "PHP_(?:VERSION|(?:ASC_)?URL|SHA256|MD5|FILENAME|EXTRA_.*|.*FLAGS)|PHPIZE_DEPS|GPG_KEYS"
)


@dataclass(frozen=True)
class SiteSpec:
    """All that a site starts from. The paths of `files` are relative to /."""

    runtime: Runtime
    php: Php
    store: Store
    logs: Path  # the folder for the output of a command that fails
    files: Tree
    serve: Serve
    upstreams: Upstreams | None = None  # None gives the sandbox the real network
    instant: int | None = None
    support_files: Mapping[str, bytes] = field(default_factory=dict)
    more_mounts: Sequence[str] = ()
    unwritten_env: Mapping[str, str] = field(default_factory=dict)  # unlike serve.env, in no file
    dumps: Mapping[str, Dump] = field(default_factory=dict)
    is_whole_app: bool = True
    is_steadied: bool = True  # false where the baseline is older than seeds and pinned file times

    @property
    def server(self) -> servers.Server:
        return servers.chosen(self.serve, self.runtime.root, self.php)


@dataclass(frozen=True)
class Exchange:
    ending: str  # answered, timeout, oversize or died
    raw: bytes
    log: bytes
    looked_up: list[bytes]
    left_running: list[bytes]  # the commands that outlasted the wait for them
    mails: list[tuple[bytes, bytes]]  # the id of the process that sent each, or 0 for the server
    refused: Refused
    exit_code: int  # of a command


@contextmanager
def opened(spec: SiteSpec) -> Iterator["Site"]:
    root = spec.runtime.root
    upstreams = (
        spec.upstreams if not root else None
    )  # with no isolation there is nothing to intercept
    ca = upstreams.authority.certificate.read_bytes() if upstreams else None
    files = _FOLDERS | spec.files
    extra = {
        **spec.server.support_files(upstreams.authority if upstreams else None),
        **spec.support_files,
    }
    if type(spec.serve.clock) is int and _are_mostly_later(spec.files, spec.serve.clock):
        extra["clock.behind"] = b""  # for php/watch.php
    files |= support.build(spec.store, spec.php, spec.serve, root, ca, extra)
    mounts = sorted({APP, TMP, SUPPORT, *spec.more_mounts})
    online = spec.upstreams is None
    # A probed app shares few files with the plain one, so the engine keeps a copy of each.
    kept_as = ("probed" if spec.support_files else "plain") * (spec.is_whole_app and not online)
    sandbox_spec = SandboxSpec(
        files, mounts, spec.serve.services, online, spec.dumps, spec.instant, kept_as
    )
    with spec.runtime.open(spec.php, sandbox_spec) as sandbox:
        environment = support.environment(spec.serve, root, upstreams is not None) | {
            **spec.unwritten_env
        }
        unwanted = _IMAGES_OWN if sandbox_spec.online else f"{_IMAGES_OWN}|(?i:.*_proxy)"
        (now,) = sandbox.relay.ask("hello", unwanted, *map("=".join, environment.items()))
        site = Site(spec, sandbox, int(now))
        with ExitStack() as stack:
            stack.callback(site.changes.close)
            if upstreams is not None:
                catcher = CallCatcher(sandbox.relay, upstreams, not spec.is_steadied)
                site.outbound = stack.enter_context(closing(catcher))
            yield site


def _are_mostly_later(files: Tree, instant: int) -> bool:
    times = [entry.mtime for path, entry in files.items() if path.endswith(b".php")]
    return 2 * sum(time > instant for time in times) > len(times)


class Site:
    def __init__(self, spec: SiteSpec, sandbox: Sandbox, opened_at: int) -> None:
        self.spec, self.sandbox, self.relay = spec, sandbox, sandbox.relay
        self.opened_at = opened_at
        self.root = spec.runtime.root
        self.app = self.root + APP
        self.outbound: CallCatcher | None = None
        self.seconds: dict[str, float] = {}
        self.own_settings = own_settings.OwnSettings()
        self.missing_locales: list[str] = []
        self.daemons: list[str] = []  # what setup left running
        self.clock = Clock(spec.instant, spec.is_steadied)
        files = _FOLDERS | spec.files
        self.changes = Changes(sandbox, self.root, files, spec.store, spec.logs.parent)

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        """Of several times, the longest counts."""
        began = time.monotonic()
        yield
        self.seconds[name] = max(self.seconds.get(name, 0), round(time.monotonic() - began, 3))

    def pin_clock(self) -> None:
        if self.spec.instant is None:
            return
        variables = self.clock.variables(self.opened_at, self.spec.php)
        if self.relay.ask("pinClock", *map("=".join, variables.items())) != [b"1"]:
            raise HopgateError("The clock could not be pinned. Set serve.clock to false.")

    def _moment(self, second: int, of: str) -> tuple[bytes, str]:
        """Moves the databases' clocks there, and gives what moves PHP's, and the seed."""
        if self.spec.instant is not None:
            self.sandbox.set_clock(self.spec.instant + second)
        return self.clock.ticks(second), self.clock.seed(second, of)

    def run(self, command: str, second: int | None = None, folder: str = APP) -> Finished:
        """`second` is that of the step which it belongs to, if it does."""
        moment = self._moment(second or 0, "command" if second is None else "effect")
        done = self.relay.run(command, self.root + folder, COMMAND_SECONDS, moment)
        self.changes.look(None if second is None else self.clock.mtime(second))
        return done

    def require(self, what: str, command: str, folder: str = APP, advice: str = "") -> None:
        version = self.spec.php.version
        with console.progress(f"Running {what} on PHP {version}"):
            done = self.run(command, folder=folder)
        if done.code != 0:
            self.sandbox.check_services()
            said = f"On PHP {version}, {what} (`{command}`) {done.failure()}"
            if done.output.strip().count(b"\n") >= console.LOG_LINES:
                atomic.write(log := self.spec.logs / f"output-php{version}.txt", done.output)
                said += f"\nAll of its output: {log}"
            raise Red(f"{said}\n{advice}".rstrip())

    def others_running(self) -> list[str]:
        """With no sandbox, the machine's other processes are none of ours."""
        return [] if self.root else sorted(map(console.printable, self.relay.ask("othersRunning")))

    def mails(self) -> list[bytes]:
        """Those of commands, which run one after another."""
        return self.relay.ask("mails")[1::2]

    def is_file(self, path: bytes) -> bool:
        return self.relay.ask("exists", path)[1] == b"1"

    def serve(self) -> None:
        serve = self.spec.serve
        front = os.path.normpath(f"{serve.docroot}/{serve.front_controller}")
        for name, path in (("docroot", serve.docroot), ("front_controller", front)):
            if getattr(serve, name) and self.relay.ask("exists", f"{self.app}/{path}")[0] != b"1":
                raise HopgateError(f'serve.{name}: the app has no "{path}". Correct it.')
        if self.outbound:
            self.outbound.start_over()
        spec, relay = self.spec, self.relay
        own = self.own_settings = own_settings.read(
            relay, spec.files, serve, self.root, spec.php.version
        )
        for name, text in spec.server.late_files(own).items():
            relay.ask("helper", "Hosting", "write", f"{self.root}{SUPPORT}/{name}", text)
        wanted = locales.asked_for(spec.files, spec.store, serve, spec.logs / "locales")
        maker = locales.Locales(relay, spec.php, spec.runtime, spec.logs)
        self.missing_locales = maker.provide(wanted, serve)
        command = spec.server.command(own)
        ready, log = self.relay.ask("serve", command, self.app, "" if self.root else ADDRESS)
        if ready != b"1":
            raise Red(f"The web server did not start. Check serve.ini.{console.quoted(log)}")
        self.mails()  # those of setup are no request's

    def exchange(self, message: bytes, seconds: float, second: int) -> Exchange:
        return self._turn(("request", message), seconds, second)

    def command(self, script: str, seconds: float, second: int) -> Exchange:
        """Runs it beside the served app, and watches it as a request is watched."""
        watched = content.as_bytes(support.watched(script, self.root))
        return self._turn(("command", watched, self.app), seconds, second)

    def _turn(self, what: Sequence[str | bytes], seconds: float, second: int) -> Exchange:
        pieces: list[bytes] = []
        self.changes.look_after_next(self.clock.mtime(second))
        ending, code, log, names, refused, left, *mails = self.relay.ask(
            *(*what, seconds, content.BODY_LIMIT, *self._moment(second, "step")),
            seconds=2 * seconds,  # the answer, then the wait for what it left running
            data=pieces.append,
        )
        return Exchange(
            ending.decode(),
            b"".join(pieces),
            log,
            names.split(),
            sorted(filter(None, left.split(b"\0"))),
            list(zip(mails[::2], mails[1::2], strict=True)),
            Refused(*map(int, refused.split())),
            int(code or 0),
        )

    def read(self, path: bytes) -> bytes | None:
        whole = bytearray()

        def add(piece: bytes) -> None:
            whole.extend(piece)
            if len(whole) > content.BODY_LIMIT:
                raise HopgateError(
                    f"effects: {os.fsdecode(path)} is over the limit of "
                    f"{content.BODY_LIMIT >> 20} MB. Compare a command's output in its place."
                )

        return bytes(whole) if self.relay.ask("read", path, data=add) == [b"1"] else None

    def walk(
        self, folders: Sequence[str], since: int, everything: bool
    ) -> Iterator[tuple[bytes, FileInfo, bool]]:
        """Each path, relative to /, its entry, and whether it may have changed since."""
        places = [self.root + folder for folder in folders]
        cut = len(os.fsencode(self.root))
        for each in walking.walk(self.relay, places, since, everything, self.sandbox.borrowed):
            yield each.path[cut:], each.entry, each.is_recent
