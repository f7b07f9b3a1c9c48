"""The mail that a request sends."""

from pipeline.recording.model import Answer, Effect
from pipeline.replay.observer import Observer, Turn


class Mail(Observer):
    def see(self, turn: Turn, answer: Answer) -> None:
        jobs = {b"0": 0}  # numbered, as process ids would differ in every recording
        answer.effects += [
            Effect("mail", b"", mail, job=jobs.setdefault(sender, len(jobs)))
            for sender, mail in turn.exchange.mails
        ]
