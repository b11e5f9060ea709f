"""The roles that a program writes. The API server lets it write only rules that it holds itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from bot.evidence.effects import Target
from bot.evidence.ledger import Ledger
from bot.model import cluster
from bot.model.needs import Need, Site
from bot.model.purpose import Purpose

ROLES = frozenset({"roles", "clusterroles"})
BINDINGS = frozenset({"rolebindings", "clusterrolebindings"})

_MOST_GRANTS = 5_000
_WIDE = "a rule that the code writes into a role is wide or not constant, and its writer must hold it"


class WrittenRule(NamedTuple):
    """A `PolicyRule` in the source. An item that is not a constant is None."""

    verbs: Sequence[str | None]
    groups: Sequence[str | None]
    resources: Sequence[str | None]
    urls: Sequence[str | None] = ()


@dataclass(frozen=True)
class RuleReader:
    """Notes in the ledger what written rules ask of their writer. `purpose` and `not_constant` only word it."""

    ledger: Ledger
    purpose: Purpose
    not_constant: str = _WIDE
    unknown: str | None = None  # an unknown group or resource in a doubt; unlike "*", None may hide a write of RBAC

    def read(self, rule: WrittenRule, site: Site, function: str, writes_roles: bool) -> None:
        """Pass on each constant grant. A wildcard or an unknown may cover more, so is a doubt if roles are written."""
        rule = _bounded(rule)
        for verb, group, resource in product(rule.verbs, rule.groups or [None], rule.resources):
            if verb is not None and group is not None and resource is not None:
                self.ledger.passes_on[Need(group, resource, verb, site, self.purpose, function, optional=True)] = None
                why = _WIDE if "*" in (verb, group, resource) else None
            else:
                why = self.not_constant
            if why and writes_roles:
                self.ledger.add_doubt(site, why, None if verb is None else [verb], self._about(group, resource))
        self._pass_on_urls(rule, site, function)

    def _pass_on_urls(self, rule: WrittenRule, site: Site, function: str) -> None:
        for verb, url in product(rule.verbs, rule.urls):
            if verb and url:
                need = Need(None, None, verb, site, self.purpose, function, optional=True, url=url)
                self.ledger.passes_on[need] = None

    def _about(self, group: str | None, resource: str | None) -> Target:
        return Target(self.unknown if group is None else group, self.unknown if resource is None else resource)


def _bounded(rule: WrittenRule) -> WrittenRule:
    """Return the rule, or one that may be anything in place of one that is too large or is filled in elsewhere."""
    is_complete = rule.verbs and (rule.resources or rule.urls)
    if is_complete and len(rule.verbs) * len(rule.groups) * len(rule.resources) <= _MOST_GRANTS:
        return rule
    return rule._replace(verbs=[None], groups=[None], resources=[None])


def written_rbac(ledger: Ledger) -> set[str | None]:
    """Return the RBAC resources that the program is seen to write."""
    return {need.resource for need in ledger.needs if need.group == cluster.RBAC and need.verb in cluster.WRITES}


def may_write(ledger: Ledger, resources: frozenset[str]) -> bool:
    """Return whether the program writes one of these RBAC resources, or has a doubt that could hide such a write."""
    written = written_rbac(ledger)
    for doubt in ledger.doubts:
        can_be_rbac = doubt.group in (None, cluster.RBAC) and not doubt.custom
        if can_be_rbac and (doubt.verbs is None or not doubt.verbs.isdisjoint(cluster.WRITES)):
            written.add(doubt.resource and doubt.resource.removesuffix("/*"))
    return None in written or not written.isdisjoint(resources)
