"""`ineffective-rule`: the rule cannot do what it says."""

from collections.abc import Iterator

from bot.base.conditions import possible
from bot.checks.check import Check
from bot.checks.modes import cluster_kinds_in_a_namespaced_mode
from bot.model.comparison import Comparison
from bot.model.coverage import Index, access
from bot.model.findings import Finding
from bot.model.kinds import Kind
from bot.model.modes import granting
from bot.model.rbac import Permission, Role, Rule
from bot.model.wording import grants_of, named
from bot.risks.by_name import NamedCreates
from bot.risks.mistakes import Mistake, catalogue

_MOST_HOLDERS = 20


def ineffective(permission: Permission, kinds: tuple[Kind, ...] = ()) -> bool:
    """Return whether it grants nothing. `kinds` are the repository's CRDs."""
    return _mistake(permission, kinds) is not None


def ineffective_rule(comparison: Comparison) -> Iterator[Finding]:
    """One finding for each rule, on its first mistaken item."""
    added = {change.permission for change in comparison.new_grants}
    # A chart may print the same rules in a ClusterRole or, for users who want that, in a Role.
    also_cluster_wide = {rule.place for rule in comparison.head.rules if rule.role.kind == "ClusterRole"}
    in_a_mode = list(cluster_kinds_in_a_namespaced_mode(CHECK, comparison))
    yield from in_a_mode
    reported = {finding.rule for finding in in_a_mode}
    for role in comparison.head.roles:
        demoted = role.ref.kind == "Role" and comparison.paired.get(role, role).ref.kind != "Role"
        yield from _replaced_by_aggregation(comparison, role, added)
        creates = NamedCreates(comparison, role)
        for rule in role.rules:
            new = added.intersection(rule.permissions)
            if not (new or demoted) or rule.place in reported:
                continue
            mistakes = _new_mistakes(comparison, role, rule, new, demoted, rule.place in also_cluster_wide)
            if mistakes and _is_old_debt(comparison, rule, new, mistakes):
                mistakes = {}
            mistakes = creates.mistakes([held for held in rule.permissions if held in new]) | mistakes
            if mistakes:
                reported.add(rule.place)
                yield _finding(rule, mistakes)


def _replaced_by_aggregation(comparison: Comparison, role: Role, added: set[Permission]) -> Iterator[Finding]:
    """The control plane overwrites the rules of a ClusterRole that has an `aggregationRule`."""
    if not role.selectors or role.ref.kind != "ClusterRole":
        return
    old = comparison.paired.get(role)
    restored = _taken_in(comparison, role)
    lost = []
    for held in role.permissions:
        is_new = held in added or not (old and old.selectors)
        is_replaced = any(possible(held.condition, selector.condition) for selector in role.selectors)
        if is_new and is_replaced and not all(any(restored.covering(grant)) for grant in held.grants):
            lost.append(held)
    if lost:
        place = role.selectors[0].place if old and not old.selectors else lost[0].rule
        yield CHECK.finding(
            place,
            f"The `aggregationRule` of {named(role.ref)} replaces its own rules",
            "The control plane overwrites them with those of the roles that it selects, so they grant nothing. "
            "Move them to a ClusterRole with a label that it selects.",
            role=role.ref,
            grants=grants_of(lost),
            rule=place,
        )


def _taken_in(comparison: Comparison, role: Role) -> Index[Permission]:
    """Return the permissions of the roles that this one aggregates."""
    entries = []
    for member, _ in access(comparison.head).members(role.ref):
        if member.ref != role.ref:
            entries += [(held, held) for held in member.permissions]
    return Index(entries)


def _new_mistakes(
    comparison: Comparison, role: Role, rule: Rule, new: set[Permission], demoted: bool, also_cluster_wide: bool
) -> dict[Permission, Mistake]:
    """Return the mistakes in the rule's new permissions, and those that come of its ClusterRole becoming a Role."""
    mistakes = {}
    for permission, mistake in _mistakes(rule, comparison.kinds):
        needs_cluster_role = mistake.field == "kind"
        if needs_cluster_role and also_cluster_wide:
            continue
        if permission in new or (demoted and needs_cluster_role):
            mistakes[permission] = _excused(comparison, role, permission, mistake)
    return mistakes


def _is_old_debt(comparison: Comparison, rule: Rule, new: set[Permission], mistakes: dict[Permission, Mistake]) -> bool:
    """Return whether a verb that is added for the rule's sound resources merely lands on an old mistake too."""
    if new.issubset(mistakes):
        return False
    old_problems: set[str] = set()
    for earlier in comparison.earlier.get(rule, ()):
        old_problems.update(mistake.problem for _, mistake in _mistakes(earlier, comparison.kinds))
    return old_problems.issuperset(mistake.problem for mistake in mistakes.values())


def _mistake(permission: Permission, kinds: tuple[Kind, ...]) -> Mistake | None:
    """Of several names, the soundest counts."""
    grant = min(permission.grants, key=lambda grant: "*" in (grant.name or ""))
    return catalogue(kinds).mistake(grant, permission.role.kind == "Role")


def _mistakes(rule: Rule, kinds: tuple[Kind, ...]) -> Iterator[tuple[Permission, Mistake]]:
    """A rule may list several groups for brevity: a resource need be in only one of them."""
    judged = [(permission, _mistake(permission, kinds)) for permission in rule.permissions]
    placed = {p.resource for p, mistake in judged if mistake is None or mistake.field != "resources"}
    for permission, mistake in judged:
        if mistake and not (mistake.field == "resources" and permission.resource in placed):
            yield permission, mistake


def _excused(comparison: Comparison, role: Role, permission: Permission, mistake: Mistake) -> Mistake:
    """A Role that repeats what its subjects hold through a ClusterRole loses them nothing."""
    if mistake.field != "kind" or permission.url:
        return mistake
    held = access(comparison.head)
    bindings = held.reach(role)[:_MOST_HOLDERS]
    advice = "Its subjects hold this through a ClusterRole, so remove it here."
    for binding in bindings:
        holdings = held.covering(binding.subject, permission.grants[0])
        if not any(holding.binding.cluster_wide for holding in holdings):
            return mistake
        if not granting(holdings, permission.condition, cluster_scoped=True):
            advice = "Only the chart's other mode grants this. Remove it here, or bind a ClusterRole for it."
    return mistake._replace(advice=advice, harmless=True) if bindings else mistake


def _finding(rule: Rule, mistakes: dict[Permission, Mistake]) -> Finding:
    by_word: dict[str, tuple[Permission, Mistake]] = {}
    for permission, mistake in sorted(mistakes.items(), key=lambda pair: pair[1].harmless):
        by_word.setdefault(mistake.word, (permission, mistake))
    (permission, first), *others = by_word.values()
    items = (item.place for item in permission.items if first.word in (item.value, item.value.partition("/")[0]))
    sentences = ["That part of the rule grants nothing.", first.advice]
    sentences += [
        f"{mistake.problem}." + ("" if mistake.advice == first.advice else f" {mistake.advice}")
        for _, mistake in others[:4]
    ]
    return CHECK.finding(
        next(items, rule.place),
        first.problem,
        " ".join(sentences),
        severity="note" if first.harmless else None,
        role=rule.role,
        grants=grants_of(mistakes),
        rule=rule.place,
    )


CHECK = Check("ineffective-rule", ineffective_rule, severity="warning")
