from collections.abc import Iterator

from bot.base.prose import quoted
from bot.checks.unexplained import called_in, unexplained
from bot.compare.explained import Additions
from bot.inputs.yaml.comments import denies
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.wording import grants_of, summary


def unexplained_addition(comparison: Comparison) -> Iterator[Finding]:
    """What an existing rule gains needs a reason of its own: the old comment was not written for it."""
    bare = unexplained(comparison)
    for rule, earlier in comparison.earlier.items():
        permissions = [permission for permission in rule.permissions if permission in bare]
        if not permissions:
            continue
        additions = Additions(rule, earlier)
        items = [item for permission in permissions for item in additions.unexplained(permission)]
        grants = tuple(dict.fromkeys(grant for permission in permissions for grant in bare[permission].grants))
        named = {g._replace(name=None) for old in earlier for g in grants_of(old.permissions) if g.name is not None}
        title = f"{summary(grants)} has no explanation"
        if named.issuperset(grants):
            title = f"{summary(grants)} lost its `resourceNames` with no explanation"
        if not rule.comment:
            context = ""
        elif any(denies(rule.comment, item.value) for item in items):
            context = f"The rule's comment ({quoted(rule.comment)}) says that it is not needed. "
        else:
            context = f"The rule's comment ({quoted(rule.comment)}) was not written for this addition. "
        evidence, sites = called_in(comparison, permissions)
        where = "beside its `+kubebuilder:rbac` marker" if permissions[0].marker else "on this line or above the rule"
        yield Finding(
            "unexplained-addition",
            "warning",
            min(item.place for item in items),
            title,
            f"{context}{evidence}Say why it is needed, in a comment {where}.",
            rule.role,
            grants,
            rule=rule.place,
            sites=sites,
        )
