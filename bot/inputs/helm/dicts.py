"""Sprig's functions that build or change a dict. Each key keeps its symbol, and each change can be undone."""

from typing import TYPE_CHECKING, Any

from bot.inputs.helm.data import Items, Map, Unknown, Value, child, symbol_of_call, truthy, weigh
from bot.inputs.helm.printing import to_string

if TYPE_CHECKING:
    from bot.inputs.helm.render import Renderer


class Journal:
    """What the dicts held before a rendering changed them."""

    def __init__(self) -> None:
        self._saved: dict[int, tuple[Map, Map]] = {}

    def store(self, target: Map, key: str, value: Value | None) -> None:
        """Set a key, or with None, remove it."""
        if id(target) not in self._saved:
            self._saved[id(target)] = (target, Map(target, target.path, dict(target.symbols)))
        if value is None:
            target.pop(key, None)
        else:
            target[key], target.symbols[key] = value

    def undo(self) -> None:
        for target, saved in self._saved.values():
            target.clear()
            target.update(saved)
            target.symbols = saved.symbols


def make(r: "Renderer", *arguments: Value) -> Value:
    """Sprig's `dict`. A last key without a value gets an empty string."""
    made = Map()
    for (key, _), value in zip(arguments[::2], [*arguments[1::2], ("", None)], strict=False):
        made[to_string(key)], made.symbols[to_string(key)] = value
    variable = any(symbol is not None for _, symbol in arguments)
    return made, symbol_of_call("dict", arguments) if variable else None


def put(r: "Renderer", whole: Value, key: Value, value: Value | None) -> Value:
    """Sprig's `set`, which returns the dict."""
    if isinstance(whole[0], Map):
        r.journal.store(whole[0], to_string(key[0]), value)
    return whole


def drop(r: "Renderer", whole: Value, key: Value) -> Value:
    """Sprig's `unset`, which returns the dict."""
    return put(r, whole, key, None)


def merge(r: "Renderer", whole: Value, *others: Value, overwrite: bool = False) -> Value:
    """Sprig's `merge` and `mergeOverwrite`, which change the first dict and return it."""

    def into(target: Map, source: Map) -> None:
        r.budget.spend(len(source))
        for key in list(source):
            if isinstance(target.get(key), Map) and isinstance(source[key], Map):
                into(target[key], source[key])
            elif overwrite or not truthy(target.get(key)):
                r.journal.store(target, key, child(source, key))
        if target.path is None:
            target.path = source.path

    target, symbol = whole
    if target is None or isinstance(target, Unknown):
        target = Map(path=symbol if isinstance(symbol, str) else None)
    for source, _ in others:
        if isinstance(source, Map):
            into(target, source)
    return target, symbol or target.path


def copy(r: "Renderer", argument: Value) -> Value:
    """Sprig's `deepCopy`."""

    def clone(value: Any) -> Any:
        if isinstance(value, Map):
            return Map({key: clone(item) for key, item in value.items()}, value.path, dict(value.symbols))
        if isinstance(value, list):
            return Items(map(clone, value), getattr(value, "path", None), getattr(value, "symbols", None))
        return value

    weigh(argument[0], r.budget)
    return clone(argument[0]), argument[1]
