"""What the checks on comments share."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from bot.base.memo import memoized
from bot.base.prose import code, series
from bot.checks.ineffective_rule import ineffective
from bot.inputs.layout import RELEASED
from bot.model.comparison import Change, Comparison
from bot.model.coverage import Index, access
from bot.model.needs import Site
from bot.model.rbac import Grant, Install, Permission, Ref, Rule
from bot.model.usage import Verdict
from bot.usage import reasons

# One file adds a verb to a rule where another starts a new rule for it, so these two ask the same question.
ASK_FOR_A_REASON = ("undocumented-rule", "unexplained-addition")
_BUILT = re.compile(rf"\.tgz/|clusterserviceversion\.ya?ml$|{RELEASED.pattern}", re.IGNORECASE)


@memoized
def unexplained(comparison: Comparison) -> dict[Permission, Change]:
    """Return the additions with no reason, less those that narrow or move a grant, grant nothing, or are built."""
    renamed = {old.ref: new.ref for new, old in comparison.paired.items()}
    removed = (change.permission for change in comparison.changes if change.kind == "removed")
    replaced: Index[Ref] = Index((held, held.role) for held in removed)

    @cache
    def same_holders(old: Ref, new: Ref) -> bool:
        """Return whether the role is the same, or nobody holds the new one who did not hold the old."""
        if renamed.get(old, old) == new:
            return True
        now = _holders(comparison.head, new)
        return bool(now) and now <= _holders(comparison.base, old)

    def moved(grant: Grant, role: Ref) -> bool:
        return any(same_holders(old, role) for old in replaced.covering(grant))

    found = {}
    for change in comparison.new_grants:
        permission = change.permission
        if change.reason or all(moved(grant, permission.role) for grant in change.grants):
            continue
        if not ineffective(permission, comparison.kinds) and not _BUILT.search(permission.rule.path):
            found[permission] = change
    return found


def _holders(install: Install, ref: Ref) -> set[tuple[Ref, bool]]:
    """Return (subject, cluster-wide) pairs. Whoever holds the role across the cluster holds it in a namespace too."""
    holders = set()
    for role in access(install).roles(ref):
        for binding in access(install).reach(role):
            holders.add((binding.subject, False))
            holders.add((binding.subject, binding.cluster_wide))
    return holders


def verbs_and_resources(rules: Iterable[Rule]) -> list[str]:
    """Return the words of the rules that a comment may mention, once each and in order."""
    words: list[str | None] = []
    for rule in rules:
        for permission in rule.permissions:
            words += [permission.verb, permission.resource]
    return [word for word in dict.fromkeys(words) if word]


def called_in(comparison: Comparison, permissions: Sequence[Permission]) -> tuple[str, tuple[Site, ...]]:
    """Return a sentence that helps to write the comment, and the lines that it cites."""
    verdicts = [comparison.usage.of(permission) for permission in permissions]
    if all(verdict.usage == "unused" for verdict in verdicts):
        return "Nothing in the source needs it. ", ()
    used = [verdict for verdict in verdicts if verdict.usage == "used" and verdict.sites]
    requests = _first_sites(verdict for verdict in used if not reasons.only_admission_asks(verdict.needs))
    owners = _first_sites(verdict for verdict in used if reasons.only_admission_asks(verdict.needs))
    what = "part of it" if any(verdict.usage == "unused" for verdict in verdicts) else "it"
    text = f"The source needs {what} in {series(code(site.short) for site in requests)}. " if requests else ""
    if owners:
        verbs = {p.verb for p in permissions if reasons.only_admission_asks(comparison.usage.of(p).needs)}
        text += (
            f"Only admission asks for {series(map(code, sorted(verbs)))}, {reasons.WHERE_ADMISSION_ASKS}: "
            f"an owner is set in {series(code(site.short) for site in owners)}. "
        )
    return text, tuple(dict.fromkeys(requests + owners))


def _first_sites(verdicts: Iterable[Verdict]) -> tuple[Site, ...]:
    return tuple(dict.fromkeys(verdict.sites[0] for verdict in verdicts))[:3]
