"""What the user has told Composer on this machine: in variables, and in its home folder."""

import json
import os
import re
import shutil
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pipeline import userfile
from pipeline.unchecked import at, objects, table

_OPTIONS = re.compile(
    r"COMPOSER_(?:IGNORE_PLATFORM_REQS?|NO_DEV|PROCESS_TIMEOUT|ROOT_VERSION|MIRROR_PATH_REPOS)"
)
_CREDENTIALS = re.compile(
    r"bearer|http-basic|custom-headers|(?:git|bit|forgejo)\w*-(?:oauth|token|domains)"
)
_SETTINGS = ("allow-plugins", "platform", "secure-http", "preferred-install")


def program(app: Path, named: str | None) -> str | None:
    """The Composer that hopgate.toml names, or else the app's own, or else the one on the PATH."""
    if named:
        return str(app / os.path.expanduser(named))
    own = app / "composer.phar"
    return str(own) if own.is_file() else shutil.which("composer")


def options() -> dict[str, str]:
    return {name: value for name, value in sorted(os.environ.items()) if _OPTIONS.fullmatch(name)}


def ignores(requirement: str) -> bool:
    """Whether Composer has been told to install without it."""
    globs = os.environ.get("COMPOSER_IGNORE_PLATFORM_REQ", "").split(",")
    globs += ["*"] * (os.environ.get("COMPOSER_IGNORE_PLATFORM_REQS", "") not in ("", "0"))
    return any(fnmatchcase(requirement, glob) for glob in globs)


def settings() -> dict[str, Any]:
    """Its config.json, without credentials and what only this machine has."""
    stated = _read(_home() / "config.json")
    listed = {str(position): r for position, r in enumerate(objects(stated, "repositories"))}
    named = table(stated, "repositories") or listed
    remote = {key: r for key, r in named.items() if at(r, "type") not in ("path", "artifact")}
    config = {key: value for key, value in table(stated, "config").items() if key in _SETTINGS}
    return {key: part for key, part in (("repositories", remote), ("config", config)) if part}


def credentials(app: Path) -> dict[str, Any]:
    """As Composer ranks them: its home folder, the app's auth.json, then COMPOSER_AUTH."""
    config = table(_read(_home() / "config.json"), "config")
    found = [{key: value for key, value in config.items() if _CREDENTIALS.fullmatch(key)}]
    found += [_read(folder / "auth.json") for folder in (_home(), app)]
    with userfile.syntax_of(Path("COMPOSER_AUTH")):
        found.append(table(json.loads(os.environ.get("COMPOSER_AUTH") or "{}")))
    merged: dict[str, Any] = {}
    for kind, hosts in (pair for each in found for pair in each.items() if pair[1]):
        merged[kind] = table(merged, kind) | hosts if isinstance(hosts, dict) else hosts
    return merged


def _home() -> Path:
    if named := os.environ.get("COMPOSER_HOME"):
        return Path(named)
    modern = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "composer"
    return modern if modern.is_dir() else Path.home() / ".composer"


def _read(path: Path) -> dict[str, Any]:
    return table(userfile.read_json(path)) if path.is_file() else {}
