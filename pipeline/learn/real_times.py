"""Finds the real clock in answers without waiting for it to move, as in a table's creation time.

A new pin's instant is the real time too. So the pinned clock is moved: what then stays is real.
"""

import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from pipeline.learn.values import DATES_BEFORE_A_TIME
from pipeline.recording.model import Answer, Summary

SHIFT = 3 * 86_400  # seconds
_OPENING = 60  # seconds that a sandbox may take before the replay's own count begins
_TIME = re.compile(rb":(?<=\d:)(?<!:\d\d:)(\d\d)\b(?!:\d)")  # with seconds, it varies by itself
_DATE = re.compile(rf"(?:{'|'.join(DATES_BEFORE_A_TIME)})\d\d?\Z".encode())
_ZONES = (0, 30, 45)  # the minutes by which a time zone may be off
_CONTEXT = 40  # bytes


class Shown(NamedTuple):
    number: int  # of the answer
    before: bytes
    time: bytes


def shown(answers: Iterable[Answer], summary: Summary) -> set[Shown]:
    """The dates with a time at which that replay ran."""
    end = summary.recorded_at
    start = end - int(sum(summary.seconds.values())) - _OPENING
    minutes = {(at + zone) % 60 for at in range(start // 60, end // 60 + 1) for zone in _ZONES}
    days = [time.gmtime(end + 86_400 * away) for away in (-1, 0, 1)]
    found = set()
    for answer in answers:
        for each in (each for each in _TIME.finditer(answer.body) if int(each[1]) in minutes):
            date = _DATE.search(answer.body, max(0, each.start() - 40), each.start())
            numbers = {*map(int, re.findall(rb"\d+", date[0])[:-1])} if date else set()
            if date and any(_is_on(day, numbers) for day in days):
                before = answer.body[max(0, date.start() - _CONTEXT) : date.start()]
                found.add(Shown(answer.number, re.split(rb"\d", before)[-1], date[0] + each[0]))
    return found


def _is_on(day: time.struct_time, numbers: set[int]) -> bool:
    return day.tm_mday in numbers and not numbers.isdisjoint((day.tm_year, day.tm_year % 100))


def a_minute_off(text: bytes, times: Iterable[Shown]) -> bytes:
    """The text as another run might have given it."""
    either = b"|".join(re.escape(each.before + each.time) for each in times)
    return re.sub(either, lambda found: found[0][:-1] + bytes([found[0][-1] ^ 1]), text)
