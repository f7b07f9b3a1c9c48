"""What a person would type into a field, and the odd values that they might."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from pipeline import assets
from pipeline.explore.action import FILE, Field

DATE = re.compile(r"(?<![\w./-])(?:\d{4}-\d\d-\d\d|\d\d?([/.-])\d\d?\1\d{4})(?![\w./-])")
_TIME = r"(?: \d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?)?"
_FORMAT = re.compile(r"(?i)(?<![a-z])(?:y{1,4}|mm?|dd?)([/.-])(?:mm?|dd?)\1(?:y{1,4}|dd?)(?![a-z])")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_ID = re.compile(r"(?i)id\]?(?:\[\])?$")
_OLD_PASSWORD = re.compile(r"(?i)old|cur|exist|orig|^cpass")


def _table(name: str) -> Any:
    return assets.table("exploring")[name]


def is_date(field: Field) -> bool:
    if field.value:
        return bool(DATE.match(field.value))
    named = re.search(_table("typed")["date_names"], f"{field.kind} {field.name}")
    is_a_part = re.search(r"(?i)(?:(?<!birth)day|month|year|hour|minute|_time)\]?$", field.name)
    return bool((named and not is_a_part) or _FORMAT.search(field.hint) or DATE.match(field.hint))


def fitting(field: Field, password: str = "") -> str:
    """`password` is that of the user who is signed in."""
    if field.kind == "password":
        is_old = password and _OLD_PASSWORD.search(field.name)
        return password if is_old else str(_table("typed")["password"])
    if field.kind == FILE:
        return uploads(field)[0]
    if field.kind not in ("number", "range", "email") and is_date(field):
        return _date(field)
    if least := re.search(r"\bmin=(\d+)", field.hint):
        return str(max(int(least[1]), 1))
    return _by_name(f"{field.kind} {field.name}".lower())


@cache
def _by_name(described: str) -> str:
    return str(next(v for pattern, v in _table("fitting").items() if re.search(pattern, described)))


def _date(field: Field) -> str:
    usual = str(_table("typed")["other_dates"][0])
    if field.kind.startswith("date"):
        return usual if field.kind == "date" else f"{usual}T10:30"
    if found := _FORMAT.search(field.hint):
        parts = _table("typed")["date_parts"]
        day = re.sub(r"[a-z]+", lambda part: parts.get(part[0], "2031"), found[0].lower())
        return day + " 10:30" * bool(re.match(r"(?i) h", field.hint[found.end() :]))
    shown = re.search(DATE.pattern + _TIME, field.hint)
    return shown[0] if shown else usual


def uploads(field: Field) -> list[str]:
    """The names of the samples, those that fit the field first."""
    samples, said = _table("uploads"), f"{field.name} {field.hint}".lower()
    return sorted(samples, key=lambda name: not re.search(samples[name]["fits"], said))


def sort_of(field: Field) -> str:
    """Its table of odd values."""
    is_number = field.kind in ("number", "range") or _NUMBER.fullmatch(field.value)
    if field.is_typed:
        return "number" if is_number or _NUMBER.fullmatch(fitting(field)) else "text"
    return "id" if is_number or _ID.search(field.name) else "word"


def odd(sort: str) -> Mapping[str, str]:
    """By what the draft calls them."""
    table: Mapping[str, str] = _table("odd")[sort]
    return table


def other_dates() -> list[str]:
    return list(_table("typed")["other_dates"])
