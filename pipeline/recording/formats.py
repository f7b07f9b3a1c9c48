"""Turns what earlier releases stored into today's model. No other module knows their formats."""

from typing import Any

import msgspec

from pipeline.recording import model
from pipeline.recording.model import Answer, Summary

_HELD = {1: (), 2: (model.CALL_HEADERS, model.BACKGROUND, model.ROW_ORDER)}
_HIDING = {1: model.FIELDS_ONLY, 2: model.UNSALTED}


def summary(stored: dict[str, Any]) -> Summary:
    found = msgspec.convert(stored, Summary)
    if found.format not in _HELD:
        return found
    hiding = _HIDING[found.format] if stored.get("scrambled") else ""
    return msgspec.structs.replace(
        found, holds=_HELD[found.format], hiding=hiding, has_digests=True
    )


def answer(stored: dict[str, Any], format_: int) -> Answer:
    if format_ in _HELD:  # these have each byte of a header as a Latin-1 letter
        headers = [(name, value.encode("latin-1")) for name, value in stored.get("headers", ())]
        stored = stored | {"headers": headers}
    return msgspec.convert(stored, Answer, str_keys=True)


def as_in_format_2(baseline: Summary) -> Summary:
    """With no more than was compared when that format's acceptances were made."""
    if baseline.has_digests:
        return baseline
    return msgspec.structs.replace(
        baseline, holds=_HELD[2], has_digests=True, secrets={}, hidden_names=[]
    )
