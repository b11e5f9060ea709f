"""A chart's modes: arms that give one account different roles, such as a Role in place of a ClusterRole."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from bot.base.conditions import ALWAYS, Condition, both, describe, implies, possible, without
from bot.base.memo import memoized
from bot.model import cluster
from bot.model.coverage import Holding, access
from bot.model.kinds import Kind
from bot.model.rbac import Binding, Grant, Install, Ref, Role

_ARMS = 40  # of one account, that are compared with each other


class Mode(NamedTuple):
    condition: Condition
    words: str  # the values that choose it, as in `.Values.namespaced`
    role: Role  # the largest that the account holds in this mode alone
    cluster_wide: bool  # whether it holds that role across the cluster
    active: bool


class _Arm(NamedTuple):
    condition: Condition
    role: Role
    binding: Binding


def modes_of(install: Install, account: Ref) -> list[Mode]:
    """Return the account's modes, or none if its roles never exclude each other."""
    known = _modes_by_account(install)
    if account not in known:
        known[account] = _modes(install, account)
    return known[account]


def exclude_each_other(install: Install, one: Role, other: Role) -> bool:
    """Return whether no values put both roles into effect. A switch may choose the role, or only its binding."""
    ones, others = _in_effect(install, one), _in_effect(install, other)
    return not any(possible(mine, theirs) for mine, theirs in product(ones, others))


def _in_effect(install: Install, role: Role) -> set[Condition]:
    """Return each condition under which the role is bound. One that nothing binds is in effect while it exists."""
    return {both(binding.condition, role.condition) for binding in access(install).reach(role)} or {role.condition}


def granting(holdings: Iterable[Holding], condition: Condition, *, cluster_scoped: bool) -> list[Holding]:
    """Return those that can be in effect while the condition holds. A RoleBinding confers no cluster-scoped kind."""
    in_scope = (held for held in holdings if held.binding.cluster_wide or not cluster_scoped)
    return [held for held in in_scope if possible(held.condition, condition)]


def is_cluster_scoped(grant: Grant, kinds: Sequence[Kind]) -> bool:
    """Return whether only a ClusterRoleBinding can confer it."""
    if grant.url is not None:
        return True
    resource = str(grant.resource).partition("/")[0]
    # A request for one Namespace counts as made inside it, and `bind` is asked about where the binding is.
    is_own_namespace = resource == "namespaces" and grant.verb not in ("list", "watch", "create")
    if is_own_namespace or grant.verb not in (*cluster.REQUEST_VERBS, "*"):
        return False
    return any((kind.group, kind.resource) == (grant.group, resource) and not kind.namespaced for kind in kinds)


def binds_outside_role(install: Install, account: Ref, condition: Condition) -> bool:
    """Return whether the account may then hold a ClusterRole whose rules are not known."""
    held = access(install)
    for binding in held.bindings(account):
        is_outside = not held.roles(binding.role) and binding.role.name not in cluster.BUILTIN_ROLES
        if is_outside and binding.role.kind == "ClusterRole" and possible(binding.condition, condition):
            return True
    return False


@memoized
def _modes_by_account(install: Install) -> dict[Ref, list[Mode]]:
    return {}


def _modes(install: Install, account: Ref) -> list[Mode]:
    arms = _arms(install, account)
    modes: list[Mode] = []
    for arm in arms:
        rivals = [other for other in arms if _are_alternatives(arm, other)]
        # A feature's role inside a mode is no mode of its own.
        if rivals and not any(implies(arm.condition, mode.condition) for mode in modes):
            words = describe(_shortened(without(arm.condition, rivals[0].condition))) or ""
            active = arm.role.active and arm.binding.active
            modes.append(Mode(arm.condition, words, arm.role, arm.binding.cluster_wide, active))
    return modes


def _shortened(condition: Condition) -> Condition:
    """Return it less each term that the others imply."""
    for term in condition:
        others = without(condition, (term,))
        if implies(others, (term,)):
            condition = others
    return condition


def _are_alternatives(one: _Arm, other: _Arm) -> bool:
    """The same rules at the same scope, under another name, are no other mode."""
    is_same = one.role.place == other.role.place and one.binding.cluster_wide == other.binding.cluster_wide
    return not is_same and not possible(one.condition, other.condition)


def _arms(install: Install, account: Ref) -> list[_Arm]:
    """Return each role that the account holds behind a switch, the largest first."""
    held = access(install)
    arms = []
    for binding in held.bindings(account):
        for role in held.roles(binding.role, binding.condition):
            condition = both(binding.condition, role.condition)
            if condition != ALWAYS:
                arms.append(_Arm(condition, role, binding))
    arms.sort(key=lambda arm: (-sum(len(rule.permissions) for rule in arm.role.rules), len(arm.condition)))
    return arms[:_ARMS]
