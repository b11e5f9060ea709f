"""`unused-permission`: the source proves that nothing needs a permission."""

from collections.abc import Iterator
from itertools import chain

from bot.base.grouping import grouped
from bot.base.prose import code, sentences, series
from bot.checks.check import Check
from bot.checks.ineffective_rule import ineffective
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.kinds import builtin_kinds
from bot.model.needs import Site
from bot.model.phrase import as_one
from bot.model.rbac import Grant, Permission, Place, Ref
from bot.model.usage import Verdict
from bot.model.wording import grants_of, summary

_SENTENCES = 6


def unused_permission(comparison: Comparison) -> Iterator[Finding]:
    """One finding for each rule or marker. A review reports what the pull request adds or leaves without a use."""
    groups: dict[tuple[Ref, Place, bool], list[Permission]] = {}
    for permission in _unused(comparison):
        where = permission.marker or permission.rule
        certain = comparison.usage.of(permission).certain
        groups.setdefault((permission.role, where, certain), []).append(permission)
    new_rules = {rule.place for rule in comparison.new_rules}
    for (role, where, certain), permissions in groups.items():
        first = permissions[0]
        title, detail, sites = wording(comparison, permissions)
        yield CHECK.finding(
            where if first.marker or where in new_rules else first.place,
            title,
            detail,
            severity=None if certain else "note",
            role=role,
            grants=grants_of(permissions),
            rule=where,
            sites=sites,
        )
    yield from _needed_only_by_others(comparison)


def wording(comparison: Comparison, permissions: list[Permission]) -> tuple[str, str, tuple[Site, ...]]:
    """Return the title and the detail of a finding on these unused permissions, and the lines that it cites."""
    verdicts = [comparison.usage.of(permission) for permission in permissions]
    certain = all(verdict.certain for verdict in verdicts)
    advice = _how_to_remove(permissions, verdicts) if certain else "Test on a cluster before you remove anything"
    sites = dict.fromkeys(chain.from_iterable(verdict.sites for verdict in verdicts))
    return f"Nothing needs {summary(grants_of(permissions))}", f"{_reasons(verdicts)} {advice}.", tuple(sites)


def _needed_only_by_others(comparison: Comparison) -> Iterator[Finding]:
    """Yield a note for each rule that only another project's container, under the same account, can need."""
    spare = [held for held in _suspects(comparison) if comparison.usage.of(held).only_for_others]
    for (role, where), permissions in grouped(spare, lambda held: (held.role, held.marker or held.rule)).items():
        grants = grants_of(permissions)
        yield CHECK.finding(
            permissions[0].marker or permissions[0].place,
            f"This repository's code does not need {summary(grants)}",
            f"{comparison.usage.of(permissions[0]).reason} "
            "If that container sends no request, give it `none` under `programs` in the settings.",
            severity="note",
            role=role,
            grants=grants,
            rule=where,
        )


def _unused(comparison: Comparison) -> Iterator[Permission]:
    """Yield the unused permissions that are this check's to report."""
    # What cannot work at all is for `ineffective-rule` to report.
    mistaken = {change.permission for change in comparison.added if ineffective(change.permission, comparison.kinds)}
    # A rule with several groups grants each resource in all of them, though it exists in one.
    used = [permission for permission in comparison.head.permissions if comparison.usage.of(permission).usage == "used"]
    used_groups = {(permission.rule, permission.resource): permission.group for permission in used}
    known = {(kind.group, kind.resource) for kind in (*builtin_kinds(), *comparison.kinds)} if used else set()
    for permission in _suspects(comparison):
        used_group = used_groups.get((permission.rule, permission.resource), permission.group)
        if used_group != permission.group and (permission.group, permission.resource) not in known:
            continue
        if comparison.usage.of(permission).usage == "unused" and permission not in mistaken:
            yield permission


def _how_to_remove(permissions: list[Permission], verdicts: list[Verdict]) -> str:
    advice = "Remove it" if len(grants_of(permissions)) == 1 else "Remove them"
    if permissions[0].marker:
        markers = "this marker" if len({held.marker for held in permissions}) == 1 else "these markers"
        advice += f" from {markers} and regenerate the role"
    bound_roles = list(chain.from_iterable(verdict.bind_instead for verdict in verdicts))
    if bound_roles:
        advice += f", and in the same change grant `bind` on {series(map(code, bound_roles))}"
    return advice


def _reasons(verdicts: list[Verdict]) -> str:
    """Return each sentence once, for all the kinds that it is said of. One that several reasons end in comes last."""
    phrases = grouped((verdict.phrase for verdict in verdicts if verdict.phrase), lambda phrase: phrase.template)
    merged = {template: as_one(alike) for template, alike in phrases.items()}
    said = []
    for verdict in verdicts:
        reason = str(verdict.reason)
        if verdict.phrase:
            reason = reason.replace(verdict.phrase.text, merged[verdict.phrase.template])
        said += sentences(reason)
    unique = list(dict.fromkeys(reversed(said)))[::-1]
    more = ["`rbac-bot explain` gives the other reasons."] if len(unique) > _SENTENCES else []
    return " ".join([*unique[:_SENTENCES], *more])


def _suspects(comparison: Comparison) -> list[Permission]:
    """A pull request that changes no permission is not asked to remove one."""
    if comparison.auditing:
        return list(comparison.head.permissions)
    if not comparison.changes:
        return []
    added = {change.permission for change in comparison.new_grants}
    was_used: set[tuple[Ref, Grant]] = set()
    for role, before in comparison.paired.items():
        for permission in before.permissions:
            if comparison.base_usage.of(permission).usage == "used":
                was_used.update((role.ref, grant) for grant in permission.grants)
    return [
        permission
        for permission in comparison.head.permissions
        if permission in added or any((permission.role, grant) in was_used for grant in permission.grants)
    ]


CHECK = Check("unused-permission", unused_permission, severity="warning")
