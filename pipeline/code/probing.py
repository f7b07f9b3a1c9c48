"""Puts probes into the source of one PHP file. php/probes.php is what they call.

No line moves, and all that is added is PHP 5.5. A probe at an operator stands beside it and
wraps nothing, so it is right even where the grammar and a PHP version group operators differently.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache

import msgspec
from tree_sitter import Node, Query, QueryCursor

from pipeline.code.parser import PHP, arguments, called, parse, text
from pipeline.code.probe import FALSE, LEFT_FALSE, LEFT_TRUE, STATEMENT, TRUE, WAY, Probe

# A PHP that hopgate does not watch, such as setup's, gets a class that does nothing.
_GUARD = (
    r"\class_exists('Hopgate',false)||eval('class Hopgate{static $ran;"
    r"static function __callStatic($n,$a){return $a[0];}}');"
)
_CONCERNS_ERRORS = re.compile(
    rb"(?:set|restore)_error_handler|catch\s*\([^)]*\b(?:Throwable|Exception|\w*Error)\b"
)
_SHORT_TAG = re.compile(rb"(?i)<\?(?!php\s|=)")
_ECHO_TAG = re.compile(rb"<\?=(?:\s|/\*.*?\*/|(?://|#)[^\n]*)*+", re.DOTALL)
_BLOCKS = ("compound_statement", "colon_block")
_NOT_CODE = {"comment", "text", "text_interpolation", "php_tag", "php_end_tag", "empty_statement"}
_DECLARATIONS = {
    *(f"{kind}_declaration" for kind in ("class", "interface", "trait", "enum", "namespace_use")),
    "function_definition",
}
# These go on to the next statement, unless they hold a call.
_STRAIGHT = {
    *(f"{kind}_statement" for kind in ("expression", "echo", "unset")),
    *(f"{kind}_declaration" for kind in ("const", "global", "function_static")),
}
# Settings files, which apps also read as text, call no more than these and so stay as they are.
_ALWAYS_RETURN = {"define", "ini_set", "dirname", "error_reporting", "date_default_timezone_set"}
_GIVE_A_BOOLEAN = {"==", "!=", "<>", "===", "!==", "<", "<=", ">", ">=", "&&", "||", "in_array"}
_QUERY = """
(function_definition body: (_) @function) (method_declaration body: (_) @function)
(anonymous_function body: (_) @function)
(function_call_expression) @call
[(member_call_expression) (nullsafe_member_call_expression) (scoped_call_expression)
 (object_creation_expression) (throw_expression) (yield_expression) (include_expression)
 (include_once_expression) (require_expression) (require_once_expression)] @leaves
[(const_declaration) (property_declaration) (formal_parameters) (static_variable_declaration)
 (attribute_list) (enum_case)] @constant
(conditional_expression "?" @choice)
["&&" "||" "and" "or"] @choice ; naming their parent would be quadratic in a long chain of `.`
(match_conditional_expression "=>" @choice) (match_default_expression "=>" @choice)
(return_statement [(binary_expression) (function_call_expression)] @value)
(argument [(binary_expression) (function_call_expression)] @value)
(array_element_initializer [(binary_expression) (function_call_expression)] @value)
(assignment_expression right: [(binary_expression) (function_call_expression)] @value)
(arrow_function body: [(binary_expression) (function_call_expression)] @value)
(catch_clause) @catch
(php_tag) @tag
"""


class Probed(msgspec.Struct, frozen=True):
    source: bytes
    probes: list[Probe]  # the id of each is `first_id` plus its position


def with_probes(source: bytes, first_id: int, short_tags: bool = True) -> Probed | None:
    """None when the file cannot take probes. A file that runs straight through stays as it is:
    it has one probe, which has run when the file is loaded."""
    return _edited(source, first_id, short_tags)


def with_errors_shown(source: bytes, short_tags: bool = True) -> Probed | None:
    """For a library: only what shows the errors that it handles and the exceptions it catches."""
    if not _CONCERNS_ERRORS.search(source):
        return Probed(source, [])
    return _edited(source, None, short_tags)


def _edited(source: bytes, first_id: int | None, short_tags: bool) -> Probed | None:
    root = parse(source if short_tags else _SHORT_TAG.sub(b"<_", source))
    if root.has_error or b"__halt_compiler" in source.lower():  # what follows may be signed
        return None
    editor = _Editor(source, root, first_id or 0)
    if first_id is not None:
        editor.probe_statements()
        editor.probe_choices()
        editor.probe_comparisons()
    editor.show_errors()
    if editor.runs_straight():
        return Probed(source, editor.probes)
    return Probed(editor.applied(), editor.probes)


@cache
def _query() -> Query:
    return Query(PHP, _QUERY)


def _line(node: Node) -> int:
    return node.start_point[0] + 1


def _code(nodes: Sequence[Node]) -> list[Node]:
    return [node for node in nodes if node.is_named and node.type not in _NOT_CODE]


def _body_of_case(case: Node) -> list[Node]:
    return _code(case.children)[case.type == "case_statement" :]


class _Editor:
    def __init__(self, source: bytes, root: Node, first_id: int) -> None:
        self._source, self._root, self._first_id = source, root, first_id
        self._found = QueryCursor(_query()).captures(root)
        self.probes: list[Probe] = []
        self.edits: list[tuple[int, str]] = []
        calls = (call for call in self._all("call") if called(call) not in _ALWAYS_RETURN)
        self._leaving = sorted(node.start_byte for node in (*calls, *self._all("leaves")))
        self._echo_tags = {  # by where the statement starts that the tag opens
            opened.end(): tag.start_byte
            for tag in self._all("tag")
            if (opened := _ECHO_TAG.match(source, tag.start_byte))
        }
        # Lists of statements still to do: each with its probe so far, and its branch's line.
        self._waiting: list[tuple[list[Node], Probe | None, int]] = []
        self._braceless: set[int] = set()

    def _all(self, capture: str) -> list[Node]:
        return sorted(self._found.get(capture, ()), key=lambda node: node.start_byte)

    def _new(self, kind: str, line: int, branch: int, value: str = "1") -> str:
        """The expression of a new probe, which gives that value."""
        self.probes.append(Probe(kind, line, branch, []))
        return rf"(\Hopgate::$ran[{self._first_id + len(self.probes) - 1}]={value})"

    def _outcomes(self, line: int) -> str:
        """Follows a condition, and keeps whether it is true."""
        return f" &&{self._new(TRUE, line, line)}||{self._new(FALSE, line, line, '0')}"

    def _before(self, statement: Node, code: str) -> tuple[int, str]:
        if (tag := self._echo_tags.get(statement.start_byte)) is not None:
            return tag, f"<?php {code}?>"
        return statement.start_byte, f" {code}"

    def probe_statements(self) -> None:
        bodies = [self._root, *self._all("function")]
        self._waiting = [(body.children, None, 0) for body in reversed(bodies)]
        while self._waiting:
            nodes, probe, branch = self._waiting.pop()
            for statement in _code(nodes):
                if statement.type in _DECLARATIONS:
                    continue
                if statement.type in (*_BLOCKS, "namespace_definition", "declare_statement"):
                    inner = statement.children if statement.type in _BLOCKS else []
                    blocks = [child for child in statement.children if child.type in _BLOCKS]
                    self._waiting.append((inner or blocks, probe, branch))
                    probe, branch = None, 0
                    continue
                probe = probe or self._probe_before(statement, branch)
                probe.lines.append(_line(statement))
                if statement.type not in _STRAIGHT or self._may_leave(statement):
                    self._enter(statement)
                    probe, branch = None, 0

    def _probe_before(self, statement: Node, branch: int) -> Probe:
        probe = self._new(WAY if branch else STATEMENT, _line(statement), branch)
        # This needs no closing brace, which could not follow a heredoc before PHP 7.3.
        code = f"if(!{probe});else " if statement.id in self._braceless else f"{probe};"
        self.edits.append(self._before(statement, code))
        return self.probes[-1]

    def _may_leave(self, statement: Node) -> bool:
        at = bisect_left(self._leaving, statement.start_byte)
        return at < len(self._leaving) and self._leaving[at] < statement.end_byte

    def _enter(self, statement: Node) -> None:
        kind, line = statement.type, _line(statement)
        body = statement.children_by_field_name("body")
        if kind in ("if_statement", "while_statement"):
            otherwise: Probe | None = None
            for clause in (statement, *statement.children_by_field_name("alternative")):
                taken = otherwise
                if condition := clause.child_by_field_name("condition"):
                    if otherwise:
                        otherwise.lines.append(_line(clause))
                    self.edits.append((condition.start_byte + 1, "("))
                    self.edits.append((condition.end_byte - 1, f"){self._outcomes(_line(clause))}"))
                    taken, otherwise = self.probes[-2:]
                self._waiting.append((clause.children_by_field_name("body"), taken, 0))
        elif kind in ("for_statement", "foreach_statement", "do_statement"):
            if not any(child.type == ":" for child in statement.children):
                self._braceless.update(each.id for each in body)
            self._waiting.append((body, None, line))
        elif kind == "switch_statement":
            cases = _code(body[0].children)
            self._waiting += [(_body_of_case(case), None, line) for case in cases]
        elif kind == "try_statement":
            for clause in (statement, *_code(statement.children)[1:]):
                branch = _line(clause) if clause.type == "catch_clause" else 0
                self._waiting.append((clause.children_by_field_name("body"), None, branch))

    def probe_choices(self) -> None:
        for token in self._outside_constants("choice"):
            line, kind = _line(token), token.type.lower()
            if kind == "=>":
                branch = _line(token.parent.parent)  # type: ignore[union-attr, arg-type]
                self.edits.append((token.end_byte, f"{self._new(WAY, line, branch, 'null')}??"))
            elif kind != "?":
                outcome, value = (LEFT_TRUE, "1") if kind in ("&&", "and") else (LEFT_FALSE, "0")
                self.edits.append(
                    (token.end_byte, f"{self._new(outcome, line, line, value)}{kind}")
                )
            elif token.parent and token.parent.child_by_field_name("body"):
                self.edits.append((token.start_byte, self._outcomes(_line(token.parent))))
            else:
                self.edits.append(
                    (token.start_byte, f" ?:{self._new(LEFT_FALSE, line, line, '0')}")
                )

    def probe_comparisons(self) -> None:
        """Those whose outcome is returned, stored or passed on, to decide somewhere else."""
        for value in self._outside_constants("value"):
            if (called(value) or text(value.child_by_field_name("operator"))) in _GIVE_A_BOOLEAN:
                self._wrap(value, "((", f"){self._outcomes(_line(value))})")

    def _outside_constants(self, capture: str) -> Iterator[Node]:
        constants, at = self._all("constant"), 0
        for token in self._all(capture):
            while at < len(constants) and constants[at].end_byte <= token.start_byte:
                at += 1
            if at == len(constants) or token.start_byte < constants[at].start_byte:
                yield token

    def show_errors(self) -> None:
        for call in self._all("call"):
            if (name := called(call)) == "set_error_handler":
                self._wrap(call, r" \Hopgate::handlerSet(")
                for levels in arguments(call)[1:2]:
                    self._wrap(levels, r" \Hopgate::levels(")
            elif name == "restore_error_handler":
                self._wrap(call, r" \Hopgate::handlerRestored(")
        for clause in self._all("catch"):
            thrown, body = map(clause.child_by_field_name, ("name", "body"))
            if thrown and body and text(thrown).isascii():
                self.edits.insert(0, (body.start_byte + 1, rf"\Hopgate::caught({text(thrown)});"))

    def _wrap(self, node: Node, before: str, after: str = ")") -> None:
        self.edits.insert(0, (node.end_byte, after))  # before any probe that follows it
        self.edits.append((node.start_byte, before))

    def runs_straight(self) -> bool:
        return len(self.probes) == len(self.edits) == 1 and "function" not in self._found

    def applied(self) -> bytes:
        source = self._source
        if not self.edits:
            return source
        edits = [self._before(next(_runnable(self._root)), _GUARD), *self.edits]
        pieces: list[bytes] = []
        done = 0
        for at, added in sorted(edits, key=lambda edit: edit[0]):
            pieces += (source[done:at], added.encode())
            done = at
        return b"".join([*pieces, source[done:]])


def _runnable(block: Node) -> Iterator[Node]:
    """The statements at the top, but for those that nothing may stand before."""
    for statement in _code(block.children):
        if statement.type not in ("namespace_definition", "declare_statement"):
            yield statement
        else:
            for child in statement.children:
                yield from _runnable(child) if child.type == "compound_statement" else ()
