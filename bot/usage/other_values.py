"""Whether the values of a chart that send a request also bring its grant."""

import re
from collections.abc import Mapping

from bot.base.conditions import Condition, Switch, possible, satisfy, subjects

_VALUE = re.compile(r"\.Values\.[\w.-]+")


def may_bring(sent: Condition, granted: Condition, in_force: Mapping[tuple[str, str | None], bool]) -> bool:
    """Return whether a grant can hold once the request is switched on, and all other values are left as they are."""
    needed = satisfy(sent, {}, in_force) or []
    changed = []
    for switch in needed:
        if in_force.get(switch[:2]) != switch.holds:
            changed += _VALUE.findall(switch.subject)
    asked = subjects(granted)
    kept = [
        Switch(subject, equals, holds)
        for (subject, equals), holds in in_force.items()
        if subject in asked and _is_left_alone(subject, changed)
    ]
    return possible(granted, tuple(needed), tuple(kept))


def _is_left_alone(subject: str, changed: list[str]) -> bool:
    """Return whether a switch tests only values, none of which lies in or around one that is changed."""
    values = _VALUE.findall(subject)
    for value in values:
        if any(f"{value}.".startswith(f"{other}.") or other.startswith(f"{value}.") for other in changed):
            return False
    return bool(values)
