"""PHP's errors."""

from pipeline.recording.model import Answer
from pipeline.replay.observer import Observer, Turn


class Errors(Observer):
    def see(self, turn: Turn, answer: Answer) -> None:
        answer.errors = turn.log.errors
