"""What configs/extensions.toml knows of PHP's extensions."""

from collections.abc import Iterable

from pipeline import assets


def plain_name(name: str) -> str:
    return name.lower().replace(" ", "-").removeprefix("ext-").removeprefix("zend-")


def how_to_get(name: str, version: str) -> dict[str, str]:
    variants: list[dict[str, str]] = [{}, *assets.table("extensions").get(name, [])]
    return [each for each in variants if version >= each.get("since", "0")][-1]


def existing_in(version: str, names: Iterable[str]) -> list[str]:
    """An app must be rid of what PHP has dropped, and the hop shows whether it is."""
    return sorted(name for name in names if not how_to_get(name, version).get("gone"))
