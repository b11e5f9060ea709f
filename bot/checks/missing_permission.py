"""`missing-permission`: the source sends a request that no bound role allows."""

from collections.abc import Iterator

from bot.base.prose import code
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Place, Ref
from bot.model.usage import Gap
from bot.model.wording import summary
from bot.usage.reasons import why_used


def missing_permission(review: Comparison) -> Iterator[Finding]:
    """One finding for each resource. It sits on the call when the call is new, and otherwise on the role."""
    renamed = {before.name: after.name for before, after in review.renamed_accounts.items()}
    known = {(renamed.get(gap.account.name, gap.account.name), gap.grant) for gap in review.base_usage.missing}
    worked = {(renamed.get(account.name, account.name), grant) for account, grant in review.base_usage.allowed}
    groups: dict[tuple[Ref, str, bool, bool], list[Gap]] = {}
    needs = (need for verdict in review.usage.verdicts.values() for need in verdict.needs)
    applies = {need.site for need in needs if need.verb == "patch" and not need.optional}
    for always, gaps in ((True, review.usage.missing), (False, review.usage.unmet)):
        for gap in gaps:
            key = (gap.account.name, gap.grant)
            # Taking `create` from a server-side apply breaks it for the next new object.
            creates = key in worked and gap.grant.verb == "create" and any(need.site in applies for need in gap.needs)
            sure = always or creates
            # An account that never had a role here gets its permissions from somewhere else.
            if key not in known and (key in worked or (sure and gap.role)):
                known.add(key)
                groups.setdefault((gap.account, gap.grant.target, key in worked, sure), []).append(gap)
    for (_, _, taken_away, sure), group in groups.items():
        yield _finding(review, group, taken_away, sure)


def _finding(review: Comparison, gaps: list[Gap], taken_away: bool, sure: bool) -> Finding:
    """A request that is not `sure` is sent only in some circumstances, such as behind a feature that is off."""
    needs = [need for gap in gaps for need in gap.needs]
    grants, role, account = tuple(gap.grant for gap in gaps), gaps[0].role, gaps[0].account
    new_call = not review.auditing and not taken_away and bool(review.base_usage.operator_roles)
    if taken_away:
        verb = "still needs" if sure else "may still need"
        advice = "Keep the grant, or " + ("remove the call first" if sure else "test on a fresh cluster")
    elif any(held.marker for held in review.head.permissions if held.role == role):
        verb, advice = "needs", "Add a `+kubebuilder:rbac` marker for it, and regenerate the role"
    else:
        verb, advice = "needs", f"Add it to {code(role and role.name)} in {code(gaps[0].place.path)}"
    sites = tuple(dict.fromkeys(need.site for need in needs))
    beside = [gap for gap in review.usage.unmet if (gap.account, gap.grant.target) == (account, grants[0].target)]
    also = [gap.grant for gap in beside if gap.grant not in grants and any(need.site in sites for need in gap.needs)]
    if also and not taken_away:
        advice += f". The same call can also need {summary(also)}"
    return Finding(
        "missing-permission",
        "error" if sure else "warning",
        Place(*needs[0].site[:2]) if new_call else gaps[0].place,
        f"The source {verb} {summary(grants)}",
        f"{why_used(needs)} No role of {code(account.name)} grants this, "
        f"so the API server refuses the request{'' if sure else ' whenever it is sent'}. {advice}.",
        role,
        grants,
        subject=account,
        sites=sites,
    )
