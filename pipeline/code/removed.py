"""Finds unguarded uses of the functions, classes and constants that the new PHP has lost."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path

import msgspec
from tree_sitter import Node

from pipeline import assets, pattern
from pipeline.code import parser
from pipeline.code.conditions import Conditions, NewPhp
from pipeline.code.files import checked
from pipeline.code.guards import Guards
from pipeline.code.names import NAMES, Kind, Names, Symbol, symbol
from pipeline.code.symbols import Symbols
from pipeline.workspace import sealed
from pipeline.workspace.tree import Tree

# PCRE limits the size of a pattern, so it holds only this many letters of each name.
_LETTERS = 10
_LABELS: dict[Kind, str] = {"function": "{}()", "class": "class {}", "constant": "{}"}


class _Facts(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """What one file says of the lost names."""

    uses: list[tuple[int, list[Symbol]]] = []  # a line, and the meanings of a name in it
    declared: list[Symbol] = []
    taken_as_missing: list[Symbol] = []  # its guards hold only if the app does not define these


_Memo = dict[bytes, _Facts | None]


def uses(
    files: Tree, read: Callable[[bytes], bytes], old: Symbols, new: Symbols, php: str, memo: Path
) -> list[tuple[bytes, int, str]]:
    """The path, line and message of each use, in order.

    `files` is the whole app, `read` gives the content at a path, and `php` is the new full version.
    """
    spellings, has = _spellings(old), frozenset(_spellings(new))
    lost = frozenset(spellings.keys() - has)
    if not lost:
        return []
    reader = _Reader(NewPhp(php, has, lost, frozenset(new.extensions.lower().split())))
    key = sealed.digest(old, new, php, _rules())
    known: _Memo = sealed.load(memo, _Memo, key) or {}
    seen: _Memo = {}

    def facts(path: bytes, supplied: frozenset[Symbol] = frozenset()) -> _Facts | None:
        name = files[path].content + (sealed.digest(sorted(supplied)).encode() if supplied else b"")
        if name not in seen:
            seen[name] = known[name] if name in known else reader.facts(read(path), supplied)
        return seen[name]

    by_path = {path: found for path in checked(files) if (found := facts(path))}
    declared = frozenset(name for found in by_path.values() for name in found.declared)
    version = ".".join(php.split(".")[:2])
    findings = set()
    for path, found in by_path.items():
        if supplied := declared.intersection(found.taken_as_missing):
            found = facts(path, supplied) or found
        for line, meanings in found.uses:
            if declared.isdisjoint(meanings):
                label = _LABELS[meanings[-1].kind].format(spellings[meanings[-1]])
                findings.add((path, line, f"{label} is not in PHP {version}"))
    if seen.keys() != known.keys():
        sealed.save(memo, seen, key)
    return sorted(findings)


def _rules() -> list[bytes]:
    """What another release of hopgate found is not trusted."""
    sources = [*sorted(Path(__file__).parent.glob("*.py")), assets.CONFIGS / "code.toml"]
    return [path.read_bytes() for path in sources]


def _spellings(symbols: Symbols) -> dict[Symbol, str]:
    kinds: dict[Kind, str] = {
        "function": symbols.functions,
        "class": symbols.classes,
        "constant": symbols.constants,
    }
    return {symbol(kind, name): name for kind, names in kinds.items() for name in names.split()}


class _Reader:
    def __init__(self, php: NewPhp) -> None:
        self._php = php
        self._words = _Words(php.lost)

    def facts(self, source: bytes, supplied: frozenset[Symbol]) -> _Facts | None:
        """None for a file that does not mention a lost name. Such a file is not parsed."""
        spans = self._words.spans(source)
        if not spans:
            return None
        root = parser.parse(source)
        names = Names(root)
        lost = self._php.lost
        if aliases := [Symbol(full.kind, short) for short, full in names.imports() if full in lost]:
            spans += _Words(aliases).spans(source)
        conditions = Conditions(self._php, names, supplied)
        guards = Guards(root, names, conditions)
        used, declared = [], []
        for node in _mentions(root, spans):
            if (name := names.declared(node)) and guards.can_reach(node):
                declared.append(name)
            meanings = names.needed(node)
            if meanings and meanings[-1] in lost and guards.can_reach(node):
                used.append((source.count(b"\n", 0, node.start_byte) + 1, meanings))
        return _Facts(used, declared, sorted(conditions.taken_as_missing))


class _Words:
    """Finds the last parts of some names in source, fast."""

    def __init__(self, names: Iterable[Symbol]) -> None:
        words = {(name.kind, name.name.rpartition("\\")[2].lower()) for name in names}
        self._all = {word.encode() for _, word in words}
        functions = _any_of(word for kind, word in words if kind == "function")
        others = _any_of(word for kind, word in words if kind != "function")
        # `each` and `split` are common in comments, so what follows a function counts too.
        as_function = r"""(?=\s*(?:[('"\#]|/[*/]|as\b))"""
        self._pattern = pattern.compiled(
            rf"(?i)\b(?<!\$|->)(?:{functions}\b{as_function}|{others}\b)"
        )

    def spans(self, source: bytes) -> list[tuple[int, int]]:
        found = self._pattern.spans(source)
        return [(start, end) for start, end in found if source[start:end].lower() in self._all]


def _any_of(words: Iterable[str], depth: int = 0) -> str:
    """A pattern shaped as a tree of letters, which PCRE matches much faster than a list."""
    if depth == _LETTERS:
        return r"\w*+"
    branches = [
        letter and pattern.literal(letter.encode()) + _any_of(group, depth + 1)
        for letter, group in groupby(sorted(words), lambda word: word[depth : depth + 1])
    ]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches) or '(*FAIL)'})"


def _mentions(root: Node, spans: list[tuple[int, int]]) -> Iterator[Node]:
    """The whole name or string at each span."""
    for start, end in sorted(set(spans)):
        node = root.named_descendant_for_byte_range(start, end)
        if node and node.parent and (node.type == "string_content" or node.parent.type in NAMES):
            node = node.parent
        if node:
            yield node
