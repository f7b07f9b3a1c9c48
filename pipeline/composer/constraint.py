"""Composer's version constraints, as ranges of numeric versions."""

import re

Version = tuple[int, ...]
_Range = tuple[Version, Version]  # from the first, up to but not including the second
_NONE, _ENDLESS = (0, 0, 0, 0), (1 << 62,)
_NUMBER = r"v?(\d+(?:\.\d+){0,3})"
_TERM = re.compile(rf"(\^|~|[<>!=]=?|<>|){_NUMBER}((?:\.[*x])*)(?:[-+@.]?[a-z][\w.@-]*)?", re.I)


def allows(constraint: str, version: str) -> bool:
    """What is not numeric, such as a branch, cannot be judged, and is allowed."""
    found, ranges = re.fullmatch(_NUMBER, version), _ranges(constraint)
    if found is None or ranges is None:
        return True
    return any(low <= _whole(_parts(found[1])) < high for low, high in ranges)


def lowest(constraint: str) -> str | None:
    """The lowest X.Y that it allows."""
    low = min((low for low, _ in _ranges(constraint) or ()), default=_NONE)
    return None if low == _NONE else f"{low[0]}.{low[1]}"


def _ranges(constraint: str) -> list[_Range] | None:
    found = []
    for choice in re.split(r"\|+", constraint):
        choice = re.sub(r"(\S+) +- +(\S+)", r">=\1 <=\2.*", choice)
        terms = re.findall(r"[^\s,]+", re.sub(r"(?<=[<>=^~])\s+", "", choice))
        matches = [match for term in terms if (match := _TERM.fullmatch(term))]
        if not terms or len(matches) < len(terms):
            return None
        lows, highs = zip(*(_range(*match.groups()) for match in matches), strict=True)
        found.append((max(lows), min(highs)))
    return found


def _range(operator: str, number: str, wildcard: str) -> _Range:
    parts = _parts(number)
    low = _whole(parts)
    after = _next(parts if wildcard else low)
    if operator == "^":
        kept = next((at for at, part in enumerate(parts) if part), len(parts) - 1)
        return low, _next(parts[: kept + 1])
    return {
        "~": (low, _next(parts[:-1] or parts)),
        ">=": (low, _ENDLESS),
        ">": (after, _ENDLESS),
        "<": (_NONE, low),
        "<=": (_NONE, after),
        "!=": (_NONE, _ENDLESS),
        "<>": (_NONE, _ENDLESS),
    }.get(operator, (low, after))


def _parts(number: str) -> Version:
    return tuple(map(int, number.split(".")))


def _whole(parts: Version) -> Version:
    return (*parts, *_NONE)[:4]


def _next(parts: Version) -> Version:
    return _whole((*parts[:-1], parts[-1] + 1))
