"""An install as the values in force render it. Each function takes a test for the files that it applies to."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from bot.base.conditions import ALWAYS
from bot.model.rbac import Account, Binding, Install, Label, Permission, Role, Workload

_Switched = TypeVar("_Switched", Role, Binding, Account, Workload, Permission, Label)


def in_force(install: Install, applies: Callable[[str], bool]) -> Install:
    """Return it without what is off, and with no condition on the rest."""
    roles: list[Role] = []
    for role in install.roles:
        roles += map(_role, _on([role])) if applies(role.place.path) else [role]
    bindings: list[Binding] = []
    for binding in install.bindings:
        bindings += _on([binding]) if applies(_home(binding)) else [binding]
    accounts: list[Account] = []
    for account in install.accounts:
        accounts += _on([account]) if applies(_home(account)) else [account]
    workloads: list[Workload] = []
    for workload in install.workloads:
        workloads += _on([workload]) if applies(workload.place.path) else [workload]
    return replace(
        install, roles=tuple(roles), bindings=tuple(bindings), accounts=tuple(accounts), workloads=tuple(workloads)
    )


def without(install: Install, applies: Callable[[str], bool]) -> Install:
    """Return it without the objects of those files."""
    return replace(
        install,
        roles=tuple(role for role in install.roles if not applies(role.place.path)),
        bindings=tuple(binding for binding in install.bindings if not applies(_home(binding))),
        accounts=tuple(account for account in install.accounts if not applies(_home(account))),
        workloads=tuple(workload for workload in install.workloads if not applies(workload.place.path)),
    )


def _role(role: Role) -> Role:
    rules = [replace(rule, permissions=_on(rule.permissions)) for rule in role.rules]
    return replace(role, rules=tuple(rule for rule in rules if rule.permissions), labels=_on(role.labels))


def _on(items: Iterable[_Switched]) -> tuple[_Switched, ...]:
    return tuple(replace(item, condition=ALWAYS) for item in items if item.active)


def _home(item: Binding | Account) -> str:
    """Its name may come from a values file."""
    return (item.document or item.place).path
