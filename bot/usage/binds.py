"""Bindings that a program creates. The API server demands `bind` on the role, or all that the role grants."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.base.conditions import ALWAYS
from bot.model import cluster
from bot.model.coverage import access
from bot.model.needs import RoleUse
from bot.model.rbac import Grant, Install, Ref
from bot.usage.requests import Requests

_KINDS = ("ClusterRole", "Role")
_BUILTIN = ("view", "edit", "admin", "cluster-admin")


class Bound(NamedTuple):
    """One role that an account's program binds."""

    use: RoleUse
    role: Ref | None  # None when its name is not known
    grants: tuple[Grant, ...] | None  # None when its rules are not known
    may_bind: bool
    lacking: tuple[Grant, ...]  # its grants that the account does not hold


def bound_roles(requests: Requests, account: Ref, install: Install) -> Iterator[Bound]:
    holdings = access(install)
    for use in {(use.kind, use.name): use for use in reversed(requests.binds)}.values():
        kinds = [use.kind] if use.kind in _KINDS else _KINDS
        refs = [Ref(str(kind), use.name) for kind in kinds if use.name]
        ref = next((ref for ref in refs if holdings.roles(ref)), refs[0] if refs else None)
        asked = [ref] if ref else [Ref(str(kind), "") for kind in kinds]
        may_bind = all(holdings.covering(account, bind_grant(role)) for role in asked)
        grants = _grants(ref, install)
        if grants is None and _is_written_by_the_program(use, requests):
            grants = ()  # the rules that it writes are needs already
        lacking = tuple(grant for grant in grants or () if not holdings.covering(account, grant))
        yield Bound(use, ref, grants, may_bind, lacking)


def bind_grant(role: Ref) -> Grant:
    return Grant(cluster.RBAC, f"{role.kind.lower()}s", "bind", role.name or None)


def _grants(role: Ref | None, install: Install) -> tuple[Grant, ...] | None:
    if role and role.name in cluster.BUILTIN_ROLES:
        return tuple(cluster.BUILTIN_ROLES[role.name])
    if role is None or not access(install).roles(role):
        return None
    members = access(install).members(role, ALWAYS)
    return tuple(dict.fromkeys(g for member in members for held in member.role.permissions for g in held.grants))


def _is_written_by_the_program(use: RoleUse, requests: Requests) -> bool:
    if use.name and (use.name in _BUILTIN or use.name.startswith("system:")):
        return False
    return use.kind is not None and any(need.resource == f"{use.kind.lower()}s" for need in requests.role_writes)
