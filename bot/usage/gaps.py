"""What a program needs and its account is not given."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from bot.base.grouping import grouped
from bot.inputs.markers import read_markers
from bot.model import cluster
from bot.model.coverage import access as access_of
from bot.model.needs import Site
from bot.model.rbac import Grant, Install, Ref
from bot.model.sending import ALWAYS_SENT, When
from bot.model.usage import Gap, RefusedBinding
from bot.trees.tree import Tree
from bot.usage.access import AccountAccess
from bot.usage.binds import BoundRole, bind_grant
from bot.usage.companions import Companions
from bot.usage.programs import Run


def missing(accounts: Sequence[AccountAccess], install: Install, tree: Tree) -> tuple[Gap, ...]:
    """Return the requests that are sent with the values in force, and that nothing allows."""
    return _reported(tuple(gap for gap in _sent(accounts) if gap.sending.when is When.ALWAYS), install, tree)


def occasional(accounts: Sequence[AccountAccess], install: Install, tree: Tree) -> tuple[Gap, ...]:
    """Return the same for the requests that are sent only under a condition, which each gap's `sending` names."""
    return _reported(tuple(gap for gap in _sent(accounts) if gap.sending.when > When.ALWAYS), install, tree)


def _sent(accounts: Sequence[AccountAccess]) -> list[Gap]:
    """Return, for each program and request, the gap of the account that is surest to send it.

    One binary may play several parts. Where nothing tells them apart, one account that is allowed covers the others.
    """
    found: dict[tuple[Ref, Grant], Gap] = {}
    for parts in grouped(_runs(accounts), lambda part: id(part[1].program)).values():
        if not all(access.known for access, _ in parts):
            continue
        gaps = chain.from_iterable(_gaps_of(access, run) for access, run in parts)
        for grant, rivals in grouped(gaps, lambda gap: gap.grant).items():
            gap = min(rivals, key=lambda gap: (gap.sending.when, gap.role is None))
            lacking = {rival.account for rival in rivals}
            if any(access.account not in lacking and _covers(access, run, gap) for access, run in parts):
                continue
            earlier = found.get((gap.account, grant))
            if earlier is None or gap.sending.when < earlier.sending.when:
                found[gap.account, grant] = gap
    return list(found.values())


def _covers(access: AccountAccess, run: Run, gap: Gap) -> bool:
    """Return whether another account is allowed the request, and may be the one that sends it."""
    if access.account == gap.account or not access.allows(gap.grant):
        return False
    sendings = [access.sending(need, run) for need in access.needs_by_grant(run).get(gap.grant, ())]
    return any(sending and sending.when <= max(gap.sending.when, When.UNTRACED) for sending in sendings)


def _gaps_of(access: AccountAccess, run: Run) -> Iterator[Gap]:
    for grant, needs in access.needs_by_grant(run).items():
        homes = {need: access.held_at_home(need, run) for need in needs}
        is_allowed = access.allows(grant)
        is_switched_off = not any(held.permission.active for held in access.holdings(grant))
        refused = [need for need in needs if homes[need] or is_switched_off]
        sent = [(need, sending) for need in refused if (sending := access.sending(need, run))]
        if not sent:
            continue
        first, surest = min(sent, key=lambda pair: (pair[1].when, len(pair[1].condition)))
        switch = access.switch_left_off(first, run, surest) if is_allowed else None
        if not is_allowed or switch or homes[first]:
            role, place = access.where_to_add(grant, run, cluster_wide=bool(homes[first]))
            cited = tuple(need for need, sending in sent if sending.when is surest.when)
            yield Gap(access.account, role, place, grant, cited, (), switch or "", surest, homes[first])


def _reported(gaps: tuple[Gap, ...], install: Install, tree: Tree) -> tuple[Gap, ...]:
    return tuple(_with_marker(gap, install, tree) for gap in _without_companions(gaps, install, tree))


def _with_marker(gap: Gap, install: Install, tree: Tree) -> Gap:
    """Look for a marker of the grant in the packages that the gap's role is generated from."""
    packages: set[str] = set()
    for role in access_of(install).roles(gap.role) if gap.role else ():
        packages.update(posixpath.dirname(held.marker.path) for held in role.permissions if held.marker)
    for marker in read_markers(tree) if packages else ():
        if not marker.namespace and posixpath.dirname(marker.place.path) in packages and gap.grant in marker.grants:
            return replace(gap, marker=marker.place)
    return gap


def _without_companions(gaps: tuple[Gap, ...], install: Install, tree: Tree) -> tuple[Gap, ...]:
    if not gaps or not install.format.packaged:
        return gaps
    companions = Companions(tree, install.root)
    return tuple(gap for gap in gaps if not companions.may_grant(gap.grant))


def unmet(accounts: Sequence[AccountAccess]) -> tuple[Gap, ...]:
    """Return the requests that may be sent, and that the install does not allow."""
    return tuple(_denied(accounts))


def allowed(accounts: Sequence[AccountAccess]) -> Iterator[tuple[Ref, Grant]]:
    """Yield each request that may be sent and is allowed, with its account."""
    for access, run in _runs(accounts):
        for grant, needs in access.possible_requests(run).items():
            if access.allows(grant) and not access.runs_none_of(needs):
                yield access.account, grant


def conditional(accounts: Sequence[AccountAccess]) -> Iterator[Gap]:
    """Yield the requests that are always sent, and allowed only behind a switch.

    A call that the chart's values switch is for `missing` and `occasional`.
    """
    reported = set()
    for access, run in _runs(accounts):
        if not access.known:
            continue
        for grant, needs in access.needs_by_grant(run).items():
            if not any(held.permission.condition for held in access.holdings(grant)):
                continue
            ungated = tuple(need for need in needs if access.sending(need, run) == ALWAYS_SENT)
            if not ungated or (access, grant) in reported or access.switch_left_off(ungated[0], run, ALWAYS_SENT):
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


def _denied(accounts: Sequence[AccountAccess]) -> Iterator[Gap]:
    """One binary may play several parts, so a request is denied only if none of its accounts may send it."""
    seen_for_program: set[tuple[Site, Grant]] = set()
    seen_for_account: set[tuple[Ref, Grant]] = set()
    for access, run in _runs(accounts):
        peers = [other for other in accounts if any(its.program is run.program for its in other.runs)]
        if not all(peer.known for peer in peers):
            continue
        sent = {peer: peer.possible_requests(run) for peer in peers}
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
