"""A Go file, cut down to what decides types and the flow of values.

Types are expressions too, because the syntax cannot tell `f[a](b)` from a conversion. Pointers are dropped.
"""

from dataclasses import dataclass, field
from typing import NamedTuple


class Branch(NamedTuple):
    """The lines of the nearest conditions above some code, or 0."""

    choice: int = 0  # any `case`, or an `if` that is not about an error
    switch: int = 0  # a subcommand, or a choice that seems to be made by a setting


class Span(NamedTuple):
    line: int
    start: int
    end: int
    branch: Branch = Branch()


@dataclass(eq=False, slots=True)
class Expr:
    """By itself, a value that is not followed, such as a number."""


@dataclass(eq=False, slots=True)
class Overwritten(Expr):
    """Whatever is stored through a pointer, once the address of a variable has been taken."""


@dataclass(eq=False, slots=True)
class Name(Expr):
    """Declared by a package, an import or the language."""

    name: str


@dataclass(eq=False, slots=True)
class Local(Expr):
    index: int  # into File.variables


@dataclass(eq=False, slots=True)
class Closure(Expr):
    index: int  # into File.functions


@dataclass(eq=False, slots=True)
class Text(Expr):
    value: str


@dataclass(eq=False, slots=True)
class Sum(Expr):
    parts: tuple[Expr, ...]


@dataclass(eq=False, slots=True)
class Select(Expr):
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
    callee: Expr
    arguments: tuple[Expr, ...]
    type_arguments: tuple[Expr, ...]
    span: Span


@dataclass(eq=False, slots=True)
class Result(Expr):
    call: Call
    position: int


@dataclass(eq=False, slots=True)
class Cast(Expr):
    type: Expr
    operand: Expr


@dataclass(eq=False, slots=True)
class Literal(Expr):
    type: Expr
    items: tuple[tuple[Expr | None, Expr], ...]
    span: Span

    def field(self, name: str) -> Expr | None:
        for key, value in self.items:
            if (isinstance(key, Name) and key.name == name) or (isinstance(key, Text) and key.value == name):
                return value
        return None


@dataclass(eq=False, slots=True)
class ContainerType(Expr):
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
    tagged: frozenset[str]  # fields that a decoder may fill
    is_named: bool

    @property
    def identity(self) -> object:
        """Structs with no name are one type wherever their fields are written out."""
        return self if self.is_named else tuple(self.fields)


@dataclass(eq=False, slots=True)
class InterfaceType(Expr):
    methods: dict[str, FunctionType]
    embedded: tuple[Expr, ...]


@dataclass(eq=False, slots=True)
class Variable:
    """`values` holds all that is ever assigned to it or to an element of it, in no order."""

    name: str
    type: Expr | None = None
    initial: Expr | None = None
    values: list[Expr] = field(default_factory=list)
    is_filled: bool = False  # an element is assigned, or the whole through a pointer: its aliases change too
    methods: list[Call] = field(default_factory=list)  # called on it
    function: int | None = None  # whose parameter it is
    position: int = 0  # the receiver is -1
    is_type: bool = False  # a type parameter, or with `initial`, a type declared in a function


class Assignment(NamedTuple):
    """To a field or a package's variable."""

    target: Name | Select
    value: Expr
    span: Span


@dataclass(eq=False, slots=True)
class Body:
    """All that a top-level function does, its closures included."""

    calls: list[Call] = field(default_factory=list)
    literals: list[Literal] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    mentions: list[tuple[Name | Select, Branch]] = field(default_factory=list)  # named, but not called
    texts: list[tuple[str, Span]] = field(default_factory=list)  # absolute paths, and the API server's names


@dataclass(eq=False, slots=True)
class Function:
    name: str
    span: Span
    body: Body
    receiver: str | None = None
    parameters: tuple[int, ...] = ()
    variadic: bool = False
    results: tuple[Expr, ...] = ()
    returns: list[tuple[Expr, ...]] = field(default_factory=list)


class TypeDeclaration(NamedTuple):
    type: Expr
    alias: bool
    plural: str | None  # from a marker above it


@dataclass(eq=False, slots=True)
class File:
    """The initial values of its variables are computed by `functions[0]`, an `init`."""

    package: str = ""
    imports: list[tuple[str | None, str]] = field(default_factory=list)
    types: dict[str, TypeDeclaration] = field(default_factory=dict)
    globals: dict[str, Variable] = field(default_factory=dict)
    functions: list[Function] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    instances: list[Index] = field(default_factory=list)  # of generic types
    group: str | None = None  # from +groupName
    generated_client: bool = False
    fault: tuple[int, str] | None = None  # the line, and why not all of it was read
