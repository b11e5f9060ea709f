"""The roles and bindings that every API server creates for itself. `scripts/builtin_roles.py` lists them."""

import json
from functools import cache
from pathlib import Path

from bot.model.rbac import Ref

TABLE = Path(__file__).with_suffix(".json")


@cache
def _built_in() -> frozenset[Ref]:
    return frozenset(Ref(*row) for row in json.loads(TABLE.read_text(encoding="utf-8")))


def is_built_in(ref: Ref) -> bool:
    return ref in _built_in()
