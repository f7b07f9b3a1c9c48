"""What this PHP makes of the app's code, reached or not: the files that compile, and its names."""

import shlex
import threading
from pathlib import Path

import msgspec

from pipeline.code import symbols
from pipeline.code.files import checked
from pipeline.console import printable
from pipeline.errors import HopgateError
from pipeline.recording.model import Answer, PhpError, Summary
from pipeline.replay.observer import Observer, Turn
from pipeline.runtime.protocol import SUPPORT
from pipeline.sandbox.site import Site
from pipeline.workspace import sealed
from pipeline.workspace.tree import Tree


class _Known(msgspec.Struct, frozen=True):
    names: symbols.Symbols
    faults: dict[bytes, tuple[int, str] | None]  # by a file's hash: the line and the message
    warnings: dict[bytes, list[PhpError]] = {}  # likewise, and with no file


class CodeCheck(Observer):
    """It asks only about the files whose content this PHP build has not seen."""

    def __init__(self, app: Tree, memo: Path, key: str) -> None:
        self._files, self._memo, self._key = checked(app), memo, key
        self._known = sealed.load(memo, _Known, key) or _Known(symbols.Symbols(), {})
        self.unseen = {p: e for p, e in self._files.items() if e.content not in self._known.faults}
        self._turn = threading.Lock()

    def run(self, site: Site) -> None:
        """Before setup and the requests, which may change the files. One sandbox does it."""
        if self._turn.acquire(blocking=False) and (self.unseen or not self._known.names.functions):
            self._compile(site)

    def _compile(self, site: Site) -> None:
        listed = b"\0".join(b"./" + path for path in self.unseen)
        site.relay.ask("helper", "Hosting", "write", f"{site.root}{SUPPORT}/to-compile", listed)
        names = self._known.names
        if not names.functions:
            names = symbols.parse(_php(site, "symbols.php"))
        found: dict[bytes, tuple[int, str]] = {}
        warnings = {
            e.content: w for e in self._files.values() if (w := self._known.warnings.get(e.content))
        }
        fields = iter(_php(site, "compile.php", "to-compile").split(b"\0") if self.unseen else ())
        for path, place, message in zip(fields, fields, fields, strict=False):
            content, (line, _, level) = self._files[path[2:]].content, place.decode().partition(" ")
            if level:
                warning = PhpError(level, printable(message), "", int(line))
                warnings.setdefault(content, []).append(warning)
            else:
                found[content] = (int(line), printable(message))
        was = self._known.faults
        faults = {
            e.content: was.get(e.content) or found.get(e.content) for e in self._files.values()
        }
        self._known = _Known(names, faults, warnings)
        sealed.save(self._memo, self._known, self._key)

    def see(self, turn: Turn, answer: Answer) -> None:
        """No request bears on it."""

    def uncompilable(self) -> list[PhpError]:
        return [
            PhpError("fatal", found[1], printable(path), found[0])
            for path, entry in sorted(self._files.items())
            if (found := self._known.faults.get(entry.content))
        ]

    def warnings(self) -> list[PhpError]:
        """opcache keeps these from every error handler, so probes cannot see them."""
        return [
            msgspec.structs.replace(warning, file=printable(path))
            for path, entry in sorted(self._files.items())
            for warning in self._known.warnings.get(entry.content, ())
        ]

    def finish(self, summary: Summary) -> Summary:
        return msgspec.structs.replace(
            summary, uncompilable=self.uncompilable(), symbols=self._known.names
        )


def _php(site: Site, *names: str) -> bytes:
    paths = shlex.join(f"{site.root}{SUPPORT}/{name}" for name in names)
    quiet = "-d display_errors=0 -d auto_prepend_file= -d auto_append_file= -d open_basedir="
    done = site.run(f"exec php {quiet} -d disable_functions= {paths} 2>/dev/null")
    if done.code != 0:
        raise HopgateError(
            f"PHP {site.spec.php.version} could not check which of the app's files compile. Check "
            f"serve.ini, and that PHP may start other programs. It {done.failure()}"
        )
    return done.output
