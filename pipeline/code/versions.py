"""PHP's version numbers, compared as version_compare() does."""

import re
from itertools import zip_longest

_NUMBER = 4
_STAGES = {"dev": 0, "a": 1, "b": 2, "RC": 3, "rc": 3, "p": 5}


def compare(left: str, right: str) -> int:
    """-1, 0 or 1."""
    # A part that is missing comes after `RC` and before any number.
    for ours, theirs in zip_longest(_ranks(left), _ranks(right), fillvalue=(_NUMBER, -1)):
        if ours != theirs:
            return -1 if ours < theirs else 1
    return 0


def _ranks(version: str) -> list[tuple[int, int]]:
    return [
        (_NUMBER, int(number))
        if number
        else (next((rank for start, rank in _STAGES.items() if word.startswith(start)), -1), 0)
        for number, word in re.findall(r"([0-9]+)|([A-Za-z]+)", version)
    ]


def constants(version: str) -> dict[str, str | int]:
    """The constants in which PHP tells its version."""
    major, minor, release = [*map(int, re.findall(r"[0-9]+", version)), 0, 0][:3]
    return {
        "PHP_VERSION": version,
        "PHP_VERSION_ID": major * 10000 + minor * 100 + release,
        "PHP_MAJOR_VERSION": major,
        "PHP_MINOR_VERSION": minor,
        "PHP_RELEASE_VERSION": release,
    }
