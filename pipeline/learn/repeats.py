"""Finds the tokens that have stopped varying on the new PHP, by asking it for them twice.

A mask cannot tell a constant from a random value of its shape. The second run is kept short.
"""

import re
from collections.abc import Iterable

from pipeline.compare.constants import WORD
from pipeline.recording.model import Answer
from pipeline.recording.stored import Recording
from pipeline.replay.tracks import Tracks
from pipeline.requestfile.load import RequestFile

MOST_REQUESTS = 30
_SEEDED_FROM = (7, 2)  # see php/steady.php
_PLAIN = re.compile(rb"[A-Za-z]{1,11}")


def words(answer: Answer) -> set[bytes]:
    """Those that may be tokens. A session's id is PHP's own doing."""
    texts = [answer.body, *(value for _, value in answer.headers)]
    texts += [each for each in answer.cookies if not each.startswith(b"PHPSESSID=")]
    texts += [each.title + each.body for each in answer.calls]
    texts += [each.title + each.body for each in answer.effects]
    return {word for word in {*WORD.findall(b" ".join(texts))} if not _PLAIN.fullmatch(word)}


def to_ask_again(file: RequestFile, one: Recording, other: Recording) -> list[str]:
    """The first sequences in which two runs of the old app gave other tokens."""
    is_costly = file.contents.serve.services and len(one) > MOST_REQUESTS  # each sandbox loads them
    # What an earlier PHP draws unseeded is rightly constant on a later one.
    if is_costly or tuple(map(int, one.summary.version.split("."))) < _SEEDED_FROM:
        return []
    tracks, chosen = Tracks(file), list[str]()
    for leg in (leg for track in tracks.every for leg in track.legs):
        needed = tracks.needed_for([*chosen, leg.name])
        legs = {each for track in needed for each in (*track.prelude, *track.legs)}
        if sum(len(each.requests) for each in legs) > MOST_REQUESTS:
            break
        pairs = ((one.answer(each.number), other.answer(each.number)) for each in leg.requests)
        chosen += [leg.name] * any(words(a) != words(b) for a, b in pairs)
    return chosen


def between(one: Iterable[Answer], other: Iterable[Answer]) -> list[bytes]:
    """The words that an answer had in both runs."""
    first = {answer.number: words(answer) for answer in one}
    return sorted({word for each in other for word in words(each) & first.get(each.number, set())})
