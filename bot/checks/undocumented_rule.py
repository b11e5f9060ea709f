"""`undocumented-rule`: a rule does not say why it is there."""

from collections.abc import Iterator
from dataclasses import replace

from bot.base.prose import code, quoted
from bot.checks.check import Check
from bot.checks.unexplained import called_in, unexplained, verbs_and_resources
from bot.compare.people import roles_for_people
from bot.inputs.yaml.comments import names
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Rule
from bot.model.wording import grants_of, summary


def undocumented_rule(comparison: Comparison) -> Iterator[Finding]:
    """A new rule must say why it is there, and a rule that said so must go on saying it."""
    bare = unexplained(comparison)
    # When a rule is split, its comment stays with one of the parts.
    still_explained: set[Rule] = set()
    for rule, earlier in comparison.earlier.items():
        if rule.comment:
            still_explained.update(earlier)
    # A helper's rule that a further role now includes is old text.
    existing = {rule.place for rule in comparison.earlier}
    for rule in comparison.head.rules:
        # controller-gen joins markers with the same verbs in one rule, so a rule's comment may cover only a part.
        uncommented = tuple(held for held in rule.permissions if not (rule.comment and held.comment))
        if not uncommented or _is_explained_by_its_role(comparison, rule):
            continue
        lost = None if rule.comment else _lost_comment(rule, comparison.earlier.get(rule, ()), still_explained)
        is_new = rule.place not in existing and any(permission in bare for permission in uncommented)
        if is_new or lost:
            yield _finding(comparison, replace(rule, permissions=uncommented), lost)


def _is_explained_by_its_role(comparison: Comparison, rule: Rule) -> bool:
    """So a rule's comment may move to the head of a role for people."""
    is_headed = any(role.comment for role in roles_for_people(comparison).get(rule.role, ()))
    return is_headed and all(map(comparison.comment_on, rule.permissions))


def _finding(comparison: Comparison, rule: Rule, lost_comment: str | None) -> Finding:
    grants = grants_of(rule.permissions)
    evidence, sites = called_in(comparison, rule.permissions)
    where = "beside its `+kubebuilder:rbac` marker" if rule.permissions[0].marker else "directly above the rule"
    if lost_comment:
        title = f"The rule for {summary(grants)} lost its explanation"
        advice = f"It said {quoted(lost_comment)}. Put that back, or write a new comment {where}."
    elif rule.role in roles_for_people(comparison):
        title = f"The rule for {summary(grants)} has no explanation"
        advice = f"Say who {code(rule.role.name)} is for, in a comment above the role."
    else:
        title = f"The rule for {summary(grants)} has no explanation"
        advice = f"Say why {code(rule.role.name)} needs it, in a comment {where}."
    return CHECK.finding(
        rule.place, title, evidence + advice, role=rule.role, grants=grants, rule=rule.place, sites=sites
    )


def _lost_comment(rule: Rule, earlier: tuple[Rule, ...], still_explained: set[Rule]) -> str | None:
    """Return the first comment that the rule had and should have kept, if any."""
    for old in earlier:
        if old.comment and old not in still_explained and not _went_with_its_subject(old, rule):
            return old.comment
    return None


def _went_with_its_subject(old: Rule, rule: Rule) -> bool:
    """Return whether the old comment was about a verb or resource that is gone, and about nothing that stays."""
    named = {word for word in verbs_and_resources([old]) if names(old.comment or "", word)}
    return bool(named) and named.isdisjoint(verbs_and_resources([rule]))


CHECK = Check("undocumented-rule", undocumented_rule, severity="warning")
