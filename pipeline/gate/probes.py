"""Turns a site into one whose source has probes."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import msgspec

from pipeline import console
from pipeline.code import probing
from pipeline.code.files import checked, is_library
from pipeline.code.probe import Listing, Probe, ProbedFile
from pipeline.replay.observers.code import CodeCheck
from pipeline.runtime.protocol import APP, in_tree
from pipeline.sandbox.probe_map import MAP, TRACED, WARNINGS
from pipeline.sandbox.site import SiteSpec, opened
from pipeline.workspace import sealed, state, tree
from pipeline.workspace.tree import FileInfo, Tree

_LARGEST = 2 << 20  # a larger file is generated data, and would take seconds to parse
_MANY = 200
_OFF = ("", "0", "off", "false", "no", "none")


class _Copy(msgspec.Struct, frozen=True, array_like=True):
    content: bytes
    size: int
    probes: list[Probe]


_Copies = dict[str, _Copy | None]  # by a digest of all that it is made from; None if it cannot be


def probed(spec: SiteSpec, traced: bool = False) -> SiteSpec:
    """A traced site also tells in which order, and how often, its probes run. That is slower."""
    app, version = tree.inside(in_tree(APP), spec.files), spec.php.version
    code = checked(app)
    short_tags = spec.serve.ini.get("short_open_tag", "1").lower() not in _OFF
    keys = {path: sealed.digest(path, entry.content, short_tags) for path, entry in code.items()}
    known, copies, edited = _known(spec.logs), _Copies(), Tree()
    is_long = len({*keys.values()} - known.keys()) > _MANY
    with console.progress("Putting probes into a copy of the source") if is_long else nullcontext():
        for path, key in keys.items():
            copy = known.get(key)
            if key not in known or (copy and not spec.store.has(_entry(code[path], copy))):
                copy = _made(spec, path, code[path], _first_id(key), short_tags)
            copies[key] = copy
            if copy and copy.content != code[path].content:
                edited[path] = _entry(code[path], copy)
        if copies != known:
            sealed.save(spec.logs / f"probes-{version}", copies, state.own_build())
            sealed.save(spec.logs / f"probed-{version}", edited)  # so that the store keeps them
        check = _compiled(spec, code | edited)
    refused = {error.file for error in check.uncompilable()}
    files, unprobed = [], []
    for path, key in keys.items():
        name, copy = console.printable(path), copies[key]
        if copy is None or name in refused:
            edited.pop(path, None)
            unprobed += [] if is_library(path) else [name]
        elif copy.probes:
            files.append(ProbedFile(name, _first_id(key), copy.probes, path in edited))
    listing = Listing(sorted(files, key=lambda file: file.first_id), sorted(unprobed))
    support = {
        MAP: msgspec.msgpack.encode(listing),
        WARNINGS: msgspec.msgpack.encode(check.warnings()),
    }
    support |= {TRACED: b""} if traced else {}
    return replace(
        spec,
        files=spec.files | tree.under(in_tree(APP), edited),
        support_files={**spec.support_files, **support},
    )


def _first_id(key: str) -> int:
    """Far from every other file's, and still an integer to PHP."""
    return int(key[:14], 16) + 1


def _entry(original: FileInfo, copy: _Copy) -> FileInfo:
    return msgspec.structs.replace(original, content=copy.content, size=copy.size)


def _known(folder: Path) -> _Copies:
    """The sides of a hop have most files in common."""
    memos = (sealed.load(path, _Copies, state.own_build()) for path in folder.glob("probes-*"))
    return {key: copy for memo in memos for key, copy in (memo or {}).items()}


def _made(
    spec: SiteSpec, path: bytes, entry: FileInfo, first_id: int, short_tags: bool
) -> _Copy | None:
    if entry.size > _LARGEST:
        return None
    source = spec.store.read(path, entry)
    if is_library(path):
        made = probing.with_errors_shown(source, short_tags)
    else:
        made = probing.with_probes(source, first_id, short_tags)
    if made is None:
        return None
    stored = entry if made.source == source else spec.store.put([made.source])
    return _Copy(stored.content, stored.size, made.probes)


def _compiled(spec: SiteSpec, code: Tree) -> CodeCheck:
    """Asks this PHP, in a sandbox that has no services."""
    key = sealed.digest(state.own_build(), spec.php.build, spec.serve.ini)
    check = CodeCheck(code, spec.logs / f"compile-probed-{spec.php.version}", key)
    if check.unseen:
        alone = replace(
            spec,
            files=tree.merged({}, tree.under(in_tree(APP), check.unseen)),
            serve=spec.serve.model_copy(update={"services": []}),
            dumps={},
            is_whole_app=False,
        )
        with opened(alone) as site:
            check.run(site)
    return check
