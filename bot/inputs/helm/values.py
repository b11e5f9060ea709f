"""Values: read from YAML with their origin, merged as Helm merges them, and set as `--set` sets them."""

import re
from typing import Any

import yaml

from bot.base.limits import Unreadable
from bot.inputs.helm.data import Items, Map
from bot.inputs.yaml.nodes import NULL, compose, pairs
from bot.inputs.yaml.traced import Spot, Text, of_file, realign

_BOOLEANS = {"tag:yaml.org,2002:bool"}
_NUMBERS = {"tag:yaml.org,2002:int", "tag:yaml.org,2002:float"}
_ASSIGNMENT = re.compile(r"((?:\\.|[^=,\\])+)=(\{(?:\\.|[^}\\])*\}|(?:\\.|[^,\\])*)(?:,|\Z)", re.DOTALL)
_KEY_PART = re.compile(r"\[(\d{1,4})\]|((?:\\.|[^.\[\\])+)", re.DOTALL)


def load(text: Text, path: str | None, values_file: bool = False) -> Any:
    """The first YAML document in the text, under the name `path`. Its strings keep their origin."""

    def string(node: yaml.Node, name: str | None, entry: int) -> Text:
        source = text.cut(node.start_mark.index, node.end_mark.index)
        if source != node.value:
            source = _locate(node, source)
        if values_file:
            source.spans = [(at, Spot(*spot[:3], name, entry), stamp) for at, spot, stamp in source.spans]
        return source

    def build(node: yaml.Node, name: str | None, entry: int) -> Any:
        if isinstance(node, yaml.MappingNode):
            mapping = Map(path=name)
            for key, value in pairs(node).values():
                mapping[string(key, name, entry)] = build(value, name and f"{name}.{key.value}", entry)
            return mapping
        if isinstance(node, yaml.SequenceNode):
            items = Items(path=name)
            for index, item in enumerate(node.value):
                line = item.start_mark.line + 1 if isinstance(item, yaml.MappingNode) else entry
                items.append(build(item, name and f"{name}.{index}", line))
            return items
        plain = not getattr(node, "style", None)
        if node.tag == NULL:
            return None
        if node.tag in _BOOLEANS or (plain and node.value in ("y", "Y", "n", "N")):
            return node.value.lower() in ("true", "yes", "on", "y")
        if node.tag in _NUMBERS and re.fullmatch(r"[-+]?\d*\.?\d+(?:e[-+]\d+)?", node.value):
            return float(node.value)  # Helm reads values through JSON, so every number is a float.
        return string(node, name, entry)

    documents = compose(text)
    return build(documents[0], path, 0) if documents else None


def _locate(node: yaml.Node, source: Text) -> Text:
    """Return the value of a quoted, folded or block scalar, traced to its source."""
    found = source.find(node.value)
    if found >= 0:
        return source.cut(found, found + len(node.value))
    start = source.find("\n") + 1 if getattr(node, "style", "") in ("|", ">") else 0
    body = source.cut(start, len(source))
    return realign(node.value, [body], body.spans[0][1:])


def load_file(path: str, content: str, name: str = ".Values") -> Map:
    """Return the mapping in a values file or a Chart.yaml."""
    try:
        values = load(of_file(path, content), name, values_file=True)
    except Unreadable as error:
        raise Unreadable(str(error), error.line, path) from None
    if values is not None and not isinstance(values, Map):
        raise Unreadable("it must be a mapping of names to values", 1, path)
    return values or Map(path=name)


def overlay(defaults: Any, given: Any, path: str) -> Any:
    """A copy of `defaults` with `given` on top, named `path`. A null deletes a default; a list replaces one."""
    if isinstance(given, list):
        return Items((overlay(None, item, f"{path}.{index}") for index, item in enumerate(given)), path)
    if not isinstance(given, dict):
        return given
    defaults = defaults if isinstance(defaults, dict) else {}
    merged = Map(
        {key: overlay(None, value, f"{path}.{key}") for key, value in defaults.items() if key not in given}, path
    )
    for key, value in given.items():
        if value is not None or key not in defaults:
            merged[key] = overlay(defaults.get(key), value, f"{path}.{key}")
    return merged


def layer(lower: Map, upper: Map) -> Map:
    """Two sets of user values as one. Unlike `overlay`, it keeps a null, which still has a default to delete."""
    merged = Map(lower)
    for key, value in upper.items():
        below = lower.get(key)
        merged[key] = layer(below, value) if isinstance(below, Map) and isinstance(value, Map) else value
    return merged


def assign(values: Map, expression: str) -> None:
    """Apply one `--set`, as in `a.b=1,c[0].d=x,e={p,q}`."""
    position = 0
    while position < len(expression):
        found = _ASSIGNMENT.match(expression, position)
        keys = [int(i) if i else _unescape(key) for i, key in _KEY_PART.findall(found[1])] if found else []
        if not found or not keys or isinstance(keys[0], int):
            raise ValueError(f"--set {expression}: expected NAME=VALUE")
        position = found.end()
        value: Any = _typed(found[2])
        if found[2].startswith("{") and found[2].endswith("}"):
            value = Items(map(_typed, re.split(r"(?<!\\),", found[2][1:-1])))
        _put(values, keys, value)


def _put(container: Any, keys: list[Any], value: Any) -> Any:
    """Return the container with the value set below these keys. Missing lists and dicts are made."""
    if not keys:
        return value
    key, *rest = keys
    if isinstance(key, int):
        container = container if isinstance(container, list) else Items()
        container.extend([None] * (key + 1 - len(container)))
        container[key] = _put(container[key], rest, value)
    else:
        container = container if isinstance(container, dict) else Map()
        container[key] = _put(container.get(key), rest, value)
    return container


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _typed(text: str) -> Any:
    """Return a value of `--set` with the type that Helm gives it."""
    if text.lower() in ("true", "false", "null"):
        return {"true": True, "false": False, "null": None}[text.lower()]
    return int(text) if re.fullmatch(r"0|-?[1-9]\d{0,17}", text) else _unescape(text)
