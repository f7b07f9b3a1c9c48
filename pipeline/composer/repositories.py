"""An app's source, with the `path` and `artifact` repositories that lie outside its folder."""

import os
from collections.abc import Callable
from glob import glob
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from pipeline.unchecked import objects
from pipeline.workspace import tree
from pipeline.workspace.source import Source
from pipeline.workspace.store import Store

# They are pinned and compared with the app. Each stands here under its percent-encoded path.
OUTSIDE = b".hopgate-outside"
Skip = Callable[[bytes], object]


def scan(folder: Path, app: Path, skip: Skip, store: Store, memo: Path | None) -> Source:
    """`folder` is the app, or a copy of it. Paths that lead outside are taken from `app`."""
    files = tree.scan(folder, skip, memo)
    roots = {b"": os.fsencode(folder)}

    def locate(path: bytes) -> bytes:
        root = next(root for root in reversed(roots) if path.startswith(root))
        return os.path.join(roots[root], path[len(root) :])

    source = Source(files, store, lambda wanted: store.take(wanted, locate))
    for name in _outside(source.json(b"composer.json"), app):
        roots[held_at(name) + b"/"] = os.fsencode(app / name)
        found = tree.scan(app / name, or_credentials(app / name, tree.excluding([], [])))
        files |= tree.under(held_at(name), found)
    return source


def or_credentials(root: Path, skip: Skip) -> Skip:
    """Also skips each auth.json beside a composer.json: only the install may see those."""

    def is_credentials(path: bytes) -> bool:
        file = root / os.fsdecode(path)
        return file.name == "auth.json" and file.with_name("composer.json").exists()

    return lambda path: skip(path) or (path.endswith(b"auth.json") and is_credentials(path))


def held_at(name: str) -> bytes:
    return OUTSIDE + b"/" + quote(os.fsencode(name), safe="").encode()


def real_places(source: Source, app: Path) -> dict[str, bytes]:
    """Where each outside repository lies on this machine, and where the source holds it."""
    return {
        os.path.normpath(app / os.fsdecode(unquote_to_bytes(name))): OUTSIDE + b"/" + name
        for name in tree.inside(OUTSIDE, source.files)
        if b"/" not in name
    }


def local(manifest: Any) -> list[str]:
    """The `url` of each, which may be a glob."""
    return [
        os.path.expanduser(each["url"])
        for each in objects(manifest, "repositories")
        if each.get("type") in ("path", "artifact") and isinstance(each.get("url"), str)
    ]


def _outside(manifest: Any, app: Path) -> list[str]:
    found = {os.path.normpath(name) for url in local(manifest) for name in glob(url, root_dir=app)}
    return sorted(
        name
        for name in found
        if (place := Path(os.path.normpath(app / name))).is_dir()
        and not (place.is_relative_to(app) or app.is_relative_to(place))
    )
