"""The first screen of an audit: where to begin."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bot.base.grouping import grouped
from bot.base.prose import code, count, series
from bot.checks import undocumented_rule
from bot.checks.registry import CHECKS
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.findings import SEVERITIES, Finding
from bot.model.rbac import Permission
from bot.model.result import Review
from bot.model.unknown import Cause
from bot.report.page import Block, Prose, Tally, Worst

USAGES = ("used", "unused", "unknown")
WORST = 5
_WORST_OF_ONE_CHECK = 2
_CHECK_ORDER = {check.name: position for position, check in enumerate(CHECKS)}
# Their reason says which call or container is meant.
_CAUSES_WITH_A_CULPRIT = (Cause.UNDECIDED, Cause.OTHER_CODE, Cause.LENT_ACCOUNT, Cause.UNREAD, Cause.UNRESOLVED)


def overview(review: Review) -> Iterator[Block]:
    """Yield a tally by check, the share of each verdict, the main cause of `unknown`, and the worst findings."""
    findings = by_urgency(review.findings)
    if findings:
        by_check = grouped(findings, lambda finding: finding.check)
        yield Tally([(check, _by_severity(alike)) for check, alike in by_check.items()])
    if verdicts := usages(review):
        yield _shares(review, verdicts)
    if len(findings) > WORST:  # Fewer are all on the first screen.
        yield Worst(_worst(findings))


def by_urgency(findings: Sequence[Finding]) -> list[Finding]:
    """Return the worst first. Within a severity, risks come before faults, and requests for comments come last."""
    return sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), _CHECK_ORDER[finding.check]))


def usages(review: Review) -> Counter[str]:
    """Return how many permissions have each verdict."""
    found = Counter[str]()
    for comparison in review.installs:
        found.update(comparison.usage.of(change.permission).usage for change in comparison.changes)
    return found


def _by_severity(findings: Sequence[Finding]) -> str:
    severities = Counter(finding.severity for finding in findings)
    return ", ".join(count(severities[severity], severity) for severity in SEVERITIES if severities[severity])


def _worst(findings: Sequence[Finding]) -> list[Finding]:
    """Return the first few of the findings, which are in order. Requests for comments and repeats only fill up."""
    seen = Counter[str]()
    first, rest = [], []
    for finding in findings:
        seen[finding.check] += 1
        is_news = seen[finding.check] <= _WORST_OF_ONE_CHECK and finding.check != undocumented_rule.CHECK.name
        if finding.severity == "error" or (is_news and finding.severity == "warning"):
            first.append(finding)
        else:
            rest.append(finding)
    rest.sort(key=lambda finding: finding.check == undocumented_rule.CHECK.name)
    return by_urgency([*first, *rest][:WORST])


def _shares(review: Review, verdicts: Counter[str]) -> Prose:
    shares = series(f"{percent}% {usage}" for usage, percent in _percentages(verdicts).items())
    text = f"Of the permissions, {shares.replace('%', '% are', 1)}."
    if not verdicts["unknown"]:
        return Prose(text)
    cause = _main_cause(review)
    return Prose(f"{text} {cause.text}", cause.sites)


def _percentages(verdicts: Counter[str]) -> dict[str, int]:
    """Each verdict that occurs has at least 1%, and the commonest takes what rounding leaves of 100%."""
    shares = {usage: max(round(100 * verdicts[usage] / verdicts.total()), 1) for usage in USAGES if verdicts[usage]}
    shares[max(shares, key=shares.__getitem__)] += 100 - sum(shares.values())
    return shares


def _main_cause(review: Review) -> Prose:
    unknown = []
    for comparison in review.installs:
        held = [change.permission for change in comparison.changes]
        unknown += [(comparison, one) for one in held if comparison.usage.of(one).usage == "unknown"]
    cause, alike = max(grouped(unknown, lambda entry: _cause(*entry)).items(), key=lambda group: len(group[1]))
    roles = [name for name, _ in Counter(held.role.written.name for _, held in alike).most_common()]
    where = f"{len(alike)} of {len(unknown)}, in {series(map(code, roles), most=2)}"
    text = f"The main cause of `unknown` ({where}): {cause.words}."
    if cause not in _CAUSES_WITH_A_CULPRIT:
        return Prose(f"{text} {cause.remedy}")
    by_reason = grouped((comparison.usage.of(held) for comparison, held in alike), lambda verdict: verdict.reason)
    culprit = max(by_reason.values(), key=len)[0]
    remedy = "" if cause is Cause.UNDECIDED else cause.remedy  # Its reason ends with the line to write.
    return Prose(f"{text} {culprit.reason} {remedy}".rstrip(), culprit.sites)


def _cause(comparison: Comparison, held: Permission) -> Cause:
    if cause := comparison.usage.of(held).cause:
        return cause
    holdings = access(comparison.head)
    is_bound = any(holdings.reach(role) for role in holdings.roles(held.role))
    if comparison.usage.cause in (Cause.NO_PROGRAM, Cause.UNDECIDED) and not is_bound:
        return Cause.NO_WORKLOAD
    return comparison.usage.cause
