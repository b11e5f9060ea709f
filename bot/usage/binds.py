"""Bindings that a program creates. The API server demands `bind` on the role, or all that the role grants."""

from typing import NamedTuple

from bot.base.conditions import ALWAYS
from bot.model import cluster
from bot.model.coverage import access
from bot.model.needs import RoleUse
from bot.model.rbac import Grant, Install, Ref
from bot.usage.requests import Requests

_KINDS = ("ClusterRole", "Role")
_BUILTIN = ("view", "edit", "admin", "cluster-admin")


class BoundRole(NamedTuple):
    """One role that an account's program binds."""

    use: RoleUse
    role: Ref | None  # None when its name is not known
    grants: tuple[Grant, ...] | None  # None when its rules are not known
    may_bind: bool
    lacking: tuple[Grant, ...]  # its grants that the account does not hold
    cluster_wide: bool  # the account may write ClusterRoleBindings


def bound_roles(requests: Requests, account: Ref, install: Install) -> list[BoundRole]:
    """Return each role that the account's programs bind, once."""
    first_uses = {(use.kind, use.name): use for use in reversed(requests.binds)}
    return [_bound_role(use, requests, account, install) for use in first_uses.values()]


def _bound_role(use: RoleUse, requests: Requests, account: Ref, install: Install) -> BoundRole:
    holdings = access(install)
    kinds = (use.kind,) if use.kind and use.kind in _KINDS else _KINDS
    role = _named_role(use.name, kinds, install) if use.name else None
    candidates = [role] if role else [Ref(kind, "") for kind in kinds]
    may_bind = all(holdings.covering(account, bind_grant(candidate)) for candidate in candidates)
    grants = _grants(role, install)
    if grants is None and _is_written_by_the_program(use, requests):
        grants = ()  # the rules that it writes are needs already
    lacking = tuple(grant for grant in grants or () if not holdings.covering(account, grant))
    writes = [Grant(cluster.RBAC, "clusterrolebindings", verb) for verb in cluster.WRITES]
    cluster_wide = any(holdings.covering(account, write) for write in writes)
    return BoundRole(use, role, grants, may_bind, lacking, cluster_wide)


def _named_role(name: str, kinds: tuple[str, ...], install: Install) -> Ref:
    """Return the role of the first of these kinds that the install defines, or else of the first kind."""
    refs = [Ref(kind, name) for kind in kinds]
    return next((ref for ref in refs if access(install).roles(ref)), refs[0])


def bind_grant(role: Ref) -> Grant:
    return Grant(cluster.RBAC, f"{role.kind.lower()}s", "bind", role.name or None)


def _grants(role: Ref | None, install: Install) -> tuple[Grant, ...] | None:
    if role and role.name in cluster.BUILTIN_ROLES:
        return tuple(cluster.BUILTIN_ROLES[role.name])
    if role is None or not access(install).roles(role):
        return None
    grants: list[Grant] = []
    for member in access(install).members(role, ALWAYS):
        for permission in member.role.permissions:
            grants += permission.grants
    return tuple(dict.fromkeys(grants))


def _is_written_by_the_program(use: RoleUse, requests: Requests) -> bool:
    if use.name and (use.name in _BUILTIN or use.name.startswith("system:")):
        return False
    return use.kind is not None and any(need.resource == f"{use.kind.lower()}s" for need in requests.role_writes)
