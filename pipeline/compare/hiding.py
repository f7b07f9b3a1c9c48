"""An answer without its secrets, which normalizers treat as they do the answer itself.

A page may repeat a session id, and what the app sends out may hold keys from `.env`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from msgspec.structs import replace

from pipeline import pattern
from pipeline.compare.normalize import Normalizers
from pipeline.proxy import secrets
from pipeline.recording.model import Answer, Call, Effect, PhpError
from pipeline.requestfile.outline import Normalizer

_Span = tuple[int, int]
_RUN = re.compile(rb"%[0-9A-F]{2}|\\.|([A-Za-z0-9]+)")
_LONGEST_TAG = 12  # a steady part of a volatile value, such as order- or -1001, that may stay
_SHORTEST_IN_A_MESSAGE = 6


class Hider:
    def __init__(self, normalizers: Sequence[Normalizer]) -> None:
        self._normalizers = Normalizers(normalizers)
        self._patterns = "\n".join(normalizer.pattern for normalizer in normalizers).encode(
            errors="replace"
        )

    def without_secrets(self, answer: Answer) -> Answer:
        quotable = _quotable(answer) if answer.errors else []
        return replace(
            answer,
            headers=[(name, self._header(answer, name, value)) for name, value in answer.headers],
            body=self._in("body", answer, b"", answer.body),
            errors=[(_error(error, quotable), times) for error, times in answer.errors],
            calls=[self._call(answer, call) for call in answer.calls],
            effects=[self._effect(answer, effect) for effect in answer.effects],
            cookie_words=[],
        )

    def _header(self, answer: Answer, name: str, value: bytes) -> bytes:
        kind = "location" if name == "location" else "header"
        return self._in(kind, answer, f"{name}: ".encode(), value)

    def _call(self, answer: Answer, call: Call) -> Call:
        lead = call.title.removesuffix(call.url + b"\n")
        return replace(
            call,
            url=self._in("call", answer, lead, call.url, secrets.spans(call.url)),
            body=self._in("call", answer, call.title, call.body, secrets.spans(call.body)),
            headers=self._in("call", answer, b"\n", call.headers),
            why="",
        )

    def _effect(self, answer: Answer, effect: Effect) -> Effect:
        name = self._in("effect", answer, f"{effect.kind}: ".encode(), effect.name)
        body = self._in("effect", answer, effect.title, effect.body)
        return replace(effect, name=name, body=body)

    def _in(
        self, kind: str, answer: Answer, lead: bytes, text: bytes, fields: Sequence[_Span] = ()
    ) -> bytes:
        """`lead` is what normalizers see before the text."""
        if not (spans := [*fields, *_places(answer.cookie_words, text)]):
            return text
        whole = lead + text
        is_hidden = bytearray(len(whole))
        for start, end in self._normalizers.spans(kind, whole, answer):
            is_hidden[start:end] = b"\1" * (end - start)
        del is_hidden[: len(lead)]
        return pattern.spliced(text, spans, lambda a, b: self._stand_in(text[a:b], is_hidden[a:b]))

    def _stand_in(self, value: bytes, is_hidden: bytearray) -> bytes:
        """What a normalizer hides keeps its shape, and what the normalizer is anchored on stays."""
        if not any(is_hidden):
            return secrets.comparable(value)
        result, at = b"", 0
        for hidden, run in groupby(is_hidden):
            piece = value[at : (at := at + len(list(run)))]
            longest_kept = 0 if hidden else _LONGEST_TAG
            result += _RUN.sub(partial(self._run, longest_kept), piece)
        return result

    def _run(self, longest_kept: int, found: re.Match[bytes]) -> bytes:
        """Each by itself, so that one which is steady comes out the same in every replay."""
        run = found[0]
        is_in_a_pattern = len(run) > 1 and not run.isdigit() and run in self._patterns
        stays = not found[1] or len(run) <= longest_kept or is_in_a_pattern
        return run if stays else secrets.same_shape(run)


def _places(words: Sequence[bytes], text: bytes) -> Iterator[_Span]:
    for word in words:
        end = 0
        while (start := text.find(word, end)) >= 0:
            yield start, (end := start + len(word))


def _quotable(answer: Answer) -> list[bytes]:
    """The secrets that a message may hold, the longest first."""
    sent = (text for call in answer.calls for text in (call.url, call.body))
    values = {text[start:end] for text in sent for start, end in secrets.spans(text)}
    found = [v for v in (*values, *answer.cookie_words) if len(v) >= _SHORTEST_IN_A_MESSAGE]
    return sorted(found, key=len, reverse=True)


def _error(error: PhpError, values: Sequence[bytes]) -> PhpError:
    """PHP's warnings quote URLs and the names of session files."""
    message = error.message.encode()
    for value in values:
        message = message.replace(value, secrets.comparable(value))
    return replace(error, message=message.decode(errors="replace"))
