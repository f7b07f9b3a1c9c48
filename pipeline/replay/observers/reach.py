"""Which of the app's files PHP loads."""

import os

from msgspec.structs import replace

from pipeline.console import printable
from pipeline.recording.model import Answer, Summary
from pipeline.replay.observer import Observer, Turn
from pipeline.replay.turned_away import turned_away
from pipeline.sandbox.site import Site


class Reach(Observer):
    def __init__(self, site: Site) -> None:
        self._site = site
        self._prefix = os.fsencode(f"{site.app}/")
        self._loaded: set[bytes] = set()

    def see(self, turn: Turn, answer: Answer) -> None:
        self._loaded |= turn.log.loaded - turned_away(self._site.spec, answer)

    def finish(self, summary: Summary) -> Summary:
        own = (path for path in self._loaded if path.startswith(self._prefix))
        loaded = sorted(printable(path.removeprefix(self._prefix)) for path in own)
        return replace(summary, loaded=loaded)
