"""Template functions. Sprig's come from gotpl; ours are those that must keep origins, symbols or limits."""

import re
from collections.abc import Callable
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any

from bot.base.limits import PastLimit, Unreadable
from bot.inputs.helm import dicts, logic, printing
from bot.inputs.helm.data import Items, Map, Unknown, Value, part_of, symbol_of_call, unknown, weigh
from bot.inputs.helm.library import sprig, sprintf, unwrap_function_result
from bot.inputs.helm.printing import to_string
from bot.inputs.helm.values import load
from bot.inputs.yaml.traced import Gap, Text, join, realign

if TYPE_CHECKING:
    from bot.inputs.helm.render import Renderer

_UNKNOWABLE = re.compile(
    r"lookup|rand[A-Z]\w*|uuidv4|shuffle|now|ago|date\w*|htmlDate\w*|gen[A-Z]\w*|buildCustomCert|derivePassword"
    r"|bcrypt|htpasswd|[ed][ne]cryptAES|getHostByName|env|expandenv|call"
)
_SHALLOW = re.compile(
    r"append|push|prepend|concat|first|last|rest|initial|reverse|compact|chunk|keys|values|pluck|pick|omit|hasKey"
    r"|(?:kind|type)(?:Is|Of|IsLike)"
)
_TAKES_UNKNOWN = re.compile(r"append|push|prepend|s?quote|cat|print(?:f|ln)?|n?indent|toString|trim\w*|trunc|replace")
_REPEATS = re.compile(r"(\d{1,4}),?\}")
_SIZES: dict[str, Callable[..., float]] = {
    "repeat": lambda times, text: times * len(text),
    "until": lambda end: 256 * abs(end),
    "untilStep": lambda start, end, step: 256 * abs(end - start) / max(abs(step), 1),
    "seq": lambda *bounds: 256 * (max(*bounds, 1) - min(*bounds, 1)),
    "replace": lambda old, new, text: len(text) + text.count(old) * len(new),
    "regexReplaceAll": lambda _, text, new: len(text) * (len(new) + 1),
    "regexReplaceAllLiteral": lambda _, text, new: len(text) * (len(new) + 1),
    "join": lambda separator, items: len(separator) * len(items or ()),
    "wrapWith": lambda _, separator, text: len(separator) * len(text),
    "indent": lambda width, text: width * (text.count("\n") + 1),
    "nindent": lambda width, text: width * (text.count("\n") + 1),
    "splitList": lambda separator, text: 256 * text.count(separator),
    "split": lambda separator, text: 256 * text.count(separator),
    "round": lambda _, digits, *rest: 256 * abs(digits),
}
_PLAIN: dict[str, Callable[..., Any]] = {
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
    "html": to_string,
    "js": to_string,
    "urlquery": to_string,
    # gotpl compares types exactly, which a traced string would fail.
    "has": lambda item, items: item in (items or ()),
    "without": lambda items, *unwanted: [item for item in items if item not in unwanted],
    "uniq": lambda items: list({repr(item): item for item in reversed(items)}.values())[::-1],
    "deepEqual": lambda a, b: a == b,
    "toToml": to_string,
    # Nearly every chart names its objects with these alone, and importing Sprig takes a tenth of a review.
    "contains": lambda part, text: part in str.__str__(text),
    "quote": lambda *given: " ".join(sprintf("%q", to_string(value)) for value in given if value is not None),
    "replace": lambda old, new, text: text.replace(old, new),
    "trimSuffix": lambda suffix, text: str.__str__(text).removesuffix(suffix),
    "trunc": lambda size, text: str.__str__(text)[slice(size, None) if size < 0 else slice(size)],
}


def call(r: "Renderer", name: str, arguments: list[Value]) -> Value:
    """Never fails short of a limit: a call that helm would stop at gives an unknown value, with the cause."""
    if name.startswith("must") and len(name) > 4 and name not in _SYMBOLIC:
        name = name[4].lower() + name[5:]
    try:
        return _SYMBOLIC[name](r, *arguments) if name in _SYMBOLIC else _compute(r, name, arguments)
    except (Unreadable, RecursionError, MemoryError):
        raise
    except Exception as error:  # gotpl's functions raise whatever Python does for a wrong argument.
        unset = [symbol for value, symbol in arguments if value is None and isinstance(symbol, str)]
        if unset:
            return unknown(unset[0], r.spot), symbol_of_call(name, arguments)
        return unknown(name, r.spot, f"`{name}` fails here: {error}"), symbol_of_call(name, arguments)


def _compute(r: "Renderer", name: str, arguments: list[Value]) -> Value:
    plain = [value for value, _ in arguments]
    variable = any(symbol is not None for _, symbol in arguments)
    symbol = symbol_of_call(name, arguments) if variable else None
    if _UNKNOWABLE.fullmatch(name):
        cause = f"the result of `{name}` is known only at install time"
        return unknown(name, r.spot, cause, blank=name == "lookup", late=True), symbol_of_call(name, arguments)
    if name not in _TEXT and name not in _PLAIN and name not in sprig():
        return unknown(name, r.spot, f"there is no function named `{name}`"), name
    if name == "concat":
        plain = [[value] if isinstance(value, Unknown) else value for value in plain]
    if name == "printf" and "%v" not in plain[0]:  # Go would print `%!s(<nil>)` for a value that packaging supplies.
        plain = [unknown(s, r.spot) if value is None and isinstance(s, str) else value for value, s in arguments]
    for value in plain:
        if isinstance(value, Unknown) and not _TAKES_UNKNOWN.fullmatch(name):
            return part_of(value, ""), symbol or value.label
    if _SHALLOW.fullmatch(name):
        r.budget.spend(sum(len(value) for value in plain if isinstance(value, list)) >> 7)
        texts = []
    else:
        texts = weigh(plain, r.budget)
    if name in _SIZES:
        plain = [int(value) if isinstance(value, float) and name != "round" else value for value in plain]
        r.budget.allow_text(_SIZES[name](*plain))
    if name.startswith("regex"):
        copies = prod(int(times) or 1 for times in _REPEATS.findall(plain[0]))
        r.budget.spend(len(plain[0]) * min(copies, 1000) * len(plain[1 % len(plain)]) >> 3)
    if name.startswith(("kind", "type")) and plain[-1] is not None and plain[0] not in ("invalid", "bool"):
        symbol = None  # Forcing the type of data that is given would only make its reader fail.
    if name in _TEXT:
        return _TEXT[name](r, *plain), symbol
    result = unwrap_function_result((_PLAIN.get(name) or sprig()[name])(*plain))
    return _traced(r, name, result, plain, texts), symbol


def _traced(r: "Renderer", name: str, result: Any, plain: list[Any], texts: list[Text]) -> Any:
    if isinstance(result, int) and abs(result) >= 2**64:
        raise PastLimit("a number in it grows past 64 bits")
    if name not in ("cat", "quote", "squote") and texts:
        subject = plain[1 if name.startswith("regex") and len(plain) > 1 else -1]
        texts = [subject] if isinstance(subject, Text) else texts[1:] if name == "join" else texts
    if type(result) is str:
        return realign(result, texts, r.origin)
    if isinstance(result, dict | list) and name.lower().startswith(("split", "regex")) and texts:
        cursor = 0
        for key in list(result) if isinstance(result, dict) else range(len(result)):
            start = texts[0].find(result[key], cursor)
            if start >= 0:
                cursor = start + len(result[key])
                result[key] = texts[0].cut(start, cursor)
    if type(result) is dict:
        source = plain[0] if isinstance(plain[0], Map) else Map()
        return Map(result, source.path, dict(source.symbols))
    return result


def _text(r: "Renderer", value: Any) -> Text:
    return value if isinstance(value, Text) else Text(to_string(value), [(0, *r.origin)])


def _indent(r: "Renderer", width: int, text: Any, lead: str = "") -> Text:
    return printing.indent(width, _text(r, text), lead)


def _print(r: "Renderer", *given: Any) -> Text:
    parts: list[str] = []
    for index, value in enumerate(given):
        if index and not isinstance(value, str) and not isinstance(given[index - 1], str):
            parts.append(" ")
        parts.append("<nil>" if value is None else to_string(value))
    return join(parts, r.origin)


_TEXT: dict[str, Callable[..., Text]] = {
    "indent": _indent,
    "nindent": partial(_indent, lead="\n"),
    "print": _print,
    "println": lambda r, *given: join([*[p for v in given for p in (" ", to_string(v))][1:], "\n"], r.origin),
    "printf": lambda r, layout, *given: printing.printf(layout, list(given), r.origin, r.budget),
}


def _writer(write: Callable[..., Text], name: str, **options: bool) -> Callable[..., Value]:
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
    def function(r: "Renderer", argument: Value) -> Value:
        text, symbol = argument
        path = None if symbol is None else f"({symbol_of_call(name, [argument])})"
        r.budget.spend(len(text) >> 2)
        source = _text(r, text)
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


def _gt(r: "Renderer", left: Value, right: Value) -> Value:
    if isinstance(left[0], logic.Length) and right == (0, None):
        return logic.negate(r, logic.negate(r, left[0].of))
    return _compute(r, "gt", [left, right])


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
    start, end = [*(int(bound) for bound, _ in bounds), *[0, len(whole[0])][len(bounds) :]][:2]
    return whole[0].cut(start, end) if isinstance(whole[0], Text) else whole[0][start:end], whole[1]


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
    "include": lambda r, name, dot: r.include(name[0], dot),
    "tpl": lambda r, text, dot: r.tpl(text, dot),
}
