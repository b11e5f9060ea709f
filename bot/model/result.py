"""What a review or an audit yields. Every report is made from this alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.base.prose import code, quoted
from bot.model.comparison import Comparison
from bot.model.findings import SEVERITIES, Finding
from bot.model.observations import Log
from bot.model.rbac import NotChecked, Permission, Unread


class Origin(NamedTuple):
    """The commit that first added a permission."""

    commit: str
    date: str
    subject: str

    @property
    def sentence(self) -> str:
        return f"Added on {self.date} in {code(self.commit[:8])}, {quoted(self.subject)}."


@dataclass(frozen=True)
class Review:
    auditing: bool = False
    unmerged: tuple[Comparison, ...] = ()  # every install, with all of its changes
    installs: tuple[Comparison, ...] = ()  # the same, less the changes that are in `copies`
    copies: tuple[Comparison, ...] = ()  # the changes that repeat one in `installs`
    fixtures: tuple[Comparison, ...] = ()  # test fixtures: counted, not checked
    findings: tuple[Finding, ...] = ()  # worst first
    accepted: tuple[Finding, ...] = ()
    unread: tuple[Unread, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    fail_on_unchecked: bool = False
    notices: tuple[str, ...] = ()  # about the review itself; no reason to comment by themselves
    settings_notices: tuple[str, ...] = ()  # about the settings file; these are always worth saying
    log: Log | None = None  # the audit log that was given
    history: Mapping[Permission, Origin] = field(default_factory=dict)  # filled in by the caller

    @property
    def quiet(self) -> bool:
        """No change to access and nothing to report, so the pull request gets no comment."""
        changed = any(install.changes_access for install in self.installs)
        urgent = any(entry.urgent for entry in self.not_checked)
        return not (changed or self.findings or self.incomplete or urgent or self.settings_notices)

    @property
    def incomplete(self) -> bool:
        """Something was left out that fails the review at every level."""
        return bool(self.unread or (self.fail_on_unchecked and self.not_checked))

    def fails(self, level: str) -> bool:
        """`level` is a severity or "never"."""
        failing = SEVERITIES[: SEVERITIES.index(level) + 1] if level in SEVERITIES else ()
        return self.incomplete or any(finding.severity in failing for finding in self.findings)
