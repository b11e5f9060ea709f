"""`conditional-permission`: the source always needs what a switch can take away."""

from collections.abc import Iterator
from itertools import chain

from bot.base.prose import code
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Place
from bot.model.usage import Gap
from bot.model.wording import summary
from bot.usage.reasons import why_used


def conditional_permission(comparison: Comparison) -> Iterator[Finding]:
    """Yield one finding for each rule and switch."""
    known = {gap.grant for gap in comparison.base_usage.conditional}
    groups: dict[tuple[Place, str], list[Gap]] = {}
    for gap in comparison.usage.conditional:
        if gap.grant not in known:
            groups.setdefault((gap.switched[0].rule, gap.switch), []).append(gap)
    for (rule, switch), gaps in groups.items():
        needs = list(chain.from_iterable(gap.needs for gap in gaps))
        grants = tuple(dict.fromkeys(gap.grant for gap in gaps))
        yield CHECK.finding(
            min(gap.place for gap in gaps),
            f"The source needs {summary(grants)}, but a switch can take that away",
            f"{why_used(needs)} The grant holds only if {code(switch)}. "
            "Unless that switch also turns the call off, move the grant out of the condition.",
            role=gaps[0].role,
            grants=grants,
            rule=rule,
            sites=tuple(dict.fromkeys(need.site for need in needs)),
        )


CHECK = Check("conditional-permission", conditional_permission, severity="note", superseded_by="dangling-reference")
