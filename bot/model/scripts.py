"""Commands and scripts as a container gets them, with the place and the condition of each piece."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from bot.base.conditions import ALWAYS, Condition

if TYPE_CHECKING:
    from bot.model.rbac import Place

UNKNOWN = "\ue000"
"""Stands in a script for text that is not constant. To a shell's grammar it is a letter like any other."""


class Origin(NamedTuple):
    """Holds from this offset in a script to the next origin."""

    offset: int
    place: "Place"
    condition: Condition = ALWAYS
    active: bool = True  # it is part of a text that the values in force render


@dataclass(frozen=True, slots=True)
class Script:
    """One word of a command, or one file."""

    text: str
    origins: tuple[Origin, ...]

    def origin_at(self, offset: int) -> Origin:
        index = bisect_right(self.origins, offset, key=lambda origin: origin.offset)
        return self.origins[max(index - 1, 0)]


class Mount(NamedTuple):
    """A ConfigMap as a folder at `path`, or one `key` of it as a file there."""

    config_map: str
    path: str
    key: str | None = None


class ConfigFile(NamedTuple):
    """One key of a ConfigMap. It appears once for each text that the chart's switches give it."""

    config_map: str
    key: str
    content: Script


@dataclass(frozen=True, slots=True)
class Launch:
    """What a container starts."""

    command_lines: tuple[tuple[Script, ...], ...] = ()  # `command` and `args`, on each branch
    mounts: tuple[Mount, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()  # `env`, on all branches
