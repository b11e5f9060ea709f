"""`mixed-roles`: one file holds the operator's role and its workloads' roles."""

from collections.abc import Iterator

from bot.base.grouping import grouped
from bot.base.prose import code, series
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.findings import Finding


def mixed_roles(comparison: Comparison) -> Iterator[Finding]:
    """What the operator may do and what its workloads may do are easier to audit in separate files."""
    if not comparison.auditing:
        return
    usage = comparison.usage
    for roles in grouped(comparison.head.roles, lambda role: role.place.path).values():
        workloads = [role for role in roles if role.ref in usage.workload_roles]
        operators = [role for role in roles if role.ref in usage.operator_roles and role not in workloads]
        if operators and workloads:
            names = series(code(role.ref.written.name) for role in workloads)
            own = code(operators[0].ref.written.name)
            title = f"The operator's role {own} shares this file with its workloads' {names}"
            detail = "Give each its own file, so that a diff shows whose access changes. `rbac-bot fix` moves them."
            yield CHECK.finding(workloads[0].place, title, detail, role=workloads[0].ref)


CHECK = Check("mixed-roles", mixed_roles, severity="note")
