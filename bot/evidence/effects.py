"""What a call asks of the API server, in terms that every language shares."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from bot.model.needs import Relation
from bot.model.purpose import Purpose

RECEIVER = -1
"""The position of a method's receiver. Arguments count from 0."""

_ARGUMENT = re.compile(r"\{(\d+|receiver)\}")


class Certainty(Enum):
    SURE = auto()  # missing if it is not granted
    POSSIBLE = auto()  # keeps a grant alive, but is never missing


class Target(NamedTuple):
    """The resource that a request was found to be about. `group` or `resource` is None where it is not known."""

    group: str | None = None
    resource: str | None = None
    custom: bool = False  # it is not built into Kubernetes

    @property
    def known(self) -> bool:
        return self.group is not None and self.resource is not None


class TargetPattern(NamedTuple):
    """What a table says that a request is about. A language's reader resolves it to the `Target`s of one call."""

    group: str = ""
    resource: str | None = None  # None for the call's own kind
    subresource: str | int = ""  # a number is the position of the argument that names it
    url: str | None = None

    @classmethod
    def parse(cls, text: str) -> "TargetPattern":
        """Return the pattern spelt as `K`, `K/status`, `K/{0}`, `pods/log`, `apps:deployments` or `/metrics`."""
        if text.startswith("/"):
            return cls(url=text)
        kind, _, subresource = text.partition("/")
        group, _, resource = kind.rpartition(":")
        pattern = cls(group, None if kind == "K" else resource, subresource)
        if argument := _ARGUMENT.fullmatch(subresource):
            return pattern._replace(subresource=RECEIVER if argument[1] == "receiver" else int(argument[1]))
        return pattern

    @property
    def fixed(self) -> Target | None:
        """The target, if it is the same for every call."""
        if self.resource is None or isinstance(self.subresource, int):
            return None
        return Target(self.group, f"{self.resource}/{self.subresource}" if self.subresource else self.resource)


OWN_KIND = TargetPattern()


class Effect(NamedTuple):
    """One request that a call sends."""

    verb: str
    target: TargetPattern
    certainty: Certainty
    purpose: Purpose
    relation: Relation | None = None

    @property
    def is_sure(self) -> bool:
        return self.certainty is Certainty.SURE

    def sure_only_if(self, condition: bool) -> "Effect":
        """Return this effect, lowered to a possible one unless the condition holds."""
        return self if condition else self._replace(certainty=Certainty.POSSIBLE)


def effects_of(
    purpose: Purpose, needs: Iterable[str] = (), may: Iterable[str] = (), target: TargetPattern = OWN_KIND
) -> list[Effect]:
    """Return a sure effect for each verb of `needs`, then a possible one for each of `may`."""
    sure = [Effect(verb, target, Certainty.SURE, purpose) for verb in needs]
    return sure + [Effect(verb, target, Certainty.POSSIBLE, purpose) for verb in may]
