"""Applies the normalizers, and keeps count of what each one hides."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from pipeline import pattern
from pipeline.compare import constants, jsonfield
from pipeline.compare.verdict import Hidden
from pipeline.errors import HopgateError
from pipeline.recording import images
from pipeline.recording.model import Answer
from pipeline.requestfile.outline import Normalizer
from pipeline.runtime.protocol import ADDRESS

_ADDRESS = ADDRESS.encode()
# Which scopes of normalizer apply to each kind of text.
_SCOPES = {
    "body": ("body", "all", "preset", "page"),
    "effect": ("body", "all", "preset"),
    "header": ("headers", "all"),
    "location": ("headers", "all", "preset"),
    "call": ("body", "all", "preset", "calls"),
}


class Hiding(NamedTuple):
    """What one normalizer did to one text."""

    name: str
    times: int
    size: int  # bytes
    is_most: bool  # of a body


class _Ready(NamedTuple):
    normalizer: Normalizer
    requests: frozenset[str]
    template: bytes
    width: int  # of the replacement, without the groups that it carries over


def _ready(normalizer: Normalizer) -> _Ready:
    template = (
        b""
        if normalizer.field
        else pattern.compiled(normalizer.pattern).template(normalizer.replace)
    )
    width = 0 if normalizer.sort else len(re.sub(rb"\$\{\d+\}", b"", template))
    return _Ready(normalizer, frozenset(normalizer.requests), template, width)


def _payload(kind: str, text: bytes) -> int:
    """Where it begins: a call or an effect has a title line."""
    return 0 if kind == "body" else text.find(b"\n") + 1


class Normalizers:
    """`repeated` are the words that have stopped varying on this side."""

    def __init__(self, normalizers: Sequence[Normalizer], repeated: Collection[bytes] = ()) -> None:
        self._repeated = repeated
        self.hidden = {normalizer.name: Hidden() for normalizer in normalizers}
        self.hidings: list[Hiding] = []  # whoever wants those of one answer clears it first
        ready = [_ready(normalizer) for normalizer in normalizers]
        self._by_kind = {
            kind: [e for e in ready if e.normalizer.scope in scopes and not e.normalizer.is_image]
            for kind, scopes in _SCOPES.items()
        }
        self._by_kind["image"] = [each for each in ready if each.normalizer.is_image]

    def image(self, answer: Answer) -> bytes | None:
        """What is compared of the body, if it is an image that a normalizer covers."""
        if not (self._by_kind["image"] and (fitting := self._fitting("image", answer))):
            return None
        if (described := images.described(answer.body)) is not None:
            self._count(fitting[0].normalizer, 1, len(answer.body), answer, len(answer.body))
        return described and b"(%s)" % described

    def apply(self, kind: str, text: bytes, answer: Answer) -> bytes:
        if _ADDRESS in text:
            for own in (b"http://" + _ADDRESS, rb"http:\/\/" + _ADDRESS):
                text = text.replace(own, b"<app>")
        if not self._by_kind[kind]:
            return text
        fitting = self._fitting(kind, answer)
        most = len(text) / 2 if kind == "body" else len(text)
        # Fields come first, as what a pattern leaves may no longer be JSON.
        if fields := [each.normalizer for each in fitting if each.normalizer.field]:
            text = self._without_fields(text, _payload(kind, text), fields, answer, most)
        for each in (each for each in fitting if not each.normalizer.field):
            try:
                after, times = self._replaced(each, text)
            except HopgateError as error:
                raise HopgateError(
                    f'The normalizer "{each.normalizer.name}", on {answer.title}: {error}'
                ) from None
            if times:
                size = len(text) - len(after) + times * each.width
                self._count(each.normalizer, times, size, answer, most)
            text = after
        return text

    def _replaced(self, each: _Ready, text: bytes) -> tuple[bytes, int]:
        normalizer, compiled = each.normalizer, pattern.compiled(each.normalizer.pattern)
        if not (normalizer.sort or normalizer.is_random):
            return compiled.replace(each.template, text)
        spans = compiled.spans(text)
        if normalizer.sort:
            in_order = partial(pattern.in_order, normalizer.sort)
            return pattern.spliced(text, spans, lambda a, b: in_order(text[a:b])), len(spans)
        spans = [(a, b) for a, b in spans if not constants.is_constant(text[a:b], self._repeated)]
        mask = normalizer.replace.encode()
        return pattern.spliced(text, spans, lambda *_: mask) if spans else text, len(spans)

    def spans(self, kind: str, text: bytes, answer: Answer) -> Iterator[tuple[int, int]]:
        """What each would hide, if it were the only one."""
        for normalizer in (each.normalizer for each in self._fitting(kind, answer)):
            if normalizer.field:
                yield from jsonfield.spans(text, _payload(kind, text), normalizer.field)
            elif not normalizer.sort:
                yield from pattern.compiled(normalizer.pattern).spans(text)

    def _fitting(self, kind: str, answer: Answer) -> list[_Ready]:
        names = (answer.request, answer.identity, answer.request.partition(" ")[2])
        every = self._by_kind[kind]
        return [each for each in every if not (each.requests and each.requests.isdisjoint(names))]

    def _without_fields(
        self, text: bytes, start: int, normalizers: list[Normalizer], answer: Answer, most: float
    ) -> bytes:
        found: dict[tuple[int, int], bytes] = {}
        for normalizer in normalizers:
            spans = jsonfield.spans(text, start, normalizer.field)
            self._count(normalizer, len(spans), sum(end - at for at, end in spans), answer, most)
            found |= dict.fromkeys(spans, normalizer.replace.encode())
        return pattern.spliced(text, found, lambda a, b: jsonfield.masked(text[a:b], found[a, b]))

    def _count(
        self, normalizer: Normalizer, times: int, size: int, answer: Answer, most: float
    ) -> None:
        if times:
            self.count(Hiding(normalizer.name, times, max(0, size), size > most), answer.number)

    def count(self, hiding: Hiding, number: int) -> None:
        self.hidings.append(hiding)
        hidden = self.hidden[hiding.name]
        hidden.times += hiding.times
        hidden.size += hiding.size
        if hiding.is_most and number not in hidden.most_of[-1:]:
            hidden.most_of.append(number)
