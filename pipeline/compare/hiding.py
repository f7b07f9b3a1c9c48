"""An answer without its secrets, which normalizers treat as they do the answer itself.

A page may repeat a session id, and what the app sends out may hold keys from `.env`.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from pipeline.compare.view import Viewer
from pipeline.proxy import secrets
from pipeline.proxy.secrets import Hide
from pipeline.replay.recording import Answer

_LONGEST_ANCHOR = 12  # bytes at the start of a value that may stay, for a normalizer to find it by
_MOST_SEARCHED = 20


def without_secrets(answer: Answer, viewer: Viewer) -> Answer:
    """What the normalizers hide gets a stand-in that they hide too. The rest is scrambled."""
    sent = (text for call in answer.calls for text in (call.url, call.body))
    fields = (value for text in sent for value in secrets.values(text))
    values = list(dict.fromkeys([*answer.cookie_words, *fields]))
    if not values:
        return with_values(answer, bytes)
    clear = viewer.view(answer)

    def goes_unnoticed(stand_ins: dict[bytes, bytes]) -> bool:
        return viewer.view(with_values(answer, lambda v: stand_ins.get(v, v))) == clear

    chosen = {value: secrets.same_shape(value) for value in values}
    if not goes_unnoticed(chosen):
        chosen = {value: secrets.comparable(value) for value in values}
        for value in values[:_MOST_SEARCHED]:
            fitting = (each for each in _stand_ins(value) if goes_unnoticed({value: each}))
            chosen[value] = next(fitting, chosen[value])
    return with_values(answer, lambda value: chosen.get(value, value))


def _stand_ins(value: bytes) -> Iterator[bytes]:
    """Those that keep the least of it come first."""
    for kept in range(min(_LONGEST_ANCHOR + 1, len(value))):
        if (other := value[:kept] + secrets.same_shape(value)[kept:]) != value:
            yield other


def with_values(answer: Answer, hide: Hide) -> Answer:
    """The answer with each secret as `hide` has it."""
    words = {word: hide(word) for word in answer.cookie_words}

    def shown(text: bytes) -> bytes:
        for word, stand_in in words.items():
            text = text.replace(word, stand_in)
        return text

    def sent(text: bytes) -> bytes:
        return shown(secrets.in_text(text, hide))

    def said(text: str) -> str:
        return shown(text.encode()).decode()

    return replace(
        answer,
        headers=[(name, said(value)) for name, value in answer.headers],
        body=shown(answer.body),
        errors=[(replace(e, message=said(e.message)), times) for e, times in answer.errors],
        calls=[
            replace(c, url=sent(c.url), body=sent(c.body), headers=shown(c.headers), why="")
            for c in answer.calls
        ],
        effects=[replace(e, name=shown(e.name), body=shown(e.body)) for e in answer.effects],
        cookie_words=[],
    )
