"""An edit in words, with what the eye would miss spelled out."""

import re
import unicodedata
from itertools import groupby

from pipeline import diff
from pipeline.console import printable

_WIDTH = 40
_MOST_ALIKE = 4  # characters; with more, the two texts do not look alike
_SPACES = {" ": "space", "\t": "tab", "\n": "line break", "\r": "carriage return"}
_INVISIBLE = ("Zs", "Zl", "Zp", "Cf", "Co", "Cn")
_BLANK = re.compile("[\u034f\u115f\u1160\u2800\u3164\ufe00-\ufe0f\uffa0]")  # filed as letters
_TAG = re.compile(rb"<[a-z/][^<>]*>")
_LONGEST = 2000  # bytes that are searched for text
_NONE: frozenset[str] = frozenset()


def alike(old: bytes, new: bytes) -> frozenset[str]:
    """The characters that alone tell apart two texts which look the same."""
    if old.isascii() and new.isascii():
        return _NONE
    a, b = old.decode(errors="ignore"), new.decode(errors="ignore")
    if len(a) != len(b):
        is_one_text = unicodedata.normalize("NFKC", a) == unicodedata.normalize("NFKC", b)
        return frozenset(c for c in {*a} ^ {*b} if is_one_text and not c.isascii())
    pairs = {pair for pair in zip(a, b, strict=True) if pair[0] != pair[1]}
    is_another_word = len(a) > 1 and a.isalpha() and len(pairs) == len(a)
    if len(pairs) > _MOST_ALIKE or is_another_word:
        return _NONE
    foreign = (pair for pair in pairs if _family(pair[0]) != _family(pair[1]))
    return frozenset(
        c for pair in foreign if max(pair) > "~" for c in pair if c == " " or not c.isascii()
    )


def _family(character: str) -> str:
    """LATIN or CYRILLIC, HYPHEN-MINUS or MINUS."""
    return unicodedata.name(character, "").partition(" ")[0]


def spelled(text: bytes, also: frozenset[str] = _NONE) -> str:
    """A changed piece of text. `also` are visible characters to spell out."""
    decoded = text.decode(errors="backslashreplace")
    if not decoded.strip(" \t\r\n"):
        return _spaces(decoded)
    if decoded.isascii() and not also:
        return printable(decoded)
    return printable("".join(_named(c) if c in also or _is_invisible(c) else c for c in decoded))


def _is_invisible(character: str) -> bool:
    if character.isascii():
        return False
    return unicodedata.category(character) in _INVISIBLE or bool(_BLANK.match(character))


def _named(character: str) -> str:
    if character in _SPACES:
        return _spaces(character)
    return f"<U+{ord(character):04X} {unicodedata.name(character, 'unnamed').lower()}>"


def _spaces(text: str) -> str:
    runs = ((_SPACES[space], len(list(run))) for space, run in groupby(text))
    return "".join(f"<{name}>" if times == 1 else f"<{times} {name}s>" for name, times in runs)


def said(old: bytes, new: bytes) -> str:
    """In one short line, whose two sides never read the same."""
    if max(len(old), len(new)) > 2 * _WIDTH:  # of much markup, the text says more
        a, b = (b" ".join(_TAG.sub(b" ", side[:_LONGEST]).split()) for side in (old, new))
        if a != b and (bool(a), bool(b)) == (bool(old), bool(new)):
            old, new = a, b
    if not (old and new):
        return f"{'Removed' if old else 'Added'}: {_short(old or new, _NONE, 2 * _WIDTH)}"
    if (shared := diff.shared(old, new)) > _WIDTH // 2:
        old, new = (b"..." + side[shared - _WIDTH // 4 :] for side in (old, new))
    also = alike(old[: 4 * _WIDTH], new[: 4 * _WIDTH])
    if _short(old, also) == _short(new, also):
        also |= _SPACES.keys()
    return f"{_short(old, also)} -> {_short(new, also)}"


def _short(text: bytes, also: frozenset[str], width: int = _WIDTH) -> str:
    if also.isdisjoint(_SPACES):
        text = b" ".join(text[: 20 * width].split()) or text
    start = text.decode(errors="surrogateescape")[:width].encode(errors="surrogateescape")
    return spelled(start, also).replace("\n", " ") + "..." * (start != text)
