"""A request of the request file -> the bytes that are sent.

HTTP libraries tidy paths, add headers and flatten forms. The app must get what the file says.
"""

import json
import os
import re
from base64 import b64decode
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from pipeline.content import as_bytes
from pipeline.requestfile.checks import PLACEHOLDER
from pipeline.requestfile.request import Request

_NOT_IN_A_REQUEST_LINE = re.compile(rb"[^!-~]|#")
_NOT_IN_A_HEADER = re.compile(rb"[\r\n\0]")
_BOUNDARY = "hopgate-5f0c6d1e8a7b4c39"
_Fill = Callable[[str], str]


def label(request: Request) -> str:
    """The method and the path, with the placeholders left in."""
    query = request.query
    if not isinstance(query, str):
        query = "&".join(f"{n}={'HIDDEN' if n in request.secret else value}" for n, value in query)
    return f"{request.method} {_joined(request.path, query)}"


def _fill(captured: Mapping[str, str], text: str, escape: _Fill = str) -> str:
    return PLACEHOLDER.sub(
        lambda found: f"{{{{{found[2]}}}}}" if found[1] else escape(captured.get(found[2], "")),
        text,
    )


def target(request: Request, captured: Mapping[str, str]) -> bytes:
    """The path and the query, as they stand in the request line."""
    fill = partial(_fill, captured)
    if isinstance(request.query, str):
        query = fill(request.query.removeprefix("?"), lambda value: quote(as_bytes(value), safe=""))
    else:
        query = _urlencoded(request.query, fill)
    return _percent(_NOT_IN_A_REQUEST_LINE, _joined(fill(request.path), query))


def message(
    request: Request,
    defaults: Mapping[str, str],
    captured: Mapping[str, str],
    jar: Mapping[str, str],
    uploads: Mapping[str, bytes],
    host: str,
) -> bytes:
    fill = partial(_fill, captured)
    content_type, body = _body(request, fill, uploads)

    headers = {"host": ("Host", host)}
    if content_type:
        headers["content-type"] = ("Content-Type", content_type)
    headers |= {name.lower(): (name, fill(value)) for name, value in defaults.items()}
    if request.files:  # no default can know the boundary
        headers["content-type"] = ("Content-Type", content_type)
    headers |= {name.lower(): (name, fill(value)) for name, value in request.headers.items()}
    typed = [pair.strip().partition("=") for pair in headers.get("cookie", ("", ""))[1].split(";")]
    cookies = {**jar, **{name: value for name, _, value in typed if name}}
    cookies |= {fill(name): fill(value) for name, value in request.cookies.items()}
    if cookies:
        headers["cookie"] = ("Cookie", "; ".join(map("=".join, cookies.items())))
    if body is not None or request.method in ("POST", "PUT", "PATCH"):
        headers["content-length"] = ("Content-Length", str(len(body or b"")))
    lines = [b"%s %s HTTP/1.1" % (request.method.encode(), target(request, captured))]
    lines += [_percent(_NOT_IN_A_HEADER, f"{name}: {value}") for name, value in headers.values()]
    return b"\r\n".join([*lines, b"", body or b""])


def _joined(path: str, query: str) -> str:
    if not query:
        return path
    return path + ("" if path.endswith(("?", "&")) else "&" if "?" in path else "?") + query


def _percent(unwanted: re.Pattern[bytes], text: str) -> bytes:
    return unwanted.sub(lambda byte: b"%%%02X" % byte[0][0], as_bytes(text))


def _urlencoded(pairs: list[tuple[str, str]], fill: _Fill) -> str:
    return urlencode([(as_bytes(fill(name)), as_bytes(fill(value))) for name, value in pairs])


def _body(request: Request, fill: _Fill, uploads: Mapping[str, bytes]) -> tuple[str, bytes | None]:
    if request.files:
        from urllib3 import encode_multipart_formdata

        fields: list[Any] = [
            (fill(name), as_bytes(fill(value))) for name, value in request.form or ()
        ]
        for name, file in request.files.items():
            if file is None:  # no file was chosen
                fields.append((name, ("", b"", "application/octet-stream")))
                continue
            inline = b64decode(file.base64) if file.base64 else as_bytes(fill(file.content or ""))
            data = uploads[file.path] if file.path else inline
            filename = file.filename or os.path.basename(file.path or "upload")
            fields.append((name, (fill(filename), data, file.type)))
        body, content_type = encode_multipart_formdata(fields, _BOUNDARY)
        return content_type, body
    if request.form is not None:
        return "application/x-www-form-urlencoded", _urlencoded(request.form, fill).encode()
    if request.body is not None:
        return "", as_bytes(fill(request.body))
    if request.has_json:
        filled = _filled(request.json_, fill)
        return "application/json", as_bytes(
            json.dumps(filled, ensure_ascii=False, separators=(",", ":"))
        )
    return "", None


def _filled(value: Any, fill: _Fill) -> Any:
    if isinstance(value, dict):
        return {fill(key): _filled(item, fill) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, fill) for item in value]
    return fill(value) if isinstance(value, str) else value
