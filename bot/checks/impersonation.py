"""`impersonation`: the holder can act as someone else."""

from collections.abc import Iterator
from itertools import chain

from bot.base.prose import code, series
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.findings import Finding, Severity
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
    cases: list[Case] = []
    for gain, hits in assessed(comparison):
        own_hits = [hit for hit in hits if hit.risk.check == CHECK.name] or _dormant(gain)
        if own_hits:
            cases.append((gain, own_hits))
    for thread in threads(cases):
        yield _finding(comparison, thread)


def _dormant(gain: Gain) -> list[Hit]:
    """Users and groups have no namespace. In a Role the rule can never work, which `ineffective-rule` reports."""
    if gain.grant.verb != "impersonate" or gain.permission.role.kind != "ClusterRole" or gain.reach.cluster_wide:
        return []
    rows = [(risk, request) for risk, request in matches(gain.grant) if not risk.by_name]
    return [Hit(risk, request._replace(name=gain.grant.name), "warning", _DORMANT) for risk, request in rows]


def _finding(comparison: Comparison, cases: list[Case]) -> Finding:
    gains = [gain for gain, _ in cases]
    hits = list(chain.from_iterable(its_hits for _, its_hits in cases))
    severity = worst(hit.severity for hit in hits)
    # Beside an identity, the rows on UIDs and extra fields add nothing.
    hits = [hit for hit in hits if _is_identity(hit)] or hits
    decisive = _decisive(hits, severity)
    calls = comparison.usage.impersonations.get(gains[0].permission.role, ())[:3]
    advice = next((hit.risk.instead for hit in decisive), "Keep to named identities that hold only what is needed.")
    sentences = [
        *(hit.remark for hit in hits),
        *(hit.risk.why for hit in decisive if not hit.remark),
        path_sentence(hits) or _roles(comparison.head, hits),
        f"Reaching cluster-admin this way {'equals' if severity == 'error' else 'would equal'} binding it,"
        " though the audit log keeps both identities.",
        *context(gains),
        *(f"The source impersonates {code(call.identity)} in {code(call.site.short)}." for call in calls),
        f"{_NARROWER}. Failing that, {advice[0].lower()}{advice[1:]}",
    ]
    return finding(CHECK.name, severity, gains, _title(gains, hits), sentences, (call.site for call in calls))


def _decisive(hits: list[Hit], severity: Severity) -> list[Hit]:
    """Return the hits that set the severity, less those on a name that the risk table does not know."""
    return [hit for hit in hits if hit.severity == severity and (hit.risk.by_name or not _is_named(hit))]


def _title(gains: list[Gain], hits: list[Hit]) -> str:
    if all(hit.remark == _DORMANT for hit in hits):
        return f"{summary(gain.grant for gain in gains)} could {_abilities(hits)}, if it were bound across the cluster"
    return headline(gains, _abilities(hits))


def _roles(install: Install, hits: list[Hit]) -> str:
    """A named identity is as strong as the roles bound to it."""
    if not all(_is_named(hit) and not (hit.risk.by_name or hit.remark) for hit in hits):
        return ""
    roles = []
    for hit in hits:
        kind, _ = _IDENTITIES[str(hit.request.resource)]
        identity = Ref(kind, str(hit.request.name))
        roles += [named(binding.role) for binding in access(install).bindings(identity)]
    return f"That gives it {series(roles, most=3)}." if roles else "It gains whatever the cluster binds to that name."


def _is_identity(hit: Hit) -> bool:
    return hit.request.verb == "impersonate" and hit.request.resource in _IDENTITIES


def _is_named(hit: Hit) -> bool:
    return _is_identity(hit) and hit.request.name is not None


def _abilities(hits: list[Hit]) -> str:
    if not _is_identity(hits[0]):
        return series(hit.risk.allows for hit in hits)
    identities = []
    for hit in hits:
        if _is_named(hit):
            _, noun = _IDENTITIES[str(hit.request.resource)]
            identities.append(f"{noun} {code(hit.request.name)}")
        else:
            identities.append(hit.risk.allows.removeprefix("act as "))
    return f"act as {series(identities, 'or', most=4)}"


CHECK = Check("impersonation", impersonation, severity="error", adjustable=False)
