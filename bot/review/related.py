"""Additions that have one cause, so that a comment on one explains the others.

They are the same grant in another mode of a chart, the same entry in several rules of a role, and a resource with
its subresources. No such comment lowers a risk: that takes one which was written for it.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from bot.base.memo import memoized
from bot.inputs.yaml.comments import denies
from bot.model.comparison import Change, Comparison
from bot.model.coverage import access
from bot.model.rbac import Grant, Permission, Role
from bot.review.scope import roles_by_permission
from bot.review.twins import Source, Twins, nameless
from bot.risks.assess import assessed
from bot.risks.table import is_wildcard

_TRIED = 20  # explained additions with one key, that are looked through


class _Relation(Enum):
    OTHER_MODE = auto()
    SAME_ENTRIES = auto()
    SAME_RESOURCE = auto()


class _Addition(NamedTuple):
    comparison: Comparison
    role: Role
    change: Change
    holders: int

    @property
    def source(self) -> Source:
        return Source(self.comparison.head, self.role.place.path, self.role)

    def relations(self) -> Iterator[tuple[_Relation, int, Hashable]]:
        """Yield what it has in common with the additions that it may be related to, the closest first."""
        grant = self.change.grants[0]
        yield _Relation.OTHER_MODE, self.holders, nameless(grant)
        if self.change.new_items:
            yield _Relation.SAME_ENTRIES, self.holders, self.change.new_items
        yield _Relation.SAME_RESOURCE, self.holders, parent(grant)


def parent(grant: Grant) -> tuple[str | None, str]:
    """Return the group and the resource, without any subresource. A URL stands for itself."""
    return grant.group, grant.url or str(grant.resource).partition("/")[0]


@memoized
def risky(comparison: Comparison) -> set[Permission]:
    """Return the permissions that only a comment of their own explains."""
    found = set()
    for gain, hits in assessed(comparison):
        if is_wildcard(gain.grant) or any(hit.severity != "note" for hit in hits):
            found.add(gain.permission)
    return found


def with_related_reasons(comparisons: Sequence[Comparison], twins: Twins) -> list[Comparison]:
    """Return the comparisons, with each addition that has no reason given that of a related one."""
    additions = [_additions(comparison, twins) for comparison in comparisons]
    explained: dict[Hashable, dict[Hashable, _Addition]] = {}
    for its_additions in additions:
        for addition in its_additions:
            held = addition.change.permission
            for key in addition.relations() if addition.change.reason else ():
                explained.setdefault(key, {}).setdefault(
                    (addition.role, held.marker or held.rule, held.target), addition
                )
    lenders = {key: list(alike.values())[:_TRIED] for key, alike in explained.items()}
    return [_with_reasons(one, own, lenders) for one, own in zip(comparisons, additions, strict=True)]


def _additions(comparison: Comparison, twins: Twins) -> list[_Addition]:
    role_of = roles_by_permission(comparison)
    found = []
    for change in comparison.new_grants:
        role = role_of[change.permission]
        found.append(_Addition(comparison, role, change, twins.in_any_mode(twins.of_role(comparison, role))))
    return found


def _with_reasons(
    comparison: Comparison, additions: list[_Addition], lenders: dict[Hashable, list[_Addition]]
) -> Comparison:
    reasons = {one.change: reason for one in additions if not one.change.reason and (reason := _reason(one, lenders))}
    if not reasons:
        return comparison
    changes = (replace(one, reason=reasons[one]) if one in reasons else one for one in comparison.changes)
    return replace(comparison, changes=tuple(changes))


def _reason(bare: _Addition, lenders: dict[Hashable, list[_Addition]]) -> str | None:
    held = bare.change.permission
    for key in bare.relations():
        for lender in lenders.get(key, ()):
            comments = lender.change.reason or "", held.comment or ""
            if _explains(lender, bare, key[0]) and not any(denies(comment, held.verb) for comment in comments):
                return lender.change.reason
    return None


def _explains(lender: _Addition, bare: _Addition, relation: _Relation) -> bool:
    theirs, own = lender.change.permission, bare.change.permission
    if lender.role is not bare.role and not bare.source.may_repeat(lender.source):
        return False
    if relation is _Relation.OTHER_MODE:
        # What is said of a grant across the cluster also holds for it in one namespace.
        same = bare.source.same_names(bare.change.names, lender.source, lender.change.names)
        return same and (_is_cluster_wide(lender) or own not in risky(bare.comparison))
    if relation is _Relation.SAME_RESOURCE:
        related = theirs.resource != own.resource
    else:
        related = theirs.target != own.target and (theirs.marker or theirs.rule) != (own.marker or own.rule)
    return related and own not in risky(bare.comparison)


def _is_cluster_wide(addition: _Addition) -> bool:
    bindings = access(addition.comparison.head).reach(addition.role)
    return any(one.cluster_wide for one in bindings) if bindings else addition.role.ref.kind == "ClusterRole"
