"""Calling a template function, and the table of those that need their arguments' symbols. The rest are `computed`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bot.base.limits import PastLimit, Unreadable
from bot.inputs.helm import dicts, logic, printing, toml
from bot.inputs.helm.computed import as_text, compute
from bot.inputs.helm.data import Items, Map, Unknown, Value, symbol_of_call, unknown, weigh
from bot.inputs.helm.values import load
from bot.inputs.yaml.traced import Gap, Text

if TYPE_CHECKING:
    from bot.inputs.helm.render import Renderer


def call(r: "Renderer", name: str, arguments: list[Value]) -> Value:
    """Return a function's result. Short of a limit, a call that helm would stop at gives an unknown value."""
    if name.startswith("must") and len(name) > 4 and name not in _SYMBOLIC:
        name = name[4].lower() + name[5:]
    try:
        return _SYMBOLIC[name](r, *arguments) if name in _SYMBOLIC else compute(r, name, arguments)
    except (Unreadable, RecursionError, MemoryError):
        raise
    except Exception as error:  # gotpl's functions raise whatever Python does for a wrong argument.
        unset = [symbol for value, symbol in arguments if value is None and isinstance(symbol, str)]
        if unset:
            return unknown(unset[0], r.spot), symbol_of_call(name, arguments)
        return unknown(name, r.spot, f"`{name}` fails here: {error}"), symbol_of_call(name, arguments)


def _writer(write: Callable[..., Text], name: str, **options: bool) -> Callable[..., Value]:
    """Return a function such as `toYaml`. An empty value that users may fill in leaves a gap."""

    def function(r: "Renderer", argument: Value) -> Value:
        value, symbol = argument
        if isinstance(value, Unknown):
            return argument
        weigh(value, r.budget)
        spot, stamp = r.origin
        if not value and isinstance(symbol, str):
            stamp = stamp._replace(gap=Gap("empty", symbol, spot.place))
        return write(value, (spot, stamp), **options), None if symbol is None else symbol_of_call(name, [argument])

    return function


def _reader(name: str, shape: type) -> Callable[..., Value]:
    """Return a function such as `fromYaml`. For a document of another shape, it gives an empty one."""

    def function(r: "Renderer", argument: Value) -> Value:
        text, symbol = argument
        path = None if symbol is None else f"({symbol_of_call(name, [argument])})"
        r.budget.spend(len(text) >> 2)
        source = as_text(r, text)
        gaps = [stamp.gap for _, _, stamp in source.spans if stamp.gap and stamp.gap.kind != "empty"]
        try:
            value = load(source, path)
        except PastLimit:
            raise
        except Unreadable as error:
            if gaps and gaps[0].kind == "value":
                return unknown(gaps[0].text, r.spot), path
            return unknown(name, r.spot, f"`{name}` fails here: {error}"), path
        if isinstance(text, Unknown) or (gaps and not isinstance(value, shape)):
            return unknown(gaps[0].text, r.spot, gaps[0].text if gaps[0].kind == "trouble" else None), path
        return value if isinstance(value, shape) else shape(path=path), path

    return function


def _from_toml(r: "Renderer", argument: Value) -> Value:
    text, symbol = argument
    if isinstance(text, Unknown):
        return argument
    path = None if symbol is None else f"({symbol_of_call('fromToml', [argument])})"
    r.budget.spend(len(text) >> 2)
    return toml.read(as_text(r, text), path), path


def _gt(r: "Renderer", left: Value, right: Value) -> Value:
    if isinstance(left[0], logic.Length) and right == (0, None):
        return logic.negate(r, logic.negate(r, left[0].of))
    return compute(r, "gt", [left, right])


def _required(r: "Renderer", _message: Value, argument: Value) -> Value:
    value, symbol = argument
    if value is None or value == "":
        return unknown(symbol if isinstance(symbol, str) else "required", r.spot, blank=False), symbol
    return argument


def _list(r: "Renderer", *arguments: Value) -> Value:
    symbols: dict[Any, Any] = {index: symbol for index, (_, symbol) in enumerate(arguments) if symbol is not None}
    items = Items((value for value, _ in arguments), None, symbols)
    return items, symbol_of_call("list", arguments) if symbols else None


def _slice(r: "Renderer", whole: Value, *bounds: Value) -> Value:
    value, symbol = whole
    given = [int(bound) for bound, _ in bounds]
    defaults = [0, len(value)]
    start, end = given[:2] + defaults[len(given) :]
    return value.cut(start, end) if isinstance(value, Text) else value[start:end], symbol


_SYMBOLIC: dict[str, Callable[..., Value]] = {
    "and": logic.junction(True),
    "or": logic.junction(False),
    "not": logic.negate,
    "empty": logic.negate,
    "len": logic.length,
    "gt": _gt,
    "eq": logic.equal,
    "ne": lambda r, *arguments: logic.negate(r, logic.equal(r, *arguments)),
    "ternary": logic.ternary,
    "coalesce": lambda r, *given: logic.default(r, *given[::-1]) if len(given) == 2 else logic.coalesce(r, *given),
    "default": logic.default,
    "required": _required,
    "fail": lambda r, _message: ("", None),
    "index": logic.index,
    "dig": logic.dig,
    "get": logic.get,
    "list": _list,
    "tuple": _list,
    "slice": _slice,
    "dict": dicts.make,
    "set": dicts.put,
    "unset": dicts.drop,
    "merge": dicts.merge,
    "mergeOverwrite": lambda r, *arguments: dicts.merge(r, *arguments, overwrite=True),
    "deepCopy": dicts.copy,
    "toYaml": _writer(printing.to_yaml, "toYaml"),
    "toYamlPretty": _writer(printing.to_yaml, "toYaml", pretty=True),
    "toJson": _writer(printing.to_json, "toJson"),
    "toRawJson": _writer(printing.to_json, "toJson"),
    "toPrettyJson": _writer(printing.to_json, "toJson"),
    "fromYaml": _reader("fromYaml", Map),
    "fromJson": _reader("fromJson", Map),
    "mustFromJson": _reader("mustFromJson", object),  # Helm replaces only Sprig's `fromJson` with one for mappings.
    "fromYamlArray": _reader("fromYamlArray", Items),
    "fromJsonArray": _reader("fromJsonArray", Items),
    "fromToml": _from_toml,
    "include": lambda r, name, dot: r.include(name[0], dot),
    "tpl": lambda r, text, dot: r.tpl(text, dot),
}
