"""jsonnet -> plain data."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from pipeline import assets, console, lifeline, userfile
from pipeline.errors import HopgateError

SECONDS_LIMIT = 20
MEMORY_LIMIT = 1 << 30


def evaluate(path: Path) -> tuple[Any, list[Path]]:
    """The value, and every path whose content or absence it depends on."""
    script = Path(__file__).with_name("jsonnet_child.py")
    command = [sys.executable, "-PXutf8", *map(str, (script, path, assets.CONFIGS, MEMORY_LIMIT))]
    source, pipe = userfile.read_text(path).encode(), subprocess.PIPE
    with lifeline.child(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            output, _ = process.communicate(source, timeout=SECONDS_LIMIT)
        except subprocess.TimeoutExpired:
            output = b""
    if process.returncode or not output:
        raise HopgateError(
            f"{path} did not finish within the limits of {SECONDS_LIMIT} s and "
            f"{MEMORY_LIMIT >> 20:,} MB. Look for a recursion or a range with no end, and in "
            "long loops join strings with + rather than %."
        )
    result = json.loads(output)
    if "error" in result:
        raise HopgateError(
            f"{path} cannot be evaluated. Correct the place named here:"
            + console.quoted("\n".join(result["error"].splitlines()[:8]).encode())
        )

    def exact(digits: str) -> int:
        if abs(int(digits)) >= 2**53:
            raise ValueError(f"jsonnet may have rounded the number {digits}; put it in quotes")
        return int(digits)

    with userfile.syntax_of(path):
        data = json.loads(result["text"], parse_int=exact)
    return _flattened(userfile.within_nesting_limit(path, data)), [*map(Path, result["tried"])]


def _flattened(data: Any) -> Any:
    """Some helpers make several requests, so lists of requests and sequences may nest."""
    if isinstance(data, dict):
        for key in ("requests", "sequences"):
            if isinstance(data.get(key), list):
                data[key] = _flat(data[key])
        if isinstance(data.get("sequences"), list):
            data["sequences"] = [_flattened(sequence) for sequence in data["sequences"]]
    return data


def _flat(items: list[Any]) -> list[Any]:
    return [leaf for item in items for leaf in (_flat(item) if isinstance(item, list) else [item])]
