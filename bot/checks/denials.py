"""The findings of `missing-permission` that rest on an audit log."""

from collections.abc import Iterator, Sequence

from bot.base.grouping import grouped
from bot.base.prose import code, times
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.observations import ANOTHER_OBJECT, ELSEWHERE, Denial
from bot.model.rbac import Grant, Ref
from bot.model.wording import blocks, summary


def logged_findings(check: Check, comparison: Comparison) -> Iterator[Finding]:
    """Yield one finding for each account and resource: what RBAC refused, and what the pull request takes away."""
    use = comparison.usage.log
    for denials in grouped(use.refused, _one_finding).values():
        yield _refused(check, comparison, denials)
    for denials in grouped(use.taken_away, _one_finding).values():
        yield _taken_away(check, comparison, denials)


def _one_finding(denial: Denial) -> tuple[Ref, str, bool]:
    request = denial.observation.request
    return denial.account, request.grant.target, request.is_certain


def _refused(check: Check, comparison: Comparison, denials: Sequence[Denial]) -> Finding:
    first = denials[0]
    request = first.observation.request
    sentences = [f"In the audit log, {code(first.account.name)} was refused {_how_often(denials)}{_where(denials)}."]
    if request.implied_by:
        sentences.append(f"It was sending {blocks([request.implied_by])[0].words()}, which takes this too.")
    if request.grant.verb in ("bind", "escalate"):
        sentences.append("Holding every permission that it hands on would also do.")
    sentences.append(_advice(comparison, first))
    title = f"The API server refused {summary(_grants(denials))}"
    return check.finding(
        first.place, title, " ".join(sentences), role=first.role, grants=_grants(denials), subject=first.account
    )


def _advice(comparison: Comparison, denial: Denial) -> str:
    if off := denial.switched_off:
        return f"{code(off.role.name)} grants it only under other values: give those of the test run, or switch it on."
    if comparison.head.foreign_at(denial.place.path):
        return "Grant it through the chart's values, or in a role of your own."
    if denial.role is None:
        return "It has no role here: add one, and bind it."
    if any(held.marker for held in comparison.head.permissions if held.role == denial.role):
        return f"Add a `+kubebuilder:rbac` marker for it, and regenerate {code(denial.role.name)}."
    if denial.role.kind == "Role" and denial.observation.request.namespace in (None, ELSEWHERE):
        return f"The Role {code(denial.role.name)} cannot grant it there: add it to a ClusterRole."
    return f"Add it to {code(denial.role.name)} in {code(denial.place.path)}."


def _taken_away(check: Check, comparison: Comparison, denials: Sequence[Denial]) -> Finding:
    first = denials[0]
    is_certain = first.observation.request.is_certain
    verb = "still needs" if is_certain else "may still need"
    advice = "Keep the grant, or stop the request first."
    if comparison.head.foreign_at(first.place.path):
        advice = "Test the chart as it is now: if it still sends the request, grant it through the chart's values."
    return check.finding(
        first.place,
        f"The test run {verb} {summary(_grants(denials))}",
        f"In the audit log, {code(first.account.name)} needed this {_how_often(denials)}{_where(denials)}, "
        f"and none of its roles grants it any more. {advice}",
        severity=None if is_certain else "warning",
        role=first.role,
        grants=_grants(denials),
        subject=first.account,
    )


def _grants(denials: Sequence[Denial]) -> tuple[Grant, ...]:
    """Return what was asked for. A `bind` has its name from the request's body, which is never shown."""
    grants = []
    for denial in denials:
        grant = denial.observation.request.grant
        grants.append(grant._replace(name=None) if grant.name == ANOTHER_OBJECT or grant.verb == "bind" else grant)
    return tuple(dict.fromkeys(grants))


def _how_often(denials: Sequence[Denial]) -> str:
    return times(sum(denial.observation.count for denial in denials))


def _where(denials: Sequence[Denial]) -> str:
    requests = [denial.observation.request for denial in denials]
    namespaces = {request.namespace for request in requests}
    if requests[0].grant.url:
        return ""
    if None in namespaces:
        return ", across the cluster"
    if ELSEWHERE in namespaces or len(namespaces) > 1:
        return ", outside its own namespace"
    return f", in the namespace {code(requests[0].namespace)}"
