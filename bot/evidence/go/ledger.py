"""Collects one program's needs and doubts."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bot.evidence.go import nodes as go
from bot.evidence.go.flow import Origin
from bot.evidence.go.gates import Gates
from bot.evidence.go.packages import Func
from bot.evidence.go.resources import Resource
from bot.model.needs import Doubt, Need, Site
from bot.model.purpose import Purpose


class Spot(NamedTuple):
    """A place in a function. It is `sure` if the program is known to be able to get there."""

    func: Func
    span: go.Span
    sure: bool

    @property
    def site(self) -> Site:
        return self.func.source.site(self.span)

    def value(self, expr: go.Expr | None) -> Origin:
        return Origin(expr or go.Expr(), self.func.source)


class Ledger:
    """`claimed` holds the groups that markers give each resource. They name a group that the code does not."""

    def __init__(self, gates: Gates, claimed: Mapping[str, Iterable[str]]) -> None:
        self._gates, self._claimed = gates, claimed
        self.needs: dict[Need, None] = {}
        self.doubts: dict[Doubt, None] = {}

    def need(
        self, spot: Spot, resource: Resource, purpose: Purpose, needs: Iterable[str], may: Iterable[str] = ()
    ) -> None:
        """A resource that is not fully known gives a doubt about these verbs."""
        verbs = dict.fromkeys(may, False) | dict.fromkeys(needs, spot.sure and resource.exact)
        if resource.group is None or resource.name is None or resource.name.startswith("*"):
            what = "API group" if resource.name and not resource.name.startswith("*") else "kind"
            self.doubt(spot, f"the {what} is not known for {purpose.words}", verbs, resource)
            for group in self._claimed.get(str(resource.name), ()):
                self.need(spot, resource._replace(group=group), purpose, (), verbs)
            return
        site, function = spot.site, spot.func.function.name
        gates = resource.gates or self._gates.at(spot.func, spot.span)
        for verb, sure in verbs.items():
            need = Need(resource.group, resource.name, verb, site, purpose, function, not sure, gates=gates)
            self.needs[need] = None

    def doubt(self, spot: Spot, why: str, verbs: Iterable[str] | None = None, about: Resource | None = None) -> None:
        about = about or Resource()
        limited = None if verbs is None else frozenset(verbs)
        self.doubts[Doubt(spot.site, why, limited, about.group, about.name, about.custom)] = None
