"""The secrets that have names: the values of .env and serve.env, and credentials in headers."""

import io
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from dotenv.parser import parse_stream

from pipeline import assets
from pipeline.code.files import is_library
from pipeline.content import as_text
from pipeline.proxy import secrets
from pipeline.requestfile.load import RequestFile
from pipeline.requestfile.request import Request
from pipeline.workspace.source import Source


def named(file: RequestFile, source: Source) -> dict[str, str]:
    """By a name that can stand for the value."""
    table, serve = assets.table("secrets"), file.contents.serve
    is_env_file, is_public_name, is_public = (
        re.compile(table[key], re.IGNORECASE | re.VERBOSE).fullmatch
        for key in ("env_files", "public_names", "public_values")
    )
    pairs = [*serve.env.items(), *(pair for each in serve.services for pair in each.env.items())]
    for path in (path for path in source.files if b".env" in path and not is_library(path)):
        if is_env_file(as_text(path.rpartition(b"/")[2])):
            text = io.StringIO((source.read(path) or b"").decode("utf-8-sig", "replace"), None)
            pairs += [
                (each.key, each.value) for each in parse_stream(text) if each.key and each.value
            ]
    sent = [file.contents.defaults.headers, *(each.headers for each in file.sequences)]
    sent += [each.headers for each in file.requests]
    pairs += [pair for each in file.requests if each.secret for pair in _secret_fields(each)]
    for name, value in dict.fromkeys(pair for headers in sent for pair in headers.items()):
        pairs += [(name, as_text(each)) for each in secrets.credentials([(name, value)])]
        if value.lower().startswith("basic "):
            with suppress(ValueError):
                pairs += [("password", as_text(b64decode(value[6:])).partition(":")[2])]
    found: dict[str, str] = {}
    for name, value in pairs:
        value = re.sub(r"^[a-z][a-z+]*://", "", value.strip())
        fewest = 4 if secrets.is_secret(name) or re.search("(?i)pass|key|pin", name) else 6
        is_small = len(value) < fewest or (value.isdigit() and fewest > 4 and len(value) < 8)
        is_a_setting = is_public_name(name) and not re.search("[=@]", value)
        if not (is_small or "{{" in value or is_a_setting or is_public(value)):
            label = re.sub(r"[^A-Z0-9]+", "_", name.upper())
            while found.setdefault(label, value) != value:
                label += "_"
    return found


def _secret_fields(request: Request) -> list[tuple[str, str]]:
    query = parse_qsl(request.query) if isinstance(request.query, str) else request.query
    fields = [
        *query,
        *(request.form or parse_qsl(request.body or "")),
        *_members("", request.json_),
    ]
    return [("password", value) for name, value in fields if name in request.secret]


def _members(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else ((name, i) for i in value):
            yield from _members(key, item)
    else:
        yield name, str(value)
