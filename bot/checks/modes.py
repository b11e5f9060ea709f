"""Each mode of a chart by itself. These findings belong to `missing-permission`, `ineffective-rule` and `drift`."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from bot.base.conditions import both, possible
from bot.base.grouping import grouped
from bot.base.memo import memoized
from bot.base.prose import code, series
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.coverage import access, covers
from bot.model.findings import Finding
from bot.model.kinds import builtin_kinds
from bot.model.modes import Mode, binds_outside_role, granting, is_cluster_scoped, modes_of
from bot.model.rbac import Grant, Permission, Ref, Role, is_unknown
from bot.model.usage import ModeGap
from bot.model.wording import named, summary
from bot.usage.reasons import why_used


class _Lack(NamedTuple):
    """A grant that the pull request adds, and that the account does not hold in one of its modes."""

    permission: Permission
    grant: Grant
    account: Ref
    mode: Mode
    cluster_scoped: bool


def needs_unmet_in_a_mode(check: Check, comparison: Comparison) -> Iterator[Finding]:
    """The source sends a request in a mode whose roles do not allow it, though another mode's do."""
    for gaps in grouped(_new_gaps(comparison), lambda gap: (gap.account, gap.grant.target, gap.in_force)).values():
        first, mode = gaps[0], gaps[0].mode
        needs = list(chain.from_iterable(gap.needs for gap in gaps))
        grants = tuple(dict.fromkeys(gap.grant for gap in gaps))
        values = series((code(gap.mode.words) for gap in gaps), "or")
        if first.cluster_scoped and not mode.cluster_wide:
            advice = "The kind is cluster-scoped: bind a ClusterRole for it in this mode too, or turn the call off"
        else:
            advice = "Add it to " + series(f"{named(g.mode.role.ref)} in {code(g.mode.role.place.path)}" for g in gaps)
        yield check.finding(
            mode.role.place,
            f"With {values}, the source needs {summary(grants)}",
            f"{why_used(needs)} In that mode no role of {code(first.account.name)} grants this, "
            f"so the API server refuses the request. {advice}.",
            severity=None if first.in_force and not comparison.usage.unread_grantor else "warning",
            role=mode.role.ref,
            grants=grants,
            subject=first.account,
            sites=tuple(dict.fromkeys(need.site for need in needs)),
        )


def added_to_one_mode(check: Check, comparison: Comparison) -> Iterator[Finding]:
    """The pull request adds a grant to one arm, and the arm for the other scope could hold it too."""
    lacks = []
    for lack in _lacks(comparison):
        could_hold = lack.mode.cluster_wide or not lack.cluster_scoped
        in_another_arm = not possible(lack.permission.condition, lack.mode.condition)
        if could_hold and in_another_arm and _arms_agreed(comparison, lack) and not _is_ineffective(lack):
            lacks.append(lack)
    for group in grouped(lacks, lambda lack: (lack.permission.rule, lack.mode.words)).values():
        permission, _, account, mode, _ = group[0]
        grants = tuple(dict.fromkeys(lack.grant for lack in group))
        yield check.finding(
            permission.place,
            f"{summary(grants)} is added in one mode alone",
            f"With {code(mode.words)}, {code(account.name)} holds {named(mode.role.ref)} instead, which lags. "
            f"Add the rule there too ({code(f'{mode.role.place.path}:{mode.role.place.line}')}), "
            "unless the program does without it in that mode.",
            role=permission.role,
            grants=grants,
            rule=permission.rule,
        )


def cluster_kinds_in_a_namespaced_mode(check: Check, comparison: Comparison) -> Iterator[Finding]:
    """The pull request adds a cluster-scoped kind that some mode confers only within a namespace."""
    lacks = [lack for lack in _lacks(comparison) if _is_new_cluster_kind(comparison, lack)]
    new = {change.permission for change in comparison.new_grants}
    for group in grouped(lacks, lambda lack: lack.permission.rule).values():
        permission, _, account, mode, _ = group[0]
        grants = tuple(dict.fromkeys(lack.grant for lack in group))
        yield check.finding(
            permission.place,
            f"With {code(mode.words)}, nothing grants {summary(grants)}",
            f"That is cluster-scoped, and in that mode {code(account.name)} holds this rule only within a namespace. "
            "Bind a ClusterRole for it in that mode too, or put the rule behind the other mode's switch.",
            # An old rule is not judged anew. Where the source needs it, that is for `missing-permission`.
            severity=None if any(lack.permission in new for lack in group) else "note",
            role=permission.role,
            grants=grants,
            rule=permission.rule,
        )


@memoized
def _new_gaps(comparison: Comparison) -> list[ModeGap]:
    """Return the gaps that the base did not have, in that mode or in all."""
    base = comparison.base_usage
    everywhere = {gap.grant for gap in base.missing}
    known = {(gap.grant, gap.mode.cluster_wide, gap.in_force) for gap in base.mode_gaps}
    found = []
    for gap in comparison.usage.mode_gaps:
        was_known = {(gap.grant, gap.mode.cluster_wide, in_force) for in_force in (True, gap.in_force)} & known
        if not was_known and gap.grant not in everywhere:
            found.append(gap)
    return found


@memoized
def _lacks(comparison: Comparison) -> list[_Lack]:
    """Real charts' arms differ on purpose, so only what a pull request adds to an existing chart counts."""
    head = comparison.head
    if not comparison.base.roles or head.unread:
        return []
    role_of: dict[Permission, Role] = {}
    for role in head.roles:
        role_of.update(dict.fromkeys(role.permissions, role))
    needed = {(gap.mode.words, gap.grant.target) for gap in _new_gaps(comparison)}
    found = []
    for change in comparison.added:
        permission = change.permission
        if is_unknown(permission.group, permission.resource, permission.verb):
            continue
        accounts = dict.fromkeys(binding.subject for binding in access(head).reach(role_of[permission]))
        for account in accounts:
            lacks = _lacks_of(comparison, permission, change.grants[0], account)
            found += [lack for lack in lacks if (lack.mode.words, lack.grant.target) not in needed]
    return found


def _lacks_of(comparison: Comparison, permission: Permission, grant: Grant, account: Ref) -> Iterator[_Lack]:
    head = comparison.head
    modes = modes_of(head, account)
    if len({mode.cluster_wide for mode in modes}) < 2:
        return
    cluster_scoped = is_cluster_scoped(grant, (*builtin_kinds(), *comparison.kinds))
    holdings = access(head).covering(account, grant)
    for mode in modes:
        is_granted = granting(holdings, mode.condition, cluster_scoped=cluster_scoped)
        if not is_granted and not binds_outside_role(head, account, mode.condition):
            yield _Lack(permission, grant, account, mode, cluster_scoped)


def _is_ineffective(lack: _Lack) -> bool:
    return lack.cluster_scoped and lack.permission.role.kind == "Role"


def _arms_agreed(comparison: Comparison, lack: _Lack) -> bool:
    """Return whether the lagging arm is old, the other arm's scope differs, and the base had the grant in neither."""
    if lack.mode.role not in comparison.paired:
        return False
    own = [mode for mode in modes_of(comparison.head, lack.account) if mode.role.ref == lack.permission.role]
    if own and all(mode.cluster_wide == lack.mode.cluster_wide for mode in own):
        return False
    earlier = {after: before for before, after in comparison.renamed_accounts.items()}
    return not access(comparison.base).covering(earlier.get(lack.account, lack.account), lack.grant)


def _is_new_cluster_kind(comparison: Comparison, lack: _Lack) -> bool:
    """A verb that is added to a kind which the rule already had lands on old debt."""
    permission, grant, account, mode, cluster_scoped = lack
    if not cluster_scoped:
        return False
    holdings = access(comparison.head).covering(account, grant, both(mode.condition, permission.condition))
    if not any(held.permission is permission for held in holdings):
        return False
    for role, before in comparison.paired.items():
        is_its_role = role.ref == permission.role and before.ref.kind == role.ref.kind
        if is_its_role and any(covers(old, grant._replace(verb=old.verb)) for old in before.permissions):
            return False
    return True
