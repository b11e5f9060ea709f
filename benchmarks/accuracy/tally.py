"""The counts and misses of one case."""

from collections import Counter
from typing import Any, TypeAlias

Case: TypeAlias = dict[str, Any]

_SHOWN = 6


class Tally:
    def __init__(self, case: Case) -> None:
        commit = case.get("head") or case["commit"]
        install = case.get("chart") or case.get("overlay")
        self.label = " ".join(filter(None, [case["repo"], install, commit[:7]]))
        self.counts: Counter[str] = Counter()
        self.misses: list[str] = []

    def count(self, **amounts: int) -> None:
        for name, amount in amounts.items():
            self.counts[name] += amount

    def fault(self, name: str, wrong: set[str]) -> None:
        """Count what should not be there. The total is kept even when it is 0."""
        self.counts[name] += len(wrong)
        if wrong:
            self.misses.append(f"{self.label}: {name} ({len(wrong)}): {'; '.join(sorted(wrong)[:_SHOWN])}")

    def expect(self, name: str, wanted: set[str], found: set[str]) -> None:
        """Count what is wanted as `name`, and what of it was not found as `name_missed`."""
        self.counts[name] += len(wanted)
        self.fault(f"{name}_missed", wanted - found)
