"""`escalation`: the holder can gain more than its role lists."""

from collections.abc import Iterator
from itertools import chain

from bot.base.prose import code, series
from bot.checks.check import Check
from bot.model.aggregation import AGGREGATE_TO, built_in_aggregates, selects_cluster_admin
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.findings import Finding, Severity
from bot.model.rbac import Label, Permission, Place, Role, Selector
from bot.model.wording import grants_of, named, summary
from bot.risks.aggregates import new_writes_in_view, taken_in
from bot.risks.assess import Judge
from bot.risks.findings import ACCEPT_FOREIGN, table_findings
from bot.risks.gains import outside_aggregates
from bot.risks.reach import RoleReach, reach_of
from bot.risks.table import Risk, abilities


def escalation(comparison: Comparison) -> Iterator[Finding]:
    """The rows of bot/risks/risks.toml, and aggregation into or out of the built-in roles."""
    yield from table_findings(comparison, CHECK.name)
    judge = Judge(comparison.head)
    writable = set()
    for role, place, writes in new_writes_in_view(comparison):
        writable.add(role)
        yield _view_writes(role, place, writes)
    for role in comparison.head.roles:
        labels = [label for label in comparison.new_labels(role) if built_in_aggregates(label)]
        old = comparison.paired.get(role)
        before = outside_aggregates(old.ref, old.labels) if old else []
        names = [name for name in outside_aggregates(role.ref, labels) if name not in before]
        if names and role not in writable:
            yield _aggregated(comparison, judge, role, labels[0], names)
        if role.ref.kind == "ClusterRole":
            yield from _by_selectors(comparison, role)


def _by_selectors(comparison: Comparison, role: Role) -> Iterator[Finding]:
    for selector in comparison.gained_selectors(role):
        if selects_cluster_admin(selector):
            yield _takes_all(role, selector)
        elif name := taken_in(selector):
            yield _takes_built_in(comparison, role, selector, name)


def _view_writes(role: Role, place: Place, writes: list[Permission]) -> Finding:
    grants = grants_of(writes)
    return CHECK.finding(
        place,
        f"Everyone bound to `view` gains {summary(grants)}",
        f"{named(role.ref)} is aggregated into `view`, which clusters hand out as read-only. "
        f"Move the write verbs to a role with the label {code(AGGREGATE_TO + 'edit')}.",
        severity="warning",
        role=role.ref,
        grants=grants,
        rule=place,
    )


def _takes_built_in(comparison: Comparison, role: Role, selector: Selector, name: str) -> Finding:
    """Across the cluster, `admin` and `edit` are an error, as they are for `admin-binding`."""
    reach = reach_of(role.ref, access(comparison.head).reach(role))
    severity: Severity = "note"
    if name != "view":
        severity = "error" if reach.cluster_wide and reach.bindings else "warning"
    allows = "reads most objects" if name == "view" else "reads every Secret and acts as any ServiceAccount"
    return CHECK.finding(
        selector.place,
        f"{named(role.ref)} takes in the rules of {code(name)}",
        f"This selector matches every role with the label {code(AGGREGATE_TO + name)}, the cluster's own included. "
        f"So it {allows} {reach.where}, and grows with each operator that is installed. {reach.holders} "
        "Select by a label of your own.",
        severity=severity,
        role=role.ref,
        rule=selector.place,
    )


def _takes_all(role: Role, selector: Selector) -> Finding:
    return CHECK.finding(
        selector.place,
        f"{named(role.ref)} takes in the rules of `cluster-admin`",
        "This selector also matches the cluster's own roles. Select by a label of your own.",
        severity="error",
        role=role.ref,
        rule=selector.place,
    )


def _aggregated(comparison: Comparison, judge: Judge, role: Role, label: Label, names: list[str]) -> Finding:
    reach = reach_of(role.ref, (), names)
    risky: dict[Permission, list[Risk]] = {}
    for permission in role.permissions:
        if risks := _namespaced_risks(judge, permission, reach):
            risky[permission] = risks
    unexplained = any(not comparison.comment_on(permission) for permission in risky)
    sentences = ["The label adds this role's rules to the built-in roles, in every namespace where they are bound."]
    if risky:
        allowed = abilities(chain.from_iterable(risky.values()))
        sentences.append(f"The rules can {allowed}. Move those to a role without the label.")
    if unexplained and comparison.head.foreign_at(label.place.path):
        sentences.append(ACCEPT_FOREIGN)
    elif unexplained:
        sentences.append("If they are needed, say why in a comment on each, and this becomes a note.")
    return CHECK.finding(
        label.place,
        f"Everyone bound to {series(map(code, names), 'or')} gains {named(role.ref)}",
        " ".join(sentences),
        severity="warning" if unexplained else "note",
        role=role.ref,
        grants=grants_of(risky),
        rule=label.place,
    )


def _namespaced_risks(judge: Judge, permission: Permission, reach: RoleReach) -> list[Risk]:
    """The built-in roles are made for RoleBindings, so what is a risk only across the cluster does not count."""
    risks = []
    for grant in permission.grants:
        hits = judge.hits(grant, reach, permission.condition)
        risks += [hit.risk for hit in hits if hit.risk.namespaced != "none"]
    return risks


CHECK = Check("escalation", escalation, severity=None)
