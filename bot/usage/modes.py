"""Needs against grants in each mode of a chart. A grant on one arm does not cover a need on the other."""

from collections.abc import Iterator, Sequence

from bot.base.conditions import both, implies, possible
from bot.model.cluster import EVERYONE
from bot.model.kinds import Kind
from bot.model.modes import Mode, binds_outside_role, granting, is_cluster_scoped, modes_of
from bot.model.needs import Need
from bot.model.rbac import Grant, Install, Ref
from bot.model.sending import When
from bot.model.usage import ModeGap
from bot.usage.access import AccountAccess
from bot.usage.programs import Run


def mode_gaps(accounts: Sequence[AccountAccess], install: Install, kinds: Sequence[Kind]) -> tuple[ModeGap, ...]:
    """Return the requests that some branch allows, and a mode that sends them does not."""
    found: dict[tuple[Ref, str, Grant], ModeGap] = {}
    for access in accounts:
        for mode in modes_of(install, access.account):
            if access.known and not binds_outside_role(install, access.account, mode.condition):
                for gap in _gaps(access, mode, accounts, kinds):
                    found.setdefault((gap.account, mode.words, gap.grant), gap)
    return tuple(found.values())


def _gaps(
    access: AccountAccess, mode: Mode, accounts: Sequence[AccountAccess], kinds: Sequence[Kind]
) -> Iterator[ModeGap]:
    for run in access.runs:
        condition = both(mode.condition, run.condition)
        if not possible(condition):
            continue
        # One binary may play several parts, each under its own account.
        peers = [other for other in accounts if any(its.program is run.program for its in other.runs)]
        for grant, needs, in_force in _sent_in(mode, access, run):
            if grant in EVERYONE or not access.holdings(grant):
                continue
            cluster_scoped = is_cluster_scoped(grant, kinds)
            if not any(granting(peer.holdings(grant), condition, cluster_scoped=cluster_scoped) for peer in peers):
                yield ModeGap(access.account, mode, grant, tuple(needs), cluster_scoped, in_force)


def _sent_in(mode: Mode, access: AccountAccess, run: Run) -> Iterator[tuple[Grant, list[Need], bool]]:
    """Yield what is sure to be sent once the mode is chosen, and whether the values in force send it there."""
    in_force = mode.active and run.workload.active
    for grant, needs in access.required_requests(run).items():
        sendings = [(need, access.sending(need, run)) for need in needs]
        kept = [need for need, sending in sendings if sending and possible(sending.condition, mode.condition)]
        if kept:
            yield grant, kept, in_force
    for grant, needs in access.occasional_requests(run).items():
        switched = [need for need in needs if need.sending.when is When.OTHER_VALUES and need.sending.condition]
        if kept := [need for need in switched if implies(both(mode.condition, run.condition), need.sending.condition)]:
            yield grant, kept, False
