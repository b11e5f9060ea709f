"""When a request is sent. That decides how a missing grant for it is reported."""

from enum import IntEnum
from typing import NamedTuple

from bot.base.conditions import ALWAYS, Condition, both, possible


class When(IntEnum):
    """The surest comes first."""

    ALWAYS = 0  # with the values in force
    SOME_RESOURCES = 1  # for custom resources that set a field
    TARGET_PLATFORM = 2  # on a kind of cluster that the repository ships for
    OTHER_VALUES = 3  # under other values of the chart
    UNTRACED = 4  # by a start-up value whose origin was not traced
    SOME_CLUSTERS = 5  # only where the cluster serves, allows or demands it
    NOT_PASSED = 6  # by a flag or a variable that no values of the install set


class Sending(NamedTuple):
    when: When = When.ALWAYS
    cause: str = ""  # completes "It is sent only …", as in "with `--leader-elect`"
    condition: Condition = ALWAYS  # the chart's switches under which the container is told to send it


ALWAYS_SENT = Sending()


def together(first: Sending | None, second: Sending | None) -> Sending | None:
    """Return when both hold, which is as seldom as the rarer. None stands for never."""
    if first is None or second is None:
        return None
    if first is ALWAYS_SENT or second is ALWAYS_SENT:
        return second if first is ALWAYS_SENT else first
    rarer = second if second.when > first.when else first
    if not first.condition and not second.condition:
        return rarer
    condition = both(first.condition, second.condition)
    if first.condition and second.condition and not possible(condition):
        return None
    if first.when is second.when is When.OTHER_VALUES and second.cause not in first.cause:
        return Sending(When.OTHER_VALUES, f"{first.cause} and {second.cause}", condition)
    return rarer._replace(condition=condition)
