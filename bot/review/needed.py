"""`explanations: unless-used`: a call in the source is reason enough for a grant."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from bot.checks.unexplained import ASK_FOR_A_REASON
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Grant, Ref
from bot.model.wording import summary
from bot.review.twins import Twins


class Needed:
    """The grants that the source needs. What one install proves holds for the same holder in every other."""

    def __init__(self, comparisons: Sequence[Comparison], twins: Twins) -> None:
        self._holders: dict[tuple[Comparison, Ref | None], set[int]] = {}
        self._used: set[tuple[Hashable, Grant]] = set()
        for comparison in comparisons:
            for role in comparison.head.roles:
                holders = twins.of_role(comparison, role)
                self._holders.setdefault((comparison, role.ref), set()).add(holders)
                for held in role.permissions:
                    used = [grant for grant in held.grants if comparison.usage.of(held, grant.name).usage == "used"]
                    self._used.update((holders, grant) for grant in used)

    def excuse(self, comparison: Comparison, finding: Finding) -> Finding:
        """Return a request for a comment as a note if the source needs all that it names. Others stay as they are."""
        if finding.check not in ASK_FOR_A_REASON or finding.severity == "note":
            return finding
        holders = self._holders.get((comparison, finding.role), set())
        rest = [grant for grant in finding.grants if not any((one, grant) in self._used for one in holders)]
        if not rest:
            return replace(finding, severity="note")
        if len(rest) == len(finding.grants):
            return finding
        return replace(finding, detail=f"{finding.detail} The source shows no need for {summary(rest)}.")
