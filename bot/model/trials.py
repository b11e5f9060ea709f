"""A chart as another release would have it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.base.conditions import ALWAYS, Condition, Switch

if TYPE_CHECKING:
    from bot.model.rbac import Install

RELEASE_NAME = ".Release.Name"
RELEASE_NAMESPACE = ".Release.Namespace"


@dataclass(frozen=True, eq=False)
class Trial:
    """Some of a chart's templates, rendered again with one input changed."""

    changed: str  # the release's name or namespace, or a value such as `.Values.serviceAccount.name`
    value: str
    was_set: bool  # whether the values in force give it one
    install: "Install"

    @property
    def of_release(self) -> bool:
        return self.changed in (RELEASE_NAME, RELEASE_NAMESPACE)

    @property
    def condition(self) -> Condition:
        """What holds in this rendering. Its other arms are explored too, and do not count."""
        return ALWAYS if self.of_release else (Switch(self.changed, None, bool(self.value)),)

    @property
    def usual_condition(self) -> Condition:
        return ALWAYS if self.of_release else (Switch(self.changed, None, self.was_set),)

    @property
    def option(self) -> str:
        """How users see it for themselves."""
        if self.of_release:
            return f"--{'release' if self.changed == RELEASE_NAME else 'namespace'} {self.value}"
        return f"--set {self.changed.removeprefix('.Values.')}={self.value}"
