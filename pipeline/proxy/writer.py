"""Writes exchanges as HAR 1.2."""

import base64
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from http.client import responses
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from pipeline import __version__, atomic, content
from pipeline.content import Headers, as_bytes, as_text, header
from pipeline.proxy import bodies, secrets
from pipeline.proxy.har import Entry

_IN_A_URL = "%/?:@!$&'()*+,;="


def write(path: Path, entries: Iterable[Entry], keep_secrets: bool = False) -> None:
    ordered = sorted(entries, key=lambda entry: entry.started or 0)
    log = {
        "version": "1.2",
        "creator": {"name": "hopgate", "version": __version__},
        "entries": [_entry(entry if keep_secrets else _redacted(entry)) for entry in ordered],
    }
    atomic.write(path, json.dumps({"log": log}, indent=1) + "\n", 0o600 if keep_secrets else 0o666)


def _redacted(entry: Entry) -> Entry:
    # Scripts and images would be broken by it, and hold no fields.
    content_type = header(entry.headers, "content-type")
    kind = content.media_type(content_type)
    has_fields = kind in ("", "text/plain") or any(w in kind for w in ("json", "xml", "urlencoded"))
    has_fields = has_fields or (kind == "text/html" and entry.body.lstrip()[:1] in (b"{", b"["))
    return replace(
        entry,
        url=as_text(secrets.in_text(as_bytes(entry.url))),
        request_headers=secrets.in_headers(entry.request_headers),
        request_body=_redacted_body(entry.request_body, entry.request_type),
        headers=secrets.in_headers(entry.headers),
        body=_redacted_body(entry.body, content_type) if has_fields else entry.body,
    )


def _redacted_body(body: bytes, content_type: str) -> bytes:
    if (charset := content.charset(content_type)).startswith("utf-16"):
        with suppress(UnicodeError, LookupError):
            return secrets.in_text(body.decode(charset).encode()).decode().encode(charset)
    return secrets.in_text(body)


def _entry(entry: Entry) -> dict[str, Any]:
    milliseconds = round(entry.wait * 1000, 3)
    url = urlsplit(entry.url)
    path, query = (quote(as_bytes(part), _IN_A_URL) for part in (url.path, url.query))
    sent = header(entry.request_headers, "cookie").split(";")
    received = [v.partition(";")[0] for name, v in entry.headers if name.lower() == "set-cookie"]
    request = {
        "method": entry.method,
        "url": url._replace(path=path, query=query).geturl(),
        "queryString": _named(parse_qsl(query, True, errors="surrogateescape")),
        **_message(entry.request_headers, sent, entry.request_body),
    }
    if entry.request_body:  # HAR has no `encoding` for a request, and other names start with _
        request["postData"] = _body(entry.request_type, entry.request_body, "_encoding")
    kind = header(entry.headers, "content-type")
    return {
        "startedDateTime": datetime.fromtimestamp(entry.started or 0, UTC).isoformat(),
        "time": milliseconds,
        "request": request,
        "response": {
            "status": entry.status,
            "statusText": responses.get(entry.status, ""),
            "content": {"size": len(entry.body), **_body(kind, entry.body, "encoding")},
            "redirectURL": _text(header(entry.headers, "location"))["value"],
            **_message(entry.headers, received, entry.body),
        },
        "cache": {},
        "timings": {"send": 0, "wait": milliseconds, "receive": 0},
    }


def _message(headers: Headers, cookies: list[str], body: bytes) -> dict[str, Any]:
    is_decoded = bool(header(headers, "content-encoding"))
    if body and not is_decoded:  # redacting changes the length
        headers = [(n, str(len(body)) if n.lower() == "content-length" else v) for n, v in headers]
    return {
        "httpVersion": "HTTP/1.1",
        "cookies": _named([each.strip().partition("=")[::2] for each in cookies if each.strip()]),
        "headers": _named(headers),
        "headersSize": -1,
        "bodySize": -1 if is_decoded else len(body),
    }


def _named(pairs: Headers) -> list[dict[str, str]]:
    return [{"name": _text(name)["value"], **_text(value)} for name, value in pairs]


def _text(value: str) -> dict[str, str]:
    """A HAR is UTF-8, and a header need not be."""
    if content.utf8(raw := as_bytes(value)) is None:
        return {"value": raw.decode("latin-1"), "_encoding": "latin-1"}
    return {"value": value}


def _body(content_type: str, body: bytes, encoding_key: str) -> dict[str, str]:
    found = {"mimeType": _text(content_type)["value"]}
    text = content.utf8(body)
    if text is not None and bodies.in_its_charset(text, content_type) == body:
        return found | {"text": text}
    return found | {"text": base64.b64encode(body).decode(), encoding_key: "base64"}
