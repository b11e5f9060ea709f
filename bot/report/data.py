"""The JSON report. Keys may be added; none changes its meaning."""

from collections.abc import Callable, Iterator
from typing import Any

from bot.base.conditions import describe
from bot.model.comparison import BindingChange, Change, Comparison
from bot.model.findings import Finding
from bot.model.needs import Site
from bot.model.observations import Seen
from bot.model.rbac import Grant, NotChecked, Permission, Place
from bot.model.result import Review
from bot.report.logged import log_notices

Json = dict[str, Any]


def report(review: Review, wanted: Callable[[Permission], bool] = lambda _: True) -> Json:
    """Return the whole report, with only the `wanted` permissions."""
    changes, bindings = [], []
    for comparison, skipped in _installs(review):
        for change in comparison.changes:
            if wanted(change.permission):
                changes.append(_change(review, comparison, change) | {"skipped": skipped})
        for binding_change in comparison.bindings:
            if binding_change.kind != "condition":
                bindings.append(_binding(comparison, binding_change) | {"skipped": skipped})
    return {
        "version": 1,
        "permissions": changes if review.auditing else [],
        "changes": [] if review.auditing else changes,
        "bindings": bindings,
        "reuses": list(_reuses(review)),
        "hooks": list(_hooks(review)),
        "findings": list(map(_finding, review.findings)),
        "accepted": [_finding(finding) | {"reason": finding.accepted} for finding in review.accepted],
        "unread": [{**entry.place._asdict(), "reason": entry.reason} for entry in review.unread],
        "not_checked": list(map(_not_checked, review.not_checked)),
        "notices": [*review.settings_notices, *log_notices(review), *review.notices],
    }


def _installs(review: Review) -> Iterator[tuple[Comparison, str | None]]:
    """Yield each install with the reason why its checks were skipped, if they were."""
    for skipped, comparisons in ((None, review.installs), ("copy", review.copies), ("fixture", review.fixtures)):
        for comparison in comparisons:
            yield comparison, skipped


def _reuses(review: Review) -> Iterator[Json]:
    for comparison in review.installs:
        for reuse in comparison.reuses:
            yield {
                "change": reuse.kind,
                "chart": _chart(comparison),
                "workload": reuse.workload.ref._asdict() if reuse.workload else None,
                "role": reuse.binding.role.written._asdict(),
                "subject": reuse.binding.subject.written._asdict(),
                **reuse.place._asdict(),
            }


def _hooks(review: Review) -> Iterator[Json]:
    for comparison in review.installs:
        chart = _chart(comparison)
        for role in comparison.head.roles:
            for hook in role.hooks:
                yield {"role": role.ref._asdict(), "chart": chart, "value": hook.value, **hook.place._asdict()}


def _chart(comparison: Comparison, removed: bool = False) -> str | None:
    install = comparison.base if removed else comparison.head
    return (install.root or ".") if install.format.packaged else None


def _place(comparison: Comparison, place: Place, removed: bool) -> Json:
    """A line of a fetched chart is given as the repository's line that brings it in."""
    chart = (comparison.base if removed else comparison.head).foreign_at(place.path)
    if chart is None or chart.place is None:
        return place._asdict()
    inside = {"chart": chart.name, "version": chart.version, "path": chart.inner(place.path), "line": place.line}
    cause = chart.place if removed else comparison.causes.get(place, chart.place)
    return {**cause._asdict(), "fetched": inside}


def _change(review: Review, comparison: Comparison, change: Change) -> Json:
    held, verdict = change.permission, comparison.usage.of(change.permission)
    origin = review.history.get(held)
    permission = {
        "role": held.role.written._asdict(),
        "installed": [{"install": root or ".", "role": role._asdict()} for root, role in change.installed],
        "group": held.group,
        "resource": held.resource,
        "verb": held.verb,
        "names": change.names,
        "url": held.url,
        "chart": _chart(comparison, change.kind == "removed"),
        **_place(comparison, held.place, change.kind == "removed"),
        "condition": describe(held.condition),
        "active": held.active,
        "comment": held.comment,
        "usage": verdict.usage,
        "evidence": list(map(Site._asdict, verdict.sites)),
        "usage_reason": verdict.reason,
        "observed": _observed(verdict.observed),
    }
    if review.auditing:
        return permission | {"history": origin._asdict() if origin else None}
    evidence_supports_it = verdict.usage == ("unused" if change.kind == "removed" else "used")
    reason = change.reason or (verdict.reason if evidence_supports_it else None)
    before = None
    if change.before:
        before = {"condition": describe(change.before.condition), "active": change.before.active}
    repeats = change.repeat.original.written._asdict() if change.repeat else None
    return permission | {"change": change.kind, "reason": reason, "before": before, "repeats": repeats}


def _observed(seen: Seen | None) -> Json | None:
    return {"count": seen.count, "last": f"{seen.last:%Y-%m-%dT%H:%M:%SZ}"} if seen else None


def _binding(comparison: Comparison, change: BindingChange) -> Json:
    binding = change.binding
    return {
        "change": change.kind,
        "chart": _chart(comparison, change.kind == "removed"),
        "binding": binding.ref.written._asdict(),
        "role": binding.role._asdict(),
        "subject": binding.subject._asdict(),
        **_place(comparison, binding.place, change.kind == "removed"),
        "condition": describe(binding.condition),
        "active": binding.active,
    }


def _not_checked(entry: NotChecked) -> Json:
    return {"path": entry.path, "line": entry.line, "what": entry.what, "reason": entry.reason}


def _grant(grant: Grant) -> Json:
    fields = {"group": grant.group, "resource": grant.resource, "verb": grant.verb}
    if grant.url:
        fields["url"] = grant.url
    return fields


def _finding(finding: Finding) -> Json:
    nameless = dict.fromkeys(grant._replace(name=None) for grant in finding.grants)
    return {
        "check": finding.check,
        "severity": finding.severity,
        **finding.place._asdict(),
        "also": [place._asdict() for place in finding.also],
        "message": finding.message,
        "role": finding.role.written._asdict() if finding.role else None,
        "permissions": list(map(_grant, nameless)),
        "evidence": list(map(Site._asdict, finding.sites)),
    }
