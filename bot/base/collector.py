"""Work that allocates millions of long-lived objects, without the garbage collector walking them again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Collect no cycles meanwhile. What is left at the end counts as old, so only a full collection looks at it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # into the oldest generation
        if was_enabled:
            gc.enable()


def dismantle(*stages: object) -> None:
    """Empty objects that refer to each other, so that all they hold is freed at once and with no collection."""
    for stage in stages:
        vars(stage).clear()
