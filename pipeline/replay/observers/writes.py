"""The files that requests write."""

import stat

from msgspec.structs import replace

from pipeline.console import printable
from pipeline.recording.model import Answer, Summary
from pipeline.replay.observer import Observer, Turn
from pipeline.runtime.protocol import APP, TMP
from pipeline.sandbox.site import Site

_MOST_WRITTEN = 1000


class Writes(Observer):
    def __init__(self, site: Site) -> None:
        self._site, self._since = site, int(site.relay.ask("now")[0]) - 1
        self._at_first = set(site.walk([APP, TMP], self._since, everything=False))

    def see(self, turn: Turn, answer: Answer) -> None:
        """They are listed for the whole replay."""

    def finish(self, summary: Summary) -> Summary:
        now = set(self._site.walk([APP, TMP], self._since, everything=False))
        files = (path for path, entry, _ in now - self._at_first if stat.S_ISREG(entry.mode))
        names = (printable(b"/" + path).removeprefix(f"{APP}/") for path in files)
        return replace(summary, wrote=sorted(names)[:_MOST_WRITTEN])
