"""What a check reports."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from bot.model.needs import Site
from bot.model.rbac import Grant, Place, Ref

Severity: TypeAlias = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    severity: Severity
    place: Place
    title: str  # what is wrong, on one line with no full stop
    detail: str  # why it matters, and what to write instead
    role: Ref | None = None
    grants: tuple[Grant, ...] = ()
    subject: Ref | None = None  # for a finding about a binding or an account
    rule: Place | None = None  # findings on one rule share one inline comment
    sites: tuple[Site, ...] = ()  # the source lines that `detail` cites
    install: str = ""  # filled in by the review
    manifests: str | None = None  # the tree of manifests that holds it, whichever overlay builds that
    also: tuple[Place, ...] = ()  # the other places where it holds
    repeats: tuple["Finding", ...] = ()  # the findings of other installs that it stands for
    parts: tuple["Finding", ...] = ()  # those that were folded into it, the first included, each with its `repeats`
    accepted: str | None = None  # the reason of the exception that covers it

    @property
    def identity(self) -> tuple[str, str, Ref | None, Ref | None]:
        """The check, the install, the role and the subject, as posted fingerprints have them. No overlay shows."""
        install = self.install if self.manifests is None else self.manifests
        return self.check, install, self.role and self.role.written, self.subject and self.subject.written

    @property
    def unfolded(self) -> tuple["Finding", ...]:
        """Its parts, or else itself."""
        return self.parts or (self,)

    @property
    def stands_for(self) -> list["Finding"]:
        """Each finding as its check made it: the parts, and their repeats in other installs."""
        found: list[Finding] = []
        for part in self.unfolded:
            found += [part, *part.repeats]
        return found

    @property
    def message(self) -> str:
        return f"{self.title}. {self.detail}"
