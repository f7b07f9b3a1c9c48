"""The app's outbound calls, and the mail that it sends by SMTP."""

from pipeline.recording.model import Answer
from pipeline.replay.observer import Observer, Turn
from pipeline.sandbox.site import Site


class Calls(Observer):
    def __init__(self, site: Site) -> None:
        self._catcher = site.outbound

    def see(self, turn: Turn, answer: Answer) -> None:
        if self._catcher:
            answer.calls += self._catcher.take(turn.exchange.looked_up, turn.exchange.refused)
            last_job = max((effect.job for effect in answer.effects), default=0)
            answer.effects += self._catcher.take_mails(last_job + 1)
