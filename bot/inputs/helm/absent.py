"""What is known of a dependency that is not in the repository: which it is, whether it is on, and what it is given."""

import json
from typing import Any

from bot.inputs.helm.assembly import Absent
from bot.inputs.yaml.traced import Text
from bot.model.rbac import Dependency, GivenValue, Place, Unread


def unread_dependency(absent: Absent, shared: Any) -> Unread:
    """`shared` is the release's `global`. With no inputs, a review reports it only if the dependency itself changes."""
    requirement = absent.requirement
    given = _leaves({"global": shared or {}, requirement.key: absent.values}, requirement.declared)
    dependency = Dependency(
        requirement.name, requirement.version, requirement.key, requirement.repository, absent.active, given
    )
    return Unread(requirement.declared, requirement.absence, dependency=dependency)


def _leaves(values: dict[str, Any], fallback: Place) -> dict[str, GivenValue]:
    """Return each value that is no mapping, by its dotted name. One from `--set` has no line of its own."""
    found = {}
    todo = [(key, key, value) for key, value in values.items()]
    for name, key, value in todo:
        if isinstance(value, dict):
            todo += [(f"{name}.{inner}", inner, below) for inner, below in value.items()]
        else:
            place = Place(*key.spans[0][1].place) if isinstance(key, Text) and key.spans else fallback
            found[name] = GivenValue(json.dumps(value, sort_keys=True, default=str), place)
    return found
