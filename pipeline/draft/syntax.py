"""PHP source, through tree-sitter."""

from collections.abc import Iterator

import tree_sitter_php
from tree_sitter import Language, Node, Parser

_PHP = Language(tree_sitter_php.language_php())
_parser = Parser(_PHP)
CALLS = ("scoped_call_expression", "member_call_expression")


def parse(source: bytes) -> Node:
    return _parser.parse(source).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def at_each(root: Node, source: bytes, word: bytes) -> Iterator[Node]:
    """The smallest node around each place where the word stands."""
    at = source.find(word)
    while at >= 0:
        if node := root.named_descendant_for_byte_range(at, at + len(word)):
            yield node
        at = source.find(word, at + len(word))


def arguments(call: Node) -> list[Node]:
    listed = call.child_by_field_name("arguments")
    return (
        [each.named_children[-1] for each in listed.named_children if each.type == "argument"]
        if listed
        else []
    )


def value(node: Node | None) -> object:
    """A literal string, list or dict. None for anything that would have to be run."""
    if node is None:
        return None
    if node.type in ("string", "encapsed_string"):
        plain = all(
            part.type in ("string_content", "escape_sequence") for part in node.named_children
        )
        return text(node)[1:-1].replace("\\\\", "\\") if plain else None
    if node.type == "binary_expression" and text(node.child_by_field_name("operator")) == ".":
        left, right = (value(node.child_by_field_name(side)) for side in ("left", "right"))
        return left + right if isinstance(left, str) and isinstance(right, str) else None
    if node.type != "array_creation_expression":
        return None
    items = [
        each.named_children
        for each in node.named_children
        if each.type == "array_element_initializer"
    ]
    if any(len(item) == 2 for item in items):
        return {str(value(item[0])): value(item[1]) for item in items if len(item) == 2}
    return [value(item[0]) for item in items if item]


def chain(call: Node) -> tuple[str, list[tuple[str, list[Node]]]]:
    """`A::b(1)->c(2)` as "A" and each call's lower-case name and arguments, in order."""
    calls = []
    node: Node | None = call
    while node is not None and node.type in CALLS:
        calls.append((text(node.child_by_field_name("name")).lower(), arguments(node)))
        node = node.child_by_field_name("object") or node.child_by_field_name("scope")
    return text(node), calls[::-1]
