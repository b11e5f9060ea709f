"""Before Python 3.13, `dataclass` compiles six methods for each class. That takes a sixth of a small review.

Most of them are never called, so the command compiles each when it is first used.
"""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

Method = Callable[..., Any]


@contextmanager
def deferred_dataclass_methods() -> Iterator[None]:
    """Affect the classes that are defined meanwhile, a library's too. On a later Python, do nothing."""
    create = vars(dataclasses).get("_create_fn")
    if create is None:
        yield
        return
    vars(dataclasses)["_create_fn"] = partial(_deferred, create)
    try:
        yield
    finally:
        vars(dataclasses)["_create_fn"] = create


def _deferred(create: Callable[..., Method], name: str, *source: Any, **scopes: Any) -> Method:
    """Return a stand-in that puts the real method in its own place when it is called."""
    compiled = cache(partial(create, name, *source, **scopes))

    def stand_in(self: object, /, *arguments: object, **keywords: object) -> Any:
        method = compiled()
        method.__qualname__ = stand_in.__qualname__
        for owner in type(self).__mro__:
            if vars(owner).get(name) is stand_in:
                setattr(owner, name, method)
        return method(self, *arguments, **keywords)

    stand_in.__name__ = name
    return stand_in
