"""The risky grants that a change puts within someone's reach, whether or not a rule was added."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from bot.conditions import Condition, possible
from bot.rbac.comparison import Comparison
from bot.rbac.coverage import Index, access, built_in_aggregates, same_namespace
from bot.rbac.model import Binding, Grant, Label, Permission, Place, Ref, Role
from bot.risks.places import Places
from bot.risks.reach import Reach, reach_of
from bot.risks.table import is_wildcard, matches


class Gain(NamedTuple):
    permission: Permission
    grant: Grant
    reach: Reach
    cause: Literal["rule", "binding", "aggregation"]
    place: Place  # the line that caused it
    explained: bool
    condition: Condition
    active: bool

    @property
    def thread(self) -> Place:
        """Gains with the same thread share a comment."""
        return self.permission.rule if self.cause == "rule" else self.place

    @property
    def subject(self) -> Ref | None:
        return self.reach.bindings[0].subject if self.cause == "binding" else None


@lru_cache(maxsize=1)
def gains(comparison: Comparison) -> tuple[Gain, ...]:
    """What was already held as widely is no gain: listing the verbs of a `*` or adding names only narrows."""
    search = _Search(comparison)
    found = list(search.by_rule())
    if not comparison.auditing:
        found += search.by_aggregation({(gain.permission, gain.grant) for gain in found})
        found += search.by_binding({(gain.permission, gain.grant) for gain in found})
    return tuple(found)


def new_bindings(comparison: Comparison) -> list[Binding]:
    """Those that are added or switched on, unless they only narrow a ClusterRoleBinding."""
    added = {change.binding for change in comparison.bindings if change.kind == "added"}
    switched_on = {
        (change.binding.ref, change.binding.role, change.binding.subject)
        for change in comparison.bindings
        if change.before and not change.before.active
    }
    was_on = {(old.role, old.subject) for old in comparison.base.bindings if old.cluster_wide and old.active}
    return [
        new
        for new in comparison.head.bindings
        if (new in added or (new.active and (new.ref, new.role, new.subject) in switched_on))
        and (new.role, new.subject) not in was_on
    ]


def new_labels(comparison: Comparison, role: Role) -> list[Label]:
    old = comparison.paired.get(role)
    known = {(label.key, label.value) for label in old.labels} if old and old.ref.kind == role.ref.kind else set()
    return [label for label in role.labels if (label.key, label.value) not in known]


def outside_aggregates(role: Ref, labels: Iterable[Label]) -> list[str]:
    """The roles outside the install that these labels hand a ClusterRole's rules to."""
    names = (name for label in labels for name in built_in_aggregates(label))
    return list(dict.fromkeys(names)) if role.kind == "ClusterRole" else []


def _risky(grant: Grant) -> bool:
    return is_wildcard(grant) or bool(matches(grant))


class _Search:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.base, self.head = access(comparison.base), access(comparison.head)
        self.old_names = {new: old for old, new in comparison.renamed_accounts.items()}

    def by_rule(self) -> Iterator[Gain]:
        added = {change.permission: change for change in self.comparison.added}
        places = Places(self.comparison)
        for role in self.comparison.head.roles:
            old = self.comparison.paired.get(role)
            had = Index((permission, permission) for permission in (old.permissions if old else ()))
            reaches: dict[Condition, Reach] = {}
            for permission in role.permissions:
                change = added.get(permission)
                for grant in filter(_risky, permission.grants if change or old else ()):
                    before = list(had.covering(grant))
                    if any(earlier.active or not permission.active for earlier in before):
                        continue
                    is_added = change is not None and grant in change.grants
                    if not (is_added or before):
                        continue
                    condition = permission.condition
                    if condition not in reaches:
                        outside = outside_aggregates(role.ref, role.labels)
                        reaches[condition] = reach_of(role.ref, self.head.reach(role, condition), outside)
                    reach = reaches[condition]
                    if reach.bindings and not reach.aggregates and self.held(reach.bindings, permission, grant):
                        continue
                    reason = change.reason if change and is_added else permission.comment
                    place = places.of(permission, grant)
                    yield Gain(permission, grant, reach, "rule", place, bool(reason), condition, permission.active)

    def by_aggregation(self, told: set[tuple[Permission, Grant]]) -> Iterator[Gain]:
        renamed = {old.ref.name: new.ref.name for new, old in self.comparison.paired.items()}
        for role, old in self.comparison.paired.items():
            before = {renamed.get(name, name) for name in self.base.aggregates(old)}
            names = [name for name in self.head.aggregates(role) if name not in before]
            if not names:
                continue
            labels = new_labels(self.comparison, role)
            selectors = [s for name in names for r in self.head.roles(Ref("ClusterRole", name)) for s in r.selectors]
            keys = {key for selector in selectors for key, _, _ in selector.requirements}
            causes = [label.place for label in labels if label.key in keys or built_in_aggregates(label)]
            place = next(iter(causes + [selector.place for selector in selectors]), role.place)
            bindings = [binding for binding in self.head.reach(role) if binding.role.name in names]
            reach = reach_of(role.ref, bindings, outside_aggregates(role.ref, labels))
            for permission in role.permissions:
                for grant in filter(_risky, permission.grants):
                    known = bindings and not reach.aggregates and self.held(bindings, permission, grant)
                    if not known and (permission, grant) not in told:
                        explained, condition = bool(permission.comment), permission.condition
                        yield Gain(
                            permission, grant, reach, "aggregation", place, explained, condition, permission.active
                        )

    def by_binding(self, told: set[tuple[Permission, Grant]]) -> Iterator[Gain]:
        for binding in new_bindings(self.comparison):
            reach = reach_of(binding.role, [binding])
            for permission, _, condition in self.head.conferred(binding):
                for grant in filter(_risky, permission.grants):
                    if (permission, grant) not in told and not self.held([binding], permission, grant):
                        explained, active = bool(binding.comment), binding.active and permission.active
                        yield Gain(permission, grant, reach, "binding", binding.place, explained, condition, active)

    def held(self, bindings: Iterable[Binding], permission: Permission, grant: Grant) -> bool:
        """Whether the subject of each binding had the grant in the base, at least as widely."""
        return all(
            any(
                (old.cluster_wide or (not new.cluster_wide and same_namespace(old.ref.namespace, new.ref.namespace)))
                and ((old.active and had.active) or not (new.active and permission.active))
                and possible(condition, new.condition, permission.condition)
                for had, old, condition in self.base.covering(self.old_names.get(new.subject, new.subject), grant)
            )
            for new in bindings
        )
