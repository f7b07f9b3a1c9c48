"""What can be told about an app from its files: how to serve it, and what it needs."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline import assets
from pipeline.draft import routes, syntax
from pipeline.draft.routes import Route, Sources

_LARGEST_SOURCE = 1 << 20
_CHECKS = rb"(?:function_exists|class_exists|extension_loaded|is_callable)\s*\(\s*['\"\\]*(\w+)"
_REWRITE = re.compile(
    r"(?im)^\s*(?:RewriteRule\s+(?:\^|\.|\^?\(?\.[*+]\)?\$?)|FallbackResource)\s+/?([\w-]+\.php)"
)
_VERSION_FILES = {
    ".php-version": r"(\d\.\d)",
    "Dockerfile": r"(?i)FROM\s+php:(\d\.\d)",
    ".tool-versions": r"php\s+(\d\.\d)",
}


@dataclass
class Survey:
    app: Path
    skip: Callable[[bytes], object]
    node_modules: list[str] = field(default_factory=list)  # found while `sources` is read

    @cached_property
    def sources(self) -> Sources:
        foreign, found = assets.table("drafting")["foreign_folders"], {}
        for folder, folders, names in os.walk(self.app):
            place = folder[len(str(self.app)) + 1 :]
            if "node_modules" in folders:
                self.node_modules.append(os.path.join(place, "node_modules"))
            folders[:] = sorted(
                name
                for name in folders
                if name not in foreign
                and name[0] != "."
                and not self.skip(os.fsencode(os.path.join(place, name)))
            )
            for name in sorted(name for name in names if name.endswith((".php", ".inc", ".phtml"))):
                if os.access(path := os.path.join(folder, name), os.R_OK) and os.path.isfile(path):
                    with open(path, "rb") as file:
                        found[os.path.join(place, name)] = file.read(_LARGEST_SOURCE)
        return found

    def _text(self, name: str) -> str:
        path = self.app / name
        return path.read_text(errors="replace") if path.is_file() else ""

    @property
    def is_laravel(self) -> bool:
        return (self.app / "artisan").is_file() or bool(self._laravel)

    @cached_property
    def _laravel(self) -> list[Route]:
        words = (b"Route::", b"$router", b"Auth::routes")
        sources = self.sources.items()
        return routes.laravel({p: text for p, text in sources if any(w in text for w in words)})

    @cached_property
    def _slim(self) -> list[Route]:
        return [] if self._laravel else routes.slim(self.sources)

    @cached_property
    def docroot(self) -> str:
        roots = assets.table("drafting")["docroots"]
        return next((str(name) for name in roots if f"{name}/index.php" in self.sources), ".")

    def routes(self, docroot: str) -> tuple[str, list[Route]]:
        """Where they were found, and the routes."""
        if self._laravel or self._slim:
            return (
                f"{'Laravel' if self._laravel else 'Slim'}'s route calls",
                self._laravel or self._slim,
            )
        return "the docroot's PHP pages", list(routes.entry_points(self.sources, docroot))

    def serve(self) -> dict[str, Any]:
        rewritten = _REWRITE.search(self._text(f"{self.docroot}/.htaccess"))
        front = rewritten[1] if rewritten else "index.php"
        source = self.sources.get(os.path.normpath(f"{self.docroot}/{front}"))
        is_routed = rewritten or self.is_laravel or self._slim or b"REQUEST_URI" in (source or b"")
        if source and is_routed:
            return {"docroot": self.docroot, "front_controller": front}
        return {"docroot": self.docroot}

    def php_version(self) -> str | None:
        found = (re.search(pattern, self._text(name)) for name, pattern in _VERSION_FILES.items())
        return next((match[1] for match in found if match), None)

    def manifest(self) -> Any:
        try:
            return json.loads((self.app / "composer.json").read_bytes())
        except (OSError, ValueError):
            return {}

    @cached_property
    def _everything(self) -> bytes:
        return b"\n".join(self.sources.values())

    def presets(self) -> list[str]:
        return [
            name
            for name, signs in assets.table("drafting")["presets"].items()
            if (name == "csrf" and self.is_laravel)
            or any(word.encode() in self._everything for word in signs.get("words", ()))
            or any((self.app / self.docroot / path).exists() for path in signs.get("paths", ()))
        ]

    def extensions(self) -> list[str]:
        checked = set(re.findall(_CHECKS, self._everything))
        return [
            name
            for name, words in assets.table("drafting")["extensions"].items()
            if not any(
                each.startswith(tuple(w.encode() for w in (name, *words))) for each in checked
            )
            and any(self._uses(word.encode()) for word in words)
        ]

    def _uses(self, word: bytes) -> bool:
        if word not in self._everything:
            return False
        kind = "string_content" if b":" in word else "name"
        mentioning = [source for source in self.sources.values() if word in source][:20]
        nodes = (
            node
            for source in mentioning
            for node in syntax.at_each(syntax.parse(source), source, word)
        )
        return any(
            node.type == kind
            and (node.text or b"").startswith(word)
            and node.parent
            and node.parent.type != "variable_name"
            for node in nodes
        )
