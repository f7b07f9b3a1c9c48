"""Applies the normalizers, and keeps count of what each one hides."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline import pattern
from pipeline.compare import jsonfield
from pipeline.compare.verdict import Hidden
from pipeline.errors import HopgateError
from pipeline.recording.model import Answer
from pipeline.requestfile.outline import Rule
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


class _Ready(NamedTuple):
    rule: Rule
    requests: frozenset[str]
    template: bytes
    width: int  # of the replacement, without the groups that it carries over


def _ready(rule: Rule) -> _Ready:
    template = b"" if rule.field else pattern.compiled(rule.pattern).template(rule.replace)
    width = len(re.sub(rb"\$\{\d+\}", b"", template))
    return _Ready(rule, frozenset(rule.requests), template, width)


def _payload(kind: str, text: bytes) -> int:
    """Where it begins: a call or an effect has a title line."""
    return 0 if kind == "body" else text.find(b"\n") + 1


class Normalizers:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.hidden = {rule.name: Hidden() for rule in rules}
        ready = [_ready(rule) for rule in rules]
        self._by_kind = {
            kind: [each for each in ready if each.rule.scope in scopes]
            for kind, scopes in _SCOPES.items()
        }

    def apply(self, kind: str, text: bytes, answer: Answer) -> bytes:
        if _ADDRESS in text:
            for own in (b"http://" + _ADDRESS, rb"http:\/\/" + _ADDRESS):
                text = text.replace(own, b"<app>")
        if not self._by_kind[kind]:
            return text
        fitting = self._fitting(kind, answer)
        most = len(text) / 2 if kind == "body" else len(text)
        # Fields come first, as what a pattern leaves may no longer be JSON.
        if fields := [each.rule for each in fitting if each.rule.field]:
            text = self._without_fields(text, _payload(kind, text), fields, answer, most)
        for each in (each for each in fitting if not each.rule.field):
            try:
                after, times = pattern.compiled(each.rule.pattern).replace(each.template, text)
            except HopgateError as error:
                raise HopgateError(
                    f'The normalizer "{each.rule.name}", on {answer.title}: {error}'
                ) from None
            if times:
                size = len(text) - len(after) + times * each.width
                self._count(each.rule, times, size, answer, most)
            text = after
        return text

    def spans(self, kind: str, text: bytes, answer: Answer) -> Iterator[tuple[int, int]]:
        """What each would hide, if it were the only one."""
        for rule in (each.rule for each in self._fitting(kind, answer)):
            if rule.field:
                yield from jsonfield.spans(text, _payload(kind, text), rule.field)
            else:
                yield from pattern.compiled(rule.pattern).spans(text)

    def _fitting(self, kind: str, answer: Answer) -> list[_Ready]:
        names = (answer.request, answer.identity, answer.request.partition(" ")[2])
        every = self._by_kind[kind]
        return [each for each in every if not (each.requests and each.requests.isdisjoint(names))]

    def _without_fields(
        self, text: bytes, start: int, rules: list[Rule], answer: Answer, most: float
    ) -> bytes:
        found: dict[tuple[int, int], bytes] = {}
        for rule in rules:
            spans = jsonfield.spans(text, start, rule.field)
            self._count(rule, len(spans), sum(end - at for at, end in spans), answer, most)
            found |= dict.fromkeys(spans, rule.replace.encode())
        return pattern.spliced(text, found, lambda a, b: jsonfield.masked(text[a:b], found[a, b]))

    def _count(self, rule: Rule, times: int, size: int, answer: Answer, most: float) -> None:
        hidden = self.hidden[rule.name]
        hidden.times += times
        hidden.size += max(0, size)
        if size > most and answer.number not in hidden.most_of[-1:]:
            hidden.most_of.append(answer.number)
