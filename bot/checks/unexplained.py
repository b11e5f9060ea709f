"""What the two documentation checks share."""

import re
from collections.abc import Sequence
from functools import cache

from bot.base.prose import code, series
from bot.checks.ineffective_rule import ineffective
from bot.inputs.layout import RELEASED
from bot.model.comparison import Change, Comparison
from bot.model.coverage import Index, access
from bot.model.needs import Site
from bot.model.rbac import Install, Permission, Ref

_BUILT = re.compile(rf"\.tgz/|clusterserviceversion\.ya?ml$|{RELEASED.pattern}", re.IGNORECASE)


def unexplained(comparison: Comparison) -> dict[Permission, Change]:
    """The additions with no reason, less those that only narrow or move a grant, grant nothing, or cannot be edited."""
    renamed = {old.ref: new.ref for new, old in comparison.paired.items()}
    removed = (change.permission for change in comparison.changes if change.kind == "removed")
    replaced: Index[Ref] = Index((held, held.role) for held in removed)

    def holders(install: Install, ref: Ref) -> set[tuple[Ref, bool]]:
        reach = (binding for role in access(install).roles(ref) for binding in access(install).reach(role))
        return {(binding.subject, wide) for binding in reach for wide in (False, binding.cluster_wide)}

    @cache
    def moved(old: Ref, new: Ref) -> bool:
        """The role is the same, or nobody holds the new one who did not hold the old."""
        return renamed.get(old, old) == new or set() < holders(comparison.head, new) <= holders(comparison.base, old)

    return {
        change.permission: change
        for change in comparison.added
        if not change.reason
        and not all(any(moved(old, change.permission.role) for old in replaced.covering(g)) for g in change.grants)
        and not ineffective(change.permission, comparison.kinds)
        and not _BUILT.search(change.permission.rule.path)
    }


def called_in(comparison: Comparison, permissions: Sequence[Permission]) -> tuple[str, tuple[Site, ...]]:
    """A sentence that helps to write the comment, and the lines that it cites."""
    verdicts = [comparison.usage.of(permission) for permission in permissions]
    if all(verdict.usage == "unused" for verdict in verdicts):
        return "Nothing in the source needs it, so remove it or give a reason. ", ()
    firsts = (verdict.sites[0] for verdict in verdicts if verdict.usage == "used" and verdict.sites)
    sites = tuple(dict.fromkeys(firsts))[:3]
    return (f"The source needs it in {series(code(site.short) for site in sites)}. " if sites else ""), sites
