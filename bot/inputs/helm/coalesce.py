"""How Helm merges values. Its rules for a null differ with the depth and the step, so each step is kept apart here.

No function changes its arguments, and a result may share parts with them.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from bot.inputs.helm.data import Items, Map

Table = dict[str, Any]


@dataclass
class Defaults:
    """A chart's default values, and those of its subcharts by the key that each has in them."""

    values: Table
    subcharts: list[tuple[str, "Defaults"]] = field(default_factory=list)


def coalesce(defaults: Defaults, given: Table, keep_nulls: bool = False) -> Table:
    """Return `given` on top of the defaults of a chart and its subcharts, with the globals handed down."""
    values = _on_chart_defaults(given, defaults.values, {name for name, _ in defaults.subcharts}, keep_nulls)
    for name, subchart in defaults.subcharts:
        values[name] = coalesce(subchart, _with_globals(table(values.get(name)), values), keep_nulls)
    return values


def table(value: Any) -> Table:
    return value if isinstance(value, dict) else {}


def _on_chart_defaults(given: Table, defaults: Table, subcharts: Collection[str], keep_nulls: bool) -> Table:
    """A given null deletes a default, and a null among the defaults is dropped."""
    values = dict(given)
    for key, default in defaults.items():
        if key not in given:
            if keep_nulls or default is not None:
                values[key] = default if keep_nulls else _without_nulls(default)
        elif given[key] is None and not keep_nulls:
            del values[key]
        elif isinstance(given[key], dict) and isinstance(default, dict):
            keep = keep_nulls or key in subcharts  # Such a null still has the subchart's default to delete.
            values[key] = merge_tables(given[key], default if keep else _without_nulls(default), keep)
    return values


def merge_tables(upper: Table, lower: Table, keep_nulls: bool = True) -> Table:
    """Return `upper` with what only `lower` has, at every depth. Unless it is kept, a null deletes what is below it."""
    merged = dict(upper)
    for key, below in lower.items():
        if key not in upper:
            merged[key] = below
        elif upper[key] is None and below is not None and not keep_nulls:
            del merged[key]
        elif isinstance(upper[key], dict) and isinstance(below, dict):
            merged[key] = merge_tables(upper[key], below, keep_nulls)
    return merged


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None}


def _with_globals(values: Table, parent: Table) -> Table:
    """The parent's globals win, unless one side has a table where the other has none."""
    own, inherited = values.get("global", {}), parent.get("global", {})
    if not isinstance(own, dict) or not isinstance(inherited, dict):
        return values
    merged = dict(own)
    for key, value in inherited.items():
        if isinstance(value, dict) and isinstance(own.get(key), dict):
            merged[key] = merge_tables(value, own[key])
        elif key not in own or not (isinstance(value, dict) or isinstance(own[key], dict)):
            merged[key] = value
    return {**values, "global": merged}


def at(values: Any, path: str) -> Any:
    """Return the value at a dotted path, or None."""
    for key in path.split("."):
        values = table(values).get(key)
    return values


def named(value: Any, path: str) -> Any:
    """Return a copy that templates may change, in which each table and list knows its path."""
    if isinstance(value, list):
        return Items((named(item, f"{path}.{index}") for index, item in enumerate(value)), path)
    if isinstance(value, dict):
        return Map({key: named(item, f"{path}.{key}") for key, item in value.items()}, path)
    return value
