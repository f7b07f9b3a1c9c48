"""Writes exchanges as HAR 1.2."""

import base64
import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from http.client import responses
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pipeline import __version__, content, userfile
from pipeline.proxy import secrets
from pipeline.proxy.har import Entry
from pipeline.proxy.message import Headers, as_bytes, as_text, header


def write(path: Path, entries: Iterable[Entry], keep_secrets: bool = False) -> None:
    ordered = sorted(entries, key=lambda entry: entry.started or 0)
    log = {
        "version": "1.2",
        "creator": {"name": "hopgate", "version": __version__},
        "entries": [_entry(entry if keep_secrets else _redacted(entry)) for entry in ordered],
    }
    userfile.replace(
        path, json.dumps({"log": log}, indent=1) + "\n", 0o600 if keep_secrets else 0o666
    )


def _redacted(entry: Entry) -> Entry:
    # Scripts and images would be broken by it, and hold no fields.
    kind = content.media_type(header(entry.headers, "content-type"))
    has_fields = kind in ("", "text/plain") or any(w in kind for w in ("json", "xml", "urlencoded"))
    has_fields = has_fields or (kind == "text/html" and entry.body.lstrip()[:1] in (b"{", b"["))
    return replace(
        entry,
        url=as_text(secrets.in_text(as_bytes(entry.url))),
        request_headers=secrets.in_headers(entry.request_headers),
        request_body=secrets.in_text(entry.request_body),
        headers=secrets.in_headers(entry.headers),
        body=secrets.in_text(entry.body) if has_fields else entry.body,
    )


def _entry(entry: Entry) -> dict[str, Any]:
    milliseconds = round(entry.wait * 1000, 3)
    kind = header(entry.headers, "content-type")
    request = {
        "method": entry.method,
        "url": entry.url,
        "queryString": _named(parse_qsl(urlsplit(entry.url).query, keep_blank_values=True)),
        **_message(entry.request_headers, entry.request_body),
    }
    if entry.request_body:
        request["postData"] = _body(entry.request_type, entry.request_body)
    return {
        "startedDateTime": datetime.fromtimestamp(entry.started or 0, UTC).isoformat(),
        "time": milliseconds,
        "request": request,
        "response": {
            "status": entry.status,
            "statusText": responses.get(entry.status, ""),
            "content": {"size": len(entry.body), **_body(kind, entry.body)},
            "redirectURL": header(entry.headers, "location"),
            **_message(entry.headers, entry.body),
        },
        "cache": {},
        "timings": {"send": 0, "wait": milliseconds, "receive": 0},
    }


def _message(headers: Headers, body: bytes) -> dict[str, Any]:
    sizes = {"headersSize": -1, "bodySize": len(body)}
    return {"httpVersion": "HTTP/1.1", "cookies": [], "headers": _named(headers), **sizes}


def _named(pairs: Headers) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]


def _body(content_type: str, body: bytes) -> dict[str, str]:
    if content.charset(content_type) in ("", "utf-8") and (text := content.utf8(body)) is not None:
        return {"mimeType": content_type, "text": text}
    return {"mimeType": content_type, "text": base64.b64encode(body).decode(), "encoding": "base64"}
