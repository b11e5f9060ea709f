"""Types, as far as finding a call's kind needs them.

A wrapper is the type that it holds: `Result<Vec<Arc<Pod>>>` is `Pod`. A map is a tuple of key and value.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from bot.evidence.rust.modules import Declared, Routine

_STEPS = 200  # types can share parts, and so be exponentially large when written out


class Unknown:
    """A type variable: a type not known yet. A later use may settle it."""

    __slots__ = ("settled",)

    def __init__(self) -> None:
        self.settled: Ty | None = None


class Named(NamedTuple):
    """`head` is a type of the repository, or as in `kube::Api`, another crate's."""

    head: Declared | str
    arguments: tuple["Ty", ...] = ()


class Generic(NamedTuple):
    """A function's type parameter, or with `member`, a type associated with it."""

    routine: Routine
    name: str
    member: str | None = None


Ty: TypeAlias = Unknown | Named | Generic

TUPLE = "()"
CALLABLE = "fn"  # its one argument is what it returns


def settled(ty: Ty) -> Ty:
    """Return what a type variable is bound to, or the type itself."""
    while isinstance(ty, Unknown) and ty.settled is not None:
        ty = ty.settled
    return ty


def head_of(ty: Ty) -> Declared | str | None:
    """Return a type's constructor, as `kube::Api` for `Api<Pod>`. None if it is unknown or generic."""
    ty = settled(ty)
    return ty.head if isinstance(ty, Named) else None


def part_of(ty: Ty, head: str, index: int) -> Ty:
    """Return a type argument if the type has this `head`, or else a new variable."""
    ty = settled(ty)
    return ty.arguments[index] if isinstance(ty, Named) and ty.head == head and index < len(ty.arguments) else Unknown()


def parts(ty: Ty) -> Iterator[Ty]:
    """Yield the type and those inside it, outermost first."""
    todo = [ty]
    for step, part in enumerate(todo):
        if step == _STEPS:
            return
        yield (part := settled(part))
        if isinstance(part, Named):
            todo += part.arguments


def unify(one: Ty, other: Ty, only: list[Ty] | None = None) -> None:
    """Bind the type variables on either side, or `only` these. Types that disagree are left as they are."""
    todo = [(one, other)]
    for step, (left, right) in enumerate(todo):
        left, right = settled(left), settled(right)
        if step == _STEPS:
            return
        if isinstance(left, Named) and isinstance(right, Named):
            if left.head == right.head:
                todo += zip(left.arguments, right.arguments, strict=False)
            continue
        for unknown, known in ((left, right), (right, left)):
            if isinstance(unknown, Unknown) and (only is None or any(unknown is free for free in only)):
                if not any(part is unknown for part in parts(known)):  # the occurs check
                    unknown.settled = known
                break
