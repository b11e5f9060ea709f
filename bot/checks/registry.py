"""The list of checks. The review, the settings and their JSON Schema all take it from here."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

from bot.base.prose import code
from bot.checks.check import Check
from bot.checks.markers import Markers
from bot.model.comparison import Comparison
from bot.model.findings import Finding

# The modules of this package that declare a `CHECK`, in the order in which they run.
_MODULES = (
    "impersonation",
    "admin_binding",
    "wildcard",
    "escalation",
    "sensitive_access",
    "dangling_reference",
    "broken_upgrade",
    "hook_order",
    "wrong_subject",
    "name_collision",
    "missing_permission",
    "missing_bind",
    "ineffective_rule",
    "drift",
    "unused_permission",
    "undocumented_rule",
    "unexplained_addition",
    "conditional_permission",
    "optional_permission",
    "stale_comment",
    "mixed_roles",
)
CHECKS: tuple[Check, ...] = tuple(import_module(f"bot.checks.{module}").CHECK for module in _MODULES)


def run_checks(comparison: Comparison) -> Iterator[Finding]:
    """Yield the findings of every check, each at the place where a person can act on it."""
    found = {check.name: list(check.run(comparison)) for check in CHECKS}
    markers = Markers(comparison.head)
    for check in CHECKS:
        if check.superseded_by and found[check.superseded_by]:
            continue
        for finding in found[check.name]:
            detail = with_values_file(comparison, finding.detail)
            yield replace(markers.relocated(finding), install=comparison.head.root, detail=detail)


def with_values_file(comparison: Comparison, detail: str) -> str:
    """Return a finding's detail, naming the further values that its chart was read with."""
    values_file = comparison.head.values_file
    return f"{detail} This is with {code(values_file)}." if values_file else detail
