"""The app's source as reports may show it: without the literals that could be secrets."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from pipeline import assets
from pipeline.console import printable

HIDDEN = "HIDDEN"
_WIDTH = 200
_LONGEST = 1000  # bytes of a line that are looked at; far more than are shown
_LOOK_BACK = 12  # lines in which a statement may have begun
_PIECES = re.compile(
    r"""(?P<text>(?P<quote>["'])(?:\\.|(?!(?P=quote)).)*+(?P=quote)?)"""
    r"|(?P<comment>(?://|\#|/\*|^\s*\*).*)|(?P<number>(?<![\w$])\d{4,})"
)
_IS_A_KEY = re.compile(r"\s*=>")
_BEFORE_A_KEY = re.compile(r"(?:[\w\]]\[|\b(?:define|defined|getenv|env)\s*\()\s*\Z")
_HEREDOC = re.compile(r"<<<\s*[\"']?(\w+)")


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(assets.table("secrets")["source"][name], re.IGNORECASE | re.VERBOSE)


def without_keys(text: str) -> str:
    """Without what looks like a key or an address's password, wherever it stands."""
    return _pattern("keys").sub(HIDDEN, text)


class Excerpts:
    def __init__(self, read: Callable[[str], bytes], hide: Callable[[bytes], bytes]) -> None:
        """`hide` takes out the secrets that are known by their value."""
        self._lines = lru_cache(64)(lambda path: read(path).split(b"\n"))
        self._hide = hide

    def line(self, path: str, number: int) -> str:
        found = self.lines(path, number, number) if path and number > 0 else []
        return found[0][1].strip() if found else ""

    def lines(self, path: str, first: int, last: int) -> list[tuple[int, str]]:
        start = max(1, first - _LOOK_BACK)
        raw = (self._hide(line[:_LONGEST]) for line in self._lines(path)[start - 1 : last])
        texts = [printable(line.rstrip()).expandtabs(4) for line in raw]
        safe = enumerate(_safe(texts, bool(_pattern("files").search(path))), start)
        return [(number, _cut(text)) for number, text in safe if number >= first]


def _cut(text: str) -> str:
    return text[: len(text) - len(text.lstrip()) + _WIDTH]


def _safe(lines: list[str], are_settings: bool) -> Iterator[str]:
    """A statement that names a secret loses its values, up to its end."""
    is_secret, heredoc, open_quote = False, "", ""
    for line in lines:
        if heredoc and not line.lstrip().startswith(heredoc):
            yield HIDDEN
            continue
        is_secret = is_secret or are_settings or bool(_pattern("names").search(line))
        heredoc, text = "", open_quote + line  # a literal can go on over several lines
        pieces = list(_PIECES.finditer(text))
        shown = _PIECES.sub(_without_value, text) if is_secret else text
        yield without_keys(shown[len(open_quote) :])
        if is_secret and (opened := _HEREDOC.search(line)):
            heredoc = opened[1]
        last = pieces[-1]["text"] or "" if pieces and is_secret else ""
        open_quote = last[:1] if len(last) < 2 or last[0] != last[-1] else ""
        code = _PIECES.sub("", text).rstrip()
        is_secret &= (
            bool(open_quote) or not code.endswith((";", "{", "}", ">")) or code[-2:] == "=>"
        )


def _without_value(piece: re.Match[str]) -> str:
    line, (start, end) = piece.string, piece.span()
    if piece["comment"]:
        return piece[0][: len(piece[0]) - len(piece[0].lstrip(" /*#"))] + HIDDEN * (end - start > 3)
    if piece["number"]:
        return HIDDEN
    is_key = _IS_A_KEY.match(line, end) or _BEFORE_A_KEY.search(line[max(0, start - 20) : start])
    if is_key or piece[0] in ("''", '""', "'", '"'):
        return piece[0]
    return piece["quote"] + HIDDEN + piece["quote"] * piece[0].endswith(piece["quote"])
