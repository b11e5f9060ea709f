"""`optional-permission`: a request with no grant that this install does not send, or only on some clusters."""

from collections.abc import Iterator
from itertools import chain

from bot.base.grouping import grouped
from bot.checks.check import Check
from bot.checks.missing_permission import lack, new_gaps, place_of
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.wording import summary
from bot.usage.reasons import why_used


def optional_permission(comparison: Comparison) -> Iterator[Finding]:
    """Yield one finding for each account and cause."""
    notes = [new for new in new_gaps(comparison) if new.severity == "note"]
    for (account, cause), group in grouped(notes, lambda new: (new.gap.account, new.gap.sending.cause)).items():
        needs = list(chain.from_iterable(new.gap.needs for new in group))
        grants = tuple(new.gap.grant for new in group)
        first = group[0]
        yield CHECK.finding(
            place_of(comparison, first),
            f"The source can need {summary(grants)}",
            f"{why_used(needs)} It is sent only {cause}. "
            f"{lack(first.gap, comparison.head)}, so whoever needs that must add the grant.",
            role=first.gap.role,
            grants=grants,
            subject=account,
            sites=tuple(dict.fromkeys(need.site for need in needs)),
        )


CHECK = Check("optional-permission", optional_permission, severity="note", superseded_by="dangling-reference")
