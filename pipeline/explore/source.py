"""What a PHP file asks of a request: its parameters, and the constants it compares them with."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.explore.action import FILE, FORM, QUERY

_NAME = r"""\s*['"]([A-Za-z_][\w-]{0,40})['"]"""
_READ = re.compile(
    rf"(?:\$(\w+)\s*=[^;=\n]{{0,60}}?)?"
    rf"(?:\$(?:_|HTTP_)(GET|POST|REQUEST|FILES)(?:_VARS)?\s*\[{_NAME}"
    r"|(filter_input\(\s*INPUT_\w+\s*,"
    r"|(?i:(?:request|input|query|params?)(?:\(\))?(?:->\w+)?(?:->|::)(?!getHeader|getServer|getCookie|set|server)\w+\("
    r"|(?<!\w)(?:\w*(?:get|post|request|form|input|optional|required)_?(?:param|var|int|string)\w*"
    rf"|gpc_\w+|getpost|request|_get|_post|param)\()){_NAME})"
)
_CONSTANT = r"""['"]([A-Za-z_][\w.:/-]{0,40}|\d{1,4})['"]"""
_SUBJECT = r"""(\w+)['"]?\s*[\])]*\s*"""
_COMPARED = re.compile(rf"[$'\">]{_SUBJECT}[!=]==?\s*(?:{_CONSTANT}|(\d{{1,4}})\b)")
_REVERSED = re.compile(rf"""{_CONSTANT}\s*[!=]==?\s*@?\$(?:\w+(?:\[['"]|->))?(\w+)""")
_LISTED = re.compile(r"in_array\(([^,;]{1,80}),\s*(?:array\(|\[)([^\])]{1,600})")
_SWITCH = re.compile(r"(?m)^([ \t]*).*?\bswitch\s*\((.{1,120})\)")
_CASE = re.compile(rf"\bcase\s*\(?\s*(?:{_CONSTANT}|(\d{{1,4}})\b)")
_METHOD = re.compile(r"(?m)^[ \t]*(?:final\s+)?(?:public\s+)?function\s+([A-Za-z]\w*)\s*\(")
_LONGEST_SWITCH = 60_000


class Read(NamedTuple):
    line: int
    name: str
    place: str  # QUERY, FORM or FILE; empty where either a query or a form will do
    variable: str  # that it is put in


class Compared(NamedTuple):
    line: int
    subject: str  # a variable's name, or a key's
    constants: tuple[str, ...]


def facts(source: str) -> list[Read | Compared]:
    breaks = [found.start() for found in re.finditer("\n", source)]

    def line(at: int) -> int:
        return bisect_right(breaks, at - 1) + 1

    found: list[Read | Compared] = [
        Read(line(each.end()), each[3] or each[5], _place(each[2], each[4]), each[1] or "")
        for each in _READ.finditer(source)
    ]
    found += [Compared(line(at), name, tuple(all_)) for at, name, all_ in _comparisons(source)]
    return sorted(found, key=lambda each: each.line)


def _place(array: str | None, call: str | None) -> str:
    if array:
        return {"GET": QUERY, "POST": FORM, "FILES": FILE}.get(array, "")
    called = str(call).lower()
    return FILE if "file" in called else FORM if re.search("(?<!get)post", called) else ""


def _subject(expression: str) -> str:
    names = re.findall(r"""['"](\w+)['"]""", expression)[:1] or re.findall(r"\w+", expression)
    return str(names[-1]) if names else ""


def _comparisons(source: str) -> Iterator[tuple[int, str, list[str]]]:
    for each in _COMPARED.finditer(source):
        yield each.start(), each[1], [each[2] or each[3]]
    for each in _REVERSED.finditer(source):
        yield each.start(), each[2], [each[1]]
    for each in _LISTED.finditer(source):
        yield each.start(), _subject(each[1]), re.findall(_CONSTANT, each[2])
    for each in _SWITCH.finditer(source) if "switch" in source else ():
        body = source[each.end() : each.end() + _LONGEST_SWITCH]
        end = re.search(
            rf"(?m)^{each[1]}(?:\}}|endswitch)" if each[1] else r"(?m)^function\b", body
        )
        cases = _CASE.findall(body[: end.start() if end else None])
        yield each.end(), _subject(each[2]), [word or number for word, number in cases]


def methods(source: str) -> list[str]:
    """The public ones, which a router may call by name."""
    return list(dict.fromkeys(_METHOD.findall(source)))
