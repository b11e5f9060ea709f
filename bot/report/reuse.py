"""Words for access that changes with no rule and no binding."""

from collections import Counter
from collections.abc import Iterable

from bot.base.prose import count
from bot.model.comparison import Comparison, Reuse
from bot.model.rbac import Place
from bot.model.wording import named
from bot.report.page import RowKind, RowStatus

_DONE = {
    "added": ("workload", "added on a bound account"),
    "moved": ("workload", "moved to another account"),
    "left": ("workload", "moved to another account"),
    "permanent": ("binding", "made permanent"),
}


def totals(comparisons: Iterable[Comparison]) -> list[str]:
    """Return words such as "1 workload moved to another account". A line that several installs share counts once."""
    distinct: set[tuple[tuple[str, str], Place]] = set()
    for comparison in comparisons:
        distinct.update((_DONE[reuse.kind], reuse.place) for reuse in comparison.reuses)
        distinct.update((("aggregation selector", "added"), one.place) for _, one in comparison.new_selectors)
        for role in comparison.paired:
            labels, selectors = comparison.lost_aggregations(role), comparison.lost_selectors(role)
            distinct.update((("aggregation label", "removed"), label.place) for label in labels)
            distinct.update((("aggregation selector", "removed"), selector.place) for selector in selectors)
    numbers = Counter(words for words, _ in distinct)
    return [f"{count(number, noun)} {done}" for (noun, done), number in sorted(numbers.items())]


def holder(reuse: Reuse, bound: str) -> str:
    """Return the first cell of its row. `bound` says who is bound, and where."""
    return f"{named(reuse.workload.ref)}, as {bound}" if reuse.workload else bound


def status(reuse: Reuse) -> RowStatus:
    if reuse.kind == "left":
        return RowStatus(RowKind.UNBIND, ": it now runs as another account")
    if reuse.kind == "permanent":
        return RowStatus(RowKind.BIND, ": permanently, no longer only while a hook runs")
    return RowStatus(RowKind.BIND, f": moved from {named(reuse.before)}" if reuse.before else ": a new workload")
