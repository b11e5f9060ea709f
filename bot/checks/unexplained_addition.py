"""`unexplained-addition`: a rule grew, and no comment says why."""

from collections.abc import Iterator
from itertools import chain

from bot.base.prose import quoted
from bot.checks.check import Check
from bot.checks.unexplained import called_in, unexplained
from bot.compare.explained import Additions
from bot.inputs.yaml.comments import denies
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Grant, Item, Rule
from bot.model.wording import grants_of, summary


def unexplained_addition(comparison: Comparison) -> Iterator[Finding]:
    """What an existing rule gains needs a reason of its own: the old comment was not written for it."""
    bare = unexplained(comparison)
    for rule, earlier in comparison.earlier.items():
        permissions = [permission for permission in rule.permissions if permission in bare]
        if not permissions:
            continue
        additions = Additions(rule, earlier)
        items = list(chain.from_iterable(additions.unexplained(permission) for permission in permissions))
        added = chain.from_iterable(bare[permission].grants for permission in permissions)
        grants = tuple(dict.fromkeys(added))
        if _limited_by_name(earlier).issuperset(grants):
            title = f"{summary(grants)} lost its `resourceNames` with no explanation"
        else:
            title = f"{summary(grants)} has no explanation"
        context = _about_the_comment(rule, items)
        evidence, sites = called_in(comparison, permissions)
        where = "beside its `+kubebuilder:rbac` marker" if permissions[0].marker else "on this line or above the rule"
        yield CHECK.finding(
            min(item.place for item in items),
            title,
            f"{context}{evidence}Say why it is needed, in a comment {where}.",
            role=rule.role,
            grants=grants,
            rule=rule.place,
            sites=sites,
        )


def _limited_by_name(rules: tuple[Rule, ...]) -> set[Grant]:
    """Return what the rules grant under `resourceNames`, with the names left out."""
    limited: set[Grant] = set()
    for rule in rules:
        limited.update(grant._replace(name=None) for grant in grants_of(rule.permissions) if grant.name is not None)
    return limited


def _about_the_comment(rule: Rule, added: list[Item]) -> str:
    """Return a sentence on why the rule's comment does not cover the added items, if it has one."""
    if not rule.comment:
        return ""
    if any(denies(rule.comment, item.value) for item in added):
        return f"The rule's comment ({quoted(rule.comment)}) says that it is not needed. "
    return f"The rule's comment ({quoted(rule.comment)}) was not written for this addition. "


CHECK = Check("unexplained-addition", unexplained_addition, severity="warning")
