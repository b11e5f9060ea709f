"""`missing-permission`: the source sends a request that no bound role allows."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.base.memo import memoized
from bot.base.prose import code
from bot.checks.check import Check
from bot.checks.denials import logged_findings
from bot.checks.modes import needs_unmet_in_a_mode
from bot.model.comparison import Comparison
from bot.model.coverage import covers
from bot.model.findings import Finding, Severity
from bot.model.gates import Input
from bot.model.needs import Site
from bot.model.rbac import Grant, Install, Place, Ref
from bot.model.sending import When
from bot.model.usage import Gap, Usage
from bot.model.wording import summary
from bot.model.words import Word
from bot.usage.arguments import switched_on_by
from bot.usage.reasons import why_used
from bot.usage.startup import spelt


class NewGap(NamedTuple):
    """A gap that the pull request causes. A note is for `optional-permission` to report."""

    gap: Gap
    severity: Severity
    taken_away: bool  # the base allowed the request
    passed: tuple[Input, Word] | None = None  # what the pull request switches an old call on with


def missing_permission(comparison: Comparison) -> Iterator[Finding]:
    """One finding for each resource. It sits on the call when the call is new, and otherwise on the role."""
    reported = [new for new in new_gaps(comparison) if new.severity != "note"]
    for group in grouped(reported, _one_finding).values():
        yield _finding(comparison, group)
    yield from needs_unmet_in_a_mode(CHECK, comparison)
    yield from logged_findings(CHECK, comparison)


def _one_finding(new: NewGap) -> tuple[Ref, str, bool, Severity, str]:
    """What is taken away has one cause, whenever each request is sent."""
    cause = "" if new.taken_away else new.gap.sending.cause
    return new.gap.account, new.gap.grant.target, new.taken_away, new.severity, cause


@memoized
def new_gaps(comparison: Comparison) -> list[NewGap]:
    """Return each request with no grant once, unless the base lacked the grant and was as sure to send it."""
    renamed = {before.name: after.name for before, after in comparison.renamed_accounts.items()}
    base = comparison.base_usage
    known: dict[tuple[str, Grant], When] = {}
    for gap in (*base.occasional, *base.missing):
        known[renamed.get(gap.account.name, gap.account.name), gap.grant] = gap.sending.when
    worked = {(renamed.get(account.name, account.name), grant) for account, grant in base.allowed}
    # A grant that holds in too few places or under other values never met this request.
    worked -= {(gap.account.name, gap.grant) for gap in _narrowed(comparison)}
    seen = set()
    found = []
    for gap, severity in _gaps(comparison, worked):
        key = (gap.account.name, gap.grant)
        is_old = key in known and known[key] <= gap.sending.when
        # An account that never had a role here gets its permissions from somewhere else.
        if key not in seen and not is_old and (key in worked or gap.role):
            passed = switched_on_by(gap, comparison.base, comparison.head) if key in known else None
            found.append(NewGap(gap, severity, key in worked, passed))
        seen.add(key)
    return found


def _narrowed(comparison: Comparison) -> Iterator[Gap]:
    """Yield the gaps whose grant is there but too narrow, unless the pull request removed a wider one."""
    removed = [change.permission for change in comparison.changes if change.kind != "added"]
    for gap in (*comparison.usage.missing, *comparison.usage.occasional):
        if (gap.held_at_home or gap.switch) and not any(covers(permission, gap.grant) for permission in removed):
            yield gap


def _gaps(comparison: Comparison, worked: set[tuple[str, Grant]]) -> Iterator[tuple[Gap, Severity]]:
    """Yield each request with no grant, the surest first. `worked` is what the base allowed."""
    usage = comparison.usage
    for gap in usage.missing:
        yield gap, "error"
    for gap in usage.occasional:
        yield gap, _severity(gap, comparison.auditing, (gap.account.name, gap.grant) in worked)
    patch_sites = _patch_sites(usage)
    for gap in usage.unmet:
        if (gap.account.name, gap.grant) in worked:
            # Taking `create` from a server-side apply breaks it for the next new object.
            breaks_apply = gap.grant.verb == "create" and any(need.site in patch_sites for need in gap.needs)
            yield gap, "error" if breaks_apply else "warning"


def _severity(gap: Gap, auditing: bool, taken_away: bool) -> Severity:
    """Return how grave a gap is whose request is sent only under a condition."""
    if taken_away or gap.sending.when <= When.OTHER_VALUES:
        return "warning"
    return "warning" if gap.sending.when is When.UNTRACED and not auditing else "note"


def _patch_sites(usage: Usage) -> set[Site]:
    sites: set[Site] = set()
    for verdict in usage.verdicts.values():
        sites.update(need.site for need in verdict.needs if need.verb == "patch" and not need.optional)
    return sites


def place_of(comparison: Comparison, new: NewGap) -> Place:
    """Return the call or the argument when that is new, and otherwise the place in the role."""
    if new.passed:
        return Place(new.passed[1].path, new.passed[1].line)
    new_call = not comparison.auditing and not new.taken_away and bool(comparison.base_usage.verdicts)
    site = new.gap.needs[0].site
    return Place(site.path, site.line) if new_call else new.gap.place


def _finding(comparison: Comparison, group: list[NewGap]) -> Finding:
    gaps = [new.gap for new in group]
    needs = list(chain.from_iterable(gap.needs for gap in gaps))
    sites = tuple(dict.fromkeys(need.site for need in needs))
    grants = tuple(gap.grant for gap in gaps)
    first, severity, taken_away, _ = group[0]
    sure = severity == "error"
    if not taken_away:
        verb, advice = "needs", _how_to_add(comparison, gaps, sites)
    elif sure:
        verb, advice = "still needs", "Keep the grant, or remove the call first"
    else:
        verb, advice = "may still need", "Keep the grant, or test on a fresh cluster"
    unread = comparison.usage.unread_grantor
    caveat = f" {code(unread.path)} names or holds something that was not read, which may grant it." if unread else ""
    return CHECK.finding(
        place_of(comparison, group[0]),
        f"The source {verb} {summary(grants)}",
        f"{why_used(needs)}{_when(group)} {lack(first, comparison.head)}, "
        f"so the API server refuses the request{'' if sure else ' whenever it is sent'}. {advice}.{caveat}",
        severity=None if sure and not unread else "warning",
        role=first.role,
        grants=grants,
        subject=first.account,
        sites=sites,
    )


def _when(group: list[NewGap]) -> str:
    """Return a sentence on what sends the requests, if there is anything to say."""
    first, causes = group[0], {new.gap.sending.cause for new in group}
    if first.severity != "error" and len(causes) == 1 and first.gap.sending.cause:
        return f" It is sent only {first.gap.sending.cause}."
    return f" This change switches it on, with {spelt(first.passed[0])}." if first.passed else ""


def lack(gap: Gap, install: Install) -> str:
    """Return the start of a sentence on why the request is not allowed."""
    if gap.held_at_home:
        role = code(gap.held_at_home.name)
        return f"{role} grants this only in the operator's own namespace, while the request reaches into others"
    if gap.switch:
        return f"The values that send it do not bring the grant, which holds only if {code(gap.switch)}"
    overlay = f" in {code(install.root)}" if install.manifest_roots and install.root else ""
    return f"No role of {code(gap.account.name)}{overlay} grants this"


def _how_to_add(comparison: Comparison, gaps: list[Gap], sites: tuple[Site, ...]) -> str:
    """Return advice on where the grant goes, and on what else the calls at `sites` can need."""
    first = gaps[0]
    if first.switch:
        return "Give the grant the same condition as the argument"
    advice = _where_to_write(comparison, gaps)
    reported = {gap.grant for gap in gaps}
    also = []
    for other in comparison.usage.unmet:
        same_target = other.account == first.account and other.grant.target == first.grant.target
        if same_target and other.grant not in reported and any(need.site in sites for need in other.needs):
            also.append(other.grant)
    return f"{advice}. The same call can also need {summary(also)}" if also else advice


def _where_to_write(comparison: Comparison, gaps: list[Gap]) -> str:
    first = gaps[0]
    if first.marker and all(gap.marker for gap in gaps):
        return f"The marker at {code(f'{first.marker.path}:{first.marker.line}')} asks for it, so regenerate the role"
    if any(held.marker for held in comparison.head.permissions if held.role == first.role):
        return "Add a `+kubebuilder:rbac` marker for it, and regenerate the role"
    if first.held_at_home and first.role == first.held_at_home:
        return "Grant it in a ClusterRole with a ClusterRoleBinding"
    return f"Add it to {code(first.role and first.role.name)} in {code(first.place.path)}"


CHECK = Check("missing-permission", missing_permission, severity="error", superseded_by="dangling-reference")
