"""A few samples of a value -> a pattern for the next one, which keeps their shape and size.

Each pattern means the same in PCRE and in Python. It allows for a letter, a sign or a length that
the samples lacked by chance.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

TOKEN, FRACTION, NUMBER, TIME, PICK, ORDER = "token", "fraction", "number", "time", "pick", "order"

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
ANY_NUMBER = r"\d+(?:\.\d+)?(?:[eE]-\d+)?"
TIME_OF_DAY = r"\d\d?:\d\d(?::\d\d)?(?:\.\d+)?"
DATE = r"\d{4}-\d\d-\d\d"
WORD = r"[A-Z]?[a-z]{1,14}(?:[A-Z][a-z]{2,14})*|[A-Z]{1,14}"
SIGN = r"[+/]|\\/|%2[0BF]|%5C%2F"  # of base64, as it stands in JSON, in a URL or in both
PADDING = "(?:=|%3D){0,2}"
IN_A_TOKEN = r"(?:[\w+/.=,-]|\\/|%[0-9A-F]{2})"
A_TOKEN = "a token"
_WHOLE_SECONDS = re.compile(rb"(?:\d\d?:\d\d:\d\d|\d{10})\.(?=\d+$)|\d{10}(?=\d{3}$)")
_TEMPNAM_GREW = 13  # letters, in PHP 8.4
_NEVER_SHORTER = (10, 13)  # a cut digest and uniqid(); dechex() drops leading zeros
# The next number may lie this many times the samples' spread outside of them, by their count.
_MARGINS = {2: 100, 3: 20}
_LEAST_MARGIN = 8


class Shape(NamedTuple):
    kind: str
    pattern: str
    noun: str  # the shape in words
    kept: int = 0  # bytes at the start that are steady


def all_like(regex: str, values: Collection[bytes]) -> bool:
    return all(re.fullmatch(regex.encode(), value) for value in values)


def of(samples: Sequence[bytes]) -> Shape | None:
    """None for words, which are content."""
    # Under the pinned clock only the fraction of a second varies. The rest is to be compared.
    wholes = {match and match[0] for match in map(_WHOLE_SECONDS.match, samples)}
    if len(wholes) == 1 and (whole := wholes.pop()):
        digits = r"\d+" if whole.endswith(b".") else r"\d{3}"
        return Shape(FRACTION, digits, "a fraction of a second", len(whole))
    for shape in (
        Shape(TOKEN, UUID, "a UUID"),
        Shape(TIME, DATE, "a date"),
        Shape(TIME, TIME_OF_DAY, "a time"),
        Shape(NUMBER, ANY_NUMBER, "a number"),
    ):
        if all_like(shape.pattern, samples):
            return shape
    # uniqid('order') has no separator after its prefix.
    prefix = re.match(rb"[A-Za-z]*[g-zG-Z]|", samples[0])
    kept = len(prefix[0]) if prefix and all(s.startswith(prefix[0]) for s in samples) else 0
    rest = [sample[kept:] for sample in samples]
    if kept and all_like(r"\d+", rest):
        return Shape(NUMBER, ANY_NUMBER, "a number", kept)
    for digit in ("[0-9a-f]", "[0-9A-F]"):
        if all_like(f"{digit}{{4,}}", rest) and not all_like("[A-Za-z]+", rest):
            return _hex(digit, rest)._replace(kept=kept)
    if all_like("[A-Za-z0-9]{6,}", samples) and not all_like(WORD, samples):
        return token(samples)
    return None


def _hex(digit: str, samples: Sequence[bytes]) -> Shape:
    least, most = min(map(len, samples)), max(map(len, samples))
    if most < 6:  # so few letters may be hex digits by chance
        return token(samples)
    is_exact = least == most and (most > 16 or most in _NEVER_SHORTER)
    repeat = f"{{{most}}}" if is_exact else f"{{{max(3, least - 3)},{most + 1}}}"
    return Shape(TOKEN, digit + repeat, f"{most} hex digits")


def _about(sizes: Collection[int]) -> str:
    return f"{{{min(sizes) * 3 // 4},{max(sizes) * 5 // 4 + 2}}}"


def token(samples: Sequence[bytes]) -> Shape:
    """Base64 and its kin, which need not show their signs in a few samples."""
    sizes = [len(re.findall(IN_A_TOKEN.encode(), sample)) for sample in samples]
    pattern = f"{IN_A_TOKEN}{_about(sizes)}?"
    if max(sizes) < 2 * _TEMPNAM_GREW:
        pattern = rf"(?!Array\b)(?:{pattern}|[A-Za-z0-9]{{{max(sizes) + _TEMPNAM_GREW}}})"
    return Shape(TOKEN, pattern, A_TOKEN)


def base64(samples: Sequence[bytes]) -> Shape:
    sizes = [len(re.sub(SIGN.encode(), b"/", sample)) for sample in samples]
    return Shape(TOKEN, f"(?:[A-Za-z0-9]|{SIGN}){_about(sizes)}{PADDING}", A_TOKEN)


def symbols(samples: Sequence[bytes]) -> Shape:
    """Such as a salt or a generated password. Entities make one longer."""
    least, most = min(map(len, samples)), max(map(len, samples))
    return Shape(TOKEN, rf"""[^"'\n]{{{least // 2},{most * 2}}}""", "random symbols")


def sized(places: Collection[Sequence[bytes]]) -> str:
    """For numbers about as large as these. Each place has a sample from every run."""
    every = [sample for samples in places for sample in samples]
    digits = [len(sample.partition(b".")[0]) for sample in every]
    if max(digits) > 18:
        return rf"\d{_about(digits)}"
    values = [[*map(float, samples)] for samples in places]
    margin = max((max(v) - min(v)) * _MARGINS.get(len(v), _LEAST_MARGIN) for v in values)
    least, most = min(map(min, values)), max(map(max, values))
    margin = max(margin, 9 * most * any(map(is_a_code, places)))
    # Of numbers that are drawn from 0 upwards, one in 10,000 is more than four digits shorter.
    fewest = max(len(str(int(max(0, least - margin)))), min(digits) - 4)
    top = str(int(most + margin))
    whole = rf"\d{{{fewest},{max(digits)}}}"
    if len(top) > max(digits):
        whole = rf"(?:\d{{{fewest},{len(top) - 1}}}|[1-{top[0]}]\d{{{len(top) - 1}}})"
    if not all_like(r"\d+", every):
        whole = rf"(?:{whole}(?:\.\d+)?|\d\.\d+[eE]-\d+)" if least < 1 else rf"{whole}(?:\.\d+)?"
    elif min(digits) == max(digits) > 3:  # hex digits may lack letters by chance
        whole = rf"(?:{whole}|[0-9a-f]{{{max(digits)}}})"
    sign = "-?" if least - margin < 0 and least < 100 else ""
    return rf"(?!0+\b){whole}" if least >= 100 else sign + whole


def is_a_code(samples: Sequence[bytes]) -> bool:
    """Whether these numbers lie so far apart that two runs will not give the same."""
    return all_like(r"\d{6,40}", samples) and max(map(int, samples)) - min(map(int, samples)) > 9999
