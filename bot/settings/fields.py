"""Reads YAML nodes as mappings, choices, text and paths, and words what is wrong with them."""

import posixpath
from collections.abc import Collection, Iterable

import yaml
from yaml.constructor import SafeConstructor

from bot.base.prose import code, series
from bot.base.spelling import nearest
from bot.inputs.yaml.nodes import pairs


class FieldReader:
    """Each method returns what it could read, or an empty value, and adds any mistake to `problems`."""

    def __init__(self) -> None:
        self.problems: list[tuple[int, str]] = []  # a line, and a message

    def path(self, node: yaml.Node, key: str) -> str:
        written = self.text(node, key)
        path = posixpath.normpath(written.replace("\\", "/")).strip("/") if written else ""
        if written and (written.startswith("!") or path.split("/")[0] in ("", ".", "..")):
            self.refuse(node, f"{code(written)} is not a path below the repository's root. Write one like `deploy/ci`.")
            return ""
        return path

    def mapping(self, node: yaml.Node | None, owner: str, noun: str, keys: Collection[str]) -> dict[str, yaml.Node]:
        if node is None or is_empty(node):
            return {}
        if not isinstance(node, yaml.MappingNode):
            self.refuse(node, f"{owner} must hold `key: value` lines, with keys such as {_options(keys, 3)}.")
            return {}
        seen: set[str] = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self.refuse(key, f"A {noun} must be one word. Use {_options(keys)}.")
            elif key.value in seen:
                self.refuse(key, f"{code(key.value)} is given twice. Merge the two.")
            else:
                seen.add(key.value)
        fields = pairs(node)
        for name, (key, _) in fields.items():
            if name not in keys:
                self.refuse(key, f"{code(name)} is not a {noun}. {_suggestion(name, keys)}")
        return {name: value for name, (_, value) in fields.items() if name in keys}

    def choice(self, node: yaml.Node | None, key: str, options: Collection[str]) -> str:
        if node is None:
            return ""
        if not isinstance(node, yaml.ScalarNode) or is_empty(node):
            self.refuse(node, f"{code(key)} needs one value. Use {_options(options)}.")
            return ""
        if node.value not in options:
            self.refuse(node, f"{code(node.value)} is not a value of {code(key)}. {_suggestion(node.value, options)}")
        return str(node.value)

    def flag(self, node: yaml.Node | None, key: str) -> bool:
        """Return a YAML boolean, in any of its spellings. An absent one is false."""
        if isinstance(node, yaml.ScalarNode) and node.value.lower() in SafeConstructor.bool_values:
            return SafeConstructor.bool_values[node.value.lower()]
        self.choice(node, key, ("true", "false"))
        return False

    def words(self, node: yaml.Node | None, key: str) -> tuple[str, ...]:
        entries = entries_of(node)
        if node is not None and not entries:
            self.refuse(node, f"{code(key)} is empty. Fill it in, or remove it to accept any.")
        return tuple(self.text(entry, key) for entry in entries)

    def text(self, node: yaml.Node | None, key: str) -> str:
        if node is None:
            return ""
        if not isinstance(node, yaml.ScalarNode):
            self.refuse(node, f"{code(key)} needs text here. If the text holds a colon or a bracket, quote it.")
            return ""
        if is_empty(node):
            self.refuse(node, f"{code(key)} is empty. Fill it in.")
            return ""
        return " ".join(node.value.split())

    def refuse(self, node: yaml.Node, message: str) -> None:
        self.problems.append((node.start_mark.line + 1, message))


def is_empty(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and (node.tag.endswith(":null") or not node.value.strip())


def entries_of(node: yaml.Node | None) -> list[yaml.Node]:
    """A single entry may stand for a list of one."""
    if node is None or is_empty(node):
        return []
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def _options(options: Iterable[str], most: int = 20) -> str:
    return series(map(code, list(options)[:most]), "or", most)


def _suggestion(word: str, options: Collection[str]) -> str:
    near = nearest(word.lower(), options)
    return f"Did you mean {code(near)}?" if near else f"Use {_options(options)}."
