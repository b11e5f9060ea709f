"""Template functions that compute on plain values. Most are Sprig's, from gotpl.

A call is checked against the limits before it runs, and the strings in its result are traced back to its arguments.
"""

import hashlib
import re
from collections.abc import Callable
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any

from bot.base import semver
from bot.base.limits import Budget, PastLimit
from bot.inputs.helm import printing, toml
from bot.inputs.helm.data import Map, Unknown, Value, part_of, symbol_of_call, unknown, weigh
from bot.inputs.helm.library import sprig, sprintf, unwrap_function_result
from bot.inputs.helm.printing import to_string
from bot.inputs.yaml.traced import Text, join, realign

if TYPE_CHECKING:
    from bot.inputs.helm.render import Renderer

_UNKNOWABLE = re.compile(
    r"lookup|rand[A-Z]\w*|uuidv4|shuffle|now|ago|date\w*|htmlDate\w*|gen[A-Z]\w*|buildCustomCert|derivePassword"
    r"|bcrypt|htpasswd|[ed][ne]cryptAES|getHostByName|env|expandenv|call"
)
# These do not look inside the elements of their arguments.
_SHALLOW = re.compile(
    r"append|push|prepend|concat|first|last|rest|initial|reverse|compact|chunk|keys|values|pluck|pick|omit|hasKey"
    r"|(?:kind|type)(?:Is|Of|IsLike)"
)
# These work on an unknown value's placeholder. Any other function's result is then unknown as a whole.
_TAKES_UNKNOWN = re.compile(r"append|push|prepend|s?quote|cat|print(?:f|ln)?|n?indent|toString|trim\w*|trunc|replace")
_REPEATS = re.compile(r"(\d{1,4}),?\}")
# About how many bytes a call would make, so that it can be refused first.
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
    "toToml": toml.write,
    "semverCompare": semver.compare,
    # Nearly every chart names its objects with these alone, and importing Sprig takes a tenth of a review.
    "contains": lambda part, text: part in str.__str__(text),
    "quote": lambda *given: " ".join(sprintf("%q", to_string(value)) for value in given if value is not None),
    "replace": lambda old, new, text: text.replace(old, new),
    "sha256sum": lambda text: hashlib.sha256(text.encode()).hexdigest(),
    "trimSuffix": lambda suffix, text: str.__str__(text).removesuffix(suffix),
    "trunc": lambda size, text: str.__str__(text)[slice(size, None) if size < 0 else slice(size)],
}


def compute(r: "Renderer", name: str, arguments: list[Value]) -> Value:
    """Return a function's result. It has a symbol if an argument has one."""
    variable = any(symbol is not None for _, symbol in arguments)
    symbol = symbol_of_call(name, arguments) if variable else None
    if _UNKNOWABLE.fullmatch(name):
        cause = f"the result of `{name}` is known only at install time"
        return unknown(name, r.spot, cause, blank=name == "lookup", late=True), symbol_of_call(name, arguments)
    if name not in _TEXT and name not in _PLAIN and name not in sprig():
        return unknown(name, r.spot, f"there is no function named `{name}`"), name
    plain = _plain_arguments(r, name, arguments)
    for value in plain:
        if isinstance(value, Unknown) and not _TAKES_UNKNOWN.fullmatch(name):
            return part_of(value, ""), symbol or value.label
    texts = _charge_arguments(name, plain, r.budget)
    if name in _SIZES:
        plain = _whole_numbers(name, plain)
        r.budget.allow_text(_SIZES[name](*plain))
    if _tests_given_type(name, plain):
        symbol = None  # Forcing the type of data that is given would only make its reader fail.
    if name in _TEXT:
        return _TEXT[name](r, *plain), symbol
    result = unwrap_function_result((_PLAIN.get(name) or sprig()[name])(*plain))
    return _traced(r, name, result, plain, texts), symbol


def _plain_arguments(r: "Renderer", name: str, arguments: list[Value]) -> list[Any]:
    """Return the arguments without their symbols."""
    plain = [value for value, _ in arguments]
    if name == "concat":
        return [[value] if isinstance(value, Unknown) else value for value in plain]
    if name == "printf" and "%v" not in plain[0]:  # Go would print `%!s(<nil>)` for a value that packaging supplies.
        for index, (value, symbol) in enumerate(arguments):
            if value is None and isinstance(symbol, str):
                plain[index] = unknown(symbol, r.spot)
    return plain


def _charge_arguments(name: str, plain: list[Any], budget: Budget) -> list[Text]:
    """Spend the steps that reading the arguments takes. Returns the traced strings that the function reads."""
    if _SHALLOW.fullmatch(name):
        budget.spend(sum(len(value) for value in plain if isinstance(value, list)) >> 7)
        return []
    texts = weigh(plain, budget)
    if name.startswith("regex"):
        _charge_match(plain, budget)
    return texts


def _charge_match(plain: list[Any], budget: Budget) -> None:
    """A match costs the pattern's length, with its `{n}` written out, times that of the text."""
    pattern = plain[0]
    text = plain[1] if len(plain) > 1 else pattern
    copies = prod(int(times) or 1 for times in _REPEATS.findall(pattern))
    budget.spend(len(pattern) * min(copies, 1000) * len(text) >> 3)


def _whole_numbers(name: str, plain: list[Any]) -> list[Any]:
    """Return the arguments with counts as integers. Every number from a values file is a float."""
    return [int(value) if isinstance(value, float) and name != "round" else value for value in plain]


def _tests_given_type(name: str, plain: list[Any]) -> bool:
    """Whether this is `kindIs` or the like on a value that is set, other than a test for nil or a boolean."""
    return name.startswith(("kind", "type")) and plain[-1] is not None and plain[0] not in ("invalid", "bool")


def _traced(r: "Renderer", name: str, result: Any, plain: list[Any], texts: list[Text]) -> Any:
    """Return the result with the origins of its strings, and the symbols of its keys, put back."""
    if isinstance(result, int) and abs(result) >= 2**64:
        raise PastLimit("a number in it grows past 64 bits")
    sources = _sources(name, plain, texts)
    if type(result) is str:
        return realign(result, sources, r.origin)
    if isinstance(result, dict | list) and name.lower().startswith(("split", "regex")) and sources:
        _trace_pieces(result, sources[0])
    if type(result) is dict:
        source = plain[0] if isinstance(plain[0], Map) else Map()
        return Map(result, source.path, dict(source.symbols))
    return result


def _sources(name: str, plain: list[Any], texts: list[Text]) -> list[Text]:
    """Return the strings that a result is made from. Most functions work on their last argument."""
    if not texts or name in ("cat", "quote", "squote"):
        return texts
    subject = plain[1] if name.startswith("regex") and len(plain) > 1 else plain[-1]
    if isinstance(subject, Text):
        return [subject]
    return texts[1:] if name == "join" else texts


def _trace_pieces(pieces: Any, whole: Text) -> None:
    """Replace each string in a list or a dict by the same piece of `whole`, which has its origin."""
    cursor = 0
    for key in list(pieces) if isinstance(pieces, dict) else range(len(pieces)):
        start = whole.find(pieces[key], cursor)
        if start >= 0:
            cursor = start + len(pieces[key])
            pieces[key] = whole.cut(start, cursor)


def as_text(r: "Renderer", value: Any) -> Text:
    """Return the value as traced text. One with no origin gets that of the running action."""
    return value if isinstance(value, Text) else Text(to_string(value), [(0, *r.origin)])


def _indent(r: "Renderer", width: int, text: Any, lead: str = "") -> Text:
    return printing.indent(width, as_text(r, text), lead)


def _print(r: "Renderer", *given: Any) -> Text:
    parts: list[str] = []
    for index, value in enumerate(given):
        if index and not isinstance(value, str) and not isinstance(given[index - 1], str):
            parts.append(" ")
        parts.append("<nil>" if value is None else to_string(value))
    return join(parts, r.origin)


def _println(r: "Renderer", *given: Any) -> Text:
    parts: list[str] = []
    for value in given:
        if parts:
            parts.append(" ")
        parts.append(to_string(value))
    return join([*parts, "\n"], r.origin)


_TEXT: dict[str, Callable[..., Text]] = {
    "indent": _indent,
    "nindent": partial(_indent, lead="\n"),
    "print": _print,
    "println": _println,
    "printf": lambda r, layout, *given: printing.printf(layout, list(given), r.origin, r.budget),
}
