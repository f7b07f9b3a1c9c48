"""PHP source, through tree-sitter."""

import re

import tree_sitter_php
from tree_sitter import Language, Node, Parser

PHP = Language(tree_sitter_php.language_php())
_CURLY_OFFSET = re.compile(rb"(\$\w+(?:->\w+)*|\])\{([^{};\n]+)\}")


def parse(source: bytes) -> Node:
    """The grammar lacks the old `$text{0}`, so that is read as `$text[0]`, in the same place."""
    parser = Parser(PHP)
    root = parser.parse(source).root_node
    if root.has_error and (mended := _CURLY_OFFSET.sub(rb"\1[\2]", source)) != source:
        return parser.parse(mended).root_node
    return root


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Node) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if child.type != "comment"]


def arguments(call: Node) -> list[Node]:
    listed = call.child_by_field_name("arguments")
    return [parts(each)[-1] for each in parts(listed) if each.type == "argument"] if listed else []


def string(node: Node) -> str | None:
    """The value of a literal string that holds no variable."""
    if node.type not in ("string", "encapsed_string"):
        return None
    plain = all(part.type in ("string_content", "escape_sequence") for part in node.named_children)
    return text(node)[1:-1].replace("\\\\", "\\") if plain else None


def called(call: Node) -> str:
    """The lower-case name of the function in a plain call. Empty for any other node."""
    if call.type != "function_call_expression":
        return ""
    return text(call.child_by_field_name("function")).lower().removeprefix("\\")
