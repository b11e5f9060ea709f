"""`missing-bind`: the operator creates a binding that the API server will refuse."""

from collections.abc import Iterator

from bot.base.prose import code
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.usage.reasons import cite, lacks


def missing_bind(review: Comparison) -> Iterator[Finding]:
    known = {found.bound for found in review.base_usage.refused}
    for found in review.usage.refused:
        if found.bound not in known:
            name, grant = code(found.bound.name), found.grant
            yield Finding(
                "missing-bind",
                "error",
                found.place,
                f"The operator binds {name}, but may not",
                f"It binds this role {cite(found.use.site)} but {lacks(found.lacking)}, so the API server refuses "
                "the binding. A binding that already exists is not checked again, so only fresh installs fail. "
                f"Grant `bind` on {code(grant.resource)} with {name} in `resourceNames`.",
                found.role,
                (grant,),
                subject=found.account,
                sites=(found.use.site,),
            )
