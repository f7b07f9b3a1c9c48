"""Whether a PHP script turns away callers that are not on the command line."""

import re
from enum import Enum

from tree_sitter import Node

from pipeline.code.parser import parse, parts, text

_SAPI = r"(?:php_sapi\b|php_sapi_name\(\))[\d,)]*"
_IS_CLI = r"""[\w:$>\\-]*is_?(?:cli|console|command_?line)\w*\(\)|defined\(['"]stdin['"]\)"""
_ARGUMENTS = r"""isset\(\$(?:arg[cv]|_server\[['"]arg[cv]['"]\])\)"""
_OF_THE_WEB = r"""isset\(\$_server\[['"](?:remote_addr|http_host|request_\w+)['"]\]\)"""
# Conditions, in lower case and without spaces. The first is true on the web, the second off it.
_ON_THE_WEB = re.compile(
    rf"""{_SAPI}(?:!==?|<>)['"]cli['"]|['"]cli['"](?:!==?|<>)(?:\w+\()*\\?{_SAPI}"""
    rf"|!\(?(?:{_IS_CLI}|{_ARGUMENTS}|in_array\(\\?{_SAPI}(?:array\(|\[)['\"]cli['\"])"
    rf"|^\(*{_OF_THE_WEB}(?:\)*$|\|\|)"
)
_OFF_THE_WEB = re.compile(
    rf"""{_SAPI}===?['"]cli['"]|['"]cli['"]===?(?:\w+\()*\\?{_SAPI}|^\(*(?:{_IS_CLI})"""
)
# Each starts with plain text, which is searched for much faster than a choice of them.
_MAY_CHECK = [
    re.compile(each)
    for each in (
        rb"php_sapi",
        rb"is_?(?:cli|console|command)",
        rb"stdin['\"]",
        rb"isset\s*\(\s*\$(?:arg[cv]|_server)",
    )
]
_STOPS = re.compile(r"(?:exit|die|throw|return)(?!\w*=)")


class Refuses(Enum):
    NOBODY = "nobody"
    SOME = "web callers who lack something, such as a key"
    THE_WEB = "every web caller"


def refuses(source: bytes) -> Refuses:
    lowered = source.lower()
    if not any(each.search(lowered) for each in _MAY_CHECK):
        return Refuses.NOBODY
    for statement in parts(parse(source)):
        if condition := _guard(statement):
            return Refuses.SOME if re.search(r"&&|\band\b", condition) else Refuses.THE_WEB
    return Refuses.NOBODY


def _guard(statement: Node) -> str:
    """The condition, if the statement stops a script that was asked for over the web."""
    if statement.type == "if_statement":
        condition, body, other = map(
            statement.child_by_field_name, ("condition", "body", "alternative")
        )
        if _ON_THE_WEB.search(_squeezed(condition)) and _stops(body):
            return text(condition).lower()
        if other and other.type == "else_clause" and _OFF_THE_WEB.search(_squeezed(condition)):
            return "else" if _stops(other.child_by_field_name("body")) else ""
    elif statement.type == "expression_statement":
        left, operator, right = map(
            parts(statement)[0].child_by_field_name, ("left", "operator", "right")
        )
        sign = {"or": _OFF_THE_WEB, "||": _OFF_THE_WEB, "and": _ON_THE_WEB, "&&": _ON_THE_WEB}
        wanted = sign.get(text(operator).lower())
        if wanted and wanted.search(_squeezed(left)) and _stops(right):
            return text(left).lower()
    return ""


def _stops(body: Node | None) -> bool:
    is_block = body is not None and body.type in ("compound_statement", "colon_block")
    last = parts(body)[-1:] if body and is_block else [body]
    return any(_STOPS.match(_squeezed(each)) for each in last)


def _squeezed(node: Node | None) -> str:
    return "".join(text(node).lower().split())
