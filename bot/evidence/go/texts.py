"""The library functions that are followed when they are given a flag or a variable."""

import re
from collections.abc import Sequence

from bot.model.gates import SOMETHING, Constant, Input, Open, Operation, Operator, Value, equality, negation, one_of

KEEPS_VALUE = re.compile(
    r"strconv\.(?:ParseBool|Atoi|ParseInt|ParseUint|FormatBool|Itoa)|strings\.TrimSpace|time\.(?:Parse)?Duration"
    r"|k8s\.io/utils/(?:ptr|pointer)\.\w+"
)
PARSES: dict[str, Operator] = {
    "strconv.ParseBool": "is boolean",
    "strconv.Atoi": "is integer",
    "strconv.ParseInt": "is integer",
}
_CONVERSIONS: dict[str, Operator] = {"strings.ToLower": "lower", "strings.ToUpper": "upper"}
_TESTS: dict[str, Operator] = {
    "strings.Contains": "contains",
    "strings.HasPrefix": "starts",
    "strings.HasSuffix": "ends",
    "slices.Contains": "lists",
}
FOLLOWED = frozenset({*_CONVERSIONS, *_TESTS, "strings.EqualFold", "strings.Split", "cmp.Or"})


def result_of(name: str, arguments: Sequence[Value]) -> Value | None:
    """Return what one of the `FOLLOWED` gives, if its first argument is a start-up value and any other is fixed."""
    text, other = arguments[0], arguments[-1]
    if name in _CONVERSIONS:
        return Operation(_CONVERSIONS[name], [text])
    if len(arguments) != 2 or not is_fixed(other):
        return None
    assert isinstance(other, Constant)
    if name == "strings.EqualFold":
        return equality(Operation("lower", [text]), Constant((other.text or "").lower()))
    if name == "strings.Split":
        return Operation("split", [text]) if other.text == "," else None
    if name == "cmp.Or":
        is_empty = equality(text, Constant(""))
        return one_of([(negation(is_empty), text), (is_empty, other)])
    return Operation(_TESTS[name], [text, other])


def or_else(pointer: Value, fallback: Value) -> Value:
    if isinstance(pointer, Constant):
        return fallback if pointer.text is None else pointer
    if isinstance(pointer, Open):
        return pointer
    is_set = Operation("given", [pointer])
    return one_of([(is_set, pointer), (negation(is_set), fallback)])


def is_fixed(value: Value) -> bool:
    return isinstance(value, Constant) and value is not SOMETHING


def is_list(value: Value) -> bool:
    return value.is_list if isinstance(value, Input) else isinstance(value, Operation) and value.operator == "split"


def listing(item: Value, wanted: Value) -> Value | None:
    """Return `item == wanted` as a test of the whole list, since a loop gets to each item."""
    if isinstance(item, Operation) and item.operator == "item" and is_fixed(wanted):
        return Operation("lists", [item.parts[0], wanted])
    return None
