"""When a request is sent. That decides how a missing grant for it is reported."""

from enum import IntEnum
from typing import NamedTuple

from bot.base.conditions import ALWAYS, Condition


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
