"""Describes where a value stands by the text before it, so that a pattern finds it again."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from pipeline import pattern

_CONTEXT_BYTES = 160
_WORD_START = "(?<![A-Za-z_])"
_MOST_WORDS = 8
_STEP = re.compile(rb"\s+|%[0-9A-F]{2}(?:\w[\w-]*)?|\d+(?![A-Za-z])|\w[\w-]*|.", re.DOTALL)
_ESCAPE = re.compile(rb"%[0-9A-F]{2}|")  # it goes with the word after it, which has no other start
_TOKEN = re.compile(rb"(?=.*\d)[0-9a-f]{8,}|(?=(?:.*\d){3})[A-Za-z0-9]{16,}")
_NAMES_NOTHING = re.compile(
    rb"(?i)value|content|class|type|hidden|input|name|id|data|href|src|span|div|td|tr|li|em|"
    rb"strong|quot|amp|text|meta|style|\W+|\d+|."
)


def _word(step: bytes) -> bytes:
    return _ESCAPE.sub(b"", step, 1)


@lru_cache(1 << 14)
def _names(step: bytes) -> bool:
    word = _word(step)
    return bool(word) and not (_NAMES_NOTHING.fullmatch(word) or _TOKEN.fullmatch(word))


@lru_cache(1 << 14)
def _step(text: bytes) -> str:
    if (word := _word(text)) != text:
        return text[:3].decode() + _step(word)
    if text.isspace():
        return r"\s+"
    if text.isdigit():
        return r"\d+"
    return r"\w+" if _TOKEN.fullmatch(text) else pattern.literal(text)


def pattern_for(text: bytes) -> str:
    """Matches the text, whatever its numbers, tokens and spacing."""
    return "".join(map(_step, _STEP.findall(text)))


def context(text: bytes, at: int, in_line: bool) -> bytes:
    """As much of the text before `at` as any anchor looks at."""
    before = text[max(0, at - 2 * _CONTEXT_BYTES) : at]
    return before.rpartition(b"\n")[2] if in_line else before


def before(
    text: bytes, at: int, floor: int = 0, in_line: bool = False
) -> tuple[list[str], str, int]:
    """Patterns for what stands before `at`, the nearest first, going back no further than `floor`.

    With them come the nearest word that names something, and how many patterns reach it.
    """
    origin = text.rfind(b"\n", 0, at) + 1 if in_line else 0
    begin = max(floor, origin, at - _CONTEXT_BYTES)
    cut_word = begin > max(floor, origin)
    steps = _STEP.findall(text[begin:at])[cut_word:][::-1]
    naming = [position for position, step in enumerate(steps) if _names(step)]
    if len(naming) > _MOST_WORDS:
        steps = steps[: naming[_MOST_WORDS - 1] + 1]
    patterns = [_step(step) for step in steps]
    if begin == origin and len(naming) <= _MOST_WORDS:
        patterns.append("(?m:^)" if in_line else r"\A")
    if not naming:
        return patterns, "", len(patterns)
    return patterns, _word(steps[naming[0]]).decode(), naming[0] + 1


def joined(patterns: Sequence[str]) -> str:
    """The patterns in reading order, starting at the start of a word."""
    text = "".join(reversed(patterns))
    return _WORD_START + text if re.match(r"\w", text) else text


def either(anchors: Iterable[Sequence[str]]) -> str:
    """One pattern for all, which is tried at every byte of every page and so must fail early."""
    starts = dict.fromkeys(re.sub(r"^(\\[sdw])\+", r"\1", joined(each)) for each in anchors)
    words = [each.removeprefix(_WORD_START) for each in starts if each.startswith(_WORD_START)]
    others = [each for each in starts if not each.startswith(_WORD_START)]
    return _any([*([_WORD_START + _any(words)] if words else []), *others])


def _any(patterns: Sequence[str]) -> str:
    return patterns[0] if len(patterns) == 1 else f"(?:{'|'.join(patterns)})"
