"""The PHP settings in the app's .user.ini and .htaccess files, as they stand after setup."""

import os
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from pipeline import assets
from pipeline.errors import HopgateError
from pipeline.requestfile.serve import Serve
from pipeline.runtime.protocol import APP, SUPPORT, in_tree
from pipeline.runtime.relay import Relay
from pipeline.sandbox import htaccess, support
from pipeline.sandbox.htaccess import Directive
from pipeline.workspace.tree import Tree

USER_INI = ".user.ini"
WRAPPING = ("auto_prepend_file", "auto_append_file")  # php/script.php runs these
_IN_SCRIPTS, _PER_FOLDER = 1, 2  # PHP's access levels


@dataclass(frozen=True)
class Setting:
    file: str  # relative to the app, like every path here
    name: str
    value: str
    files: str | None = ""  # as Directive.files

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.file) or "."

    def __str__(self) -> str:
        return f"{self.name} in {self.file}"


@dataclass
class OwnSettings:
    rules: dict[str, list[Directive]] = field(default_factory=dict)  # of each .htaccess
    applied: list[Setting] = field(default_factory=list)  # a later one wins
    kept: dict[str, str] = field(default_factory=dict)  # hopgate's values, where the app has others
    misplaced: list[Setting] = field(default_factory=list)  # they name another machine's folders
    unread: list[str] = field(default_factory=list)
    access: dict[str, int] = field(default_factory=dict)

    def can_set_in_script(self, setting: Setting) -> bool:
        can = setting.name in WRAPPING or self.access[setting.name] & _IN_SCRIPTS
        return bool(can) and setting.files is not None

    def exists(self, name: str) -> bool:
        return bool(self.access.get(name, 0) & (_IN_SCRIPTS | _PER_FOLDER))


def is_within(path: str, folder: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder}/")


def read(relay: Relay, files: Tree, serve: Serve, root: str, version: str) -> OwnSettings:
    app, own = root + APP, OwnSettings()
    inis = []
    for path in _paths(relay, files, serve, app):
        folder = posixpath.dirname(path) or "."
        if is_within(folder, serve.docroot) or is_within(serve.docroot, folder):
            if path.endswith(htaccess.NAME):
                own.rules[path] = list(htaccess.parsed(_text(relay, app, path)))
            elif is_within(folder, serve.docroot):
                inis.append(path)
    if not (inis or any(each.setting for rules in own.rules.values() for each in rules)):
        return own
    ours = support.ini_files(root)
    own.access, parsed = _described(relay, root, [*ours, *(f"{app}/{path}" for path in inis)])
    own.unread = [path for path in inis if "" in parsed[f"{app}/{path}"]]
    stated = [Setting(path, *pair) for path in inis for pair in parsed[f"{app}/{path}"].items()]
    stated += _in_rules(own.rules, serve.docroot, version)
    # Apache's order: from the docroot down, and then the <Files> sections.
    stated.sort(key=lambda each: (each.files != "", each.file.count("/")))
    defaults = {name: value for path in ours for name, value in parsed[path].items()}
    steady = assets.table("apache")["kept"]["steady"]
    for each in (each for each in stated if own.exists(each.name)):
        if each.name in serve.ini or re.fullmatch(steady, each.name):
            own.kept[each.name] = defaults.get(each.name, "")
        elif _is_misplaced(relay, each):
            own.kept[each.name] = defaults.get(each.name, "")
            own.misplaced.append(each)
    own.applied = [each for each in stated if own.exists(each.name) and each.name not in own.kept]
    return own


def _paths(relay: Relay, files: Tree, serve: Serve, app: str) -> list[str]:
    names = (htaccess.NAME, USER_INI)
    if serve.setup:  # it may have written some
        found = relay.run(f"find . \\( -name {' -o -name '.join(names)} \\) -print0", app, 600)
        paths, start = found.output.split(b"\0"), b"./"
    else:
        paths, start = list(files), in_tree(f"{APP}/")
    ends = tuple(f"/{name}".encode() for name in names)
    return sorted(
        os.fsdecode(path.removeprefix(start))
        for path in paths
        if path.endswith(ends) and path.startswith(start)
    )


def _text(relay: Relay, app: str, path: str) -> str:
    whole = bytearray()
    relay.ask("read", f"{app}/{path}", data=whole.extend)
    if len(whole) > htaccess.LARGEST:
        raise HopgateError(
            f"{path} is over the limit of {htaccess.LARGEST >> 20} MB. Shorten it, or exclude it."
        )
    return os.fsdecode(bytes(whole))


def _described(
    relay: Relay, root: str, inis: list[str]
) -> tuple[dict[str, int], dict[str, dict[str, str]]]:
    """The access level of each setting, and what each file says. Only PHP knows its constants."""
    script = f"{root}{SUPPORT}/settings.php"
    off = [word for name in (*WRAPPING, "open_basedir") for word in ("-d", f"{name}=")]
    done = relay.run(shlex.join(["exec", "php", *off, script, *inis]), "/", 60)
    if done.code != 0:
        raise HopgateError(f"Check serve.ini. Reading the app's PHP settings {done.failure()}")
    parsed: dict[str, dict[str, str]] = defaultdict(dict)
    fields = map(os.fsdecode, done.output.split(b"\0")[1:])
    for file, name, value in zip(fields, fields, fields, strict=False):
        parsed[file][name] = value
    access = {name: int(level) for name, level in parsed[""].items()}
    return access | dict.fromkeys(assets.table("apache")["php_settings"], _PER_FOLDER), parsed


def _in_rules(rules: dict[str, list[Directive]], docroot: str, version: str) -> Iterator[Setting]:
    modules = htaccess.modules_on(version)
    for path, directives in rules.items():
        for each in directives if is_within(path, docroot) else ():
            if each.setting and not each.failing(modules):
                yield Setting(path, *each.setting, each.files)


def _is_misplaced(relay: Relay, setting: Setting) -> bool:
    """Sessions, uploads or the log would fail alike on both sides, and nothing would show it."""
    if setting.name == "open_basedir":
        return bool(setting.value)
    if setting.name == "error_log":
        folder = posixpath.dirname(setting.value)
    elif setting.name in assets.table("apache")["kept"]["folders"]:
        folder = setting.value.rpartition(";")[2]
    else:
        return False
    return folder.startswith("/") and relay.ask("exists", folder)[0] != b"1"
