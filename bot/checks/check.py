"""How a check declares itself. Each check's module ends in `CHECK = Check(...)`."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass

from bot.model.comparison import Comparison
from bot.model.findings import Finding, Severity
from bot.model.needs import Site
from bot.model.rbac import Grant, Place, Ref


@dataclass(frozen=True)
class Check:
    name: str  # as users write it in the settings
    run: Callable[[Comparison], Iterator[Finding]]
    _: KW_ONLY
    severity: Severity | None  # of a finding that names no other; None where each risk has its own
    adjustable: bool = True  # whether the settings may change its severity or turn it off; exceptions always apply
    superseded_by: str | None = None  # a check whose findings are the cause of this one's, and so replace them

    @property
    def description(self) -> str:
        """When it fires. Its module's docstring opens with its name and these words."""
        opening = str(inspect.getdoc(inspect.getmodule(self.run))).partition("\n")[0]
        words = opening.removeprefix(f"`{self.name}`: ")
        return words[0].upper() + words[1:]

    def finding(
        self,
        place: Place,
        title: str,
        detail: str,
        *,
        severity: Severity | None = None,
        role: Ref | None = None,
        grants: tuple[Grant, ...] = (),
        subject: Ref | None = None,
        rule: Place | None = None,
        sites: tuple[Site, ...] = (),
    ) -> Finding:
        """Return a finding of this check, at its default severity unless another is given."""
        severity = severity or self.severity
        if severity is None:
            raise ValueError(f"{self.name} has no default severity, so each finding must give one")
        return Finding(self.name, severity, place, title, detail, role, grants, subject, rule, sites)
