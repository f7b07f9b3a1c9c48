"""Asks a PHP build about itself, once."""

from collections.abc import Callable
from pathlib import Path

from pipeline import assets
from pipeline.console import quoted
from pipeline.errors import HopgateError, Unavailable
from pipeline.runtime.extensions import plain_name
from pipeline.runtime.protocol import Php
from pipeline.workspace import sealed, state

SCRIPT = assets.PHP / "probe.php"


def remembered(
    source: str,
    clock_library: str | None,
    probe: Callable[[], Php],
    still_holds: Callable[[Php], bool] = lambda _: True,
) -> Php:
    name = sealed.digest(source, clock_library, SCRIPT.read_bytes(), Path(__file__).read_bytes())
    memo = state.shared_cache() / "probes" / name
    php = sealed.load(memo, Php)
    if php is None or not still_holds(php):
        sealed.save(memo, php := probe())
    return php


def described(output: bytes, source: str, clock_library: str | None) -> Php:
    """Reads what php/probe.php printed."""
    facts: dict[str, list[str]] = {}
    for line in output.decode(errors="replace").splitlines():
        name, _, value = line.partition("=")
        facts.setdefault(name, []).append(value)
    if "extension" not in facts:
        raise Unavailable(f"{source} does not run as PHP's command line:{quoted(output)}")
    return Php(
        source=source,
        build=source,
        version=facts["version"][0],
        extensions=sorted(map(plain_name, facts["extension"])),
        extension_dir=facts["extension_dir"][0],
        loads=facts.get("load", []),
        files=sorted(facts.get("file", [])),  # libraries are mapped in no fixed order
        clock_library=clock_library if facts.get("clock") == ["yes"] else None,
        apache=facts.get("apache", []),
    )


def require_version(php: Php, version: str, named: str) -> Php:
    if not php.version.startswith(f"{version}."):
        raise HopgateError(
            f"{named} is PHP {php.version}, not {version}. Name a PHP {version} for that version."
        )
    return php
