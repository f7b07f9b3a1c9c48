"""The PHP that declares routes: literals, and chains of calls."""

from collections.abc import Iterator

from tree_sitter import Node

from pipeline.code.parser import arguments, parse, string, text

__all__ = ["CALLS", "arguments", "at_each", "chain", "parse", "text", "value"]

CALLS = ("scoped_call_expression", "member_call_expression")


def at_each(root: Node, source: bytes, word: bytes) -> Iterator[Node]:
    """The smallest node around each place where the word stands."""
    at = source.find(word)
    while at >= 0:
        if node := root.named_descendant_for_byte_range(at, at + len(word)):
            yield node
        at = source.find(word, at + len(word))


def value(node: Node | None) -> object:
    """A literal string, list or dict. None for anything that would have to be run."""
    if node is None:
        return None
    if node.type in ("string", "encapsed_string"):
        return string(node)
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
