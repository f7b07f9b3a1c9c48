"""Keeps the views of the answers that matched, so that a new normalizer reruns only its own."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from pipeline.compare.normalize import Hiding, Normalizers
from pipeline.compare.view import Part, View
from pipeline.errors import Damaged
from pipeline.recording.model import Answer
from pipeline.requestfile.outline import Comparison, Normalizer
from pipeline.workspace import sealed
from pipeline.workspace.sealed import Sealed, Writer

T = TypeVar("T")
_LARGEST = 1 << 20  # bytes of a body


class Match(msgspec.Struct, array_like=True, gc=False):
    """What both sides of an answer came to, and what was set aside for that."""

    view: tuple[Part, ...]
    hidings: list[Hiding]
    build_facts: int
    has_reordered_keys: bool


class _Contents(msgspec.Struct):
    normalizers: tuple[Normalizer, ...]
    positions: dict[int, int]  # of each answer's record, by its number


class Kept:
    """By default it holds nothing, and keeps nothing."""

    def __init__(
        self,
        earlier: Sealed[_Contents] | None = None,
        added: tuple[Normalizer, ...] = (),
        writer: Writer | None = None,
    ) -> None:
        self._earlier, self._added, self._writer = earlier, Normalizers(added), writer
        self.positions: dict[int, int] = {}

    def add(self, answer: Answer, match: Match) -> None:
        if self._writer and len(answer.body) < _LARGEST and not answer.calls:
            self.positions[answer.number] = len(self.positions)
            self._writer.add(match)

    def find(self, was: Answer, now: Answer) -> Match | None:
        """None also if a normalizer that was added since finds anything in the answer."""
        if self._earlier is None or (at := self._earlier.meta.positions.get(now.number)) is None:
            return None
        try:
            match = self._earlier.record(at, Match)
        except Damaged:
            return None
        return None if self._is_touched(match.view, was, now) else match

    def _is_touched(self, view: View, was: Answer, now: Answer) -> bool:
        added, (head, body, *effects) = self._added, view
        added.hidings.clear()
        added.image(now)
        for text in (was.body, now.body, body.text):
            added.apply("body", text, now)
        for line in head.text.split(b"\n"):
            added.apply("location", line, now)
        for effect in effects:
            added.apply("effect", effect.text, now)
        return bool(added.hidings)


def using(
    path: Path, inputs: object, comparison: Comparison, answers: int, work: Callable[[Kept], T]
) -> T:
    """`inputs` is all that the views depend on, beside the comparison."""
    key = sealed.digest(inputs, msgspec.structs.replace(comparison, normalizers=()))
    earlier, rules = sealed.read(path, _Contents), comparison.normalizers
    if earlier is not None and earlier.key == key and 2 * len(earlier) > answers:
        known = earlier.meta.normalizers
        if tuple(each for each in rules if each in known) == known:
            return work(Kept(earlier, tuple(each for each in rules if each not in known)))
    results: list[T] = []

    def fill(writer: Writer) -> _Contents:
        kept = Kept(writer=writer)
        results.append(work(kept))
        return _Contents(rules, kept.positions)

    sealed.write(path, key, _Contents, fill)
    return results[0]
