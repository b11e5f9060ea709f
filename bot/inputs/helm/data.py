"""The values that templates compute with.

A value travels with a *symbol*: None for a constant, a name such as `.Values.x` for something that users or the
cluster decide, or a `Logic` formula over such names. Only a branch on a symbol is a switch.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias
from zlib import crc32

from bot.base.conditions import Condition, describe
from bot.base.limits import Budget
from bot.inputs.yaml.traced import Gap, Spot, Stamp, Text

_SYMBOL_LENGTH = 160


class Logic(NamedTuple):
    condition: Condition
    holds: bool


Symbol: TypeAlias = str | Logic | None
Value: TypeAlias = tuple[Any, Symbol]


class Map(dict[str, Any]):
    """`path` names it, and so its keys. `symbols` overrides that for keys that came from elsewhere."""

    def __init__(self, items: Any = (), path: str | None = None, symbols: dict[Any, Symbol] | None = None) -> None:
        super().__init__(items)
        self.path = path
        self.symbols = symbols or {}


class Items(list[Any]):
    def __init__(self, items: Iterable[Any] = (), path: str | None = None, symbols: dict[Any, Symbol] | None = None):
        super().__init__(items)
        self.path = path
        self.symbols = symbols or {}


class Unknown(Text):
    """A value that is not known. It prints as `<label>`. One that is `blank` is empty under `helm template`."""

    label: str
    gap: Gap
    blank: bool


def unknown(label: str, spot: Spot, trouble: str | None = None, blank: bool = True, late: bool = False) -> Unknown:
    gap = Gap("trouble" if trouble else "value", trouble or label, spot.place, late)
    word = re.sub(r"[^\w.$/-]+", "-", label).strip("-")
    value = Unknown(f"<{word}>", [(0, spot, Stamp(gap=gap))])
    assert isinstance(value, Unknown)
    value.label, value.gap, value.blank = label, gap, blank
    return value


def part_of(whole: Unknown, key: str) -> Unknown:
    trouble = whole.gap.text if whole.gap.kind == "trouble" else None
    return unknown(f"{whole.label}.{key}" if key else whole.label, whole.spans[0][1], trouble, late=whole.gap.late)


def truthy(value: Any) -> bool:
    return not value.blank if isinstance(value, Unknown) else bool(value)


def child(container: Any, key: Any) -> Value:
    """A field or an element. What is absent is nil, also below nil, where helm would stop."""
    if isinstance(container, Unknown):
        part = part_of(container, str(key))
        return part, part.label
    if isinstance(container, dict):
        value = container.get(key)
    else:
        value = container[key] if isinstance(container, list) and key in range(len(container)) else None
    if isinstance(container, Map | Items):
        if key in container.symbols:
            return value, container.symbols[key]
        if container.path is not None and getattr(value, "path", None) is None:
            return value, f"{container.path}.{key}"
    return value, getattr(value, "path", None)


def under(value: Any, condition: Condition, budget: Budget) -> Any:
    """The value, with this condition on each of its strings. A dict keeps its identity, since it can be changed."""
    if not condition or isinstance(value, Unknown):
        return value
    if isinstance(value, Text):
        budget.spend(len(value.spans))
        return value.under(condition)
    if isinstance(value, list):
        budget.spend(len(value))
        items = [
            Map({under(k, condition, budget): v for k, v in item.items()}, item.path, item.symbols)
            if isinstance(item, Map)
            else under(item, condition, budget)
            for item in value
        ]
        return Items(items, getattr(value, "path", None), getattr(value, "symbols", None))
    return value


def weigh(value: Any, budget: Budget) -> list[Text]:
    """The traced strings in a value. Walking it first keeps a list that holds itself many times within the limit."""
    found, todo, size = [], [value], 0
    while todo:
        value = todo.pop()
        if isinstance(value, str):
            size += len(value)
            if isinstance(value, Text):
                budget.spend(len(value.spans))
                found.append(value)
        elif isinstance(value, dict):
            budget.spend(len(value))
            for key in sorted(value, reverse=True):
                todo += value[key], key
        elif isinstance(value, list):
            budget.spend(len(value))
            todo.extend(reversed(value))
    budget.allow_text(size)
    return found


def symbol_of_call(name: str, arguments: Iterable[Value]) -> str:
    text = " ".join([name, *map(_argument_text, arguments)])
    if len(text) <= _SYMBOL_LENGTH:
        return text
    return f"{text[: _SYMBOL_LENGTH - 12]}… #{crc32(text.encode()):08x}"


def _argument_text(argument: Value) -> str:
    value, symbol = argument
    if symbol is not None:
        text = symbol if isinstance(symbol, str) else describe(symbol.condition) or "true"
        return f"({text})" if " " in text else text or "."
    if isinstance(value, list):
        return "(list " + " ".join(f'"{item[:40]}"' for item in value[:6] if isinstance(item, str)) + ")"
    if isinstance(value, dict):
        return "(dict)"
    return f'"{value[:_SYMBOL_LENGTH]}"' if isinstance(value, str) else str(value).lower()
