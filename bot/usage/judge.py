"""Sets an install's permissions against what its programs need."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from types import MappingProxyType

from bot.base.prose import code, series
from bot.evidence.languages import ANY_LANGUAGE
from bot.evidence.source import Codebase
from bot.model.coverage import access
from bot.model.needs import Impersonation
from bot.model.rbac import Grant, Install, Permission, Ref, Role
from bot.model.unknown import Cause
from bot.model.usage import Gap, ModeGap, Unjudged, Usage, Verdict
from bot.model.wording import named
from bot.usage import gaps
from bot.usage.access import AccountAccess
from bot.usage.accounts import AccountUse, account_uses, programs_of
from bot.usage.binds import BoundRole, bound_roles
from bot.usage.holders import programs_by_holder
from bot.usage.modes import mode_gaps
from bot.usage.owners import finalizer_gaps
from bot.usage.scripts import runs_kubectl
from bot.usage.unjudged import unjudged_accounts
from bot.usage.users import RoleUsers, bound_at_run_time, requests_of, role_users
from bot.usage.verdicts import verdict_on

NO_SOURCE = f"The repository has no {ANY_LANGUAGE} program, so only a test run can show what is used."


def judge(
    install: Install,
    source: Codebase,
    removed: Sequence[Permission] = (),
    renamed: Mapping[Ref, Ref] = MappingProxyType({}),
) -> Usage:
    """Return what the source says about the install, or only a notice where it can say nothing.

    `removed` are the base's permissions that this install lacks. `renamed` maps their roles to this install's.
    """
    if not install.roles and not install.workloads:
        return Usage()
    if not source.programs and not runs_kubectl(install):
        return Usage(notices=(NO_SOURCE,), cause=Cause.NO_SOURCE)
    source = source.with_kinds
    accounts = account_uses(install, source)
    own_accounts = [use for use in accounts.values() if use.runs_own_program]
    programs = programs_by_holder(install, accounts.values(), source.programs)
    undecided = tuple(chain.from_iterable(use.undecided for use in accounts.values()))
    if pods := _unreadable_pods(install):
        undecided += (pods,)
    asks = tuple(dict.fromkeys(entry.reason for entry in undecided))
    if not own_accounts:
        notices = asks or _no_program_notice(install, source)
        return Usage(notices=notices, unjudged=undecided, programs=programs, cause=_why_none_runs(undecided))

    bound = {name: bound_roles(requests_of([use], install), use.account, install) for name, use in accounts.items()}
    users = {role: role_users(role, install, accounts, bound, source) for role in install.roles}
    users_by_ref = {role.ref: its_users for role, its_users in users.items()}
    checked = [AccountAccess(use, install) for use in own_accounts]
    unmet = gaps.unmet(checked)
    in_a_mode = mode_gaps(checked, install, source.kinds)
    workload_roles, namespaced_roles = _bound_by_programs(install, bound)
    return Usage(
        _verdicts(install, source, users, removed, renamed),
        operator_roles=_operator_roles(users_by_ref),
        workload_roles=workload_roles,
        namespaced_roles=namespaced_roles,
        impersonations=_impersonations(users_by_ref),
        notices=asks + _source_notice(source) + _newer_libraries_notice(own_accounts),
        missing=gaps.missing(checked, install, source.tree),
        occasional=gaps.occasional(checked, install, source.tree) + finalizer_gaps(unmet, install, source.tree),
        unmet=unmet,
        conditional=() if install.unread else _behind_a_switch(checked, in_a_mode),
        mode_gaps=in_a_mode,
        refused=() if install.unread else tuple(gaps.refused(checked, bound)),
        allowed=frozenset(gaps.allowed(checked)),
        programs=programs,
        unjudged=(*filter(None, [pods]), *unjudged_accounts(accounts.values(), checked, install)),
        unread_grantor=install.unread[0].place if install.unread else None,
    )


def _behind_a_switch(accounts: Sequence[AccountAccess], in_a_mode: Sequence[ModeGap]) -> tuple[Gap, ...]:
    """Return the needs whose grant a switch can take away, less those that a whole mode lacks."""
    lacking = {(gap.account, gap.grant) for gap in in_a_mode}
    return tuple(gap for gap in gaps.conditional(accounts) if (gap.account, gap.grant) not in lacking)


def _why_none_runs(undecided: Sequence[Unjudged]) -> Cause:
    """Return why no program of the repository is known to run. Pods that cannot be read have no account."""
    if not undecided:
        return Cause.NO_PROGRAM
    return Cause.UNDECIDED if all(entry.account for entry in undecided) else Cause.UNREAD


def _bound_by_programs(install: Install, bound: Mapping[str, list[BoundRole]]) -> tuple[frozenset[Ref], frozenset[Ref]]:
    """Return the roles that programs bind, and those of them that they can bind only in namespaces."""
    roles, namespaced = set(), set()
    for role in install.roles:
        if found := bound_at_run_time(role, bound):
            roles.add(role.ref)
            if not any(one.cluster_wide for one in found):
                namespaced.add(role.ref)
    return frozenset(roles), frozenset(namespaced)


def _verdicts(
    install: Install,
    source: Codebase,
    users: Mapping[Role, RoleUsers],
    removed: Sequence[Permission],
    renamed: Mapping[Ref, Ref],
) -> dict[Permission, Verdict]:
    verdicts = {}
    for role in install.roles:
        for permission in role.permissions:
            verdicts[permission] = verdict_on(permission, users[role], source.kinds)
    for permission in removed:
        if roles := access(install).roles(renamed.get(permission.role, permission.role)):
            role = roles[0]
            verdicts[permission] = verdict_on(_lost_part(permission, role), users[role], source.kinds)
    return verdicts


def _lost_part(permission: Permission, role: Role) -> Permission:
    """Return the permission for only those of its names that the role no longer has."""
    if not permission.names:
        return permission
    kept: set[Grant] = set()
    for held in role.permissions:
        kept.update(held.grants)
    lost = tuple(grant.name for grant in permission.grants if grant.name and grant not in kept)
    return replace(permission, names=lost) if lost else permission


def _operator_roles(users: Mapping[Ref, RoleUsers]) -> frozenset[Ref]:
    """Return the roles that serve a program of this repository. A well-known sidecar has no language."""
    return frozenset(ref for ref in users if any(program.language for program in users[ref].requests.programs))


def _impersonations(users: Mapping[Ref, RoleUsers]) -> dict[Ref, tuple[Impersonation, ...]]:
    return {ref: tuple(found) for ref in users if (found := users[ref].requests.impersonations)}


def _source_notice(source: Codebase) -> tuple[str, ...]:
    """Return the notice of the first program that has one."""
    return tuple(program.notice for program in source.programs if program.notice)[:1]


def _unreadable_pods(install: Install) -> Unjudged | None:
    for workload in install.workloads:
        if workload.account is None:
            where = code(install.root or ".")
            reason = f"The pods of {named(workload.ref)} cannot be read, so nothing in {where} is called unused."
            return Unjudged(workload.place, reason)
    return None


def _no_program_notice(install: Install, source: Codebase) -> tuple[str, ...]:
    if not install.roles:
        return ()
    where = code(install.root or ".")
    notice = f"No workload in {where} runs a {ANY_LANGUAGE} program of this repository, so no source shows its needs."
    return _source_notice(source) or (notice,)


def _newer_libraries_notice(accounts: Sequence[AccountUse]) -> tuple[str, ...]:
    libraries: list[str] = []
    for program in programs_of(accounts):
        libraries += program.newer_libraries
    if not libraries:
        return ()
    return (f"The call tables end before {series(map(code, libraries))}, so an unused permission is only a note.",)
