"""Drafted data -> a request file that reads as if a person had written it."""

import json
import re
from typing import Any

from pipeline.console import printable

_WIDTH = 100
_KEYWORDS = (
    "assert else error false for function if import importstr importbin in local null self super "
    "tailstrict then true"
)


def as_json(data: dict[str, Any]) -> str:
    return json.dumps({"version": 1, **data}, indent=4) + "\n"


def as_jsonnet(data: dict[str, Any], comment: str) -> str:
    head = "".join(f"// {printable(line)}\n" for line in comment.splitlines())
    return f"{head}local h = import 'replay.libsonnet';\n\n{_file_part(data, '')}\n"


def _file_part(data: dict[str, Any], indent: str) -> str:
    """The file, or a sequence: a key a line, and a request a line."""
    inner, lines = indent + "  ", []
    for key, value in data.items():
        if key.startswith("$"):
            lines.append(f"{inner}// {printable(value)}\n")
            continue
        if key in ("requests", "sequences"):
            show = _request if key == "requests" else _file_part
            items = "".join(f"{inner}  {show(item, inner + '  ')},\n" for item in value)
            text = f"[\n{items}{inner}]"
        else:
            text = _file_part(value, inner) if key == "serve" else _value(value, inner)
        lines.append(f"{inner}{key}: {text},\n")
    return f"{{\n{''.join(lines)}{indent}}}"


def _request(request: dict[str, Any], indent: str) -> str:
    more = dict(request)
    method, target = ("run", "run") if "run" in more else (more.pop("method", "GET"), "path")
    given = [more.pop(target)]
    if method == "POST" and "form" in more:
        given.append(more.pop("form"))
    elif method not in ("GET", "run"):
        return _value(request, indent)
    arguments = ", ".join(_value(each, indent) for each in (*given, *filter(None, [more])))
    return f"h.{method.lower()}({arguments})"


def _value(value: Any, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, dict):
        items = [f"{_key(key)}: {_value(item, inner)}" for key, item in value.items()]
        ends = ("{ ", " }")
    elif isinstance(value, list):
        items, ends = [_value(item, inner) for item in value], ("[", "]")
    else:
        return _string(value) if isinstance(value, str) else json.dumps(value)
    line = f"{ends[0]}{', '.join(items)}{ends[1]}" if items else "".join(ends).replace(" ", "")
    if len(indent + line) <= _WIDTH and "\n" not in line:
        return line
    lines = "".join(f"{inner}{item},\n" for item in items)
    return f"{ends[0][0]}\n{lines}{indent}{ends[1][-1]}"


def _key(key: str) -> str:
    is_bare = re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) and key not in _KEYWORDS.split()
    return key if is_bare else _string(key)


def _string(text: str) -> str:
    if not text.isprintable():
        return json.dumps(text.encode("utf-8", "replace").decode())
    if "\\" in text or "'" in text:
        return "@'" + text.replace("'", "''") + "'"
    return f"'{text}'"
