"""`hopgate.toml`, and the `name=value` words that override it.

These are plain dataclasses so that a cached rerun can read them without importing pydantic.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from pipeline import userfile
from pipeline.errors import HopgateError

FILE = "hopgate.toml"
VERSIONS = (
    "5.5",
    "5.6",
    "7.0",
    "7.1",
    "7.2",
    "7.3",
    "7.4",
    "8.0",
    "8.1",
    "8.2",
    "8.3",
    "8.4",
    "8.5",
)
WORDS = (
    "app",
    "file",
    "out",
    "from",
    "runtime",
    "image",
    "install",
    "jobs",
    "only",
    "probes",
    "dry-run",
)
_MOST_JOBS = 64
_CHOICES = ("runtime", "sandbox")
_SWITCH = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


def version(text: str) -> str:
    if not re.fullmatch(r"[0-9]\.[0-9]", text):
        raise ValueError(f'"{text}" is not a PHP version. Write it as X.Y, such as "8.1".')
    return text


@dataclass(frozen=True)
class _Strict:
    __pydantic_config__: ClassVar[dict[str, Any]] = {
        "extra": "forbid",
        "alias_generator": lambda name: name.removesuffix("_"),
    }


@dataclass(frozen=True)
class HopCommands(_Strict):
    php: str
    upgrade: str | None = None
    test: str | None = None

    def __post_init__(self) -> None:
        version(self.php)


@dataclass(frozen=True)
class BaselineSource(_Strict):
    ref: str | None = None


@dataclass(frozen=True)
class Settings(_Strict):
    from_: str | None = None
    hops: list[HopCommands] = field(default_factory=list)
    upgrade: str | None = None
    test: str | None = None
    file: str | None = None
    out: str | None = None
    exclude: list[str] = field(default_factory=list)
    baseline: BaselineSource = BaselineSource()
    runtime: Literal["native", "docker"] | None = None
    sandbox: Literal["required", "optional", "off"] = "required"
    php: dict[str, str] = field(default_factory=dict)
    extensions: list[str] = field(default_factory=list)
    waived_extensions: list[str] = field(default_factory=list)
    image: dict[str, str] = field(default_factory=dict)
    base_image: str = "php:{php}-cli"
    composer_image: str = "composer:{composer}"
    composer: str | None = None
    install: bool = True
    jobs: int | None = None
    probes: bool = True

    def __post_init__(self) -> None:
        ladder = [hop.php for hop in self.hops]
        if ladder != sorted(set(ladder)):
            raise ValueError("hops must go up, each version once. Put them in order.")
        if self.jobs is not None and not 1 <= self.jobs <= _MOST_JOBS:
            raise ValueError(f"jobs must be a number from 1 to {_MOST_JOBS}. Correct it.")
        for text in (*self.php, *self.image.keys() - {"*"}, *filter(None, [self.from_])):
            version(text)
        for name in (*self.extensions, *self.waived_extensions):
            if not re.fullmatch(r"[\w -]+", name):
                raise ValueError(f'"{name}" is not the name of a PHP extension. Correct it.')

    @property
    def sandboxes(self) -> int:
        """How many may run side by side."""
        usable = getattr(os, "sched_getaffinity", lambda _: range(os.cpu_count() or 1))
        return self.jobs or min(len(usable(0)), _MOST_JOBS)

    @property
    def has_upgrades(self) -> bool:
        return any(self.hop(each.php).upgrade for each in self.hops)

    def hop(self, php: str) -> HopCommands:
        """The commands of a hop. Only a hop of the ladder has an upgrade."""
        listed = next((hop for hop in self.hops if hop.php == php), HopCommands(php, upgrade=""))
        upgrade = self.upgrade if listed.upgrade is None else listed.upgrade
        test = self.test if listed.test is None else listed.test
        return HopCommands(
            php, (upgrade or "").replace("{php}", php), (test or "").replace("{php}", php)
        )


def read(path: Path) -> Settings:
    data = userfile.read_toml(path)
    if isinstance(data.get("image"), str):
        data["image"] = {"*": data["image"]}
    if isinstance(data.get("hops"), list):
        data["hops"] = [hop if isinstance(hop, dict) else {"php": hop} for hop in data["hops"]]
    data |= {k: v.lower() for k, v in data.items() if k in _CHOICES and isinstance(v, str)}
    for name in ("php", "image"):
        if isinstance(table := data.get(name), dict):
            data[name] = _with_dotted_keys_joined(table)
    return userfile.checked(Settings, data, path)


def _with_dotted_keys_joined(table: dict[str, Any]) -> dict[str, Any]:
    """TOML reads the unquoted key 7.4 as a table "7" with a key "4"."""
    joined = {key: value for key, value in table.items() if not isinstance(value, dict)}
    for major in table.keys() - joined.keys():
        joined |= {f"{major}.{minor}": value for minor, value in table[major].items()}
    return joined


def check_words(words: Mapping[str, str]) -> None:
    for name, value in words.items():
        if name not in WORDS:
            advice = userfile.did_you_mean(name, WORDS) or f" The settings: {', '.join(WORDS)}."
            raise HopgateError(f'"{name}" is not a setting.{advice}')
        if not value:
            raise HopgateError(f"{name}= needs a value after it.")


def switch(words: Mapping[str, str], name: str, default: bool) -> bool:
    if name not in words:
        return default
    if words[name].lower() not in _SWITCH:
        raise HopgateError(f"{name}={words[name]}: write {name}=yes or {name}=no.")
    return _SWITCH[words[name].lower()]


def only(words: Mapping[str, str]) -> str | None:
    """What is to be tried first: "red", or a request's number."""
    if (found := words.get("only")) is not None and not re.fullmatch("(?i)red|[0-9]{1,9}", found):
        raise HopgateError(f"only={found}: write only=red, or the number of a request.")
    return found and found.lower()


def overridden(settings: Settings, words: Mapping[str, str], here: Path) -> Settings:
    changes: dict[str, Any] = {
        name: switch(words, name, getattr(settings, name)) for name in ("install", "probes")
    }
    changes |= {name: str(here / words[name]) for name in ("file", "out") if name in words}
    if "from" in words:
        changes["from_"] = words["from"]
    if "image" in words:
        changes["image"] = {"*": words["image"]}
    if "jobs" in words:
        if not re.fullmatch("[0-9]{1,2}", jobs := words["jobs"]) or not 0 < int(jobs) <= _MOST_JOBS:
            raise HopgateError(f"jobs={jobs}: write a number from 1 to {_MOST_JOBS}.")
        changes["jobs"] = int(jobs)
    if "runtime" in words:
        if words["runtime"].lower() not in ("native", "docker"):
            raise HopgateError(f"runtime={words['runtime']}: write native or docker.")
        changes["runtime"] = words["runtime"].lower()
    try:
        return replace(settings, **changes)
    except ValueError as error:
        raise HopgateError(f"from=: {error}") from None
