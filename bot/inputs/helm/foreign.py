"""What a review must know of another project's chart: the values that it is given, and what they leave off."""

import json
from collections.abc import Sequence
from typing import Any

from bot.inputs.yaml.traced import Text
from bot.model.rbac import GivenValue, Grant, Install
from bot.model.wording import grants_of


def given_values(values: dict[str, Any], foreign_roots: Sequence[str]) -> dict[str, GivenValue]:
    """Return each value that is no mapping and has a line outside those charts, by a name such as `.Values.a.b`."""
    inside = tuple(f"{root}/" for root in foreign_roots)
    found = {}
    todo = [(f".Values.{key}", key, value) for key, value in values.items()]
    for name, key, value in todo:
        if isinstance(value, dict) and value:
            todo += [(f"{name}.{inner}", inner, below) for inner, below in value.items()]
        elif isinstance(key, Text) and key.spans and not key.spans[0][1].path.startswith(inside):
            found[name] = GivenValue(json.dumps(value, sort_keys=True, default=str), key.spans[0][1].place)
    return found


def left_off(install: Install, root: str) -> frozenset[Grant]:
    """Return what the chart at `root` grants only with other values."""
    on: set[Grant] = set()
    off: set[Grant] = set()
    for role in install.roles:
        if role.place.path.startswith(f"{root}/"):
            on.update(grants_of(held for held in role.permissions if held.active))
            off.update(grants_of(held for held in role.permissions if not held.active))
    return frozenset(off - on)
