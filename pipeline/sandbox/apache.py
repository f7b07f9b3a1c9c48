"""Apache's configuration."""

import glob
import os
import re
from collections.abc import Iterator, Sequence

from pipeline import assets
from pipeline.requestfile.serve import Serve
from pipeline.runtime.protocol import APP, SUPPORT, Php
from pipeline.sandbox import htaccess
from pipeline.sandbox.origin import Origin
from pipeline.sandbox.own_settings import USER_INI, WRAPPING, OwnSettings

CERTIFICATE = "own.pem"
_MODULES = "/usr/lib/apache2/modules"


def mime_types() -> str:
    return "".join(f"{kind} {end}\n" for end, kind in assets.table("serving")["types"].items())


def configuration(php: Php, serve: Serve, own: OwnSettings) -> str:
    origin = Origin.of(serve)
    lines = [
        *_modules(php.apache, origin),
        (assets.CONFIGS / "apache.conf").read_text(),
        # PHP's errors come here when its own log cannot be written.
        f"LogLevel crit {htaccess.php_module(php.version)}:debug",
        *_site(serve, origin),
        *_php_settings(own),
        *(f'ErrorDocument {n} "Status {n}"' for n in assets.table("apache")["statuses"]),
    ]
    return "".join(f"{line}\n" for line in lines)


def _modules(of_image: Sequence[str], origin: Origin) -> Iterator[str]:
    yield from (f"Include {_quoted(path)}" for path in of_image)
    names = ["mpm_prefork", *assets.table("apache")["modules"], *["ssl"] * origin.is_https]
    for name in names:
        yield f"<IfModule !{name}_module>"
        yield f"LoadModule {name}_module {_MODULES}/mod_{name}.so"
        yield "</IfModule>"


def _site(serve: Serve, origin: Origin) -> Iterator[str]:
    docroot = os.path.normpath(f"{APP}/{serve.docroot}")
    yield f"ServerName {origin.scheme}://{origin.name}:{origin.port}"
    yield f"DocumentRoot {_quoted(docroot)}"
    yield from _section("Directory", glob.escape(docroot), ["AllowOverride All"])
    if serve.front_controller:
        front = _quoted(f"/{serve.front_controller}")
        yield f"FallbackResource {front}"
        yield from _section("LocationMatch", "^/$", [f"DirectoryIndex {front}"])
    yield from (f"PassEnv {_quoted(name)}" for name in serve.env)
    if origin.is_https:
        # Real TLS, as nothing else turns on mod_rewrite's %{HTTPS}.
        yield from ("SSLEngine on", "SSLProtocol TLSv1.2")
        yield f"SSLCertificateFile {SUPPORT}/{CERTIFICATE}"


def _php_settings(own: OwnSettings) -> Iterator[str]:
    """mod_php reads no .user.ini, and <Location> is the section that wins over .htaccess."""
    for each in own.applied:
        if each.file.endswith(USER_INI) and each.name not in WRAPPING:
            folder = glob.escape(os.path.normpath(f"{APP}/{each.folder}"))
            yield from _section("Directory", folder, [_php_value(each.name, each.value)])
    kept = (_php_value(name, value) for name, value in own.kept.items() if name not in WRAPPING)
    yield from _section("Location", "/", list(kept))


def _php_value(name: str, value: str) -> str:
    return f"php_value {_quoted(name)} {_quoted(value or 'none')}"


def _section(name: str, argument: str, lines: list[str]) -> list[str]:
    return [f"<{name} {_quoted(argument)}>", *lines, f"</{name}>"]


def _quoted(text: str) -> str:
    return '"' + re.sub(r'[\\"]', r"\\\g<0>", re.sub(r"[\r\n]", " ", text)) + '"'
