"""`composer install` in hopgate's copy: the one step with the network and credentials."""

import json
import os
import re
import shlex
import stat
from pathlib import Path

from pipeline.composer import downloads, repositories, user
from pipeline.composer.manifest import Composer
from pipeline.composer.vendor import Vendor
from pipeline.gate.side import Layer, Side
from pipeline.requestfile.serve import Serve
from pipeline.runtime import bubblewrap
from pipeline.runtime.extensions import plain_name
from pipeline.runtime.protocol import APP, SUPPORT, Runtime, in_tree
from pipeline.sandbox import traces
from pipeline.sandbox.site import SiteSpec, opened
from pipeline.unchecked import at, strings
from pipeline.workspace import tree
from pipeline.workspace.source import Source
from pipeline.workspace.tree import FileInfo, Tree

_DOWNLOADS = "/composer-cache"
_PROXIES = re.compile(r"(?i)(?:https?|no)_proxy")
_ADVICE = (
    "If Composer itself cannot run on this PHP, as a distribution's may not, name a composer.phar "
    "as `composer` in hopgate.toml. To serve vendor/ as it is, add install=no."
)
_INI = {
    "include_path": ".:/usr/share/php",
    "memory_limit": "-1",
    "display_errors": "stderr",
    "error_reporting": "E_ALL & ~E_DEPRECATED",
}


def run(side: Side) -> Layer:
    runtime, vendor, folder = side.machine.runtime(), side.vendor(), side.folders.app
    composer = vendor.composer
    store = composer.app.store
    cleared = tree.select(composer.app.stored, vendor.in_the_way())
    files = tree.merged(composer.app.files, {}, cleared)
    # Local repositories may be found by paths that leave the app, so then all keep their places.
    outside = repositories.real_places(composer.app, folder)
    is_placed = outside or any(map(os.path.isabs, repositories.local(composer.manifest)))
    app = str(folder) if is_placed else APP
    folders = {app: files, _DOWNLOADS: downloads.usable(composer, store)}
    folders |= {place: tree.inside(held, files) for place, held in outside.items()}
    laid_out: Tree = {}
    for place, content in folders.items():
        laid_out |= tree.under(in_tree(place), content)

    command, support_files = _command(folder, side.settings.composer, runtime, composer.app)
    command += " install --no-interaction --no-progress" + " --no-dev" * (not vendor.has_dev)
    for name in side.settings.waived_extensions:
        command += f" --ignore-platform-req=ext-{plain_name(name)}"
    environment = _environment(folder, runtime, support_files)
    if any(url.startswith("~") for url in strings(at(composer.manifest, "repositories"))):
        environment["HOME"] = str(Path.home())  # for ~/lib; nothing else of it is there
    spec = SiteSpec(
        runtime,
        side.php(),
        store,
        side.folders.steps,
        laid_out,
        Serve(ini=_INI),
        support_files=support_files,
        more_mounts=list(folders),
        unwritten_env=environment,
    )
    with opened(spec) as site:
        site.require("the install", command, app, _ADVICE)
        changed, gone = traces.changes(site, [app, _DOWNLOADS])

    inside = in_tree(app)
    made = {p: _kept(p, entry, app, outside) for p, entry in tree.inside(inside, changed).items()}
    removed = [*cleared, *tree.inside(inside, dict.fromkeys(gone, tree.FOLDER))]
    after = Composer(Source(tree.merged(files, made), store, lambda _: None))
    downloads.keep(tree.inside(in_tree(_DOWNLOADS), changed), Vendor(after).installed, store)
    return Layer(made, removed)


def _kept(path: bytes, entry: FileInfo, app: str, outside: dict[str, bytes]) -> FileInfo:
    """With one mtime for both sides, and with a link to a repository leading to its copy."""
    if stat.S_ISLNK(entry.mode):
        folder = os.path.dirname(path)
        target = os.path.normpath(os.path.join(app, *map(os.fsdecode, (folder, entry.content))))
        held = outside.get(target)
        if held is None and target.startswith(f"{app}/"):
            held = os.fsencode(target.removeprefix(f"{app}/"))
        if held is not None:
            return tree.link(os.path.relpath(b"/" + held, b"/" + folder))
    return FileInfo(entry.mode, entry.content, entry.size)


def _environment(folder: Path, runtime: Runtime, support_files: dict[str, bytes]) -> dict[str, str]:
    """Adds the files that it names to `support_files`."""
    support = runtime.root + SUPPORT
    found = {name: value for name, value in os.environ.items() if _PROXIES.fullmatch(name)}
    found |= user.options() | {
        "COMPOSER_ALLOW_SUPERUSER": "1",
        "COMPOSER_CACHE_DIR": runtime.root + _DOWNLOADS,
        "COMPOSER_HOME": f"{support}/composer",
    }
    support_files["composer/config.json"] = json.dumps(user.settings()).encode()
    if credentials := user.credentials(folder):
        found["COMPOSER_AUTH"] = json.dumps(credentials)
    trusted = os.environ.get("COMPOSER_CAFILE") or os.environ.get("SSL_CERT_FILE")
    if trusted and os.path.isfile(trusted):
        support_files["trusted.pem"] = Path(trusted).read_bytes()
        found["SSL_CERT_FILE"] = f"{support}/trusted.pem"
    return found


def _command(
    folder: Path, named: str | None, runtime: Runtime, source: Source
) -> tuple[str, dict[str, bytes]]:
    if b"composer.phar" in source.files and not named:
        return "php composer.phar", {}
    found = user.program(folder, named)
    if found is None or (runtime.kind == "docker" and not named):
        return "composer", {}
    found = os.path.realpath(found)
    # A distribution's Composer is more than one file, so it runs where it is.
    if runtime.kind == "native" and bubblewrap.is_visible(found):
        return f"php {shlex.quote(found)}", {}
    copy = shlex.quote(f"{runtime.root}{SUPPORT}/composer.phar")
    return f"php {copy}", {"composer.phar": Path(found).read_bytes()}
