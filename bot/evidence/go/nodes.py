"""A Go file, cut down to what decides types and the flow of values.

Types are expressions too, because the syntax cannot tell `f[a](b)` from a conversion. Pointers are dropped.
Statements are dropped too: a `Variable` lists the values that it is given, and a `Body` the calls that it makes.
Nodes compare by identity, so each can be the key of a cache. Nothing changes a file once it is lowered.
"""

import copyreg
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

# Stands for `new` in Go 1.26's `new(value)`. It is as long as `new`, so that offsets into the file stay true.
NEW_VALUE = "ne_"


UNCONDITIONAL = 0
"""The branch of code that is under no test."""


class Span(NamedTuple):
    """The first line of some code, its byte offsets in the file, and the branch that it is in."""

    line: int
    start: int
    end: int
    branch: int = UNCONDITIONAL  # into File.branches


_NUMBERS = list(range(2**16))


def span(line: int, start: int, end: int, branch: int) -> Span:
    """Return a span that shares its numbers with others. They would take more memory than the spans themselves."""
    try:
        return tuple.__new__(Span, (_NUMBERS[line], _NUMBERS[start], _NUMBERS[end], branch))
    except IndexError:
        return Span(line, start, end, branch)


NOWHERE = Span(0, 0, 0)


@dataclass(eq=False, slots=True)
class Expr:
    """By itself, a value that is not followed, such as a counter."""


@dataclass(eq=False, slots=True)
class Overwritten(Expr):
    """Whatever is stored through a pointer, once the address of a variable has been taken."""

    call: "Call | None" = None  # which is given that address, as its argument at `position`
    position: int = 0


class Branch(NamedTuple):
    """Code that runs only if `test` is true, and that of each branch above it."""

    test: Expr
    line: int
    parent: int  # into File.branches
    outer: int  # the nearest above it that is written around it, which a `Stayed` is not


@dataclass(eq=False, slots=True)
class Name(Expr):
    """Declared by a package, an import or the language."""

    name: str


@dataclass(eq=False, slots=True)
class Local(Expr):
    """A use of a variable, parameter or type that a function declares."""

    index: int  # into File.variables


@dataclass(eq=False, slots=True)
class Closure(Expr):
    """A function literal."""

    index: int  # into File.functions


@dataclass(eq=False, slots=True)
class Text(Expr):
    """A string literal, as it is written between its quotes."""

    value: str


@dataclass(eq=False, slots=True)
class Number(Expr):
    text: str


@dataclass(eq=False, slots=True)
class Character(Expr):
    text: str


@dataclass(eq=False, slots=True)
class Not(Expr):
    operand: Expr


@dataclass(eq=False, slots=True)
class Logic(Expr):
    """`a && b && c`, or the same with `||`."""

    operator: str
    parts: list[Expr]


@dataclass(eq=False, slots=True)
class Comparison(Expr):
    operator: str
    left: Expr
    right: Expr
    start: int  # its offset in the file


@dataclass(eq=False, slots=True)
class Found(Expr):
    """The `ok` of `value, ok := m[key]`, or of a type assertion."""

    operand: Expr


@dataclass(eq=False, slots=True)
class Loop(Expr):
    """The test that a loop over the operand has a round."""

    operand: Expr


@dataclass(eq=False, slots=True)
class Stayed(Expr):
    """The test that a statement was not left by a `return`, `continue` or `break` in one of these branches."""

    jumps: tuple[int, ...]


@dataclass(eq=False, slots=True)
class Action(Expr):
    """The test that a command is run, for what is put in its `Run` or `Action`."""

    command: Expr
    is_inherited: bool = False  # it also runs for the commands below


@dataclass(eq=False, slots=True)
class Sum(Expr):
    """`a + b + c`, which matters where it joins strings."""

    parts: tuple[Expr, ...]


@dataclass(eq=False, slots=True)
class Arithmetic(Expr):
    """Any other operation on numbers. Only who decides its parts matters."""

    parts: tuple[Expr, ...]


@dataclass(eq=False, slots=True)
class Select(Expr):
    """`operand.name`: a field, a method, or a name in an imported package."""

    operand: Expr
    name: str
    span: Span


@dataclass(eq=False, slots=True)
class Index(Expr):
    """An element of a slice, map or channel, or a generic with its type arguments."""

    operand: Expr
    arguments: tuple[Expr, ...] = ()


@dataclass(eq=False, slots=True)
class Key(Expr):
    """The first variable of a `range`."""

    operand: Expr


@dataclass(eq=False, slots=True)
class Call(Expr):
    """A call or a conversion. As a value, it is the first result."""

    callee: Expr
    arguments: tuple[Expr, ...]
    type_arguments: tuple[Expr, ...]
    span: Span


@dataclass(eq=False, slots=True)
class Result(Expr):
    """A later result of a call, as `err` in `pod, err := find()`."""

    call: Call
    position: int


@dataclass(eq=False, slots=True)
class Cast(Expr):
    """A type assertion, or a conversion that the syntax shows to be one."""

    type: Expr
    operand: Expr


@dataclass(eq=False, slots=True)
class Literal(Expr):
    """A composite literal. Each item is a key, if it has one, and a value."""

    type: Expr
    items: tuple[tuple[Expr | None, Expr], ...]
    span: Span

    def field(self, name: str) -> Expr | None:
        """Return the value that is written for this field or string key, if any."""
        for key, value in self.items:
            if (isinstance(key, Name) and key.name == name) or (isinstance(key, Text) and key.value == name):
                return value
        return None


@dataclass(eq=False, slots=True)
class ContainerType(Expr):
    """A slice, array or channel type, or with `key`, a map type."""

    element: Expr
    key: Expr | None = None


@dataclass(eq=False, slots=True)
class FunctionType(Expr):
    arity: int
    results: tuple[Expr, ...]


@dataclass(eq=False, slots=True)
class StructType(Expr):
    fields: dict[str, Expr]
    embedded: tuple[str, ...]
    tagged: dict[str, str]  # the tags of the fields that a decoder may fill
    is_named: bool

    @property
    def identity(self) -> object:
        """Return a key for this type. Structs with no name are one type wherever their fields are written out."""
        return self if self.is_named else tuple(self.fields)


@dataclass(eq=False, slots=True)
class InterfaceType(Expr):
    methods: dict[str, FunctionType]
    embedded: tuple[Expr, ...]


@dataclass(eq=False, slots=True)
class Variable:
    """A variable, constant or parameter. `values` holds all that is assigned to it or its elements, as written."""

    name: str
    type: Expr | None = None
    initial: Expr | None = None
    values: list[Expr] = field(default_factory=list)
    branches: list[int] = field(default_factory=list)  # of each of the `values`
    span: Span = NOWHERE  # of its declaration
    is_filled: bool = False  # an element is assigned, or the whole through a pointer: its aliases change too
    methods: list[Call] = field(default_factory=list)  # called on it
    function: int | None = None  # whose parameter it is, as an index into File.functions
    position: int = 0  # the receiver is -1
    is_type: bool = False  # a type parameter, or with `initial`, a type declared in a function


class Assignment(NamedTuple):
    """An assignment to a field, or to a package's variable."""

    target: Name | Select
    value: Expr
    span: Span


@dataclass(eq=False, slots=True)
class Body:
    """All that a top-level function does, its closures included."""

    calls: list[Call] = field(default_factory=list)
    spawned: list[Call] = field(default_factory=list)  # by `go`
    literals: list[Literal] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    mentions: list[tuple[Name | Select, int]] = field(default_factory=list)  # named, but not called; and the branch
    texts: list[tuple[str, Span]] = field(default_factory=list)  # absolute paths, and the API server's names


@dataclass(eq=False, slots=True)
class Function:
    """A function, a method or, with no name, a closure. A closure shares the `body` of the function around it."""

    name: str
    span: Span
    body: Body
    receiver: str | None = None  # the name of its type
    parameters: tuple[int, ...] = ()  # into File.variables
    variadic: bool = False
    results: tuple[Expr, ...] = ()  # their types
    returns: list[tuple[Expr, ...]] = field(default_factory=list)  # the values of each `return`
    exits: list[tuple[int, tuple[Expr, ...]]] = field(default_factory=list)  # those that are no failure, by branch


class TypeDeclaration(NamedTuple):
    type: Expr
    alias: bool
    plural: str | None  # from a marker above it


@dataclass(eq=False, slots=True)
class File:
    """One parsed file. The initial values of its variables are computed by `functions[0]`, an `init`."""

    package: str = ""
    imports: list[tuple[str | None, str]] = field(default_factory=list)  # the alias, if any, and the path
    types: dict[str, TypeDeclaration] = field(default_factory=dict)
    globals: dict[str, Variable] = field(default_factory=dict)
    functions: list[Function] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=lambda: [Branch(Expr(), 0, UNCONDITIONAL, UNCONDITIONAL)])
    instances: list[Index] = field(default_factory=list)  # of generic types
    group: str | None = None  # from +groupName
    generated_client: bool = False
    fault: tuple[int, str] | None = None  # the line, and why not all of it was read


def is_nil(expr: Expr | None) -> bool:
    return isinstance(expr, Name) and expr.name == "nil"


def _pickle_as_call(node: Any, names: tuple[str, ...], make: Callable[..., object]) -> None:
    """Pickle a class as a call of `make` with these fields, which is far quicker. No node leads back to itself.

    A large repository has millions of nodes, so where it can be, no Python code runs for each.
    """
    fields = attrgetter(*names)
    node._maker = staticmethod(make)
    node._arguments = property(fields if len(names) > 1 else lambda self: (fields(self),))
    copyreg.pickle(node, attrgetter("_maker", "_arguments"))


_pickle_as_call(Span, Span._fields, span)
for _class in (Branch, Assignment, Variable, Body, Function, *Expr.__subclasses__()):
    _pickle_as_call(_class, vars(_class)["__match_args__"], _class)
