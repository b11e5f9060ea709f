"""What a program hands to others or takes on: rules in roles, bindings, accounts of pods, and impersonation."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from bot.evidence.go import nodes as go
from bot.evidence.go.constants import Constants
from bot.evidence.go.ledger import Ledger, Spot
from bot.evidence.go.packages import Func, Named
from bot.evidence.go.reach import FunctionSummary
from bot.evidence.go.resources import Resource
from bot.model.needs import Impersonation, Need, RoleUse, Site
from bot.model.purpose import Purpose

_RBAC = "rbac.authorization.k8s.io"
_ROLES, _BINDINGS = ("roles", "clusterroles"), ("rolebindings", "clusterrolebindings")
_IDENTITY = ("UserName", "Groups", "UID", "Impersonate", "ImpersonateGroups")
_MOST_GRANTS = 5_000


@dataclass
class Grants:
    constants: Constants
    ledger: Ledger
    passes_on: list[Need] = field(default_factory=list)
    binds: list[RoleUse] = field(default_factory=list)
    impersonations: list[Impersonation] = field(default_factory=list)
    pod_accounts: list[tuple[str, Site]] = field(default_factory=list)

    def read(self, func: Func, summary: FunctionSummary) -> None:
        """Call it once the ledger is complete: a rule matters only to a program that can write a role."""
        for literal in func.function.body.literals:
            whole, spot = self.constants.statics.type_of(literal, func.source), Spot(func, literal.span, False)
            if not isinstance(whole, Named) or not literal.items:
                continue
            if self._is_rbac(whole, "PolicyRule") and self._writes(_ROLES):
                self._rule(spot, literal)
            elif self._is_rbac(whole, "RoleRef") and self._writes(_BINDINGS):
                kinds, names = (self._texts(spot, literal.field(name)) for name in ("Kind", "Name"))
                self.binds += [RoleUse(kind or None, name or None, spot.site) for kind in kinds for name in names]
        for owner, name, value, span in summary.library_writes:
            self._setting(Spot(func, span, False), owner, name, value)

    def _setting(self, spot: Spot, owner: object, name: str, value: go.Expr) -> None:
        if name == "ServiceAccountName":
            self.pod_accounts += [(text, spot.site) for text in self._texts(spot, value) if text]
        if not isinstance(owner, Named):
            return
        if owner.name in ("ImpersonationConfig", "AuthInfo") and name in _IDENTITY and "k8s.io/" in owner.package:
            texts = self._texts(spot, value)
            identities = [str(text) for text in texts] if None not in texts else ["an identity chosen at run time"]
            self.impersonations += [Impersonation(spot.site, identity) for identity in identities]
        elif self._is_rbac(owner, "Role", "ClusterRole") and name == "Rules" and self._writes(_ROLES):
            ends = self.constants.flow.origins(spot.value(value))
            if not all(isinstance(end.expr, go.Literal | go.Overwritten) or _is_copied(end.expr) for end in ends):
                self.ledger.doubt(
                    spot, "a role is written with rules that are not known, and its writer must hold them"
                )

    def _rule(self, spot: Spot, literal: go.Literal) -> None:
        verbs, groups, resources, urls = (
            self._texts(spot, value) if (value := literal.field(name)) else []
            for name in ("Verbs", "APIGroups", "Resources", "NonResourceURLs")
        )
        if len(verbs) * len(groups) * len(resources) > _MOST_GRANTS or not verbs or not (resources or urls):
            verbs = groups = resources = [None]
        site, function = spot.site, spot.func.function.name
        for verb, group, resource in product(verbs, groups or [None], resources):
            if verb is None or group is None or resource is None or "*" in (verb, group, resource):
                why = "a rule that the code writes into a role is wide or not constant, and its writer must hold it"
                self.ledger.doubt(spot, why, None if verb is None else [verb], Resource(group, resource))
            if verb is not None and group is not None and resource is not None:
                self.passes_on.append(Need(group, resource, verb, site, Purpose.WRITTEN_ROLE, function, True))
        for verb, url in product(filter(None, verbs), filter(None, urls)):
            self.passes_on.append(Need(None, None, verb, site, Purpose.WRITTEN_ROLE, function, True, url))

    def _texts(self, spot: Spot, value: go.Expr | None) -> list[str | None]:
        return self.constants.texts(spot.value(value))

    def _is_rbac(self, whole: Named, *names: str) -> bool:
        return whole.name in names and self.constants.resources.group_of(whole.package) == _RBAC

    def _writes(self, resources: tuple[str, ...]) -> bool:
        return any(resource in (None, *resources) for resource in self._written())

    def _written(self) -> Iterator[str | None]:
        writes = {"create", "update", "patch"}
        yield from (need.resource for need in self.ledger.needs if need.group == _RBAC and need.verb in writes)
        for doubt in self.ledger.doubts:
            if doubt.group in (None, _RBAC) and not doubt.custom and (doubt.verbs is None or doubt.verbs & writes):
                yield doubt.resource


def _is_copied(expr: go.Expr) -> bool:
    """As in `found.Rules = wanted.Rules`: the other role's rules are read where they are set."""
    return isinstance(expr, go.Select) and expr.name == "Rules" and not isinstance(expr.operand, go.Select)
