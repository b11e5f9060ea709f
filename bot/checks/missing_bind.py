"""`missing-bind`: the operator creates a binding that the API server will refuse."""

from collections.abc import Iterator

from bot.base.prose import code
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.usage.reasons import cite, lacks


def missing_bind(comparison: Comparison) -> Iterator[Finding]:
    known = {found.bound for found in comparison.base_usage.refused}
    for found in comparison.usage.refused:
        if found.bound in known:
            continue
        name, grant = code(found.bound.name), found.grant
        yield CHECK.finding(
            found.place,
            f"The operator binds {name}, but may not",
            f"It binds this role {cite(found.use.site)} but {lacks(found.lacking)}, so the API server refuses "
            "the binding. A binding that already exists is not checked again, so only fresh installs fail. "
            f"Grant `bind` on {code(grant.resource)} with {name} in `resourceNames`.",
            role=found.role,
            grants=(grant,),
            subject=found.account,
            sites=(found.use.site,),
        )


CHECK = Check("missing-bind", missing_bind, severity="error", superseded_by="dangling-reference")
