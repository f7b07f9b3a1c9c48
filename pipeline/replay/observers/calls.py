"""The app's outbound calls."""

from pipeline.recording.model import Answer
from pipeline.replay.observer import Observer, Turn
from pipeline.sandbox.site import Site


class Calls(Observer):
    def __init__(self, site: Site) -> None:
        self._catcher = site.outbound

    def see(self, turn: Turn, answer: Answer) -> None:
        answer.calls += self._catcher.take(turn.exchange.looked_up) if self._catcher else []
