"""YAML as words, lists and mappings that know where they were written. An edit returns a copy."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import yaml

from bot.base import limits
from bot.base.limits import PastLimit, Unreadable
from bot.inputs.yaml.nodes import NULL, compose, pairs
from bot.inputs.yaml.traced import Text
from bot.model.rbac import Place


class Word(str):
    """A scalar. `written` is its text in the file, before any prefix or namespace. None if a step made it."""

    place: Place
    written: str | None
    source: str  # of a scalar with line breaks or quotes, the file's own text, which starts on the line of `place`

    def __new__(cls, text: str, place: Place, written: str | None = None, source: str = "") -> "Word":
        self = super().__new__(cls, text)
        self.place, self.written, self.source = place, written, source
        return self

    def renamed(self, text: str) -> "Word":
        return self if text == self else Word(text, self.place, self.written)


class Fields(dict[str, "Node"]):
    """A mapping. A key that was read from a file is a `Word`."""

    def __init__(self, place: Place, items: Iterable[tuple[str, "Node"]] = ()) -> None:
        super().__init__(items)
        self.place = place

    def with_field(self, key: str, value: "Node") -> "Fields":
        return Fields(self.place, [*self.items(), (key, value)])

    def without(self, key: str) -> "Fields":
        return Fields(self.place, [item for item in self.items() if item[0] != key])


Node: TypeAlias = Word | Fields | list["Node"] | None


def at(node: Node, *keys: str) -> Node:
    """Return what lies below these keys, or None."""
    for key in keys:
        node = node.get(key) if isinstance(node, Fields) else None
    return node


def word(node: Node, *keys: str) -> Word | None:
    """Return the scalar below these keys, unless it is absent or empty."""
    found = at(node, *keys)
    return found if isinstance(found, Word) and found else None


def text(node: Node, *keys: str) -> str:
    return word(node, *keys) or ""


def is_true(node: Node, *keys: str) -> bool:
    return text(node, *keys).lower() in ("true", "yes", "on", "y")


def items(node: Node, *keys: str) -> list[Node]:
    found = at(node, *keys)
    return found if isinstance(found, list) else []


def words(node: Node, *keys: str) -> list[Word]:
    return [item for item in items(node, *keys) if isinstance(item, Word) and item]


def mappings(node: Node, *keys: str) -> list[Fields]:
    return [item for item in items(node, *keys) if isinstance(item, Fields)]


def fault(reason: str, place: Place) -> Unreadable:
    return Unreadable(reason, place.line, place.path)


def check_depth(path: Sequence[str], place: Place) -> None:
    if len(path) > limits.YAML_DEPTH:
        raise PastLimit(f"this path is deeper than the limit of {limits.YAML_DEPTH} levels", place.line, place.path)


def updated(node: Node, path: Sequence[str], change: Callable[[Node], Node], create: Place | None = None) -> Node:
    """Return the node with `change` applied below a path of keys, in every entry of each list on the way.

    An absent field is left so, unless `create` gives the place for the mappings that lead to it.
    """
    if not path:
        return change(node)
    if isinstance(node, list):
        entries = [updated(entry, path, change, create) for entry in node]
        return node if all(new is old for new, old in zip(entries, node, strict=True)) else entries
    if node is None and create:
        node = Fields(create)
    if not isinstance(node, Fields) or (node.get(path[0]) is None and not create):
        return node
    inner = updated(node.get(path[0]), path[1:], change, create)
    return node if inner is node.get(path[0]) else node.with_field(path[0], inner)


def parse(path: str, content: str, first_line: int = 1) -> list[Node]:
    """Return the documents of a file, or of a part of it that starts on `first_line`."""
    return _parse(content, lambda node: Place(path, first_line + node.start_mark.line), Place(path, first_line))


def parse_rendered(output: Text) -> list[Node]:
    """Return the documents that a template printed, each value with the line that it comes from."""
    if not output:
        return []
    last = len(output) - 1
    return _parse(output, lambda node: output.spot_at(min(node.start_mark.index, last)).place, output.spot_at(0).place)


def parse_inline(scalar: Word) -> list[Node]:
    """Return the documents that are written inside a scalar, each value with its line in the outer file."""
    path, line = scalar.place
    if scalar.source.startswith("|"):
        return parse(path, scalar, line + 1)
    cursor = 0

    # Folding and escapes lose the lines, so each word is looked for in the file's own text, in order.
    def locate(node: yaml.Node) -> Place:
        nonlocal cursor, line
        first = _first_scalar(node)
        found = scalar.source.find(first.value, cursor, cursor + len(first.value) + 1000) if first else -1
        if first and found >= 0:
            line += scalar.source.count("\n", cursor, found)
            cursor = found
        return Place(path, line)

    return _parse(scalar, locate, scalar.place)


def _first_scalar(node: yaml.Node) -> yaml.ScalarNode | None:
    while isinstance(node, yaml.CollectionNode) and node.value:
        node = node.value[0][0] if isinstance(node, yaml.MappingNode) else node.value[0]
    return node if isinstance(node, yaml.ScalarNode) else None


def _parse(content: str, locate: Callable[[yaml.Node], Place], start: Place) -> list[Node]:
    def scalar(node: yaml.ScalarNode) -> Word:
        is_one_plain_line = not node.style and node.start_mark.line == node.end_mark.line
        source = "" if is_one_plain_line else content[node.start_mark.index : node.end_mark.index]
        return Word(node.value, locate(node), node.value, source)

    def convert(node: yaml.Node) -> Node:
        if isinstance(node, yaml.MappingNode):
            return Fields(locate(node), [(scalar(key), convert(value)) for key, value in pairs(node).values()])
        if isinstance(node, yaml.SequenceNode):
            return [convert(item) for item in node.value]
        return scalar(node) if isinstance(node, yaml.ScalarNode) and node.tag != NULL else None

    if content.lstrip().startswith(("{", "[")):  # Unlike YAML, JSON may be indented with tabs.
        content = content.replace("\t", " ")
    try:
        return [document for document in map(convert, compose(content)) if document is not None]
    except Unreadable as error:
        raise type(error)(str(error), start.line + error.line - 1, start.path) from None
