"""The kinds that Kubernetes serves or once served. scripts/builtin_kinds.py writes the table."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Kind(NamedTuple):
    group: str
    kind: str
    resource: str
    namespaced: bool
    subresources: tuple[str, ...] = ()


@cache
def builtin_kinds() -> tuple[Kind, ...]:
    rows = json.loads(Path(__file__).with_name("kinds.json").read_bytes())
    return tuple(Kind(group, kind, resource, scoped, tuple(below)) for group, kind, resource, scoped, below in rows)
