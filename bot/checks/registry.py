"""Every check, and what is done with the findings of all of them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from bot.checks.admin_binding import admin_binding
from bot.checks.conditional_permission import conditional_permission
from bot.checks.dangling_reference import dangling_reference
from bot.checks.escalation import escalation
from bot.checks.impersonation import impersonation
from bot.checks.ineffective_rule import ineffective_rule
from bot.checks.missing_bind import missing_bind
from bot.checks.missing_permission import missing_permission
from bot.checks.mixed_roles import mixed_roles
from bot.checks.sensitive_access import sensitive_access
from bot.checks.stale_comment import stale_comment
from bot.checks.undocumented_rule import undocumented_rule
from bot.checks.unexplained_addition import unexplained_addition
from bot.checks.unused_permission import unused_permission
from bot.checks.wildcard import wildcard
from bot.model.comparison import Comparison
from bot.model.findings import Finding

CHECKS: tuple[Callable[[Comparison], Iterator[Finding]], ...] = (
    impersonation,
    admin_binding,
    wildcard,
    escalation,
    sensitive_access,
    dangling_reference,
    missing_permission,
    missing_bind,
    ineffective_rule,
    unused_permission,
    undocumented_rule,
    unexplained_addition,
    conditional_permission,
    stale_comment,
    mixed_roles,
)
_FOLLOW_FROM_DANGLING = ("missing-permission", "missing-bind", "conditional-permission")


def run_checks(comparison: Comparison) -> Iterator[Finding]:
    findings = [finding for check in CHECKS for finding in check(comparison)]
    dangling = any(finding.check == "dangling-reference" for finding in findings)
    generated = [permission for permission in comparison.head.permissions if permission.marker]
    markers = {(p.rule, grant): p.marker for p in generated for grant in p.grants}
    by_target = {(p.rule, p.target): p.marker for p in generated}  # for a verb that the rule has lost
    by_rule = {p.rule: p.marker for p in generated if p.comment}  # for a finding about the comment
    for finding in findings:
        if not (dangling and finding.check in _FOLLOW_FROM_DANGLING):
            # A generated role is overwritten, so its findings go where a person can act on them.
            rule = finding.rule or finding.place
            found = (markers.get((rule, g)) or by_target.get((rule, g.target)) for g in finding.grants)
            marker = next(filter(None, found), None if finding.grants else by_rule.get(rule))
            moved = replace(finding, place=marker, rule=marker) if marker else finding
            yield replace(moved, install=comparison.head.root)
