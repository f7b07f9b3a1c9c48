"""What an app's composer.json and composer.lock ask for."""

import json
import os
import re
import stat
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pipeline.composer import constraint, repositories
from pipeline.unchecked import at, objects, strings, table
from pipeline.workspace import sealed, tree
from pipeline.workspace.source import Source

Package = dict[str, Any]
_DURING_AN_INSTALL = re.compile(
    r"(?:pre|post)-(?!root-|create-project|status|archive)|init$|command$"
)
_ONLY_WITHOUT_A_LOCK = ("pre-update-cmd", "post-update-cmd")
_AUTOLOAD = ("autoload", "autoload-dev")


def stated_php(manifest: Any) -> str | None:
    stated = at(manifest, "require", "php") or at(manifest, "config", "platform", "php")
    return constraint.lowest(stated) if isinstance(stated, str) else None


def is_remote(package: Package) -> bool:
    return bool(re.match(r"https?://", str(at(package, "dist", "url"))))


@dataclass(frozen=True)
class Composer:
    app: Source

    @cached_property
    def manifest(self) -> Any:
        return self.app.json(b"composer.json")

    @cached_property
    def lock(self) -> Any:
        is_ignored = at(self.manifest, "config", "lock") is False
        return {} if is_ignored else self.app.json(b"composer.lock")

    @cached_property
    def vendor(self) -> bytes:
        return os.fsencode(
            os.path.normpath(str(at(self.manifest, "config", "vendor-dir") or "vendor"))
        )

    def locked(self, dev: bool = True) -> list[Package]:
        return objects(self.lock, "packages") + objects(self.lock, "packages-dev") * dev

    def required(self, dev: bool = True) -> dict[str, str]:
        """The packages that it names, with their constraints."""
        named = table(self.manifest, "require") | (
            table(self.manifest, "require-dev") if dev else {}
        )
        return {name.lower(): str(wanted) for name, wanted in named.items() if "/" in name}

    def extensions(self, dev: bool) -> set[str]:
        """Those that the app or its packages require, unless something stands in for them."""
        packages = [self.manifest, *self.locked(dev)]
        required = {name for package in packages for name in table(package, "require")}
        required.update(table(self.manifest, "require-dev") if dev else ())
        for package in packages:
            required -= {*table(package, "provide"), *table(package, "replace")}
        platform = table(self.manifest, "config", "platform")
        return {n for n in required if re.fullmatch(r"(?i)ext-[\w -]+", n) and not platform.get(n)}

    def refusing(self, php: str) -> list[str]:
        """The packages whose constraint rules this PHP out."""
        wanted = ((p.get("name"), at(p, "require", "php")) for p in self.locked(dev=False))
        return [
            f"{name} ({allowed})"
            for name, allowed in wanted
            if isinstance(allowed, str) and not constraint.allows(allowed, php)
        ]

    @cached_property
    def _runs_scripts(self) -> bool:
        return any(
            _DURING_AN_INSTALL.match(event) and not (self.lock and event in _ONLY_WITHOUT_A_LOCK)
            for event in table(self.manifest, "scripts")
        )

    @cached_property
    def _may_have_plugins(self) -> bool:
        if self.lock:
            return any(str(p.get("type")).startswith("composer-") for p in self.locked())
        return bool(at(self.manifest, "extra") or at(self.manifest, "config", "allow-plugins"))

    def instructions(self, dev: bool) -> str:
        """A digest of what, beside the packages, leaves its mark in vendor/."""
        patches = [at(self.manifest, "extra", key) for key in ("patches", "patches-file")]
        named = ["patches.json", *strings(patches)] if self._may_have_plugins else []
        files = (self.app.files.get(_in_app(path), tree.FOLDER) for path in named)
        autoload = [table(self.manifest, section) for section in _AUTOLOAD[: 1 + dev]]
        stated = json.dumps([autoload, named], sort_keys=True)
        return sealed.digest(stated, [entry.content for entry in files])

    @cached_property
    def inputs(self) -> str:
        """A digest of the files that decide what `composer install` makes."""
        files = self.app.files
        made = (self.vendor + b"/", repositories.OUTSIDE + b"/")
        has_links = any(stat.S_ISLNK(e.mode) and not p.startswith(made) for p, e in files.items())
        # A script or a plugin may read any file, and a link may lead to any.
        if self._runs_scripts or self._may_have_plugins or has_links:
            return self.app.content_digest
        paths = ["composer.json", "composer.lock", "composer.phar"]
        inline = [each.get("package") for each in objects(self.manifest, "repositories")]
        paths += repositories.local(self.manifest)
        paths += strings([at(package, "dist", "url") for package in self.locked()])
        paths += [
            text for text in strings(inline) if re.search(r"\.(?:zip|tar|t?gz|bz2|xz)$", text)
        ]
        config = table(self.manifest, "config")
        is_optimized = config.get("optimize-autoloader") or config.get("classmap-authoritative")
        for kind in ("classmap", "psr-0", "psr-4") if is_optimized else ("classmap",):
            paths += strings([at(self.manifest, section, kind) for section in _AUTOLOAD])
        if any(os.path.isabs(path) and repositories.held_at(path) not in files for path in paths):
            return self.app.content_digest
        folders = {_in_app(re.split(r"(?:^|/)[^/]*[*?\[{]", path)[0]) for path in paths}
        return tree.content_digest(
            tree.select(files, [*folders, self.vendor, repositories.OUTSIDE])
        )


def _in_app(path: str) -> bytes:
    return os.path.normpath(path).encode(errors="replace")
