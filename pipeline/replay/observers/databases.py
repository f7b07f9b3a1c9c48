"""The rows that each request writes to the database services."""

from msgspec.structs import replace

from pipeline import console
from pipeline.recording.model import Answer, Summary
from pipeline.replay.databases.logs import unknown_services
from pipeline.replay.observer import Observer, Turn
from pipeline.sandbox.site import Site


class Databases(Observer):
    def __init__(self, site: Site) -> None:
        self._others = unknown_services(site)

    def see(self, turn: Turn, answer: Answer) -> None:
        answer.effects += turn.rows

    def finish(self, summary: Summary) -> Summary:
        note = (
            f"What requests write to these services is not compared: {console.some(self._others)}. "
            "To compare it, print it with a command in effects.commands."
        )
        return replace(summary, notes=[*summary.notes, note]) if self._others else summary
