"""What a session tells its observers."""

from dataclasses import dataclass
from typing import Protocol

from pipeline.recording.model import Answer, Effect, Summary
from pipeline.replay.phplog import Log
from pipeline.sandbox.site import Exchange


@dataclass(frozen=True)
class Turn:
    """One request, once it is over."""

    second: int  # of the pinned clock
    exchange: Exchange
    log: Log
    rows: list[Effect]  # those that it wrote to the database services
    ends_sequence: bool


class Observer(Protocol):
    """It is made when the app is served, before the first request."""

    def see(self, turn: Turn, answer: Answer) -> None:
        """Adds what the request did to its answer."""

    def finish(self, summary: Summary) -> Summary:
        """Adds what holds for the whole replay."""
        return summary
