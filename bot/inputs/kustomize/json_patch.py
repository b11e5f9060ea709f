"""JSON patches (RFC 6902), as the library that kustomize uses applies them."""

import re
from collections.abc import Callable, Sequence

from bot.base.prose import code
from bot.inputs.kustomize.nodes import Fields, Node, Word, at, check_depth, fault, text
from bot.inputs.kustomize.state import Budget

_INDEX = re.compile(r"-?\d{1,9}")


class _NoSuchPath(Exception):
    """The operation names a field or an entry that the document does not have."""


def applied(document: Node, operation: Fields, budget: Budget) -> Node:
    """Return the document after one operation. Raises `Unreadable` where kustomize would stop."""
    try:
        return _apply(document, operation, budget)
    except _NoSuchPath:
        step = f"{code(text(operation, 'op'))} at {code(text(operation, 'path'))}"
        raise fault(f"this patch cannot {step}, which the object does not have", operation.place) from None


def _apply(document: Node, operation: Fields, budget: Budget) -> Node:
    verb, path = text(operation, "op"), _pointer(operation, "path")
    value = at(operation, "value")
    if verb in ("add", "replace") and isinstance(value, Fields) and path[-2:-1] == ["rules"]:
        value = Fields(operation.place, value.items())  # A rule's comment stands above the operation that adds it.
    if verb == "test":
        if _get(document, path) != value:
            raise fault(f"this patch's `test` of {code(text(operation, 'path'))} fails", operation.place)
        return document
    if verb in ("copy", "move"):
        source = _pointer(operation, "from")
        value = _get(document, source)
        budget.spend_on_copy(value)
        if verb == "move":
            document = _edit(document, source, _remove)
        verb = "add"
    if verb == "remove":
        return _edit(document, path, _remove)
    if verb not in ("add", "replace"):
        raise fault(f"a JSON patch has no operation {code(verb)}", operation.place)
    if not path and verb == "replace":
        return value
    put = _add if verb == "add" else _replace
    return _edit(document, path, lambda parent, key: put(parent, Word(key, operation.place, key), value))


def _pointer(operation: Fields, field: str) -> list[str]:
    parts = text(operation, field).split("/")[1:]
    check_depth(parts, operation.place)
    return [part.replace("~1", "/").replace("~0", "~") for part in parts]


def _index(key: str, size: int) -> int:
    """A negative index counts from the end."""
    if not _INDEX.fullmatch(key) or not -size <= int(key) < size:
        raise _NoSuchPath
    return int(key) % size


def _get(node: Node, path: Sequence[str]) -> Node:
    for key in path:
        if isinstance(node, list):
            node = node[_index(key, len(node))]
        elif isinstance(node, Fields):
            node = node.get(key)
        else:
            raise _NoSuchPath
    return node


def _edit(node: Node, path: Sequence[str], change: Callable[[Fields | list[Node], str], Node]) -> Node:
    if not path or not isinstance(node, Fields | list):
        raise _NoSuchPath
    if len(path) == 1:
        return change(node, path[0])
    return _replace(node, path[0], _edit(_get(node, path[:1]), path[1:], change))


def _add(parent: Fields | list[Node], key: str, value: Node) -> Node:
    if isinstance(parent, Fields):
        return parent.with_field(key, value)
    index = len(parent) if key == "-" else _index(key, len(parent) + 1)
    return [*parent[:index], value, *parent[index:]]


def _replace(parent: Fields | list[Node], key: str, value: Node) -> Node:
    """Unlike the RFC, the library lets `replace` add a field."""
    if isinstance(parent, Fields):
        return parent.with_field(key, value)
    index = _index(key, len(parent))
    return [*parent[:index], value, *parent[index + 1 :]]


def _remove(parent: Fields | list[Node], key: str) -> Node:
    if isinstance(parent, list):
        index = _index(key, len(parent))
        return [*parent[:index], *parent[index + 1 :]]
    if key not in parent:
        raise _NoSuchPath
    return parent.without(key)
