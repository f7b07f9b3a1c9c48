"""Replays the sequences that differ with probes, to find where they went another way."""

import zlib
from array import array
from collections.abc import Callable, Collection

from pipeline.code.moves import Moves
from pipeline.code.probe import ProbeMap
from pipeline.compare.explained import Traced
from pipeline.compare.suspects import Branches
from pipeline.gate import probed_replay
from pipeline.gate.side import Side
from pipeline.recording.model import Answer, PhpError

_PURPOSE = "to see why answers differ"
_MOST_OTHERS = 50  # requests beside the wanted ones, which show what differs to no effect


def trace(
    old: Side | None,
    new: Side,
    wanted: dict[int, str],
    unchanged: Callable[[int], bool],
    moves: Callable[[str], Moves],
) -> dict[int, Traced]:
    """`wanted` has the sequence of each request. With no old side, no branches are found."""
    errors: dict[int, list[PhpError]] = {}

    def is_wanted(answer: Answer) -> bool:
        has_room = len(errors.keys() - wanted.keys()) < _MOST_OTHERS
        if answer.number in wanted or (has_room and unchanged(answer.number)):
            errors[answer.number] = [error for error, _ in answer.errors]
        return answer.number in errors

    sequences = {*wanted.values()}
    new_map, now = _traces(new, sequences, is_wanted)
    if old is None:
        return {number: Traced([], found) for number, found in errors.items()}
    old_map, was = _traces(old, sequences, lambda answer: answer.number in errors)
    branches = Branches(old_map, new_map, moves)
    return {
        number: Traced(branches.that_differ(_ids(was[number]), _ids(now[number])), found)
        for number, found in errors.items()
    }


def _traces(
    side: Side, sequences: Collection[str], is_wanted: Callable[[Answer], bool]
) -> tuple[ProbeMap, dict[int, bytes]]:
    packed: dict[int, bytes] = {}

    def keep(answer: Answer, ids: "array[int]") -> None:
        if is_wanted(answer):
            packed[answer.number] = zlib.compress(ids, 1)

    return probed_replay.replay(side, _PURPOSE, keep, sequences), packed


def _ids(packed: bytes) -> "array[int]":
    return array("Q", zlib.decompress(packed))
