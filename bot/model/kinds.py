"""The kinds that Kubernetes serves or once served. scripts/builtin_kinds.py writes the table."""

import json
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Kind(NamedTuple):
    group: str
    kind: str
    resource: str
    namespaced: bool
    subresources: tuple[str, ...] = ()

    @property
    def plural(self) -> str | None:
        """As in "Jobs" and "NetworkPolicies". None where the resource is not named after the kind."""
        for stem in self.kind, self.kind[:-1]:  # the `y` of NetworkPolicy is not in `networkpolicies`
            if self.kind and self.resource.startswith(stem.lower()):
                return stem + self.resource[len(stem) :]
        return None


def default_plural(kind: str) -> str:
    """Return the resource that a kind has by the usual rules, as `policies` for `Policy`."""
    word = kind.lower()
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return f"{word}es"
    return f"{word[:-1]}ies" if re.search(r"[^aeiou]y$", word) else f"{word}s"


@cache
def builtin_kinds() -> tuple[Kind, ...]:
    rows = json.loads(Path(__file__).with_name("kinds.json").read_bytes())
    return tuple(Kind(group, kind, resource, scoped, tuple(below)) for group, kind, resource, scoped, below in rows)
