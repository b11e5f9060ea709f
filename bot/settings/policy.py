"""The settings once they are read, and what they do to findings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal, cast

from bot.model.findings import Finding, Severity
from bot.model.rbac import Grant
from bot.model.wording import summary
from bot.settings.exemption import Exemption

Comments = Literal["inline", "summary", "none"]


@dataclass(frozen=True)
class Settings:
    levels: tuple[tuple[str, str], ...] = ()  # a check, and its severity or "off"
    ignore: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    programs: tuple[tuple[str, str | None], ...] = ()  # a container, and its program's folder or None for `none`
    chart_sources: tuple[str, ...] = ()
    explanations: str = "required"  # or "unless-used"
    fail_on: str = "warning"
    fail_on_unchecked: bool = False
    comments: Comments = "inline"
    accept: tuple[str, ...] = ()  # what `/rbac accept` may accept
    exceptions: tuple[Exemption, ...] = ()
    problems: tuple[str, ...] = ()  # with any, all else is at its default, and the last one says so
    release: str = "release"  # what charts are read as; it comes from the command, not the file

    def ignores(self, path: str) -> bool:
        """A pattern names a file or a folder from the repository's root. Its `*` also matches `/`."""
        for pattern in self.ignore:
            for form in pattern, pattern.replace("**/", ""):
                if fnmatchcase(f"/{path}/", f"/{form}/*"):
                    return True
        return False

    def apply(self, findings: Iterable[Finding]) -> tuple[list[Finding], list[Finding]]:
        """Return the findings that stand, and those that an exception accepts."""
        kept, accepted, levels = [], [], dict(self.levels)
        for finding in findings:
            level = levels.get(finding.check, finding.severity)
            if level == "off" or self.ignores(finding.place.path):
                continue
            finding = replace(finding, severity=cast(Severity, level))
            reasons = self._reasons(finding)
            if not reasons:
                kept.append(finding)
                continue
            covered = tuple(grant for grant in reasons if grant)
            accepted.append(replace(finding, grants=covered, accepted=" ".join(dict.fromkeys(reasons.values()))))
            if rest := tuple(grant for grant in finding.grants if grant not in reasons):
                detail = f"{finding.detail} An exception accepts {summary(covered)}, but not {summary(rest)}."
                kept.append(replace(finding, grants=rest, detail=detail))
        return kept, accepted

    def _reasons(self, finding: Finding) -> dict[Grant | None, str]:
        """Return a reason for each accepted grant by itself, so that a new verb is not accepted with an old one."""
        candidates = [exception for exception in self.exceptions if exception.concerns(finding, self.release)]
        reasons: dict[Grant | None, str] = {}
        for grant in finding.grants or (None,):
            for exception in candidates:
                if exception.covers(grant):
                    reasons.setdefault(grant, exception.reason)
        return reasons
