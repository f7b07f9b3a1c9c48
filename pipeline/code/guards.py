"""Whether the new PHP can get to a place in a file. When in doubt, it can."""

from tree_sitter import Node

from pipeline.code.conditions import AND, OR, Conditions, compared
from pipeline.code.names import Names
from pipeline.code.parser import called, parts, text

_BLOCKS = ("program", "compound_statement", "colon_block", "case_statement", "default_statement")
_JUMPS = (
    "return_statement",
    "exit_statement",
    "throw_expression",
    "break_statement",
    "continue_statement",
)
_DECLARATIONS = (
    "function_definition",
    "class_declaration",
    "interface_declaration",
    "trait_declaration",
    "enum_declaration",
)
_DEEPEST = 100


class Guards:
    """For one file."""

    def __init__(self, root: Node, names: Names, conditions: Conditions) -> None:
        self._names, self._conditions = names, conditions
        self._ends: dict[Node, int] = {}
        self._labels = _labels(root) if b"goto" in (root.text or b"").lower() else []

    def can_reach(self, node: Node) -> bool:
        is_hoisted = False
        while parent := node.parent:
            is_hoisted = is_hoisted or self._is_hoisted(node, parent)
            if not is_hoisted and self._skips(parent, node) and not self._has_label(parent):
                return False
            node = parent
        return True

    def _has_label(self, node: Node) -> bool:
        """`goto` can jump past any guard."""
        return any(node.start_byte <= label < node.end_byte for label in self._labels)

    def _is_hoisted(self, node: Node, parent: Node) -> bool:
        """PHP declares these when it compiles the file, so a `return` above does not stop it."""
        if node.type not in _DECLARATIONS:
            return False
        if parent.parent and parent.parent.type != "namespace_definition":
            return False
        return not any(
            clause.type == "class_interface_clause"
            or any(self._conditions.lacks(each) for each in self._names.needed(name))
            for clause in node.children
            if clause.type in ("base_clause", "class_interface_clause")
            for name in parts(clause)
        )

    def _skips(self, parent: Node, child: Node) -> bool:
        """Whether the child never runs when the parent does."""
        field, holds = parent.child_by_field_name, self._conditions.holds
        match parent.type:
            case "if_statement" if child != field("condition"):
                is_body = child == field("body")
                return holds(field("condition")) is False if is_body else self._is_late(child)
            case "else_if_clause" | "while_statement" if child == field("body"):
                return holds(field("condition")) is False
            case "conditional_expression" if child != field("condition"):
                return holds(field("condition")) is (child == field("alternative"))
            case "binary_expression" if child == field("right"):
                sign = text(field("operator")).lower()
                return sign in AND + OR and holds(field("left")) is (sign in OR)
            case "switch_block" | "match_block":
                return child not in self._open_cases(parent)
        return parent.type in _BLOCKS and child.start_byte >= self._end(parent)

    def _is_late(self, clause: Node) -> bool:
        """Whether an `if` or `elseif` above this clause is sure to be taken."""
        statement = clause.parent
        assert statement
        return any(
            self._conditions.holds(each.child_by_field_name("condition"))
            for each in (statement, *statement.children_by_field_name("alternative"))
            if each.start_byte < clause.start_byte
        )

    def _open_cases(self, block: Node) -> list[Node]:
        """The cases of a `switch` or `match` that may run."""
        assert block.parent
        value, is_switch = self._conditions.value, block.type == "switch_block"
        subject = value(block.parent.child_by_field_name("condition"))
        fits: dict[Node, bool | None] = {}
        for case in parts(block):
            if "default" not in case.type:
                tests = parts(case)[:1] if is_switch else parts(parts(case)[0])
                sign = "==" if is_switch else "==="
                found = [compared(subject, sign, value(test)) for test in tests]
                is_late = True in fits.values()
                fits[case] = not is_late and (True in found or (None if None in found else False))
        cases, falls = [], False
        for case in parts(block):
            if falls or fits.get(case, True not in fits.values()) is not False:
                cases.append(case)
                falls = is_switch and not self._leaves(case)
        return cases

    def _end(self, block: Node, depth: int = 0) -> int:
        """Where the first statement that always leaves the block ends. Past the block if none."""
        if block not in self._ends:
            ends = (each.end_byte for each in parts(block) if self._leaves(each, depth + 1))
            self._ends[block] = next(ends, block.end_byte + 1)
        return self._ends[block]

    def _leaves(self, node: Node | None, depth: int = 0) -> bool:
        """Whether what follows this statement is never run after it."""
        if node is None or depth > _DEEPEST:
            return False
        field, holds = node.child_by_field_name, self._conditions.holds
        if node.type in _BLOCKS:
            return self._end(node, depth) <= node.end_byte
        match node.type:
            case "expression_statement" | "parenthesized_expression" if not node.has_error:
                return self._leaves(parts(node)[0], depth + 1)
            case "binary_expression":
                sign = text(field("operator")).lower()
                goes_on = sign in AND + OR and holds(field("left")) is (sign in AND)
                return goes_on and self._leaves(field("right"), depth + 1)
            case "if_statement":
                for branch in (node, *node.children_by_field_name("alternative")):
                    test, body = map(branch.child_by_field_name, ("condition", "body"))
                    taken = branch.type == "else_clause" or holds(test)
                    if taken is not False and not self._leaves(body, depth + 1):
                        return False
                    if taken:
                        return True
                return False
        word = text(node).lower() if node.type == "name" else called(node)
        return node.type in _JUMPS or word in ("die", "exit")


def _labels(root: Node) -> list[int]:
    found, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        waiting += node.named_children
        if node.type == "named_label_statement" and not node.has_error:
            found.append(node.start_byte)
    return found
