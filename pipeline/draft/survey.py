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
from pipeline.draft import routes, scripts
from pipeline.draft.requests import DraftRequest
from pipeline.draft.routes import Route, Sources

_LARGEST_SOURCE = 1 << 20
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
    def _paths(self) -> list[str]:
        foreign, found = assets.table("drafting")["foreign_folders"], []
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
            found += [os.path.join(place, name) for name in sorted(names)]
        return found

    def _read(self, name: str, size: int = _LARGEST_SOURCE) -> bytes:
        if not (os.access(path := self.app / name, os.R_OK) and path.is_file()):
            return b""
        with path.open("rb") as file:
            return file.read(size)

    @cached_property
    def sources(self) -> Sources:
        names = (name for name in self._paths if name.endswith((".php", ".inc", ".phtml")))
        return {name: self._read(name) for name in names}

    @cached_property
    def commands(self) -> list[DraftRequest]:
        known = assets.table("drafting")["scripts"]
        bare = (name for name in self._paths if os.path.splitext(name)[1] in ("", ".sh", ".cli"))
        programs = {
            name: self._read(name)
            for name in bare
            if name in known["arguments"] or scripts.SHEBANG.match(self._read(name, 200))
        }
        crontabs = {
            name: self._read(name).decode("utf-8-sig", "replace")
            for name in self._paths
            if re.search(known["crontabs"], name) and name not in self.sources
        }
        return scripts.drafted({**self.sources, **programs}, crontabs)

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
        pages = {p: text for p, text in self.sources.items() if not scripts.is_never_a_page(text)}
        return "the docroot's PHP pages", list(routes.entry_points(pages, docroot))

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
    def code(self) -> bytes:
        return b"\n".join(self.sources.values())
