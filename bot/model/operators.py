"""What the operators of a gate make of texts that are known."""

import re
from collections.abc import Callable

_NUMBER = re.compile(r"(-?\d{1,30}(?:\.\d+)?)([a-zµ][a-zµ\d.]*)?")  # with the units of a duration, if any
_BOOLEANS = frozenset({"1", "t", "T", "true", "True", "TRUE", "0", "f", "F", "false", "False", "FALSE"})


def _is_less(left: str, right: str) -> bool | None:
    """Return None unless both are numbers. Units are not converted, so a duration compares only with 0."""
    one, other = _NUMBER.fullmatch(left or "0"), _NUMBER.fullmatch(right or "0")
    if not one or not other:
        return None
    first, second = float(one[1]), float(other[1])
    return None if first and second and (one[2] or other[2]) else first < second


CONVERSIONS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    "split": lambda text: f"{text},",  # Even an empty text gives one item.
    "is boolean": lambda text: str(text in _BOOLEANS).lower(),
    "is integer": lambda text: str(text.removeprefix("-").isdecimal()).lower(),
}

TESTS: dict[str, Callable[[str, str], bool | None]] = {
    "contains": lambda text, part: part in text,
    "lists": lambda text, item: item in map(str.strip, text.split(",")),
    "starts": str.startswith,
    "ends": str.endswith,
    "less": _is_less,
}
