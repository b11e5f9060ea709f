"""What decides whether a program gets to a call, in terms that every language shares.

A language's reader traces each condition back to where its value comes from, and writes that down as a `Value`. A
gate is a value that must be true. The reader does not know the container, so flags and variables stay open here, and
`usage.deciding` works the gate out for each container that runs the program.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from bot.base.prose import code
from bot.model.sending import ALWAYS_SENT, Sending, When


@dataclass(eq=False, slots=True)
class Value:
    """Values compare by identity. They form a graph, which has cycles where the program's calls do."""


@dataclass(eq=False, slots=True)
class Constant(Value):
    """A string, a number or a boolean as it is written. None is the zero value of any type."""

    text: str | None


TRUE, FALSE, ZERO = Constant("true"), Constant("false"), Constant(None)


@dataclass(eq=False, slots=True)
class Open(Value):
    """May be anything. `sending` says who decides."""

    sending: Sending


@dataclass(eq=False, slots=True)
class IsKind(Value):
    """Whether an object from the cluster is of this custom kind. It can be only if the account may read that."""

    group: str
    resource: str


@dataclass(eq=False, slots=True)
class Input(Value):
    """What the container can tell the program.

    A `command` is true if the arguments name it, and with no names, if they name none of `others`.
    Its `default`, if any, is the command above it.
    An `argument` is the first word that is no flag.
    """

    kind: Literal["flag", "variable", "feature", "command", "argument"]
    names: tuple[str, ...] = ()  # a flag may have a short one too
    default: Value = ZERO
    is_boolean: bool = False  # it takes no word after it
    others: tuple[str, ...] = ()  # the commands below it
    is_list: bool = False  # each use of the flag adds to its items, which stand between commas
    valued_flags: frozenset[str] = frozenset()  # the word after one of these is no command or argument


Operator: TypeAlias = Literal[
    "not", "all", "any", "equal", "given", "one of", "item",
    "lower", "upper", "split", "is boolean", "is integer",
    "contains", "lists", "starts", "ends", "less",
]  # fmt: skip


@dataclass(eq=False, slots=True)
class Operation(Value):
    """`one of` has pairs of a gate and a value as its parts, and is the value of each pair whose gate is true.

    `given` is true of any value but the zero one, also of `false`. `item` is any item of a list.
    Those on texts are in `operators`.
    """

    operator: Operator
    parts: list[Value] = field(repr=False)


SOMETHING = Constant("\0")
"""A value that is not zero, such as a struct or a library's constant."""

DATA = Open(ALWAYS_SENT)
"""An error, a fetched object or an item of a loop: sooner or later it is each of the things that it can be."""

SOME_CLUSTERS = Open(Sending(When.SOME_CLUSTERS, "on some clusters, as the code first asks what is served or allowed"))
REFUSAL_HANDLED = Open(Sending(When.SOME_CLUSTERS, "in the hope that it is allowed, as the code handles a refusal"))
TOO_FAR = Open(Sending(When.UNTRACED, "under a value that takes too many steps to trace"))

_FALSE_TEXTS = frozenset({None, "", "0", "0.0", "0s", "0m", "0h", "f", "F", "false", "False", "FALSE"})


def is_true(text: str | None) -> bool:
    return text not in _FALSE_TEXTS


def are_equal(left: str | None, right: str | None) -> bool:
    if left is None or right is None:
        return not is_true(left) and not is_true(right)
    return left == right


def untraced(where: str) -> Open:
    """Return a start-up value whose origin is not known. `where` cites its line."""
    return Open(Sending(When.UNTRACED, f"under a start-up value whose origin was not traced ({where})"))


def for_some_resources(name: str, where: str) -> Open:
    """Return a field of a custom resource, which any user may set."""
    return Open(Sending(When.SOME_RESOURCES, f"for some custom resources, by their {code(name)} ({where})"))


def negation(value: Value) -> Value:
    if isinstance(value, Constant):
        return FALSE if is_true(value.text) else TRUE
    return value if isinstance(value, Open) else Operation("not", [value])


def all_of(values: Iterable[Value]) -> Value:
    return _connected("all", values, neutral=TRUE, decisive=FALSE)


def any_of(values: Iterable[Value]) -> Value:
    return _connected("any", values, neutral=FALSE, decisive=TRUE)


def _connected(
    operator: Literal["all", "any"], values: Iterable[Value], neutral: Constant, decisive: Constant
) -> Value:
    parts: dict[Value, None] = {}
    for value in values:
        if not isinstance(value, Constant):
            parts[value] = None
        elif value is not neutral and is_true(value.text) == (decisive is TRUE):
            return decisive
    if len(parts) > 1:
        return Operation(operator, list(parts))
    return next(iter(parts), neutral)


def equality(left: Value, right: Value) -> Value:
    if isinstance(left, Constant) and isinstance(right, Constant) and SOMETHING not in (left, right):
        return TRUE if are_equal(left.text, right.text) else FALSE
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Open) and (isinstance(other, Constant) or other is DATA):
            return one
    return Operation("equal", [left, right])


def ordering(left: Value, operator: str, right: Value) -> Value:
    """Return the comparison of two numbers by `<`, `>`, `<=` or `>=`."""
    is_less = Operation("less", [left, right] if operator in ("<", ">=") else [right, left])
    return is_less if operator in ("<", ">") else negation(is_less)


def one_of(options: Iterable[tuple[Value, Value]]) -> Value:
    """Return the value of each pair of a gate and a value, whenever that gate is true."""
    possible = [(gate, value) for gate, value in dict.fromkeys(options) if gate is not FALSE]
    values = {value for _, value in possible}
    if len(values) == 1:
        return values.pop()
    parts: list[Value] = []
    for gate, value in possible:
        if value is DATA and gate in (TRUE, DATA):
            return DATA
        parts += [gate, value]
    return Operation("one of", parts)


class Deciders:
    """Who decides a computation that is not followed: the least sure of the sources that have a say in it."""

    def __init__(self, ignored: Value | None = None) -> None:
        self.known: dict[Value, Open | None] = {}
        self._ignored = ignored

    def of(self, value: Value) -> Open | None:
        """Return None for a constant."""
        if isinstance(value, Open):
            return value
        if isinstance(value, Constant):
            return None
        if isinstance(value, IsKind):
            return DATA
        if value not in self.known:
            self.known[value] = None
            if isinstance(value, Input):
                name = code(value.names[0]) if value.names else "the arguments"
                self.known[value] = Open(Sending(When.UNTRACED, f"under a use of {name} that was not traced"))
            elif isinstance(value, Operation):
                self.known[value] = self.of_all(value.parts[1::2] if value.operator == "one of" else value.parts)
        return self.known[value]

    def of_all(self, values: Iterable[Value]) -> Open | None:
        least_sure = None
        for value in values:
            decider = None if value is self._ignored else self.of(value)
            if decider and (least_sure is None or decider.sending.when > least_sure.sending.when):
                least_sure = decider
        return least_sure

    def is_told(self, value: Value) -> bool:
        """Return whether a value is made from what the container tells the program."""
        return not isinstance(value, Open) and is_from_startup(self.of(value))

    def equality(self, left: Value, right: Value) -> Value:
        """Data that is compared with a start-up value, as a namespace with the operator's own, is data."""
        for one, other in ((left, right), (right, left)):
            decider = self.of(one)
            is_data = one is DATA or (decider is not None and decider.sending.when is When.SOME_RESOURCES)
            if decider and is_data and is_from_startup(self.of(other)):
                return decider
        return equality(left, right)


def is_from_startup(decider: Open | None) -> bool:
    return decider is not None and decider.sending.when is When.UNTRACED
