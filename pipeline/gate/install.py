"""`composer install` in hopgate's copy: the one step with the network and credentials."""

import json
import os
import re
import shlex
import shutil
import stat
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pipeline import userfile
from pipeline.gate.composer import Composer
from pipeline.gate.project import Project
from pipeline.gate.source import OUTSIDE, Source
from pipeline.runtime.protocol import APP, KIT, Php, Runtime
from pipeline.workspace import state, tree
from pipeline.workspace.tree import Tree

_DOWNLOADS = "/composer-cache"
_PASSED_ON = re.compile(
    r"(?i)(?:https?|no)_proxy|COMPOSER_(?:IGNORE_PLATFORM_REQS?|NO_DEV|PROCESS_TIMEOUT)"
)


def host_composer(project: Project) -> str | None:
    if named := project.settings.composer:
        return str(project.app / os.path.expanduser(named))
    own = project.app / "composer.phar"
    return str(own) if own.is_file() else shutil.which("composer")


def run(project: Project, runtime: Runtime, php: Php, source: Source) -> tuple[Tree, list[bytes]]:
    """What it changes in the app, and what it removes."""
    from pipeline.replay import site
    from pipeline.requestfile.model import Serve

    files = source.stored()
    outside = {
        os.path.normpath(
            project.app / unquote(os.fsdecode(name), errors="surrogateescape")
        ): OUTSIDE + b"/" + name
        for name in tree.inside(OUTSIDE, files)
        if b"/" not in name
    }
    # Repositories beside the app are found by relative paths, so all keep their real places.
    app = str(project.app) if outside else APP
    start = tree.under(os.fsencode(app[1:]), files)
    for place, held in outside.items():
        start |= tree.under(os.fsencode(place[1:]), tree.inside(held, files))
    start |= tree.under(os.fsencode(_DOWNLOADS[1:]), _downloads(project, Composer(source)))

    command, kit_files = _command(project, runtime, source)
    environment = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    environment |= {
        "COMPOSER_ALLOW_SUPERUSER": "1",
        "COMPOSER_CACHE_DIR": runtime.root + _DOWNLOADS,
    }
    if credentials := _credentials(project.app):
        environment["COMPOSER_AUTH"] = json.dumps(credentials)
    if (trusted := os.environ.get("SSL_CERT_FILE")) and os.path.isfile(trusted):
        kit_files["trusted.pem"] = Path(trusted).read_bytes()
        environment["SSL_CERT_FILE"] = f"{runtime.root}{KIT}/trusted.pem"
    ini = {"include_path": ".:/usr/share/php", "memory_limit": "-1", "display_errors": "stderr"}
    serve = Serve(env=environment, ini=ini | {"error_reporting": "E_ALL & ~E_DEPRECATED"})
    mounts = [app, _DOWNLOADS, *outside]
    with site.opened(
        site.Start(runtime, php, project.store, start, serve, None, None, kit_files, mounts)
    ) as box:
        box.require("the install", f"{command} install --no-interaction --no-progress", app)
        changed, removed = box.changes([app, _DOWNLOADS])
    _keep_downloads(project, tree.inside(os.fsencode(_DOWNLOADS[1:]), changed))
    made = tree.inside(os.fsencode(app[1:]), changed)
    for path, entry in made.items():
        made[path] = tree.Entry(entry.mode, entry.content, entry.size)  # one mtime for both sides
        if stat.S_ISLNK(entry.mode):
            folder = os.path.dirname(os.fsdecode(path))
            target = os.path.normpath(os.path.join(app, folder, os.fsdecode(entry.content)))
            if target in outside:
                made[path] = tree.link(
                    os.path.relpath(b"/" + outside[target], os.fsencode(f"/{folder}"))
                )
    return made, list(tree.inside(os.fsencode(app[1:]), dict.fromkeys(removed, tree.FOLDER)))


def _command(project: Project, runtime: Runtime, source: Source) -> tuple[str, dict[str, bytes]]:
    from pipeline.runtime import bubblewrap

    if b"composer.phar" in source.files and not project.settings.composer:
        return "php composer.phar", {}
    found = host_composer(project)
    if found is None or (runtime.kind == "docker" and not project.settings.composer):
        return "composer", {}
    found = os.path.realpath(found)
    if runtime.kind == "native" and bubblewrap.is_visible(
        found
    ):  # a distribution's is not one file
        return f"php {shlex.quote(found)}", {}
    return f"php {shlex.quote(runtime.root + KIT)}/composer.phar", {
        "composer.phar": Path(found).read_bytes()
    }


def _credentials(app: Path) -> dict[str, Any]:
    """As Composer ranks them: its home folder, the app's auth.json, then COMPOSER_AUTH."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    named = os.environ.get("COMPOSER_HOME")
    homes = [Path(named)] if named else [settings / "composer", Path.home() / ".composer"]
    found = [
        userfile.read_json(path) for home in (*homes, app) if (path := home / "auth.json").is_file()
    ]
    with userfile.syntax_of(Path("COMPOSER_AUTH")):
        found.append(json.loads(os.environ.get("COMPOSER_AUTH") or "{}"))
    merged: dict[str, Any] = {}
    for kind, hosts in (pair for each in found if isinstance(each, dict) for pair in each.items()):
        if isinstance(hosts, dict) and hosts:
            merged[kind] = merged.get(kind, {}) | hosts
    return merged


def _downloads(project: Project, composer: Composer) -> Tree:
    """The part of the shared cache that this app can use. A container cannot mount the whole."""
    cache = state.shared_cache() / "composer"
    cache.mkdir(0o700, parents=True, exist_ok=True)  # it may hold private packages
    required = composer.manifest.get("require") or ()
    names = [str(package.get("name")) for package in composer.locked] or list(required)
    found: Tree = {}
    for name in names:
        if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and (cache / "files" / name).is_dir():
            files = tree.scan(cache / "files" / name, tree.excluding([], ["*.hopgate-part"]))
            found |= tree.under(f"files/{name}".encode(), files)
    project.store.take(found, lambda path: os.fsencode(cache) + b"/" + path)
    return found


def _keep_downloads(project: Project, changed: Tree) -> None:
    for path, entry in changed.items():
        if path.startswith(b"files/") and stat.S_ISREG(entry.mode):
            userfile.replace(
                state.shared_cache() / "composer" / os.fsdecode(path),
                project.store.read(path, entry),
            )
