from collections.abc import Iterator

from bot.base.prose import code, quoted
from bot.checks.unexplained import called_in, unexplained
from bot.inputs.yaml.comments import names
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Rule
from bot.model.wording import grants_of, summary


def undocumented_rule(comparison: Comparison) -> Iterator[Finding]:
    """A new rule must say why it is there, and a rule that said so must go on saying it."""
    bare = unexplained(comparison)
    # When a rule is split, its comment stays with one of the parts.
    kept = {old for rule, earlier in comparison.earlier.items() if rule.comment for old in earlier}
    # A helper's rule that a further role now includes is old text.
    existing = {rule.place for rule in comparison.earlier}
    for rule in comparison.head.rules:
        lost = [
            old.comment
            for old in comparison.earlier.get(rule, ())
            if old.comment and old not in kept and not _went_with_its_subject(old, rule)
        ]
        new = rule.place not in existing and any(permission in bare for permission in rule.permissions)
        if rule.comment or not (new or lost):
            continue
        grants = grants_of(rule.permissions)
        evidence, sites = called_in(comparison, rule.permissions)
        where = "beside its `+kubebuilder:rbac` marker" if rule.permissions[0].marker else "directly above the rule"
        if lost:
            title = f"The rule for {summary(grants)} lost its explanation"
            advice = f"It said {quoted(lost[0])}. Put that back, or write a new comment {where}."
        else:
            title = f"The rule for {summary(grants)} has no explanation"
            advice = f"Say why {code(rule.role.name)} needs it, in a comment {where}."
        yield Finding(
            "undocumented-rule",
            "warning",
            rule.place,
            title,
            evidence + advice,
            rule.role,
            grants,
            None,
            rule.place,
            sites,
        )


def _went_with_its_subject(old: Rule, rule: Rule) -> bool:
    """Whether the old comment was about a verb or resource that is gone, and about nothing that stays."""
    had, has = (
        {word for held in one.permissions for word in (held.verb, held.resource) if word} for one in (old, rule)
    )
    named = {word for word in had if names(old.comment or "", word)}
    return bool(named) and named.isdisjoint(has)
