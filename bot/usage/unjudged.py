"""The accounts for which no permission can be called missing, each with the cause."""

from collections.abc import Iterable, Iterator, Sequence

from bot.base.prose import code
from bot.model import cluster
from bot.model.coverage import access
from bot.model.rbac import Install, Ref
from bot.model.usage import Unjudged
from bot.usage.access import AccountAccess
from bot.usage.accounts import AccountUse


def unjudged_accounts(
    uses: Iterable[AccountUse], checked: Sequence[AccountAccess], install: Install
) -> Iterator[Unjudged]:
    """Yield those whose program is not decided or was not read, and those that hold a role from outside the install."""
    for use in uses:
        yield from use.undecided
        for run in use.runs:
            if run.program.notice and not run.program.needs:
                yield Unjudged(run.workload.place, run.program.notice, use.account, (run.program.entry,))
    for held in checked:
        if held.runs and (role := _outside_cluster_role(held.account, install)):
            reason = (
                f"{code(held.account.name)} holds ClusterRole {code(role.name)}, whose rules are not in the install."
            )
            yield Unjudged(
                held.runs[0].workload.place, reason, held.account, tuple(run.program.entry for run in held.runs)
            )


def _outside_cluster_role(account: Ref, install: Install) -> Ref | None:
    for binding in access(install).bindings(account):
        role = binding.role
        is_known = role.name in cluster.BUILTIN_ROLES or access(install).roles(role)
        if binding.active and role.kind == "ClusterRole" and not is_known:
            return role
    return None
