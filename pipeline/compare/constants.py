"""Tells a random value from one that has its shape, but has stopped varying."""

import hashlib
import re
from collections.abc import Collection
from functools import cache

# What PHP makes of a value that went missing on its way to md5() or its kin.
_NOTHING = (b"", b"0", b"1", b"Array", b"N;", b"b:0;", b"null", b"false", b"a:0:{}", b"[]")
_DIGESTS = ("md5", "sha1", "sha256", "sha512")
_SHORTEST = 8
_ONE_LETTER = re.compile(rb"(.)\1{%d,}=*" % _SHORTEST, re.DOTALL)
WORD = re.compile(rb"[A-Za-z0-9]{6,}")


@cache
def _digests_of_nothing() -> frozenset[bytes]:
    every = (hashlib.new(name, text).hexdigest() for name in _DIGESTS for text in _NOTHING)
    return frozenset(each[:end].encode() for each in every for end in range(_SHORTEST, 129))


def is_constant(value: bytes, repeated: Collection[bytes] = ()) -> bool:
    """`repeated` are words that two runs on the new PHP both gave."""
    if value.lower() in _digests_of_nothing() or _ONE_LETTER.fullmatch(value):
        return True
    words = WORD.findall(value) if repeated else ()
    return bool(words) and all(word in repeated for word in words)
