"""Results that are kept under a digest of all that they were computed from, and so are never out of date."""

import hashlib
from collections.abc import Callable
from typing import TypeVar, cast

from bot.model.needs import ParseCache

T = TypeVar("T")


def reused(cache: ParseCache | None, name: str, files: str | None, given: object, compute: Callable[[], T]) -> T:
    """Return what `compute` returns, or what it returned before for the same inputs. Callers must not change it.

    `files` is the `Tree.fingerprint` of all that it reads. `given` holds its other inputs, as plain data with no set.
    """
    if cache is None or files is None:
        return compute()
    key = f"{name} {hashlib.sha256(ascii((files, given)).encode()).hexdigest()}"
    try:
        return cast(T, cache[key])
    except KeyError:
        pass
    result = cache[key] = compute()
    return result
