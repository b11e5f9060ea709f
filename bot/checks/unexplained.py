"""What the two documentation checks share."""

import re
from collections.abc import Sequence

from bot.checks.ineffective_rule import ineffective
from bot.evidence.facts import Site
from bot.prose import code, series
from bot.rbac.comparison import Change, Comparison
from bot.rbac.coverage import Index
from bot.rbac.model import Permission, Ref

_BUILT = re.compile(r"\.tgz/|clusterserviceversion\.ya?ml$", re.IGNORECASE)


def unexplained(comparison: Comparison) -> dict[Permission, Change]:
    """The additions with no reason, less those that only narrow a grant, grant nothing, or cannot be edited."""
    renamed = {old.ref: new.ref for new, old in comparison.paired.items()}
    removed = (change.permission for change in comparison.changes if change.kind == "removed")
    replaced: Index[Ref] = Index((held, renamed.get(held.role, held.role)) for held in removed)
    return {
        change.permission: change
        for change in comparison.added
        if not change.reason
        and not all(change.permission.role in replaced.covering(grant) for grant in change.grants)
        and not ineffective(change.permission, comparison.kinds)
        and not _BUILT.search(change.permission.rule.path)
    }


def called_in(comparison: Comparison, permissions: Sequence[Permission]) -> tuple[str, tuple[Site, ...]]:
    """A sentence that helps to write the comment, and the lines that it cites."""
    verdicts = [comparison.usage.of(permission) for permission in permissions]
    if all(verdict.usage == "unused" for verdict in verdicts):
        return "Nothing in the source needs it, so it is better removed. ", ()
    firsts = (verdict.sites[0] for verdict in verdicts if verdict.usage == "used" and verdict.sites)
    sites = tuple(dict.fromkeys(firsts))[:3]
    return (f"The source needs it in {series(code(site.short) for site in sites)}. " if sites else ""), sites
