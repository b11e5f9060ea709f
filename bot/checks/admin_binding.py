"""`admin-binding`: a binding confers everything, or confers something on everyone."""

from collections.abc import Iterator

from bot.base.conditions import possible
from bot.base.prose import code
from bot.checks.check import Check
from bot.model.comparison import Comparison, Reuse
from bot.model.findings import Finding, Severity
from bot.model.rbac import Binding, Place
from bot.model.wording import named
from bot.risks.gains import new_bindings
from bot.risks.reach import reach_of, switched_off
from bot.risks.routes import path_through

_ADMIN_ROLES = {
    "cluster-admin": "That allows every verb on every resource.",
    "admin": "That reads every Secret and acts as any ServiceAccount, those in `kube-system` included.",
    "edit": "That reads every Secret and acts as any ServiceAccount, those in `kube-system` included.",
}
_EVERYONE = {
    "system:anonymous": "anyone who can reach the API server, with no login",
    "system:unauthenticated": "anyone who can reach the API server, with no login",
    "system:authenticated": "every user and every pod",
    "system:serviceaccounts": "every pod in the cluster",
}


def admin_binding(comparison: Comparison) -> Iterator[Finding]:
    yield from _of_new_bindings(comparison)
    for reuse in comparison.reuses:
        if reuse.kind != "left" and _is_admin(reuse.binding):
            yield _reused(reuse)


def _of_new_bindings(comparison: Comparison) -> Iterator[Finding]:
    """One finding for each subject, about the worst that its binding does."""
    old_roles = {binding.role for binding in comparison.base.bindings}
    old_subjects = {(binding.ref.name, binding.subject) for binding in comparison.base.bindings}
    arms: dict[tuple[str, str], list[Binding]] = {}
    for binding in comparison.head.bindings:
        arms.setdefault((binding.ref.name, binding.role.name), []).append(binding)
    for binding in new_bindings(comparison):
        role, subject, where = binding.role, binding.subject, reach_of(binding.role, [binding]).where
        retargeted = (binding.ref.name, subject) in old_subjects or role not in old_roles
        if subject.kind != "ServiceAccount" and subject.name in _EVERYONE:
            title = f"{named(role)} is bound to everyone {where}"
            detail = f"{code(subject.name)} is {_EVERYONE[subject.name]}. Name the accounts or groups that need it."
            yield _finding(binding, binding.place, title, detail)
        elif _is_admin(binding):
            title = f"{named(subject)} is bound to {code(role.name)} {where}"
            route = path_through(comparison.head, subject)
            opened = f" It also opens this path: {route}." if route else ""
            detail = f"{_ADMIN_ROLES[role.name]}{opened} Bind a role that lists what it needs, or an aggregated role."
            yield _finding(binding, binding.role_place if retargeted else binding.place, title, detail)
        elif subject.kind == "ServiceAccount" and subject.name == "default":
            if _is_fallback(binding, arms[binding.ref.name, role.name]):
                continue
            title = f"{named(role)} is bound to the `default` ServiceAccount"
            detail = "Every pod in that namespace that names no account gets it. Give the workload its own account."
            yield _finding(binding, binding.place, title, detail, severity="warning")


def _reused(reuse: Reuse) -> Finding:
    binding, workload = reuse.binding, reuse.workload
    bound = f"bound to {code(binding.role.name)} {reach_of(binding.role, [binding]).where}"
    if workload:
        title = f"{named(workload.ref)} runs as {named(binding.subject)}, which is {bound}"
        advice = "Give it an account with a role that lists what it needs."
        advice += f" {switched_off(workload.condition, workload.active, 'The workload')}".rstrip()
    else:
        title = f"{named(binding.subject)} stays {bound}, no longer only while a hook runs"
        advice = "Keep the binding a hook, with the delete policy `hook-succeeded`, or bind a narrower role."
    return _finding(binding, reuse.place, title, f"{_ADMIN_ROLES[binding.role.name]} {advice}")


def _is_admin(binding: Binding) -> bool:
    """Return whether it confers a built-in role too widely. `admin` and `edit` are made for RoleBindings."""
    kind, name, _ = binding.role
    return kind == "ClusterRole" and name in _ADMIN_ROLES and (binding.cluster_wide or name == "cluster-admin")


def _is_fallback(binding: Binding, arms: list[Binding]) -> bool:
    """`helm create` falls back on `default` for users who turn the chart's account off and name no other."""
    return not binding.active and any(
        arm.subject.name != "default" and not possible(arm.condition, binding.condition) for arm in arms
    )


def _finding(binding: Binding, place: Place, title: str, detail: str, severity: Severity | None = None) -> Finding:
    detail = f"{detail} {switched_off(binding.condition, binding.active)}".rstrip()
    return CHECK.finding(
        place, title, detail, severity=severity, role=binding.role, subject=binding.subject, rule=place
    )


CHECK = Check("admin-binding", admin_binding, severity="error", adjustable=False)
