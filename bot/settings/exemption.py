"""Which findings an entry of `exceptions` accepts."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from bot.model.findings import Finding
from bot.model.rbac import Grant, as_written


@dataclass(frozen=True)
class Exemption:
    """One entry of `exceptions`. An empty tuple narrows nothing."""

    check: str
    role: str
    reason: str
    resources: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()

    def concerns(self, finding: Finding, release: str) -> bool:
        """Return whether the finding is of this check, role and subject, whatever its grants."""
        if finding.check != self.check or not finding.role or not _named(finding.role.name, self.role, release):
            return False
        subject = finding.subject
        if not self.subjects:
            return True
        return subject is not None and any(_named(subject.name, pattern, release) for pattern in self.subjects)

    def covers(self, grant: Grant | None) -> bool:
        """None stands for a finding with no grants. A `*` here is the `*` of the rule, not a pattern."""
        if grant is None:
            return not (self.resources or self.verbs)
        resource = not self.resources or grant.resource in self.resources or grant.target in self.resources
        return resource and (not self.verbs or grant.verb in self.verbs)


def _named(name: str, pattern: str, release: str) -> bool:
    """A chart's names start with a release's, which is `release` unless the command is given another.

    An overlay's object is matched by its installed name, and by the one in its file.
    """
    forms = [name, as_written(name)]
    if name.startswith(f"{release}-"):
        rest = name.removeprefix(f"{release}-")
        forms += [rest, f"release-{rest}"]
    return any(form == pattern or fnmatchcase(form, pattern) for form in forms)
