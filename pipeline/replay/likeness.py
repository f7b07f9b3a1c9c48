"""Like is compared with like: a baseline may be of an older format, or hide its secrets."""

from collections.abc import Sequence

from msgspec.structs import replace

from pipeline.replay.recording import Answer, Recording, Summary


def like(baseline: Summary, answer: Answer) -> Answer:
    """A fresh answer as it would stand in that baseline."""
    if baseline.format == 1:
        answer = replace(
            answer,
            calls=[replace(call, headers=b"") for call in answer.calls],
            effects=[replace(e, ordered=[]) for e in answer.effects if e.kind != "process"],
            cookie_words=[],
        )
    return without_secrets(answer) if baseline.scrambled else answer


def alike(runs: Sequence[Recording], number: int) -> list[Answer]:
    """One answer as each run gave it. The first run is the baseline."""
    first, *later = (run.record(number - 1, Answer) for run in runs)
    return [first, *(like(runs[0].meta, answer) for answer in later)]


def without_secrets(answer: Answer) -> Answer:
    """A page may repeat a session id, and what the app sends out may hold keys from `.env`."""
    if not (answer.calls or answer.cookie_words):
        return answer
    from pipeline.proxy import secrets

    def hidden(text: bytes) -> bytes:
        return secrets.scrambled_words(text, answer.cookie_words)

    def sent(text: bytes) -> bytes:
        return secrets.in_text(hidden(text), secrets.scrambled)

    def as_text(text: str) -> str:
        return hidden(text.encode()).decode()

    return replace(
        answer,
        headers=[(name, as_text(value)) for name, value in answer.headers],
        body=hidden(answer.body),
        errors=[(replace(e, message=as_text(e.message)), times) for e, times in answer.errors],
        calls=[
            replace(c, url=sent(c.url), body=sent(c.body), headers=hidden(c.headers), why="")
            for c in answer.calls
        ],
        effects=[replace(e, name=hidden(e.name), body=hidden(e.body)) for e in answer.effects],
        cookie_words=[],
    )
