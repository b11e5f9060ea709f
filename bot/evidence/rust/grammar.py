"""The tree-sitter parser, and types and paths as it gives them."""

from functools import cache

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

from bot.evidence.rust.budget import Budget
from bot.evidence.rust.ir import TUPLE, Path, Type

COMMENTS = frozenset({"line_comment", "block_comment"})
_TYPE_DEPTH = 20
_NAMES = frozenset({"identifier", "type_identifier", "primitive_type", "self", "super", "crate"})
_CARRIERS = frozenset({"Future", "TryFuture", "Stream", "Iterator", "IntoIterator", "AsRef", "Into", "Borrow", "Deref"})


def parse(source: bytes, budget: Budget) -> Node:
    # The lexer reads to the end of the file for each raw string or comment that is left open.
    """Return the root of the syntax tree, and charge the budget for it."""
    openings = source.count(b'#"') + source.count(b"/*")
    budget.spend(10 + len(source) // 16 + openings * len(source) // 2048)
    root = Parser(_language()).parse(source).root_node
    budget.spend(root.descendant_count // 2)
    return root


@cache
def _language() -> Language:
    return Language(tree_sitter_rust.language())


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def children(node: Node | None) -> list[Node]:
    """Return the named children, less comments."""
    return [child for child in node.named_children if child.type not in COMMENTS] if node else []


def path_of(node: Node | None) -> Path:
    return type_of(node).path


def type_of(node: Node | None, depth: int = 0) -> Type:
    """Return the type that a node spells, or `Type()` for one that is not known."""
    if node is None or depth > _TYPE_DEPTH:
        return Type()
    kind, field = node.type, node.child_by_field_name
    if kind in _NAMES:
        name = text(node)
        return Type() if name == "_" else Type((name,))
    if kind in ("scoped_identifier", "scoped_type_identifier"):
        return _scoped_type(node, depth)
    if kind in ("generic_type", "generic_type_with_turbofish"):
        return Type(type_of(field("type"), depth + 1).path, type_arguments(field("type_arguments"), depth))
    if kind in ("reference_type", "pointer_type", "type_binding", "qualified_type"):
        return type_of(field("type"), depth + 1)
    if kind == "array_type":
        return type_of(field("element"), depth + 1)
    if kind == "tuple_type" and node.child_count == 3:  # only brackets, as in `&(impl A + B)`
        return type_of(node.child(1), depth + 1)
    if kind == "tuple_type":
        return Type(TUPLE, tuple(type_of(part, depth + 1) for part in children(node)))
    if kind in ("bounded_type", "bracketed_type"):
        return type_of(children(node)[0], depth + 1)
    if kind in ("abstract_type", "dynamic_type"):
        return _carried_type(type_of(field("trait"), depth + 1))
    return Type()


def _scoped_type(node: Node, depth: int) -> Type:
    """Return the type of `a::b::C`. It is not known when what comes before the last `::` is not."""
    prefix = node.child_by_field_name("path")
    outer = type_of(prefix, depth + 1).path
    if prefix and not outer:
        return Type()
    return Type((*outer, text(node.child_by_field_name("name"))))


def _carried_type(trait: Type) -> Type:
    """Return T for `impl Future<Output = T>` and its like. Any other trait says nothing of the type behind it."""
    if trait.arguments and trait.path and trait.path[-1] in _CARRIERS:
        return trait.arguments[0]
    return Type()


def type_arguments(node: Node | None, depth: int = 0) -> tuple[Type, ...]:
    return tuple(type_of(part, depth + 1) for part in children(node) if part.type != "lifetime")
