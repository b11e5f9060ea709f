"""Values: read from YAML with their origin, put on top of each other, and set as `--set` sets them."""

import re
from collections.abc import Iterable, Iterator
from math import isfinite
from typing import Any

import yaml

from bot.base.limits import Unreadable
from bot.inputs.context import Values
from bot.inputs.helm.data import Items, Map
from bot.inputs.yaml.nodes import compose, pairs
from bot.inputs.yaml.traced import Spot, Text, of_file, realign

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"), False),
}
_OCTAL = re.compile(r"[-+]?0[0-7]{1,21}")
_PREFIXED = re.compile(r"[-+]?0(?:[xX][0-9a-fA-F]{1,16}|[oO][0-7]{1,21}|[bB][01]{1,64})")
_DECIMAL = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_TAGGED = re.compile(r"(?:&\S+\s+)?!")
_MISTYPED_KEY = re.compile(r"[\w.-]+:\xa0")
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
_METADATA_FIELDS = {"apiversion": "apiVersion", "appversion": "appVersion", "kubeversion": "kubeVersion"}
_ASSIGNMENT = re.compile(r"((?:\\.|[^=,\\])+)=(\{(?:\\.|[^}\\])*\}|(?:\\.|[^,\\])*)(?:,|\Z)", re.DOTALL)
_KEY_PART = re.compile(r"\[(\d{1,4})\]|((?:\\.|[^.\[\\])+)", re.DOTALL)


def load(text: Text, path: str | None) -> Any:
    """The first YAML document in the text, under the name `path`. Its strings keep their origin."""
    return next(_documents(text, path, values_file=False), None)


def _documents(text: Text, path: str | None, values_file: bool) -> Iterator[Any]:
    def string(node: yaml.Node, name: str | None, entry: int) -> Text:
        source = text.cut(node.start_mark.index, node.end_mark.index)
        if source != node.value:
            source = _locate(node, source)
        if values_file:
            source.spans = [(at, Spot(*spot[:3], name, entry), stamp) for at, spot, stamp in source.spans]
        return source

    def scalar(node: Any) -> Any:
        if values_file and not node.style and _MISTYPED_KEY.match(node.value):
            raise Unreadable("a no-break space stands where YAML needs a plain one", node.start_mark.line + 1)
        tagged = _TAGGED.match(text, node.start_mark.index, node.end_mark.index)
        is_typed = node.tag in _TYPED_TAGS if tagged else not node.style
        return plain_scalar(node.value) if is_typed else node.value

    def build(node: yaml.Node, name: str | None, entry: int) -> Any:
        if isinstance(node, yaml.MappingNode):
            mapping = Map(path=name)
            for key_node, value in pairs(node).values():
                key = string(key_node, name, entry)
                if not isinstance(typed := scalar(key_node), str):  # So `on` becomes "true", and `0x10` "16".
                    key = Text(scalar_text(typed), key.spans[:1])
                mapping[key] = build(value, name and f"{name}.{key}", entry)
            return mapping
        if isinstance(node, yaml.SequenceNode):
            items = Items(path=name)
            for index, item in enumerate(node.value):
                line = item.start_mark.line + 1 if isinstance(item, yaml.MappingNode) else entry
                items.append(build(item, name and f"{name}.{index}", line))
            return items
        typed = scalar(node)
        return string(node, name, entry) if isinstance(typed, str) else typed

    return (build(document, path, 0) for document in compose(text))


def plain_scalar(text: str) -> Any:
    """Return what Go's YAML 1.1 reader makes of a word. Helm passes it through JSON, so every number is a float."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _OCTAL.fullmatch(digits):
        return float(int(digits, 8))
    if _PREFIXED.fullmatch(digits):
        return float(int(digits, 0))
    return float(digits) if _DECIMAL.fullmatch(digits) and isfinite(float(digits)) else text


def scalar_text(value: Any) -> str:
    """Return a value as Helm reads it where it needs a string: `version: 1.0` is "1"."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    return str.__str__(value) if isinstance(value, str) else ""


def _locate(node: yaml.Node, source: Text) -> Text:
    """Return the value of a quoted, folded or block scalar, traced to its source."""
    found = source.find(node.value)
    if found >= 0:
        return source.cut(found, found + len(node.value))
    start = source.find("\n") + 1 if getattr(node, "style", "") in ("|", ">") else 0
    body = source.cut(start, len(source))
    return realign(node.value, [body], body.spans[0][1:])


def load_file(path: str, content: str) -> Map:
    """Return the values in a file. Each of its documents goes on top of those before it."""
    return layers(_mappings(path, content))


def load_metadata(path: str, content: str) -> Map:
    """Return the first document of a Chart.yaml or a lock file, in which a field's name may have any letter case."""
    metadata = _with_usual_case(next(iter(_mappings(path, content)), Map()))
    if isinstance(entries := metadata.get("dependencies"), list):
        metadata["dependencies"] = [_with_usual_case(entry) for entry in entries if isinstance(entry, Map)]
    return metadata


def _with_usual_case(fields: Map) -> Map:
    renamed = Map()
    for key, value in fields.items():
        assert isinstance(key, Text)
        renamed[Text(_METADATA_FIELDS.get(key.lower(), key.lower()), key.spans[:1])] = value
    return renamed


def _mappings(path: str, content: str) -> list[Map]:
    try:
        documents = list(_documents(of_file(path, content), ".Values", values_file=True))
    except Unreadable as error:
        raise Unreadable(str(error), error.line, path) from None
    if not all(document is None or isinstance(document, Map) for document in documents):
        raise Unreadable("it must be a mapping of names to values", 1, path)
    return [document for document in documents if document is not None]


def layers(sets: Iterable[Map]) -> Map:
    """Return several sets of values as one, the last on top. A null is kept, since it still has a default to delete."""
    merged = Map()
    for values in sets:
        _put_on(merged, values)
    return merged


def layer(lower: Map, upper: Map) -> Map:
    return layers([lower, upper])


def with_user_values(given: Map, values: Values) -> Map:
    """Return the values with those of `--values` and `--set` on top."""
    given = layers([given, *(load_file(name, content) for name, content in values.files)])
    for expression in values.sets:
        assign(given, expression)
    return given


def _put_on(merged: Map, upper: Map) -> None:
    for key, value in upper.items():
        below = merged.pop(key, None)  # The key is replaced too, so that it has the line that counts.
        if isinstance(value, Map):
            merged[key] = below if isinstance(below, Map) else Map()
            _put_on(merged[key], value)
        else:
            merged[key] = value


def assign(values: Map, expression: str, as_string: bool = False) -> None:
    """Apply one `--set` or `--set-string`, as in `a.b=1,c[0].d=x,e={p,q}`."""
    read = _unescape if as_string else _typed
    position = 0
    while position < len(expression):
        found = _ASSIGNMENT.match(expression, position)
        keys = [int(i) if i else _unescape(key) for i, key in _KEY_PART.findall(found[1])] if found else []
        if not found or not keys or isinstance(keys[0], int):
            raise ValueError(f"--set {expression}: expected NAME=VALUE")
        position = found.end()
        value: Any = read(found[2])
        if found[2].startswith("{") and found[2].endswith("}"):
            value = Items(map(read, re.split(r"(?<!\\),", found[2][1:-1])))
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
