"""How far two bodies that are not the same still ask for the same."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

from pipeline import assets, content
from pipeline.content import as_text
from pipeline.proxy import fields
from pipeline.proxy.fields import Fields

_TAG = re.compile(r"<(?:[\w.-]{1,40}:)?([\w.-]{1,100})([^<>]*)>([^<]*)")
_PATHS_END = re.compile(r"[^.\[\]]+(?=[\[\]\d.]*$)")


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(assets.table("matching")[name], re.IGNORECASE | re.VERBOSE)


def flat(content_type: str, body: bytes, ignored: Collection[str] = ()) -> Fields:
    """Each value of JSON, a form or XML under its path. Any other body is one value."""
    return tuple(pair for pair in _flat(content_type, body) if _name(pair[0]) not in ignored)


def _flat(content_type: str, body: bytes) -> Fields:
    kind, text = content.media_type(content_type), as_text(body)
    if kind.startswith("multipart/"):
        parts = fields.multipart(content_type, body)
        return tuple(sorted((each.name, each.filename or as_text(each.data)) for each in parts))
    with suppress(ValueError, RecursionError):
        return tuple(sorted(_members("", json.loads(text))))
    if text.lstrip().startswith("<"):
        tags = _TAG.findall(text)
        inside = [name for (outer, *_), (name, *_) in pairwise(tags) if outer == "Body"]
        pairs = [(name, f"{attributes} {value}".strip()) for name, attributes, value in tags]
        return (*(("operation", name) for name in inside[:1]), *pairs)
    is_form = kind == "application/x-www-form-urlencoded" and "=" in text
    return fields.of_query(text) if is_form else (("the text", text),)


def _members(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            # The id of a JSON-RPC call only pairs it with its answer.
            is_counter = key == "id" and "method" in value and {"params", "jsonrpc"} & {*value}
            yield from _members(f"{path}.{'requestId' if is_counter else key}".lstrip("."), item)
    else:
        yield path, value if isinstance(value, str) else json.dumps(value)


def _name(path: str) -> str:
    found = _PATHS_END.search(path[-200:])
    return found[0] if found else path


def operation(pairs: Fields) -> Fields:
    """The GraphQL query, the RPC method or the SOAP operation."""
    named = (pair for pair in pairs if _pattern("operations").fullmatch(_name(pair[0])))
    return tuple((path, " ".join(re.findall(r"\w+|[^\s,]", value))) for path, value in named)


def without_nonces(pairs: Fields) -> Fields:
    found: list[tuple[str, str]] = []
    for path, value in pairs:
        if asked := operation(((path, value),)):
            found += asked
        elif not _pattern("nonce_names").search(name := _name(path)):
            if not _pattern("id_names").search(name):
                value = _pattern("random").sub("", _pattern("times").sub("", value))
            found.append((path, value))
    return tuple(found)


def differing(ours: Fields, theirs: Fields) -> list[str]:
    return sorted({_name(path) or "its value" for path, _ in {*ours} ^ {*theirs}}) or ["its order"]
