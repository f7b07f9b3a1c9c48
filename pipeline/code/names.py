"""What a name in PHP source stands for: its kind, and its full name under namespaces and `use`."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from tree_sitter import Node

from pipeline import assets
from pipeline.code.parser import arguments, called, parts, string, text

Kind = Literal["function", "class", "constant"]
NAMES = ("name", "qualified_name", "relative_name")
_DECLARATIONS: dict[str, Kind] = {
    "function_definition": "function",
    "class_declaration": "class",
    "interface_declaration": "class",
    "trait_declaration": "class",
    "enum_declaration": "class",
    "const_element": "constant",
}
_DECLARING_CALLS: dict[tuple[str, int], Kind] = {
    ("define", 0): "constant",
    ("class_alias", 1): "class",
}
_IMPORTS: dict[str, Kind] = {"function": "function", "const": "constant"}
_NEEDS_CLASS = ("object_creation_expression", "base_clause", "class_interface_clause")
_STATIC_ACCESS = (
    "scoped_call_expression",
    "scoped_property_access_expression",
    "class_constant_access_expression",
)
# A name directly in one of these is never looked up, or may be missing without an error.
_HARMLESS = (
    "attribute",
    "dynamic_variable_name",
    "goto_statement",
    "named_label_statement",
    "named_type",
    "namespace_name",
    "namespace_use_clause",
    "use_as_clause",
    "use_declaration",
    "use_instead_of_clause",
    "variable_name",
)


class Symbol(NamedTuple):
    kind: Kind
    name: str


def symbol(kind: Kind, name: str) -> Symbol:
    """Equal for all spellings of a name. Only a constant's last part minds upper and lower case."""
    space, slash, last = name.removeprefix("\\").rpartition("\\")
    return Symbol(kind, space.lower() + slash + (last if kind == "constant" else last.lower()))


class _Space(NamedTuple):
    start: int
    prefix: str
    imports: dict[Symbol, str]


class Names:
    """The namespaces and imports of one file."""

    def __init__(self, root: Node) -> None:
        self._spaces = [_Space(0, "", {})]
        self._read(root)

    def _read(self, block: Node) -> None:
        for node in block.named_children:
            if node.type == "namespace_definition":
                name = text(node.child_by_field_name("name"))
                self._spaces.append(_Space(node.start_byte, name and name + "\\", {}))
                if body := node.child_by_field_name("body"):
                    self._read(body)
            elif node.type == "namespace_use_declaration":
                self._spaces[-1].imports.update(_imports(node))

    def _space(self, node: Node) -> _Space:
        return next(each for each in reversed(self._spaces) if each.start <= node.start_byte)

    def imports(self) -> Iterator[tuple[str, Symbol]]:
        """Each short name that `use` brings in, and what it stands for."""
        for space in self._spaces:
            for short, full in space.imports.items():
                yield short.name, symbol(short.kind, full)

    def meanings(self, kind: Kind, node: Node) -> list[Symbol]:
        """What PHP looks for, in order. Functions and constants fall back to the global one."""
        space, name = self._space(node), text(node)
        first, slash, rest = name.partition("\\")
        if not first:
            return [symbol(kind, name)]
        if node.type == "relative_name":
            return [symbol(kind, space.prefix + rest)]
        if imported := space.imports.get(symbol("class" if slash else kind, first)):
            return [symbol(kind, imported + slash + rest)]
        own = symbol(kind, space.prefix + name)
        falls_back = space.prefix and not slash and kind != "class"
        return [own, symbol(kind, name)] if falls_back else [own]

    def declared(self, node: Node) -> Symbol | None:
        """What this name or string declares."""
        if (value := string(node)) is not None:
            call, place, _ = _as_argument(node)
            kind = _DECLARING_CALLS.get((call, place))
            return symbol(kind, value) if kind else None
        parent = node.parent
        if parent is None or parent.type not in _DECLARATIONS:
            return None
        if node != (parent.child_by_field_name("name") or parts(parent)[0]):
            return None
        holder = parent.parent.parent if parent.parent else None
        if parent.type == "const_element" and holder and holder.type.endswith("declaration_list"):
            return None
        return symbol(_DECLARATIONS[parent.type], self._space(node).prefix + text(node))

    def needed(self, node: Node) -> list[Symbol]:
        """The meanings of this name or string, if PHP fails here when none of them exists."""
        if (value := string(node)) is not None:
            call, place, count = _as_argument(node)
            if assets.table("code")["callbacks"].get(call) not in (place, place - count):
                return []
            owner, is_method, _ = value.partition("::")
            return [symbol("class" if is_method else "function", owner)]
        kind = _kind_needed(node) if node.type in NAMES else None
        return self.meanings(kind, node) if kind else []


def _imports(declaration: Node) -> Iterator[tuple[Symbol, str]]:
    group = declaration.child_by_field_name("body")
    prefix = text(parts(declaration)[0]) + "\\" if group else ""
    clauses = [each for each in parts(group or declaration) if each.type == "namespace_use_clause"]
    for clause in clauses:
        # In `use function a, b;` the grammar gives the word `function` to the first clause alone.
        worded = (declaration, clause if group else clauses[0])
        words = (child.type for node in worded for child in node.children)
        kind: Kind = next((_IMPORTS[word] for word in words if word in _IMPORTS), "class")
        full = prefix + text(parts(clause)[0])
        short = text(clause.child_by_field_name("alias")) or full.rpartition("\\")[2]
        yield symbol(kind, short), full


def _as_argument(node: Node) -> tuple[str, int, int]:
    """The function that is given this node, the node's place, and the number of arguments."""
    call = node.parent.parent.parent if node.parent and node.parent.parent else None
    given = arguments(call) if call else []
    return (called(call), given.index(node), len(given)) if call and node in given else ("", 0, 0)


def _kind_needed(node: Node) -> Kind | None:
    parent = node.parent
    if parent is None or parent.type in _HARMLESS:
        return None
    before = node.prev_sibling.type if node.prev_sibling else ""
    if parent.type in _NEEDS_CLASS or before == "new":
        return "class"
    if parent.type in _STATIC_ACCESS and node == parent.children[0]:
        is_constant = parent.type == "class_constant_access_expression"
        return None if is_constant and text(parent.children[-1]).lower() == "class" else "class"
    if before in ("::", "->", "?->", "instanceof", "function"):
        return None
    if node == parent.child_by_field_name("name") and before != "{":
        return None
    if parent.type == "const_element" and not before:
        return None
    if node == parent.child_by_field_name("function"):
        return "function"
    if parent.type == "ERROR" and text(node.next_sibling).startswith("("):
        return "function"
    return None if _is_key_in_string(parent) else "constant"


def _is_key_in_string(node: Node) -> bool:
    """In "$row[KEY]" the key is a string. In "{$row[KEY]}" it is a constant."""
    return (
        node.type == "subscript_expression"
        and node.parent is not None
        and node.parent.type in ("encapsed_string", "heredoc_body", "shell_command_expression")
        and (node.prev_sibling is None or node.prev_sibling.type != "{")
    )
