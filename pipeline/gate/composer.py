"""What an app's Composer files say."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pipeline.errors import HopgateError
from pipeline.gate import source
from pipeline.gate.source import Source
from pipeline.runtime.protocol import extension_name
from pipeline.workspace import tree

_LOWER_BOUND = re.compile(r"(?:^|[\s,])(?:\^|~|>=?|==?)?\s*v?(\d+)(?:\.(\d+))?")
_UPPER_BOUND = re.compile(r"(?:<=?|<>|!=|\s-\s)\s*\S+")


def lowest(constraint: str) -> str | None:
    """The lowest X.Y that a Composer constraint allows."""
    bounds = []
    for choice in re.split(r"\|+", constraint):
        found = _LOWER_BOUND.findall(_UPPER_BOUND.sub(" ", choice).strip())
        if not found:
            return None
        bounds.append(max((int(major), int(minor or 0)) for major, minor in found))
    return "{}.{}".format(*min(bounds))


def stated_php(manifest: Any) -> str | None:
    stated = at(manifest, "require", "php") or at(manifest, "config", "platform", "php")
    return lowest(stated) if isinstance(stated, str) else None


def at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _names(data: Any, *keys: str) -> list[str]:
    found = at(data, *keys)
    return list(found) if isinstance(found, dict) else []


def _packages(listed: Any) -> list[dict[str, Any]]:
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _versions(listed: Any) -> set[str]:
    return {
        repr(
            (
                each.get("name"),
                each.get("version"),
                at(each, "dist", "reference") or at(each, "source", "reference"),
            )
        )
        for each in _packages(listed)
    }


@dataclass(frozen=True)
class Composer:
    app: Source

    @cached_property
    def manifest(self) -> Any:
        return self.app.json(b"composer.json")

    @cached_property
    def lock(self) -> Any:
        return self.app.json(b"composer.lock")

    @property
    def locked(self) -> list[dict[str, Any]]:
        return _packages(at(self.lock, "packages")) + _packages(at(self.lock, "packages-dev"))

    def old_php(self, stated: str | None) -> str:
        if version := stated or stated_php(self.manifest):
            return version
        raise HopgateError(
            "hopgate cannot tell which PHP the app runs on today. Say so with from=7.4, or with "
            'from = "7.4" in hopgate.toml.'
        )

    def extensions(self) -> set[str]:
        """Those that the app or its packages require, unless a polyfill stands in."""
        packages = [self.manifest, *_packages(at(self.lock, "packages"))]
        if self.needs_install():
            packages += [{"require": at(self.manifest, "require-dev")}, *self.locked]
        required = {name for package in packages for name in _names(package, "require")}
        required -= {name for package in packages for name in _names(package, "provide")}
        wanted = (name for name in required if re.fullmatch(r"(?i)ext-[\w -]+", name))
        return set(map(extension_name, wanted))

    def needs_install(self) -> bool:
        vendor = os.fsencode(
            os.path.normpath(str(at(self.manifest, "config", "vendor-dir") or "vendor"))
        )
        required = {name.lower() for name in _names(self.manifest, "require") if "/" in name}
        if vendor + b"/autoload.php" not in self.app.files:
            developing = any("/" in name for name in _names(self.manifest, "require-dev"))
            return bool(required or developing or at(self.manifest, "autoload"))
        installed = self.app.json(vendor + b"/composer/installed.json")
        installed = installed.get("packages") if isinstance(installed, dict) else installed
        if not self.lock:
            known = _packages(installed)
            present = {
                n
                for p in known
                for n in (p.get("name"), *_names(p, "replace"), *_names(p, "provide"))
            }
            return installed is not None and not required <= present
        return _versions(installed) not in (
            _versions(at(self.lock, "packages")),
            _versions(self.locked),
        )

    def inputs(self) -> str:
        """A digest of the files that decide what `composer install` makes."""
        paths = [
            "composer.json",
            "composer.lock",
            "composer.phar",
            "patches",
            os.fsdecode(source.OUTSIDE),
        ]
        paths.append(str(at(self.manifest, "config", "vendor-dir") or "vendor"))
        paths += source.local_repositories(self.manifest)
        optimized = any(
            at(self.manifest, "config", key)
            for key in ("optimize-autoloader", "classmap-authoritative")
        )
        for section in ("autoload", "autoload-dev"):
            paths += _strings(at(self.manifest, section, "classmap"))
            for standard in ("psr-0", "psr-4") if optimized else ():
                paths += _strings(at(self.manifest, section, standard))
        if at(self.manifest, "scripts"):  # a script may read any file
            paths = (
                ["."]
                if any(
                    re.search("install|autoload", name) for name in _names(self.manifest, "scripts")
                )
                else paths
            )
        folders = (os.path.normpath(re.split(r"(?:^|/)[^/]*[*?\[{]", path)[0]) for path in paths)
        return tree.content_digest(tree.select(self.app.files, map(os.fsencode, folders)))


def _strings(data: Any) -> list[str]:
    if isinstance(data, dict | list):
        return [
            text
            for item in (data.values() if isinstance(data, dict) else data)
            for text in _strings(item)
        ]
    return [data] if isinstance(data, str) else []
