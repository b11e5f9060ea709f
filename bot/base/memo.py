"""Results that are computed once for an object, and live as long as it does."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Protocol, TypeVar, cast


class Memo(dict[object, Any]):
    """The results of `memoized` functions for one object, by function."""

    def __reduce__(self) -> tuple[type["Memo"], tuple[()]]:
        """Pickle as empty: another process can compute what it needs."""
        return Memo, ()


class _HasMemo(Protocol):
    @property
    def memo(self) -> Memo: ...


Owner = TypeVar("Owner", bound=_HasMemo)
Result = TypeVar("Result")


def memoized(compute: Callable[[Owner], Result]) -> Callable[[Owner], Result]:
    """Return `compute` with its result kept in its argument's `memo`. Callers share it, so none may change it."""

    @wraps(compute)
    def remembered(owner: Owner) -> Result:
        if compute not in owner.memo:
            owner.memo[compute] = compute(owner)
        return cast(Result, owner.memo[compute])

    return remembered
