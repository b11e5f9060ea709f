"""Writes to the ledger in Go's terms: a place in a function, and a resource that may be partly known."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from bot.evidence.effects import Effect, Target
from bot.evidence.go import nodes as go
from bot.evidence.go.flow import Origin
from bot.evidence.go.gates import Gates
from bot.evidence.go.packages import Func
from bot.evidence.go.resources import Resource
from bot.evidence.ledger import Ledger
from bot.model.gates import TRUE, all_of
from bot.model.needs import Doubt, Site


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


class GoLedger(Ledger):
    """`claimed` holds the groups that markers give each resource. They name a group that the code does not."""

    def __init__(self, gates: Gates, claimed: Mapping[str, Iterable[str]]) -> None:
        super().__init__()
        self._gates, self._claimed = gates, claimed
        self.spots: dict[Site, Spot] = {}  # of each need and doubt

    def need(self, spot: Spot, resource: Resource, effects: Sequence[Effect]) -> None:
        """Note the effects of one call, which share a purpose. A resource that is not fully known gives a doubt."""
        if not effects:
            return
        # Where a verb is both possible and sure, the sure effect comes later and wins.
        by_verb = {effect.verb: effect for effect in sorted(effects, key=lambda effect: effect.is_sure)}
        is_anything = resource.name == "*/*"
        if is_anything:
            resource = resource._replace(name=None)
        has_kind = resource.name is not None and "*" not in resource.name
        if resource.group is None or not has_kind:
            what = "API group" if has_kind and resource.name else "kind"
            self.doubt(
                spot,
                f"the {what} is not known for {effects[0].purpose.words}",
                by_verb,
                resource,
                subresources=is_anything,
            )
            for group in self._claimed.get(str(resource.name), ()):
                self.need(spot._replace(sure=False), resource._replace(group=group), effects)
            return
        site, function = spot.site, spot.func.function.name
        self.spots[site] = spot
        target = Target(resource.group, resource.name)
        is_sure = spot.sure and resource.exact and any(effect.is_sure for effect in effects)
        gate = all_of([self._gates.at(spot.func, spot.span), resource.gate]) if is_sure else TRUE
        expects_refusal = self._gates.expects_refusal(spot.func, spot.span)
        for effect in by_verb.values():
            self.add_need(
                site,
                function,
                effect.sure_only_if(is_sure and _is_served(resource, effect.verb)),
                target,
                gate,
                expects_refusal=expects_refusal,
                elsewhere=resource.elsewhere,
            )

    def doubt(
        self,
        spot: Spot,
        why: str,
        verbs: Iterable[str] | None = None,
        about: Resource | None = None,
        subresources: bool = True,
    ) -> None:
        """Note a doubt. Without `subresources`, one about any kind is about its objects alone."""
        about, site = about or Resource(), spot.site
        self.spots[site] = spot
        self.add_doubt(site, why, verbs, Target(about.group, about.name, about.custom), subresources)

    def doubt_if_set(self, spot: Spot, why: str, variable: str) -> None:
        """Note a doubt about everything, for the containers that have this environment variable."""
        self.spots[spot.site] = spot
        self.doubts[Doubt(spot.site, why, variable=variable)] = None


def _is_served(resource: Resource, verb: str) -> bool:
    """A review can only be created, so no grant would let another request for it succeed."""
    return verb == "create" or resource.group not in ("authentication.k8s.io", "authorization.k8s.io")
