"""Roles in a test folder get no findings. A folder's name proves nothing, so each file's worst grant is named."""

from collections.abc import Iterable, Iterator

from bot.base.grouping import grouped
from bot.checks import admin_binding, escalation, impersonation, sensitive_access, wildcard
from bot.model.comparison import Comparison
from bot.model.findings import SEVERITIES, Finding
from bot.model.rbac import Grant, NotChecked, Place, Unread
from bot.model.wording import named, summary
from bot.settings.policy import Settings

_WHAT = "RBAC in a test folder"
_WORST_FIRST = [module.CHECK for module in (admin_binding, impersonation, wildcard, escalation, sensitive_access)]


def in_test_folders(
    fixtures: Iterable[Comparison], checked: Iterable[Comparison], unread: Iterable[Unread], settings: Settings
) -> Iterator[NotChecked]:
    """`unread` is what could not be read of these fixtures. It fails nothing there.

    A fixture may build on the files of a real install. What changes in those is checked with that install.
    """
    reviewed: set[str] = set()
    for comparison in checked:
        reviewed |= comparison.changed_files
    for fixture in fixtures:
        yield from (entry for entry in _changes(fixture, settings) if entry.path not in reviewed)
    for entry in unread:
        yield NotChecked(*entry.place, _WHAT, f"it was not read, as {entry.reason}", entry.inputs)


def _changes(fixture: Comparison, settings: Settings) -> Iterator[NotChecked]:
    """Yield an entry for each file in which access changes."""
    risks: list[Finding] = []
    for check in _WORST_FIRST:
        risks += check.run(fixture)
    standing, _ = settings.apply(risks)
    by_file = grouped(standing, lambda finding: finding.place.path)
    for findings in by_file.values():
        admins = [finding for finding in findings if _binds_cluster_admin(finding)]
        worst = min(admins or findings, key=lambda finding: SEVERITIES.index(finding.severity))
        yield NotChecked(*worst.place, _WHAT, f"at worst, {worst.title}", urgent=bool(admins))
    for path, (line, words) in _plain_changes(fixture).items():
        if path not in by_file:
            yield NotChecked(path, line, _WHAT, words)


def _binds_cluster_admin(finding: Finding) -> bool:
    return finding.check == admin_binding.CHECK.name and bool(finding.role and finding.role.name == "cluster-admin")


def _plain_changes(fixture: Comparison) -> dict[str, tuple[int | None, str]]:
    """Return a line and some words for each changed file, for where no risk is known. What is gone has no line."""
    found: dict[str, tuple[int | None, str]] = {}
    gained: list[tuple[Place, Grant]] = []
    for change in fixture.changes:
        found[change.permission.place.path] = None, "it only loses access"
        if change.kind != "removed":
            gained += [(change.permission.place, grant) for grant in change.grants]
    for changed in fixture.bindings:
        found.setdefault(changed.binding.role_place.path, (None, "it only loses access"))
    for changed in fixture.bindings:
        binding = changed.binding
        if changed.kind != "removed":
            words = f"it binds {named(binding.role)} to {named(binding.subject)}"
            found[binding.role_place.path] = binding.role_place.line, words
    for path, grants in grouped(gained, lambda entry: entry[0].path).items():
        first, _ = grants[0]
        found[path] = first.line, f"it grants {summary(grant for _, grant in grants)}"
    return found
