"""The parts of a Review, each in its order and without repeats."""

from collections.abc import Iterable

from bot.base.prose import code
from bot.model.comparison import Comparison
from bot.model.findings import SEVERITIES, Finding
from bot.model.rbac import NotChecked, Unread
from bot.model.wording import not_installed
from bot.review.scope import Scope
from bot.settings.policy import Settings


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), finding.place)))


def fixtures_to_mention(fixtures: Iterable[Comparison]) -> tuple[Comparison, ...]:
    """Return those that changed or could not be read."""
    return tuple(fixture for fixture in fixtures if fixture.changes or fixture.bindings or fixture.head.unread)


def split_unread(unread: Iterable[Unread], checked: Iterable[Comparison]) -> tuple[list[Unread], list[Unread]]:
    """Return the entries of the installs that are checked, and those that only fixtures have."""
    of_checked: set[Unread] = set()
    for comparison in checked:
        of_checked.update(comparison.head.unread)
    entries = list(dict.fromkeys(unread))
    return [entry for entry in entries if entry in of_checked], [entry for entry in entries if entry not in of_checked]


def unread_to_report(unread: Iterable[Unread], scope: Scope, settings: Settings) -> tuple[Unread, ...]:
    """Return the entries, less those outside the scope or in ignored files."""
    return tuple(entry for entry in unread if scope.reports(entry) and not settings.ignores(entry.place.path))


def not_checked_to_report(entries: Iterable[NotChecked], scope: Scope, settings: Settings) -> tuple[NotChecked, ...]:
    """Return each entry once, the urgent ones first, less those outside the scope or in ignored files."""
    wanted = [entry for entry in entries if scope.holds(entry.path, *entry.inputs) and not settings.ignores(entry.path)]
    return tuple(sorted(dict.fromkeys(wanted), key=lambda entry: (not entry.urgent, entry.path, entry.line or 0)))


def notices(comparisons: Iterable[Comparison]) -> tuple[str, ...]:
    """Return what to say about the review itself, for the installs whose permissions changed."""
    found: list[str] = []
    for comparison in comparisons:
        found += not_installed(comparison)
        if not comparison.changes:
            continue
        with_new_rules = {change.permission.rule.path for change in comparison.added}
        unread_in_base = {entry.place.path for entry in comparison.base.unread}
        partly_read = {rule.place.path for rule in comparison.base.rules}
        for path in sorted((with_new_rules & unread_in_base) - partly_read):
            found.append(f"{code(path)} could not be read in the base, so its rules count as new.")
        found += comparison.usage.notices
    return tuple(dict.fromkeys(found))
