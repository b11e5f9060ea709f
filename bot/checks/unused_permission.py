"""`unused-permission`: the source proves that nothing needs a permission."""

import re
from collections.abc import Iterator

from bot.base.prose import code, series
from bot.checks.ineffective_rule import ineffective
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.kinds import builtin_kinds
from bot.model.rbac import Permission, Place, Ref
from bot.model.usage import Verdict
from bot.model.wording import grants_of, summary

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])(?=(?:[^`]*`[^`]*`)*+[^`]*$)")  # outside a code span
_SENTENCES = 6


def unused_permission(review: Comparison) -> Iterator[Finding]:
    """One finding for each rule or marker. A review reports what the pull request adds or leaves without a use."""
    groups: dict[tuple[Ref, Place, bool], list[Permission]] = {}
    # What cannot work at all is for `ineffective-rule` to report.
    mistaken = {change.permission for change in review.added if ineffective(change.permission, review.kinds)}
    # A rule with several groups grants each resource in all of them, though it exists in one.
    homes = {(p.rule, p.resource): p.group for p in review.head.permissions if review.usage.of(p).usage == "used"}
    known = {(kind.group, kind.resource) for kind in (*builtin_kinds(), *review.kinds)} if homes else set()
    for permission in _suspects(review):
        verdict = review.usage.of(permission)
        stray = homes.get((permission.rule, permission.resource), permission.group) != permission.group
        if stray and (permission.group, permission.resource) not in known:
            continue
        if verdict.usage == "unused" and permission not in mistaken:
            where = permission.marker or permission.rule
            groups.setdefault((permission.role, where, verdict.certain), []).append(permission)
    new_rules = {rule.place for rule in review.new_rules}
    for (role, where, certain), permissions in groups.items():
        verdicts = [review.usage.of(permission) for permission in permissions]
        first, grants = permissions[0], grants_of(permissions)
        advice = "Remove it" if len(grants) == 1 else "Remove them"
        if first.marker:
            advice += " from this marker and regenerate the role"
        if names := [code(name) for verdict in verdicts for name in verdict.bind_instead]:
            advice += f", and in the same change grant `bind` on {series(names)}"
        yield Finding(
            "unused-permission",
            "warning" if certain else "note",
            where if first.marker or where in new_rules else first.place,
            f"Nothing needs {summary(grants)}",
            f"{_reasons(verdicts)} {advice if certain else 'Test on a cluster before you remove anything'}.",
            role,
            grants,
            rule=where,
            sites=tuple(dict.fromkeys(site for verdict in verdicts for site in verdict.sites)),
        )


def _reasons(verdicts: list[Verdict]) -> str:
    """Each sentence once. One that several reasons end in comes last."""
    said = [part for verdict in verdicts for part in _SENTENCE_END.split(str(verdict.reason))]
    unique = list(dict.fromkeys(reversed(said)))[::-1]
    more = ["`rbac-bot explain` gives the other reasons."] if len(unique) > _SENTENCES else []
    return " ".join([*unique[:_SENTENCES], *more])


def _suspects(review: Comparison) -> list[Permission]:
    """A pull request that changes no permission is not asked to remove one."""
    if review.auditing:
        return list(review.head.permissions)
    if not review.changes:
        return []
    added = {change.permission for change in review.added}
    was_used = {
        (role.ref, grant)
        for role, before in review.paired.items()
        for permission in before.permissions
        if review.base_usage.of(permission).usage == "used"
        for grant in permission.grants
    }
    return [
        permission
        for permission in review.head.permissions
        if permission in added or any((permission.role, grant) in was_used for grant in permission.grants)
    ]
