"""What hopgate puts beside the app, at /hopgate: the relay, the router, and their settings."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from pipeline import assets
from pipeline.proxy.authority import HASHED_NAME
from pipeline.requestfile.serve import Serve
from pipeline.runtime.protocol import HOST_NAME, SUPPORT, TMP, Php, in_tree
from pipeline.sandbox import literals
from pipeline.sandbox.origin import Origin
from pipeline.workspace import tree
from pipeline.workspace.store import Store

CLOCK_LIBRARY = f"{SUPPORT}/libfaketime.so.1"
STAT_LIBRARY = f"{SUPPORT}/stat.so"
_MACHINES = {b"\x3e\0": "x86_64", b"\xb7\0": "aarch64"}  # as an ELF header names them
_CERTIFICATES = "etc/ssl/certs"
_BUNDLE = f"{_CERTIFICATES}/ca-certificates.crt"
_WATCHED = "ini-watched"
_ETC = {
    "etc/passwd": f"root:x:0:0:root:{TMP}:/bin/sh\n",
    "etc/group": "root:x:0:\n",
    "etc/resolv.conf": "nameserver 127.0.0.1\noptions timeout:5 attempts:1\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}


def environment(serve: Serve, root: str, trusting: bool) -> dict[str, str]:
    ours = {"HOME": root + TMP, "TMPDIR": root + TMP, "PHPRC": f"{root}{SUPPORT}/php.ini"}
    if trusting:
        ours["SSL_CERT_FILE"] = f"{SUPPORT}/{_BUNDLE}"
    return ours | serve.env


def stat_library(php: Php) -> Path | None:
    """The build of php/stat.c for the machine that libfaketime is for."""
    if not php.clock_library:
        return None
    with open(php.clock_library, "rb") as file:
        machine = _MACHINES.get(file.read(20)[18:])
    return assets.PHP / f"stat-{machine}.so" if machine else None


def watched(command: str, root: str) -> str:
    """The command, with each PHP that it starts reporting to hopgate's log."""
    folder = shlex.quote(f"{root}{SUPPORT}/{_WATCHED}")
    return f'export PHP_INI_SCAN_DIR="$PHP_INI_SCAN_DIR":{folder}\n{command}'


def ini_files(root: str) -> list[str]:
    """Those that hold hopgate's settings for a server."""
    return [f"{root}{SUPPORT}/{folder}/hopgate.ini" for folder in ("ini", _WATCHED)]


def build(
    store: Store, php: Php, serve: Serve, root: str, ca: bytes | None, extra: Mapping[str, bytes]
) -> tree.Tree:
    own_name = f" {Origin.of(serve).name}" if serve.url else ""
    texts = _ETC | {
        "etc/hosts": f"127.0.0.1 localhost {HOST_NAME}{own_name}\n",
        "php.ini": "\n".join([f"extension_dir={literals.ini(php.extension_dir)}", *php.loads, ""]),
        "ini/hopgate.ini": _ini(serve, root, ca is not None),
        f"{_WATCHED}/hopgate.ini": _watching(serve, root),
        "run/log": "",
        "run/now": "",
    }
    files = {name: text.encode() for name, text in texts.items()} | dict(extra)
    files |= {
        path.name: path.read_bytes()
        for path in (
            *assets.PHP.glob("*.php"),
            assets.PHP / "sendmail.sh",
            assets.PHP / "changes.pl",
        )
    }
    if ca is not None:
        # The folder matters too: OpenSSL still looks there when an app names its own bundle.
        files |= {_BUNDLE: ca, f"{_CERTIFICATES}/{HASHED_NAME}": ca}
    if php.clock_library:
        files[os.path.basename(CLOCK_LIBRARY)] = Path(php.clock_library).read_bytes()
    if library := stat_library(php):
        files[os.path.basename(STAT_LIBRARY)] = library.read_bytes()
    stored = {in_tree(f"{SUPPORT}/{name}"): store.put([data]) for name, data in files.items()}
    return tree.merged({}, stored)


def _ini(serve: Serve, root: str, trusting: bool) -> str:
    settings = assets.table("serving")["ini"] | {
        "session.save_path": root + TMP,
        "sendmail_path": shlex.join(["exec", "sh", f"{root}{SUPPORT}/sendmail.sh"]),
    }
    if trusting:
        settings |= dict.fromkeys(("openssl.cafile", "curl.cainfo"), f"{SUPPORT}/{_BUNDLE}")
        settings["openssl.capath"] = f"{SUPPORT}/{_CERTIFICATES}"
    settings |= serve.ini
    if settings.get("open_basedir"):
        settings["open_basedir"] += f":{root}{SUPPORT}"
    return _lines(settings)


def _watching(serve: Serve, root: str) -> str:
    settings = {"auto_prepend_file": f"{root}{SUPPORT}/job.php"}
    settings["error_log"] = serve.ini.get("error_log", f"{root}{SUPPORT}/run/log")
    for name in ("auto_prepend_file", "auto_append_file"):  # php/script.php runs these
        settings[f"hopgate.{name}"] = serve.ini.get(name, "")
    return _lines(settings)


def _lines(settings: Mapping[str, str]) -> str:
    return "".join(f"{name}={literals.ini(value)}\n" for name, value in settings.items())
