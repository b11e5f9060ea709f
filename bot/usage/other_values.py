"""Whether the values of a chart that send a request also bring its grant."""

import re
from collections.abc import Mapping
from typing import TypeAlias

from bot.base.conditions import (
    Condition,
    Switch,
    both,
    holds,
    possible,
    satisfy,
    setting_of,
    subjects,
    without,
)
from bot.model.rbac import Container

Positions: TypeAlias = Mapping[tuple[str, str | None], bool]
"""Of a chart's switches, with the values in force."""

_VALUE = re.compile(r"\.Values\.[\w.-]+")


def may_bring(sent: Condition, granted: Condition, in_force: Positions) -> bool:
    """Return whether a grant can hold once the request is switched on, and all other values are left as they are."""
    needed = satisfy(sent, {}, in_force) or []
    changed = []
    for switch in needed:
        if in_force.get(switch[:2]) != switch.holds:
            changed += _VALUE.findall(switch.subject)
    asked = subjects(granted)
    kept = [
        Switch(subject, equals, is_on)
        for (subject, equals), is_on in in_force.items()
        if subject in asked and _is_left_alone(subject, changed)
    ]
    return possible(granted, tuple(needed), tuple(kept))


def not_in_force(condition: Condition, in_force: Positions) -> Condition:
    """Return the terms that users would have to change."""
    asked = subjects(condition)
    setting = setting_of(in_force, lambda subject: subject in asked)
    return tuple(term for term in condition if not holds((term,), setting)) or condition


def is_passed_on(switches: Condition, container: Container, sent: Condition) -> bool:
    """Return whether these switches also set another argument or variable than those that send a request."""
    asked, known = subjects(switches), both(sent, container.condition)
    for word in (*container.told.arguments, *(word for _, word in container.told.variables)):
        if asked & subjects(without(both(word.condition, word.switch), known)):
            return True
    return False


def _is_left_alone(subject: str, changed: list[str]) -> bool:
    """Return whether a switch tests only values, none of which lies in or around one that is changed."""
    values = _VALUE.findall(subject)
    for value in values:
        if any(f"{value}.".startswith(f"{other}.") or other.startswith(f"{value}.") for other in changed):
            return False
    return bool(values)
