"""What inference notes while it reads one routine."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bot.evidence.rust.ir import Expr
from bot.evidence.rust.library import Signature
from bot.evidence.rust.modules import Declared, Routine
from bot.evidence.rust.types import Ty


class Local(NamedTuple):
    """A variable, and through `outer` all that were in scope before it. One that never changes has its `value`."""

    name: str
    type: Ty
    value: "Closed | None"
    outer: "Local | None"


class Closed(NamedTuple):
    """An expression, with what its names mean."""

    expr: Expr
    routine: Routine
    scope: Local | None


class Call(NamedTuple):
    """A call of a library's function. It is not `sure` when only its name and shape say so."""

    signature: Signature
    kind: Ty
    at: Closed
    sure: bool


class Edge(NamedTuple):
    """A use of one of the repository's own routines, with the types for its type parameters."""

    callee: Routine
    generics: dict[str, Ty]
    sure: bool
    at: Closed | None = None


class Escape(NamedTuple):
    """Code that may send anything, or with a `kind`, anything about that kind."""

    at: Expr
    why: str
    kind: Ty | None = None


class Write(NamedTuple):
    """A field is given a value. `owned` is the literal, or the field that is assigned to."""

    at: Closed
    owned: Expr
    name: str
    value: Expr


@dataclass
class Trace:
    calls: list[Call] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    escapes: list[Escape] = field(default_factory=list)
    records: list[Closed] = field(default_factory=list)  # struct literals, JSON objects, and assignments to fields
    texts: list[Expr] = field(default_factory=list)  # string literals, and `include_str!`
    methods: set[str] = field(default_factory=set)
    writes: list[Write] = field(default_factory=list)
    # By the id of a field's read, a struct literal or a pattern: whose fields it is about.
    owners: dict[int, Ty | Declared] = field(default_factory=dict)
