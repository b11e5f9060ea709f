"""A Rust file, cut down to what finding calls needs. Plain data, so that it can be cached by blob hash."""

from typing import NamedTuple, TypeAlias

Path: TypeAlias = tuple[str, ...]

TUPLE: Path = ("()",)


class Type(NamedTuple):
    """A type as written, less references and slices. An empty path is a type that is not known."""

    path: Path = ()
    arguments: tuple["Type", ...] = ()


class Expr(NamedTuple):
    """An expression or a pattern.

    | `op`            | `parts`                      | also                                    |
    |-----------------|------------------------------|-----------------------------------------|
    | path            |                              | `type`, and `owner` for `Api::<K>::all` |
    | text, number    |                              | `name` is the literal's content         |
    | binary          | left, right                  | `name` is the operator                  |
    | call            | callee, arguments            |                                         |
    | method          | receiver, arguments          | `name`, and the turbofish in `type`     |
    | macro           | arguments                    | `name`                                  |
    | field, init     | value                        | `name`                                  |
    | struct          | inits                        | `type`, empty for a `json!` object      |
    | let             | pattern, value               | `type`; `name` is "else" for a let-else |
    | match           | value, arms                  |                                         |
    | arm             | pattern, body                |                                         |
    | closure         | patterns, body               |                                         |
    | opaque          |                              | its words in `type.path`                |
    | parameter       |                              | `name` is its position                  |
    | bind, mut       |                              | `name`; a pattern                       |
    | variant         | patterns                     | `type`; a pattern                       |
    | same            | patterns of one value        | `type`, if it is annotated              |

    The rest hold only parts: block, branch, tuple, list, await, async, return, jump, not, assign, index and other.
    A block that is a loop has the `name` "loop".
    """

    op: str
    parts: tuple["Expr", ...] = ()
    name: str = ""
    type: Type = Type()
    line: int = 0
    source: bytes = b""
    owner: Type = Type()


NOTHING = Expr("other")


class Function(NamedTuple):
    """A function, a method, or a constant as a function of nothing."""

    name: str
    line: int
    body: Expr | None  # None in a trait that only declares it
    returns: Type = Type()
    parameters: tuple[tuple[Expr, Type], ...] = ()  # `self` is one of them
    generics: tuple[str, ...] = ()
    constant: bool = False
    may_send: bool = False  # it is async, or has a word that a watch is set up with
    features: tuple[str, ...] = ()  # what its `cfg` attributes ask for
    inner: "Items | None" = None  # what its body declares


class Struct(NamedTuple):
    """A struct, an enum, or an enum's variant. Positional fields are named "0", "1" and so on."""

    name: str
    generics: tuple[str, ...] = ()
    fields: tuple[tuple[str, Type], ...] = ()
    variants: tuple["Struct", ...] = ()
    resource: tuple[str, str] | None = None  # group and plural, for the type that `CustomResource` derives
    inherits: Type | None = None  # `#[resource(inherit = ...)]`
    command: bool = False  # an enum whose variants are the program's subcommands
    options: tuple[tuple[str, str], ...] = ()  # clap's attribute on each field
    decoded: bool = False  # serde may fill it


class Alias(NamedTuple):
    name: str
    generics: tuple[str, ...]
    type: Type


class Impl(NamedTuple):
    """An `impl` block, or with no `target`, a trait."""

    target: Type | None
    trait: Type | None
    generics: tuple[str, ...]
    functions: tuple[Function, ...]
    aliases: tuple[Alias, ...]


class Mod(NamedTuple):
    name: str
    line: int
    items: "Items | None"  # None when it is in a file of its own
    path: str | None  # `#[path = "..."]`
    features: tuple[str, ...]


class Items(NamedTuple):
    uses: list[tuple[str, Path]]  # the name is "*" for a glob
    mods: list[Mod]
    functions: list[Function]
    structs: list[Struct]
    aliases: list[Alias]
    impls: list[Impl]
    macros: list[Expr]  # definitions and invocations, as opaque words
    broken: list[Expr]  # what could not be parsed


class File(NamedTuple):
    steps: int  # what reading it costs
    items: Items


def no_items() -> Items:
    return Items([], [], [], [], [], [], [], [])
