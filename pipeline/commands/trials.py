"""Tries parts of a draft on the old app: its scripts, and the extensions that it fails without."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pipeline import console, settings
from pipeline.commands import crawl, settings_draft
from pipeline.commands.crawl import OldSide
from pipeline.draft import needs
from pipeline.draft.requests import DraftRequest, DraftSequence
from pipeline.draft.survey import Survey
from pipeline.errors import HopgateError, Red, Unavailable
from pipeline.explore.page import within_app
from pipeline.recording.model import Answer
from pipeline.replay.observers.background import Background
from pipeline.replay.observers.errors import Errors
from pipeline.replay.player import Player
from pipeline.requestfile import load
from pipeline.requestfile.load import RequestFile
from pipeline.requestfile.request import Request
from pipeline.sandbox.origin import Origin

_SECONDS = 10
_MOST_SCRIPTS = 20
_MOST_ROUNDS = 8
_MOST_REDIRECTS = 3


T = TypeVar("T")


class _Added(Exception):
    """An extension has been added, so what was found without it is void."""


@dataclass(frozen=True)
class Trials:
    old_side: OldSide
    path: Path
    data: dict[str, Any]
    stamps: dict[bytes, str]
    survey: Survey
    lacking: set[str] = field(default_factory=set)  # the extensions that cannot be had

    @property
    def _file(self) -> RequestFile:
        return load.check(self.path, self.data, self.stamps)

    def _player(self) -> Player:
        spec = crawl.installed(self.old_side, self._file)
        return crawl.player(spec, self._file, lambda site: [Errors(site), Background(site)])

    def scripts(self, name: str) -> list[DraftSequence]:
        """One sequence, if the app has scripts that the request file does not run yet."""
        contents = self._file.contents
        steps = [*contents.requests, *(r for each in contents.sequences for r in each.requests)]
        known = [contents.serve.setup, *contents.effects.commands, *(each.run for each in steps)]
        drafts = [
            each.copy()
            for each in self.survey.commands
            if not any(each["run"].removeprefix("php ") in text for text in filter(None, known))
        ]
        for each in _switched_on(drafts)[_MOST_SCRIPTS:]:
            each["skip"] = f"only {_MOST_SCRIPTS} scripts are tried"
        try:
            # One that fails may leave something behind, so the rest are tried again without it.
            while _switched_on(drafts) and self._switch_off_failures(_switched_on(drafts)):
                pass
        except HopgateError as error:
            for each in _switched_on(drafts):
                each["skip"] = f"it could not be tried: {str(error).splitlines()[0]}"
        found: DraftSequence = {"name": name, "found_by": "scripts", "fresh": True}
        return [found | {"requests": drafts}] if drafts else []

    def _switch_off_failures(self, drafts: list[DraftRequest]) -> bool:
        with self._player() as player, console.progress("Trying the app's scripts"):
            visitor = player.start("", None)
            for each in drafts:
                answer = player.send(Request(run=each["run"], timeout=_SECONDS), visitor)
                if why := _why_it_failed(answer):
                    each["skip"] = f"on the old PHP {why}"
                    visitor = player.start("", None)
        return _switched_on(drafts) != drafts

    def with_extensions(self, attempt: Callable[[Callable[[str], None]], T]) -> T:
        """Drafts again for as long as that fails for lack of an extension that can be had.

        `attempt` is given the function to tell each failure to, which may start it again.
        """

        def hear(failure: str) -> None:
            if self._add(failure):
                raise _Added

        for _ in range(_MOST_ROUNDS):
            try:
                hear(self._front_door())
                return attempt(hear)
            except _Added:
                continue
            except Red as error:
                if not self._add(str(error)):
                    raise
        return attempt(lambda _: None)

    def _front_door(self) -> str:
        """What the first page says, as an app may itself complain of a missing extension."""
        side = self.old_side(self._file)
        if side.settings.image or side.settings.runtime == "native":
            return ""  # nothing could be added
        path: str | None = "/"
        origin = Origin.of(self._file.contents.serve)
        try:
            with self._player() as player:
                visitor = player.start("", None)
                for _ in range(_MOST_REDIRECTS + 1):
                    answer = player.send(Request(path=str(path), timeout=_SECONDS), visitor)
                    location = answer.header("location")
                    if not (path := location and within_app(str(path), location, origin)):
                        break
        except Red:
            return ""
        return f"{answer.fatal() or ''}\n{console.printable(answer.body[: 1 << 16])}"

    def _add(self, failure: str) -> bool:
        """Whether it named extensions that can be had. Those are now in hopgate.toml."""
        side = self.old_side(self._file)
        wanted = sorted(
            needs.named_by(failure, self.survey.code, side.php().extensions) - self.lacking
        )
        added = [name for name in wanted if self._can_have(name)]
        if added:
            console.say(f"Added {', '.join(added)} to `extensions`: the old app fails without.")
        if lacking := [name for name in wanted if name not in added]:
            self.lacking.update(lacking)
            console.note(f"This PHP lacks {', '.join(lacking)}, so what needs that is not checked.")
        return bool(added)

    def _can_have(self, name: str) -> bool:
        side = self.old_side(self._file)
        path = side.folders.app / settings.FILE
        before = path.read_bytes()
        settings_draft.put(path, {"extensions": [*side.settings.extensions, name]})
        is_there = False
        try:
            is_there = name in self.old_side(self._file).php().extensions
        except Unavailable:
            pass
        finally:
            if not is_there:
                path.write_bytes(before)
        return is_there


def _switched_on(drafts: list[DraftRequest]) -> list[DraftRequest]:
    return [each for each in drafts if "skip" not in each]


def _why_it_failed(answer: Answer) -> str:
    if answer.failure or answer.has_died:
        return f"it gave {answer.failure or answer.fatal()}"
    if answer.status:
        said = console.printable(b" ".join(answer.body.split())[:100])
        return f"it exited with {answer.status}{': ' * bool(said)}{said}"
    return "it left a process running" if answer.effects else ""
