"""Reads JSON that nothing has checked: what has the wrong shape counts as absent."""

from typing import Any


def at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def table(data: Any, *keys: str) -> dict[str, Any]:
    found = at(data, *keys)
    return found if isinstance(found, dict) else {}


def objects(data: Any, *keys: str) -> list[dict[str, Any]]:
    """Those of a list, or the values of an object."""
    found = at(data, *keys)
    found = list(found.values()) if isinstance(found, dict) else found
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def strings(data: Any) -> list[str]:
    """Every one, however deep."""
    if isinstance(data, dict | list):
        items = data.values() if isinstance(data, dict) else data
        return [text for item in items for text in strings(item)]
    return [data] if isinstance(data, str) else []
