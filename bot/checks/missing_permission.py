"""`missing-permission`: the source sends a request that no bound role allows."""

from collections.abc import Iterator
from itertools import chain

from bot.base.prose import code
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.needs import Site
from bot.model.rbac import Grant, Place, Ref
from bot.model.usage import Gap, Usage
from bot.model.wording import summary
from bot.usage.reasons import why_used


def missing_permission(comparison: Comparison) -> Iterator[Finding]:
    """One finding for each resource. It sits on the call when the call is new, and otherwise on the role."""
    renamed = {before.name: after.name for before, after in comparison.renamed_accounts.items()}
    known = {(renamed.get(gap.account.name, gap.account.name), gap.grant) for gap in comparison.base_usage.missing}
    worked = {(renamed.get(account.name, account.name), grant) for account, grant in comparison.base_usage.allowed}
    groups: dict[tuple[Ref, str, bool, bool], list[Gap]] = {}
    for gap, sure in _gaps(comparison.usage, worked):
        key = (gap.account.name, gap.grant)
        taken_away = key in worked
        # An account that never had a role here gets its permissions from somewhere else.
        if key not in known and (taken_away or (sure and gap.role)):
            known.add(key)
            groups.setdefault((gap.account, gap.grant.target, taken_away, sure), []).append(gap)
    for (_, _, taken_away, sure), group in groups.items():
        yield _finding(comparison, group, taken_away, sure)


def _gaps(usage: Usage, worked: set[tuple[str, Grant]]) -> Iterator[tuple[Gap, bool]]:
    """Yield each request with no grant, and whether it is sure to be sent. `worked` is what the base allowed."""
    for gap in usage.missing:
        yield gap, True
    patch_sites: set[Site] = set()
    for verdict in usage.verdicts.values():
        patch_sites.update(need.site for need in verdict.needs if need.verb == "patch" and not need.optional)
    for gap in usage.unmet:
        # Taking `create` from a server-side apply breaks it for the next new object.
        lost_create = gap.grant.verb == "create" and (gap.account.name, gap.grant) in worked
        yield gap, lost_create and any(need.site in patch_sites for need in gap.needs)


def _finding(comparison: Comparison, gaps: list[Gap], taken_away: bool, sure: bool) -> Finding:
    """A request that is not `sure` is sent only in some circumstances, such as behind a feature that is off."""
    needs = list(chain.from_iterable(gap.needs for gap in gaps))
    sites = tuple(dict.fromkeys(need.site for need in needs))
    grants = tuple(gap.grant for gap in gaps)
    first = gaps[0]
    if not taken_away:
        verb, advice = "needs", _how_to_add(comparison, gaps, sites)
    elif sure:
        verb, advice = "still needs", "Keep the grant, or remove the call first"
    else:
        verb, advice = "may still need", "Keep the grant, or test on a fresh cluster"
    new_call = not comparison.auditing and not taken_away and bool(comparison.base_usage.operator_roles)
    unread = comparison.usage.unread_grantor
    caveat = f" {code(unread.path)} names or holds something that was not read, which may grant it." if unread else ""
    return CHECK.finding(
        Place(sites[0].path, sites[0].line) if new_call else first.place,
        f"The source {verb} {summary(grants)}",
        f"{why_used(needs)} No role of {code(first.account.name)} grants this, "
        f"so the API server refuses the request{'' if sure else ' whenever it is sent'}. {advice}.{caveat}",
        severity=None if sure and not unread else "warning",
        role=first.role,
        grants=grants,
        subject=first.account,
        sites=sites,
    )


def _how_to_add(comparison: Comparison, gaps: list[Gap], sites: tuple[Site, ...]) -> str:
    """Return advice on where the grant goes, and on what else the calls at `sites` can need."""
    first = gaps[0]
    if any(held.marker for held in comparison.head.permissions if held.role == first.role):
        advice = "Add a `+kubebuilder:rbac` marker for it, and regenerate the role"
    else:
        advice = f"Add it to {code(first.role and first.role.name)} in {code(first.place.path)}"
    reported = {gap.grant for gap in gaps}
    also = []
    for other in comparison.usage.unmet:
        same_target = other.account == first.account and other.grant.target == first.grant.target
        if same_target and other.grant not in reported and any(need.site in sites for need in other.needs):
            also.append(other.grant)
    return f"{advice}. The same call can also need {summary(also)}" if also else advice


CHECK = Check("missing-permission", missing_permission, severity="error", superseded_by="dangling-reference")
