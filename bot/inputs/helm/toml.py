"""Helm's `fromToml` and `toToml`."""

import json
from typing import Any

from bot.inputs.helm.data import Items, Map
from bot.inputs.yaml.traced import Text


def read(source: Text, path: str | None) -> Map:
    """Return a document's table. `tomllib` gives no positions, so each string is looked for after the one before."""
    import tomllib

    cursor = 0

    def locate(text: str, quoted: bool) -> Text:
        nonlocal cursor
        start = source.find(text, cursor, cursor + len(text) + 4096)
        while quoted and start > 0 and source[start - 1] not in "\"'\n":
            start = source.find(text, start + 1, cursor + len(text) + 4096)
        if start < 0 or not text:
            return Text(text, [(0, *source.span_at(cursor)[1:])])
        cursor = start + len(text)
        return source.cut(start, cursor)

    def build(value: Any, name: str | None) -> Any:
        if isinstance(value, dict):
            table = Map(path=name)
            for key, item in value.items():
                traced = locate(key, quoted=False)
                table[traced] = build(item, name and f"{name}.{key}")
            return table
        if isinstance(value, list):
            return Items((build(item, name and f"{name}.{index}") for index, item in enumerate(value)), name)
        return value if isinstance(value, int | float) else locate(str(value), quoted=True)

    try:
        document = tomllib.loads(source)
    except tomllib.TOMLDecodeError as error:
        document = {"Error": str(error)}
    table: Map = build(document, path)
    return table


def write(table: dict[str, Any]) -> str:
    """Return TOML that reads back as Helm's does. Its layout differs: every table is inline."""
    return "".join(f"{pair}\n" for pair in _pairs(table))


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{_inline(key)} = {_inline(table[key])}" for key in sorted(table) if table[key] is not None]


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(_pairs(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
