"""The data that ships with hopgate: `configs/` and `php/`."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent
# A wheel holds the two folders inside the package; a checkout holds them beside it.
_ROOT = PACKAGE if (PACKAGE / "configs").is_dir() else PACKAGE.parent
CONFIGS = _ROOT / "configs"
PHP = _ROOT / "php"


@cache
def table(name: str) -> dict[str, Any]:
    """One of the TOML tables in `configs/`."""
    return tomllib.loads((CONFIGS / f"{name}.toml").read_text("utf-8"))
