"""`missing-permission`: the source sends a request that no bound role allows."""

from collections.abc import Iterator

from bot.evidence.reasons import needed_for
from bot.evidence.usage import Gap
from bot.prose import code
from bot.rbac.comparison import Comparison
from bot.rbac.model import Place, Ref
from bot.rbac.wording import summary
from bot.result import Finding


def missing_permission(review: Comparison) -> Iterator[Finding]:
    """One finding for each resource. It sits on the call when the call is new, and otherwise on the role."""
    renamed = {before.name: after.name for before, after in review.renamed_accounts.items()}
    known = {(renamed.get(gap.account.name, gap.account.name), gap.grant) for gap in review.base_usage.missing}
    worked = {(renamed.get(account.name, account.name), grant) for account, grant in review.base_usage.allowed}
    groups: dict[tuple[Ref, str, bool], list[Gap]] = {}
    for gap in review.usage.missing:
        key = (gap.account.name, gap.grant)
        # An account that never had a role here gets its permissions from somewhere else.
        if key not in known and (gap.role or key in worked):
            groups.setdefault((gap.account, gap.grant.target, key in worked), []).append(gap)
    for (account, _, taken_away), gaps in groups.items():
        needs = [need for gap in gaps for need in gap.needs]
        grants, role = tuple(gap.grant for gap in gaps), gaps[0].role
        new_call = not review.auditing and not taken_away and bool(review.base_usage.operator_roles)
        advice = "Keep the grant, or remove the call first" if taken_away else f"Add it to {code(role and role.name)}"
        if any(held.marker for held in review.head.permissions if held.role == role) and not taken_away:
            advice = "Add a `+kubebuilder:rbac` marker for it, and regenerate the role"
        yield Finding(
            "missing-permission",
            "error",
            Place(*needs[0].site[:2]) if new_call else gaps[0].place,
            f"The source {'still ' if taken_away else ''}needs {summary(grants)}",
            f"It is needed for {needed_for(needs)}, and no role of {code(account.name)} grants it, "
            f"so the API server refuses the request. {advice}.",
            role,
            grants,
            subject=account,
            sites=tuple(dict.fromkeys(need.site for need in needs)),
        )
