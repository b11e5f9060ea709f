"""What a program needs and its account is not given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from bot.model import cluster
from bot.model.needs import Need, Site
from bot.model.rbac import Grant, Install, Ref
from bot.model.sending import ALWAYS_SENT
from bot.model.usage import Gap, RefusedBinding
from bot.trees.tree import Tree
from bot.usage.access import AccountAccess
from bot.usage.binds import BoundRole, bind_grant
from bot.usage.companions import Companions
from bot.usage.programs import Run

_RequestsOf: TypeAlias = Callable[[AccountAccess, Run], dict[Grant, list[Need]]]


def missing(accounts: Sequence[AccountAccess], install: Install, tree: Tree) -> tuple[Gap, ...]:
    """Return the requests that are sure to be sent, and that neither the install nor a companion chart allows."""
    return _without_companions(tuple(_denied(accounts, AccountAccess.required_requests)), install, tree)


def occasional(accounts: Sequence[AccountAccess], install: Install, tree: Tree) -> tuple[Gap, ...]:
    """Return the same for the requests that are sent only under a condition, which each gap's `sending` names."""
    gaps = []
    for gap in _denied(accounts, AccountAccess.occasional_requests):
        surest = gap.needs[0].sending
        needs = tuple(need for need in gap.needs if need.sending.when is surest.when)
        gaps.append(replace(gap, needs=needs, sending=surest))
    return _without_companions(tuple(gaps), install, tree)


def _without_companions(gaps: tuple[Gap, ...], install: Install, tree: Tree) -> tuple[Gap, ...]:
    if not gaps or not install.format.packaged:
        return gaps
    companions = Companions(tree, install.root)
    return tuple(gap for gap in gaps if not companions.may_grant(gap.grant))


def unmet(accounts: Sequence[AccountAccess]) -> tuple[Gap, ...]:
    """Return the requests that may be sent, and that the install does not allow."""
    return tuple(_denied(accounts, AccountAccess.possible_requests))


def allowed(accounts: Sequence[AccountAccess]) -> Iterator[tuple[Ref, Grant]]:
    """Yield each request that may be sent and is allowed, with its account."""
    for access, run in _runs(accounts):
        for grant in access.possible_requests(run):
            if access.allows(grant):
                yield access.account, grant


def conditional(accounts: Sequence[AccountAccess]) -> Iterator[Gap]:
    """Yield the requests that are always sent, and allowed only behind a switch.

    Where a call has a switch of its own, the chart's is taken to mirror it.
    """
    reported = set()
    for access, run in _runs(accounts):
        if not access.known:
            continue
        for grant, needs in access.required_requests(run).items():
            ungated = tuple(need for need in needs if access.sending(need, run) == ALWAYS_SENT)
            if not ungated or (access, grant) in reported:
                continue
            if switch := access.switch(grant, run):
                reported.add((access, grant))
                switched = tuple(dict.fromkeys(held.permission for held in access.holdings(grant)))
                yield Gap(access.account, switched[0].role, switched[0].place, grant, ungated, switched, switch)


def refused(accounts: Sequence[AccountAccess], bound: Mapping[str, list[BoundRole]]) -> Iterator[RefusedBinding]:
    """Yield the bindings that a program creates and the API server refuses. `bound` is by account name."""
    for access in accounts:
        # An account that may write no binding at all plays another part of its program.
        if not access.known or not _may_write_bindings(access):
            continue
        for found in bound[access.account.name]:
            run = next((run for run in access.runs if found.use in run.program.binds), None)
            if run and found.role and found.lacking and not found.may_bind:
                grant = bind_grant(found.role)
                role, place = access.where_to_add(grant, run)
                yield RefusedBinding(access.account, role, place, grant, found.use, found.role, found.lacking)


def _denied(accounts: Sequence[AccountAccess], requests_of: _RequestsOf) -> Iterator[Gap]:
    """One binary may play several parts, so a request is denied only if none of its accounts may send it."""
    seen_for_program: set[tuple[Site, Grant]] = set()
    seen_for_account: set[tuple[Ref, Grant]] = set()
    for access, run in _runs(accounts):
        peers = [other for other in accounts if any(its.program is run.program for its in other.runs)]
        if not all(peer.known for peer in peers):
            continue
        sent = {peer: requests_of(peer, run) for peer in peers}
        for grant, needs in sent[access].items():
            if (run.program.entry, grant) in seen_for_program or any(peer.allows(grant) for peer in peers):
                continue
            seen_for_program.add((run.program.entry, grant))
            sender = _first_with_a_role([peer for peer in peers if grant in sent[peer]], grant, run)
            if (sender.account, grant) not in seen_for_account:
                seen_for_account.add((sender.account, grant))
                role, place = sender.where_to_add(grant, run)
                yield Gap(sender.account, role, place, grant, tuple(needs))


def _first_with_a_role(senders: Sequence[AccountAccess], grant: Grant, run: Run) -> AccountAccess:
    """Return the first that has a role to add the grant to, or else the first of all."""
    for sender in senders:
        role, _ = sender.where_to_add(grant, run)
        if role is not None:
            return sender
    return senders[0]


def _may_write_bindings(access: AccountAccess) -> bool:
    for resource in cluster.BINDINGS:
        if any(access.allows(Grant(cluster.RBAC, resource, verb)) for verb in cluster.WRITES):
            return True
    return False


def _runs(accounts: Sequence[AccountAccess]) -> Iterator[tuple[AccountAccess, Run]]:
    for access in accounts:
        for run in access.runs:
            yield access, run
