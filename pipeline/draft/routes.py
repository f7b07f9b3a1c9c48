"""An app's routes: Laravel's, Slim's, or its entry points."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tree_sitter import Node

from pipeline import assets
from pipeline.draft import syntax

Sources = Mapping[str, bytes]  # by path in the app
_Calls = list[tuple[str, list[Node]]]
_VERBS = {verb: [verb.upper()] for verb in ("get", "post", "put", "patch", "delete")}
_VERBS |= {"any": ["GET", "POST"]} | {
    name: ["GET"] for name in ("view", "redirect", "inertia", "permanentredirect")
}
_ROUTER = re.compile(
    r"(?i)(?:.*\\)?Route|\$(?:this->)?(?:app|slim|router|group|r|this)|\$\w*(?:app|router|group)"
)
_MAY_ROUTE = re.compile(rb"->(?:get|post|put|patch|delete|any|map)\(\s*(?:['\"]/|\[|array)")
_MAY_DECLARE = re.compile(
    rb"(?m)^\s*(?:(?:abstract|final) )?(?:class|function|interface|trait|return)\b|defined ?\("
)
_GUARD = re.compile(
    r"(?s)if\s*\(\s*!\s*defined\b[^;{]*\{?\s*(?:exit|die)\b|defined\b[^;]*(?:or|\|\|)\s*(?:exit|die)\b"
)
_RUNS_NOTHING = re.compile(
    r"php_tag|php_end_tag|comment|declare_statement|namespace_\w+|\w+_declaration|function_definition|return_statement"
)
_INCLUDED_NAME = re.compile(
    r"(?i)(?:^[._]|\.(?:inc|class|tpl|lib|blade)\.php$|^(?:config|header|footer|functions)\.php$)"
)


@dataclass(frozen=True)
class Route:
    method: str
    path: str  # with {name} for each parameter
    fields: list[str] = field(default_factory=list)  # what it reads of the form, or of the query


def _route(method: str, *parts: str) -> Route:
    path = "/" + "/".join(filter(None, (part.strip("/") for part in parts)))
    path = re.sub(r"\{(\w+\??):(?:[^{}]|\{[^{}]*\})*\}", r"{\1}", path)
    path = re.sub(r"\(/?.*\)|\[.*\]|/\{\w+\?\}", "", path)  # optional parts
    path = re.sub(r":(\w+)\+?", r"{\1}", path) or "/"
    slash = "/" if parts[-1].endswith("/") and len(parts[-1]) > 1 and not path.endswith("/") else ""
    return Route(method, path + slash)


def from_artisan(output: bytes) -> list[Route]:
    """Reads `artisan route:list --json`, which may follow PHP's own warnings."""
    for line in reversed(output.splitlines()):
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            listed = [(each["method"].split("|"), each["uri"]) for each in json.loads(line)]
            return [
                _route(m, uri)
                for methods, uri in listed
                for m in methods[:1]
                if "fallbackPlaceholder" not in uri
            ]
    return []


def laravel(sources: Sources) -> list[Route]:
    return [
        route
        for path, source in sources.items()
        if re.fullmatch(r"routes/.*\.php|app/(?:Http/)?routes\.php", path)
        for route in _declared(
            syntax.parse(source), "api" if path == "routes/api.php" else "", True
        )
    ]


def slim(sources: Sources) -> list[Route]:
    likely = (source for source in sources.values() if _MAY_ROUTE.search(source))
    return [route for source in likely for route in _declared(syntax.parse(source), "", False)]


def _declared(root: Node, prefix: str, is_laravel: bool) -> Iterator[Route]:
    waiting = [(root, prefix)]
    while waiting:
        node, prefix = waiting.pop()
        receiver, calls = syntax.chain(node) if node.type in syntax.CALLS else ("", [])
        if is_laravel and receiver.endswith("Auth") and calls[0][0] == "routes":
            yield from _auth(prefix, calls[0][1])
        if not _ROUTER.fullmatch(receiver):
            waiting += [(child, prefix) for child in reversed(node.named_children)]
            continue
        for position, (name, given) in enumerate(calls):
            first = syntax.value(given[0]) if given else None
            if name in ("prefix", "group"):
                first = first.get("prefix") if isinstance(first, dict) else first
                prefix += f"/{first.strip('/')}" if isinstance(first, str) else ""
                waiting += [(given[-1], prefix)] if name == "group" and given else []
            elif is_laravel and name in ("resource", "apiresource", "resources", "apiresources"):
                for resource in first if isinstance(first, dict) else [first]:
                    yield from _resource(prefix, resource, calls[position:])
            elif is_laravel or _is_handled(node, first, given):
                yield from _verbs(prefix, calls[position:])


def _auth(prefix: str, given: list[Node]) -> Iterator[Route]:
    """`Auth::routes(['register' => false])`"""
    options = syntax.text(given[0]) if given else ""
    for option, listed in assets.table("drafting")["auth"].items():
        if not re.search(rf"(?i){option}['\"]\s*=>\s*false", options):
            yield from (_route(method, prefix, path) for method, path in listed)


def _is_handled(call: Node, first: object, given: list[Node]) -> bool:
    """Tells `$app->get('/x', ...)` from a container's or an HTTP client's `get`."""
    is_path = isinstance(first, list) or (
        isinstance(first, str) and first[:1] in ("", "/", "[", "(")
    )
    return is_path and len(given) > 1 and call.parent is not None and call.parent.type != "argument"


def _verbs(prefix: str, calls: _Calls) -> Iterator[Route]:
    name, given = calls[0]
    values = [syntax.value(each) for each in given[:2]]
    methods: list[object] = list(_VERBS.get(name, []))
    if name in ("match", "map") and values:
        via = [syntax.value(each) for later, more in calls if later == "via" for each in more]
        listed = values.pop(0) if isinstance(values[0], list) or name == "match" else via
        methods = listed if isinstance(listed, list) else [listed]
    if values and isinstance(values[0], str):
        wanted = (m.upper() for m in methods if isinstance(m, str))
        yield from (_route(m, prefix, values[0]) for m in wanted if m not in ("HEAD", "OPTIONS"))


def _resource(prefix: str, name: object, calls: _Calls) -> Iterator[Route]:
    if not isinstance(name, str):
        return
    kind, given = calls[0]
    stated = syntax.value(given[2]) if len(given) > 2 else None
    options = dict(stated) if isinstance(stated, dict) else {}
    for later, more in calls[1:]:
        values = [syntax.value(each) for each in more]
        options[later] = values[0] if values and isinstance(values[0], list) else values
    left_out = [
        *(options.get("except") or ()),
        *(("create", "edit") if kind.startswith("api") else ()),
    ]
    path = re.sub(r"(\w+?)s?\.", lambda parent: f"{parent[0][:-1]}/{{{parent[1]}}}/", name)
    for action, (method, rest) in assets.table("drafting")["resources"].items():
        if action in (options.get("only") or [action]) and action not in left_out:
            yield _route(method, prefix, path + rest)


def entry_points(sources: Sources, docroot: str) -> Iterator[Route]:
    folders = set(assets.table("drafting")["include_folders"])
    start = "" if docroot == "." else f"{docroot}/"
    for name, source in sources.items():
        path = PurePosixPath(name.removeprefix(start))
        if not name.startswith(start) or path.suffix != ".php" or _INCLUDED_NAME.search(path.name):
            continue
        if folders & {part.lower() for part in path.parts[:-1]}:
            continue
        reads = [word for word in (b"$_GET", b"$_POST") if word in source]
        root = syntax.parse(source) if reads or _MAY_DECLARE.search(source) else None
        if root is not None and not _is_page(root):
            continue
        url = re.sub(r"(?<=/)index\.php$", "", f"/{path}")
        fields = {word: _fields(root, source, word) for word in reads if root is not None}
        yield Route("GET", url, fields.get(b"$_GET") or [])
        if (posted := fields.get(b"$_POST")) is not None:
            yield Route("POST", url, posted)


def runs_on_its_own(path: PurePosixPath, source: bytes) -> bool:
    return not _INCLUDED_NAME.search(path.name) and _is_page(syntax.parse(source))


def _is_page(root: Node) -> bool:
    """Not if it only declares things, or refuses to be opened on its own."""
    for node in root.named_children:
        if not _RUNS_NOTHING.fullmatch(node.type) and (
            said := syntax.text(node).removeprefix("?>").strip()
        ):
            return not _GUARD.match(said)
    return False


def _fields(root: Node, source: bytes, variable: bytes) -> list[str] | None:
    """The keys read from it, or None when only a comment or a string mentions it."""
    uses = [node for node in syntax.at_each(root, source, variable) if node.type == "variable_name"]
    parents = (
        use.parent for use in uses if use.parent and use.parent.type == "subscript_expression"
    )
    keys = (syntax.value(parent.named_children[-1]) for parent in parents)
    return list(dict.fromkeys(key for key in keys if isinstance(key, str))) if uses else None
