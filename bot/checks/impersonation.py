"""`impersonation`: the holder can act as someone else."""

from collections.abc import Iterator

from bot.base.prose import code, series
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.findings import Finding
from bot.model.rbac import Install, Ref
from bot.model.wording import named, summary
from bot.risks.assess import Hit, assessed, worst
from bot.risks.findings import Case, context, finding, headline, path_sentence, threads
from bot.risks.gains import Gain
from bot.risks.table import matches

_IDENTITIES = {
    "users": ("User", "the user"),
    "groups": ("Group", "the group"),
    "serviceaccounts": ("ServiceAccount", "the ServiceAccount"),
}
_DORMANT = "A RoleBinding does not confer this, so it takes effect once a ClusterRoleBinding names the role."
_NARROWER = "It is narrower to list the permissions in a role or an aggregated role"


def impersonation(comparison: Comparison) -> Iterator[Finding]:
    """By name or by wildcard, on any branch, and whatever the comment says."""
    cases = (
        (gain, [hit for hit in hits if hit.risk.check == "impersonation"] or _dormant(gain))
        for gain, hits in assessed(comparison)
    )
    for thread in threads(case for case in cases if case[1]):
        yield _finding(comparison, thread)


def _dormant(gain: Gain) -> list[Hit]:
    """Users and groups have no namespace. In a Role the rule can never work, which `ineffective-rule` reports."""
    if gain.grant.verb != "impersonate" or gain.permission.role.kind != "ClusterRole" or gain.reach.cluster_wide:
        return []
    rows = [(risk, request) for risk, request in matches(gain.grant) if not risk.by_name]
    return [Hit(risk, request._replace(name=gain.grant.name), "warning", _DORMANT) for risk, request in rows]


def _finding(comparison: Comparison, cases: list[Case]) -> Finding:
    gains = [gain for gain, _ in cases]
    hits = [hit for _, its_hits in cases for hit in its_hits]
    severity = worst(hit.severity for hit in hits)
    # Beside an identity, the rows on UIDs and extra fields add nothing.
    hits = [hit for hit in hits if _is_identity(hit)] or hits
    telling = [hit for hit in hits if hit.severity == severity and (hit.risk.by_name or not _is_named(hit))]
    calls = comparison.usage.impersonations.get(gains[0].permission.role, ())[:3]
    advice = next((hit.risk.instead for hit in telling), "Keep to named identities that hold only what is needed.")
    sentences = [
        *(hit.remark for hit in hits),
        *(hit.risk.why for hit in telling if not hit.remark),
        path_sentence(hits) or _roles(comparison.head, hits),
        f"Reaching cluster-admin this way {'equals' if severity == 'error' else 'would equal'} binding it,"
        " though the audit log keeps both identities.",
        *context(gains),
        *(f"The source impersonates {code(call.identity)} in {code(call.site.short)}." for call in calls),
        f"{_NARROWER}. Failing that, {advice[0].lower()}{advice[1:]}",
    ]
    title = headline(gains, _abilities(hits))
    if all(hit.remark == _DORMANT for hit in hits):
        title = f"{summary(gain.grant for gain in gains)} could {_abilities(hits)}, if it were bound across the cluster"
    return finding("impersonation", severity, gains, title, sentences, (call.site for call in calls))


def _roles(install: Install, hits: list[Hit]) -> str:
    """A named identity is as strong as the roles bound to it."""
    if not all(_is_named(hit) and not (hit.risk.by_name or hit.remark) for hit in hits):
        return ""
    identities = (Ref(_IDENTITIES[str(hit.request.resource)][0], str(hit.request.name)) for hit in hits)
    roles = [named(binding.role) for identity in identities for binding in access(install).bindings(identity)]
    return f"That gives it {series(roles, most=3)}." if roles else "It gains whatever the cluster binds to that name."


def _is_identity(hit: Hit) -> bool:
    return hit.request.verb == "impersonate" and hit.request.resource in _IDENTITIES


def _is_named(hit: Hit) -> bool:
    return _is_identity(hit) and hit.request.name is not None


def _abilities(hits: list[Hit]) -> str:
    if not _is_identity(hits[0]):
        return series(hit.risk.allows for hit in hits)
    identities = (
        f"{_IDENTITIES[str(hit.request.resource)][1]} {code(hit.request.name)}"
        if _is_named(hit)
        else hit.risk.allows.removeprefix("act as ")
        for hit in hits
    )
    return f"act as {series(identities, 'or', most=4)}"
