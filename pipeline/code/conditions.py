"""What an expression is worth on the new PHP. None stands for "that depends"."""

import operator
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from pipeline.code import versions
from pipeline.code.names import NAMES, Kind, Names, Symbol, symbol
from pipeline.code.parser import arguments, called, parts, string, text

Value = bool | int | float | str | None
AND, OR = ("&&", "and"), ("||", "or")
FUNCTIONS = ("function_definition", "method_declaration", "anonymous_function", "arrow_function")
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    word: test
    for test, words in {
        operator.lt: "< lt",
        operator.le: "<= le",
        operator.gt: "> gt",
        operator.ge: ">= ge",
        operator.eq: "== = eq ===",
        operator.ne: "!= <> ne !==",
    }.items()
    for word in words.split()
}
_EXISTENCE_TESTS: dict[str, Kind] = {
    "function_exists": "function",
    "is_callable": "function",
    "class_exists": "class",
    "interface_exists": "class",
    "defined": "constant",
}
# A variable directly in one of these is only read.
_READING = (
    "binary_expression",
    "cast_expression",
    "conditional_expression",
    "echo_statement",
    "encapsed_string",
    "parenthesized_expression",
    "return_statement",
    "unary_op_expression",
)
_DEEPEST = 100


class NewPhp(NamedTuple):
    version: str
    has: frozenset[Symbol]
    lost: frozenset[Symbol]  # what only the old PHP has
    extensions: frozenset[str]


def truth(value: Value) -> bool | None:
    return None if value is None else value not in (False, "", "0")


class Conditions:
    """For one file. `supplied` are the lost names that the app defines itself."""

    def __init__(self, php: NewPhp, names: Names, supplied: frozenset[Symbol]) -> None:
        self._php, self._names, self._supplied = php, names, supplied
        self._constants = versions.constants(php.version)
        self._values: dict[Node, Value] = {}
        self._variables: dict[Node, dict[str, list[Node]]] = {}
        self._depth = 0
        self.taken_as_missing: set[Symbol] = set()

    def holds(self, node: Node | None) -> bool | None:
        return truth(self.value(node))

    def lacks(self, name: Symbol) -> bool:
        if name not in self._php.lost or name in self._supplied:
            return False
        self.taken_as_missing.add(name)
        return True

    def value(self, node: Node | None) -> Value:
        if node is None or node.has_error or self._depth > _DEEPEST:
            return None
        if node not in self._values:
            self._depth += 1
            self._values[node] = self._worked_out(node)
            self._depth -= 1
        return self._values[node]

    def _worked_out(self, node: Node) -> Value:
        field = node.child_by_field_name
        match node.type:
            case "parenthesized_expression" | "error_suppression_expression":
                return self.value(parts(node)[0])
            case "assignment_expression":
                return self.value(field("right"))
            case "boolean":
                return text(node).lower() == "true"
            case "integer" if re.fullmatch(r"0|[1-9][0-9_]{0,17}", text(node)):
                return int(text(node).replace("_", ""))
            case "float":
                return float(text(node).replace("_", ""))
            case "name" | "qualified_name":
                return self._constants.get(self._names.meanings("constant", node)[-1].name)
            case "unary_op_expression":
                inner, sign = self.value(field("argument")), node.children[0].type
                if sign == "-" and isinstance(inner, int):
                    return -inner
                return not truth(inner) if sign == "!" and inner is not None else None
            case "cast_expression":
                return _cast(text(field("type")).lower(), self.value(field("value")))
            case "binary_expression":
                return self._binary(text(field("operator")).lower(), field("left"), field("right"))
            case "conditional_expression" if (chosen := self.holds(field("condition"))) is not None:
                return self.value(
                    (field("body") or field("condition")) if chosen else field("alternative")
                )
            case "function_call_expression":
                return self._call(called(node), arguments(node))
            case "variable_name":
                return self.value(self._only_assignment(node))
            case "class_constant_access_expression" if text(parts(node)[-1]).lower() == "class":
                owner = parts(node)[0]
                return self._names.meanings("class", owner)[0].name if owner.type in NAMES else None
        return string(node)

    def _binary(self, sign: str, left: Node | None, right: Node | None) -> Value:
        if sign in AND + OR:
            sides, deciding = (self.holds(left), self.holds(right)), sign in OR
            return deciding if deciding in sides else None if None in sides else not deciding
        if sign in _COMPARISONS:
            return compared(self.value(left), sign, self.value(right))
        return None

    def _call(self, function: str, given: list[Node]) -> Value:
        if function in _EXISTENCE_TESTS and given:
            # With a second argument, is_callable() may only look at the spelling.
            if function == "is_callable" and len(given) > 1:
                return None
            return self._exists(_EXISTENCE_TESTS[function], self.value(given[0]))
        match function, *map(self.value, given):
            case ("phpversion",):
                return self._php.version
            case "extension_loaded", str(name) if self._php.extensions:
                return name.lower().replace(" ", "-") in self._php.extensions
            case "version_compare", left, right, *rest if None not in (left, right):
                order = versions.compare(_as_text(left), _as_text(right))
                return compared(order, str(rest[0]), 0) if rest else order
            case "substr", str(whole), 0, int(length):
                return whole[:length]
            case "intval" | "floatval", value:
                return _cast(function.removesuffix("val"), value)
        return None

    def _exists(self, kind: Kind, name: Value) -> bool | None:
        """The app may define a name that neither PHP has, so nothing is known of that."""
        if not isinstance(name, str):
            return None
        wanted = symbol(kind, name)
        return True if wanted in self._php.has else False if self.lacks(wanted) else None

    def _only_assignment(self, variable: Node) -> Node | None:
        """The one place that sets the variable, if it always runs before this use."""
        scope = variable
        while scope.parent and scope.type not in FUNCTIONS:
            scope = scope.parent
        if scope not in self._variables:
            self._variables[scope] = {}
            for each in _changed_variables(scope):
                self._variables[scope].setdefault(text(each), []).append(each)
        changes = self._variables[scope].get(text(variable), [])
        assignment = changes[0].parent if len(changes) == 1 else None
        if assignment is None or assignment.type != "assignment_expression":
            return None
        statement = assignment.parent
        if statement is None or statement.type != "expression_statement":
            return None
        block = statement.parent
        if block is None or not statement.end_byte <= variable.start_byte < block.end_byte:
            return None
        is_block = block.type in ("program", "compound_statement", "colon_block", "case_statement")
        return assignment if is_block else None


def _changed_variables(scope: Node) -> Iterator[Node]:
    """Each mention that may change a variable. Any function could take it by reference."""
    waiting = [scope]
    while waiting:
        node = waiting.pop()
        for child in node.named_children:
            if child.type != "variable_name":
                waiting.append(child)
            elif not _only_reads(node, child):
                yield child


def _only_reads(parent: Node, variable: Node) -> bool:
    if parent.type == "argument" and parent.parent and parent.parent.parent:
        return called(parent.parent.parent) in ("version_compare", *_EXISTENCE_TESTS)
    if parent.type == "assignment_expression":
        return variable == parent.child_by_field_name("right")
    return parent.type in _READING


def _as_text(value: Value) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _cast(to: str, value: Value) -> Value:
    if to in ("bool", "boolean"):
        return truth(value)
    number = re.match(r"[0-9]{1,15}(\.[0-9]+)?(?![0-9eE])", str(value))
    if number is None:
        return None
    return {"int": int(float(number[0])), "float": float(number[0])}.get(to)


def compared(left: Value, sign: str, right: Value) -> bool | None:
    if left is None or right is None or sign not in _COMPARISONS:
        return None
    test = _COMPARISONS[sign]
    if sign in ("===", "!=="):
        return test(type(left) is type(right) and left == right, True)
    if isinstance(left, bool) or isinstance(right, bool):
        return test(bool(truth(left)), bool(truth(right)))
    if not isinstance(left, str) and not isinstance(right, str):
        return test((left > right) - (left < right), 0)
    # PHP compares a version either as text or as a number. The answer counts where both agree.
    ours, theirs = _as_text(left), _as_text(right)
    as_text = test((ours > theirs) - (ours < theirs), 0)
    as_numbers = compared(_cast("float", left), sign, _cast("float", right))
    return as_text if as_text == as_numbers else None
