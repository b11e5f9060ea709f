"""What one account is allowed, and so which of its programs' requests it is expected to send."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from bot.base.conditions import both, describe, either, implies, possible, without
from bot.base.grouping import grouped
from bot.model import cluster
from bot.model.coverage import Holding, Index, access, same_namespace
from bot.model.gates import IsKind
from bot.model.needs import Need
from bot.model.purpose import Purpose
from bot.model.rbac import Grant, Install, Place, Ref
from bot.model.sending import Sending, When, together
from bot.model.words import Told
from bot.usage.accounts import AccountUse
from bot.usage.deciding import Decider
from bot.usage.other_values import is_passed_on, may_bring
from bot.usage.programs import Run
from bot.usage.requests import grant_of
from bot.usage.subcommands import not_run

_NUMBERED_BUNDLE = re.compile(r"\d+\.\d+\.\d+.*\.clusterserviceversion\.ya?ml$")


class AccountAccess:
    """An account, with all that it holds and the programs of this repository that surely run under it."""

    def __init__(self, use: AccountUse, install: Install) -> None:
        self.account = use.account
        self.runs = [run for run in use.runs if run.own]
        self._access = access(install)
        self._deciders = {run: Decider(run.container, install.positions, self._may_read) for run in self.runs}
        # Code that was not read may start any subcommand under this account.
        self._not_run = {} if use.unread_reasons or use.lent_reasons else not_run(use.runs)
        self._without_settings = cache(_decider_without_settings)
        self._positions = install.positions
        self._held = list(self._access.held(self.account))
        # Object names are not traced, so a permission for some names may be the one that a call relies on.
        self._index = Index((replace(held.permission, names=()), held) for held in self._held)
        self._bindings = self._access.bindings(self.account)
        outside = {binding.role.name for binding in self._bindings if not self._access.roles(binding.role)}
        self._builtin = cluster.EVERYONE.union(*(cluster.BUILTIN_ROLES.get(name, ()) for name in outside))
        unknown_roles = outside - cluster.BUILTIN_ROLES.keys()
        # Whether all of its grants are known, so that one can be called missing.
        self.known = not self._has_cluster_role(unknown_roles) and not self._is_in_release_bundle()

    def _has_cluster_role(self, names: set[str]) -> bool:
        """A Role from outside the install, such as the reader of the API server's CA, is taken to grant little."""
        roles = [binding.role for binding in self._bindings if binding.active]
        return any(role.kind == "ClusterRole" and role.name in names for role in roles)

    def _is_in_release_bundle(self) -> bool:
        """A release lags behind the source: a numbered OLM bundle, or a generated role in its workload's file."""
        files = {run.workload.place.path for run in self.runs}
        if any(_NUMBERED_BUNDLE.search(path) for path in files):
            return True
        return any(held.permission.marker and held.permission.place.path in files for held in self._held)

    def holdings(self, grant: Grant) -> list[Holding]:
        return list(self._index.covering(grant))

    def allows(self, grant: Grant) -> bool:
        return grant in self._builtin or bool(self.holdings(grant))

    def _may_read(self, kind: IsKind) -> bool:
        """Return whether the values in force let it fetch these objects. If they give it nothing, any grant counts."""
        is_installed = any(map(_is_active, self._held))
        for verb in ("get", "list", "watch"):
            if any(
                _is_active(held) or not is_installed for held in self.holdings(Grant(kind.group, kind.resource, verb))
            ):
                return True
        return False

    def sending(self, need: Need, run: Run) -> Sending | None:
        """Return when this container sends the request, or None if it is not known ever to send it."""
        if need.optional:
            return None
        return together(need.sending, self._deciders[run].sending(need.gate))

    def needs_by_grant(self, run: Run) -> dict[Grant, list[Need]]:
        """Return the requests that can be missing, whether or not this container sends them."""
        return grouped([need for need in self._sent(run) if not need.optional], grant_of)

    def held_at_home(self, need: Need, run: Run) -> Ref | None:
        """Return the role that grants a request only in the account's own namespace, if it is sent in others."""
        holdings = self.holdings(grant_of(need))
        if not holdings or grant_of(need) in self._builtin or not all(map(self._is_at_home, holdings)):
            return None
        if need.all_namespaces:
            return holdings[0].permission.role
        elsewhere = self._deciders[run].sending(need.elsewhere)
        if elsewhere is None or elsewhere.when is not When.ALWAYS or not self._watches_every_namespace(run):
            return None
        return holdings[0].permission.role

    def _is_at_home(self, held: Holding) -> bool:
        return not held.binding.cluster_wide and same_namespace(held.binding.ref.namespace, self.account.namespace)

    def _watches_every_namespace(self, run: Run) -> bool:
        """Return whether the values in force let a controller watch a custom kind across the cluster, and only so."""
        for need in run.program.needs:
            if need.purpose is Purpose.CONTROLLER_WATCH and "." in (need.group or ""):
                bindings = [held.binding for held in self.holdings(grant_of(need)) if held.binding.active]
                if bindings and all(binding.cluster_wide for binding in bindings):
                    return True
        return False

    def switch_left_off(self, need: Need, run: Run, sending: Sending) -> str | None:
        """Describe the switch that a grant is behind, if it is off and the values that send the request leave it so."""
        grant = grant_of(need)
        holdings = self.holdings(grant)
        if sending.when > When.OTHER_VALUES or not run.workload.active:
            return None
        if grant in self._builtin or any(map(_is_active, holdings)) or not any(map(_is_active, self._held)):
            return None
        if not sending.condition and not self._is_asked_for(need, run):
            return None  # The grant's switch may turn the call off in a way that is not seen.
        granted = either(held.condition for held in holdings)
        if may_bring(sending.condition, granted, self._positions):
            return None
        in_force = both(*(held.condition for held in self._held if _is_active(held)))
        left_off = without(granted, both(in_force, sending.condition)) or granted
        if run.container and is_passed_on(left_off, run.container, sending.condition):
            return None  # The program is told of that switch too, and may heed it in a way that is not seen.
        return describe(left_off)

    def _is_asked_for(self, need: Need, run: Run) -> bool:
        """Return whether a request is sent only because of a flag or a variable that the container is given."""
        unasked = self._without_settings(run).sending(need.gate)
        return unasked is None or unasked.when is When.NOT_PASSED

    def required_requests(self, run: Run) -> dict[Grant, list[Need]]:
        """Return the requests that the program is sure to send under this account, with the values in force."""
        required = []
        for need in self._sent(run):
            sending = self.sending(need, run)
            if sending and sending.when is When.ALWAYS:
                required.append(need)
        return grouped(required, grant_of)

    def occasional_requests(self, run: Run) -> dict[Grant, list[Need]]:
        """Return the other requests of which `sending` can say when they are sent. The surest need comes first."""
        required = self.required_requests(run)
        found = []
        for need in self._sent(run):
            if grant_of(need) not in required and (sending := self.sending(need, run)):
                found.append(replace(need, sending=sending))
        return grouped(sorted(found, key=lambda need: need.sending.when), grant_of)

    def possible_requests(self, run: Run) -> dict[Grant, list[Need]]:
        """Return every request that it may send. A read that a cache answers is not one."""
        sent = list(self._sent(run))
        watched = {(need.site, need.resource) for need in sent if need.verb == "watch"}
        needs = []
        for need in sent:
            is_cached_read = need.optional and need.verb == "get" and (need.site, need.resource) in watched
            if not is_cached_read:
                needs.append(need)
        may_escalate = any(self.allows(Grant(cluster.RBAC, kind, "escalate")) for kind in cluster.ROLES)
        if not may_escalate:
            needs += run.program.passes_on
        return grouped(needs, grant_of)

    def runs_none_of(self, needs: Iterable[Need]) -> bool:
        """Return whether they all lie in subcommands that no container of the account runs."""
        return all(need.site in self._not_run for need in needs)

    def _sent(self, run: Run) -> Iterator[Need]:
        """Yield the program's needs, less those that follow from a verb which the account lacks."""
        for need in run.program.needs:
            if need.given is None or self.allows(grant_of(need)._replace(verb=need.given)):
                yield need

    def where_to_add(self, grant: Grant, run: Run, cluster_wide: bool = False) -> tuple[Ref | None, Place]:
        """Return the best role and place for a grant: a rule for its resource, or else the account's largest role."""
        fitting = [held for held in self._held if held.binding.cluster_wide or not cluster_wide]
        fitting = [held for held in fitting if _is_active(held)] or fitting
        for held in fitting:
            if (held.permission.group, held.permission.resource) == (grant.group, grant.resource):
                return held.permission.role, held.permission.rule
        sizes = Counter(held.permission.role for held in fitting)
        largest_first = [ref for ref, _ in sizes.most_common()] + [binding.role for binding in self._bindings]
        for ref in largest_first:
            if roles := self._access.roles(ref):
                return roles[0].ref, roles[0].place
        return None, run.workload.place

    def switch(self, grant: Grant, run: Run) -> str | None:
        """Describe the switches that the grant is behind, and that the workload, role and binding do not share."""
        holdings = [held for held in self.holdings(grant) if possible(held.condition, run.condition)]
        if grant in self._builtin or not holdings:
            return None
        installed = []
        for held in holdings:
            for role in self._access.roles(held.permission.role, held.condition):
                installed.append(both(held.binding.condition, role.condition))
        given = both(run.condition, either(installed))
        granted = either(held.condition for held in holdings)
        return describe(tuple(term for term in granted if not implies(given, (term,))))


def _decider_without_settings(run: Run) -> Decider:
    """Return the decider of a container that names the same subcommand, and gets no flag or variable."""
    if run.container is None:
        return Decider(None)
    words = tuple(word for word in run.container.told.arguments if not word.text.startswith("-"))
    return Decider(replace(run.container, told=Told(words)))


def _is_active(held: Holding) -> bool:
    return held.permission.active and held.binding.active
