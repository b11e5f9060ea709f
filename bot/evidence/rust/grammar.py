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
    return [child for child in node.named_children if child.type not in COMMENTS] if node else []


def path_of(node: Node | None) -> Path:
    return type_of(node).path


def type_of(node: Node | None, depth: int = 0) -> Type:
    if node is None or depth > _TYPE_DEPTH:
        return Type()
    kind, field = node.type, node.child_by_field_name
    if kind in _NAMES:
        name = text(node)
        return Type() if name == "_" else Type((name,))
    if kind in ("scoped_identifier", "scoped_type_identifier"):
        prefix = field("path")
        outer = type_of(prefix, depth + 1).path
        return Type() if prefix and not outer else Type((*outer, text(field("name"))))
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
        # `impl Future<Output = T>` stands for T. Any other trait says nothing of the type behind it.
        trait = type_of(field("trait"), depth + 1)
        return trait.arguments[0] if trait.arguments and trait.path[-1:] and trait.path[-1] in _CARRIERS else Type()
    return Type()


def type_arguments(node: Node | None, depth: int = 0) -> tuple[Type, ...]:
    return tuple(type_of(part, depth + 1) for part in children(node) if part.type != "lifetime")
