"""The processes that nothing waits for."""

from msgspec.structs import replace

from pipeline.recording.model import Answer, Effect, Summary
from pipeline.replay.observer import Observer, Turn
from pipeline.sandbox.site import Site


class Background(Observer):
    def __init__(self, site: Site) -> None:
        self._of_setup = site.daemons

    def see(self, turn: Turn, answer: Answer) -> None:
        left = turn.exchange.left_running
        answer.effects += [Effect("process", command, b"is still running") for command in left]

    def finish(self, summary: Summary) -> Summary:
        return replace(summary, daemons=self._of_setup)
