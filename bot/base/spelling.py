"""What a misspelt word was meant to be."""

import re
from collections.abc import Iterable

_LONGEST = 100


def nearest(word: str, options: Iterable[str], likeness: float = 0.6) -> str | None:
    from difflib import get_close_matches  # Most runs meet no mistake.

    return next(iter(get_close_matches(word[:_LONGEST], list(options), 1, likeness)), None)


def kebab_case(name: str) -> str:
    """Return `watch-namespace` for `WatchNamespace` or `watch_namespace`, as parsers of command lines spell it."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_", "-", name).lower()
