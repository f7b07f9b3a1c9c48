"""What the old PHP's warnings say of a newer PHP. The table is configs/forecast.toml."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from pipeline import assets
from pipeline.code.versions import compare
from pipeline.recording.model import PhpError, short


@dataclass(frozen=True)
class Refusal:
    warning: re.Pattern[str]
    since: str  # the first PHP that refuses it
    fix: str


@cache
def _table() -> list[Refusal]:
    rows = assets.table("forecast")["refusal"]
    return [Refusal(re.compile(row["warning"]), row["since"], row["fix"]) for row in rows]


@lru_cache(4096)
def refusal(error: PhpError, php: str) -> Refusal | None:
    """Why a later PHP refuses what this one only warned of, if it does."""
    if error.level not in ("warning", "notice", "deprecated"):
        return None
    later = (row for row in _table() if compare(row.since, short(php)) > 0)
    return next((row for row in later if row.warning.match(error.message)), None)


def is_refused_later(error: PhpError, php: str) -> bool:
    """`php` is the version that raised it."""
    return refusal(error, php) is not None
