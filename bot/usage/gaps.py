"""What a program needs and its account is not given."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from bot.base.conditions import both, describe, either, implies, possible
from bot.base.grouping import grouped
from bot.model import cluster
from bot.model.coverage import Holding, Index, access
from bot.model.needs import Need
from bot.model.rbac import Grant, Install, Place, Ref
from bot.model.usage import Gap, RefusedBinding
from bot.usage.binds import Bound, bind_grant
from bot.usage.requests import grant_of
from bot.usage.ties import Run, Tenants


class Holder:
    """An account, with all that it holds."""

    def __init__(self, tenants: Tenants, install: Install) -> None:
        self.account = tenants.account
        self.runs = [run for run in tenants.runs if run.own and run.sure]
        self._access = access(install)
        self._on: dict[tuple[frozenset[str], Run], bool] = {}
        self._held = list(self._access.held(self.account))
        # Object names are not traced, so a permission for some names may be the one that a call relies on.
        self._index = Index((replace(held.permission, names=()), held) for held in self._held)
        bindings = self._access.bindings(self.account)
        outside = {binding.role.name for binding in bindings if not self._access.roles(binding.role)}
        self._builtin = cluster.EVERYONE.union(*(cluster.BUILTIN_ROLES.get(name, ()) for name in outside))
        # A Role from outside the install, such as the reader of the API server's CA, is taken to grant little.
        unknown_role = any(
            binding.role.kind == "ClusterRole" and binding.role.name in outside - cluster.BUILTIN_ROLES.keys()
            for binding in bindings
            if binding.active
        )
        # A generated role in one file with its workload is a release bundle, which lags behind the source.
        files = {run.workload.place.path for run in self.runs}
        bundled = any(held.permission.marker and held.permission.place.path in files for held in self._held)
        self.known = not (unknown_role or bundled)

    def holdings(self, grant: Grant) -> list[Holding]:
        return list(self._index.covering(grant))

    def allows(self, grant: Grant) -> bool:
        return grant in self._builtin or bool(self.holdings(grant))

    def wanted(self, run: Run) -> dict[Grant, list[Need]]:
        """The requests that the program is sure to send under this account."""
        firm = [need for need in self._sent(run) if not need.optional]
        switches = {need.gates for need in firm if need.gates}
        on = {gates for gates in switches if self._is_on(gates, run)}
        return _by_grant(need for need in firm if not need.gates or need.gates in on)

    def _is_on(self, gates: frozenset[str], run: Run) -> bool:
        """A subcommand or a switch is taken to be on where the account has half the resources that it alone needs."""
        if (gates, run) not in self._on:
            allowed: dict[str, bool] = {}
            for grant, needs in _by_grant(self._sent(run)).items():
                if all(n.gates and n.gates <= gates for n in needs) and not all(need.optional for need in needs):
                    allowed[grant.target] = allowed.get(grant.target) or self.allows(grant)
            self._on[gates, run] = any(allowed.values()) and 2 * sum(allowed.values()) >= len(allowed)
        return self._on[gates, run]

    def possible(self, run: Run) -> dict[Grant, list[Need]]:
        """Every request that it may send. A read that a cache answers is not one."""
        sent = list(self._sent(run))
        watched = {(need.site, need.resource) for need in sent if need.verb == "watch"}
        uncached = (n for n in sent if not (n.optional and n.verb == "get" and (n.site, n.resource) in watched))
        escalates = any(self.allows(Grant(cluster.RBAC, kind, "escalate")) for kind in ("roles", "clusterroles"))
        return _by_grant([*uncached, *(() if escalates else run.program.passes_on)])

    def _sent(self, run: Run) -> Iterator[Need]:
        needs = run.program.needs
        return (need for need in needs if need.given is None or self.allows(grant_of(need)._replace(verb=need.given)))

    def home(self, grant: Grant, run: Run) -> tuple[Ref | None, Place]:
        """Where a grant would best be added: to a rule for its resource, or else to the account's largest role."""
        for held in self._held:
            if (held.permission.group, held.permission.resource) == grant[:2]:
                return held.permission.role, held.permission.rule
        sizes = Counter(held.permission.role for held in self._held)
        refs = [ref for ref, _ in sizes.most_common()] + [found.role for found in self._access.bindings(self.account)]
        roles = (role for ref in refs for role in self._access.roles(ref))
        return next(((role.ref, role.place) for role in roles), (None, run.workload.place))

    def switch(self, grant: Grant, run: Run) -> str | None:
        """The switches that the grant is behind, and that the workload, the role and the binding do not share."""
        holdings = [held for held in self.holdings(grant) if possible(held.condition, run.condition)]
        if grant in self._builtin or not holdings:
            return None
        installed = either(
            both(held.binding.condition, role.condition)
            for held in holdings
            for role in self._access.roles(held.permission.role, held.condition)
        )
        given, granted = both(run.condition, installed), either(held.condition for held in holdings)
        return describe(tuple(term for term in granted if not implies(given, (term,))))


def missing(holders: Sequence[Holder], asked: Callable[[Holder, Run], dict[Grant, list[Need]]]) -> Iterator[Gap]:
    """One binary may play several parts, so a request is missing only if none of its accounts may send it."""
    seen: set[tuple[object, Grant]] = set()
    for holder in holders:
        for run in holder.runs:
            peers = [other for other in holders if any(its.program is run.program for its in other.runs)]
            if not all(peer.known for peer in peers):
                continue
            sent = {peer: asked(peer, run) for peer in peers}
            for grant, needs in sent[holder].items():
                if (run.program.entry, grant) in seen or any(peer.allows(grant) for peer in peers):
                    continue
                senders = [peer for peer in peers if grant in sent[peer]]
                fittest = max(senders, key=lambda peer: peer.home(grant, run)[0] is not None)
                if (fittest.account, grant) not in seen:
                    yield Gap(fittest.account, *fittest.home(grant, run), grant, tuple(needs))
                seen |= {(run.program.entry, grant), (fittest.account, grant)}


def conditional(holder: Holder) -> Iterator[Gap]:
    """Where a call has a switch of its own, the chart's is taken to mirror it."""
    seen = set()
    for run in holder.runs if holder.known else ():
        for grant, wanted in holder.wanted(run).items():
            needs = tuple(need for need in wanted if not need.gates)
            if needs and grant not in seen and (switch := holder.switch(grant, run)):
                seen.add(grant)
                switched = tuple(dict.fromkeys(held.permission for held in holder.holdings(grant)))
                yield Gap(holder.account, switched[0].role, switched[0].place, grant, needs, switched, switch)


def refused(holder: Holder, bound: Sequence[Bound]) -> Iterator[RefusedBinding]:
    """An account that may write no binding at all plays another part of its program."""
    writes = (Grant(cluster.RBAC, kind, verb) for kind in cluster.BINDINGS for verb in cluster.WRITES)
    for use, role, _, may_bind, lacking in bound if holder.known and any(map(holder.allows, writes)) else ():
        run = next((run for run in holder.runs if use in run.program.binds), None)
        if run and role and lacking and not may_bind:
            grant = bind_grant(role)
            yield RefusedBinding(holder.account, *holder.home(grant, run), grant, use, role, lacking)


def _by_grant(needs: Iterable[Need]) -> dict[Grant, list[Need]]:
    return grouped(needs, grant_of)
