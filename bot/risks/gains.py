"""The risky grants that a change puts within someone's reach, whether or not a rule was added."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from bot.base.conditions import Condition, possible
from bot.base.grouping import grouped
from bot.model.aggregation import built_in_aggregates
from bot.model.comparison import Comparison
from bot.model.coverage import Index, access, same_namespace
from bot.model.rbac import Binding, Grant, Label, Permission, Place, Ref, Role
from bot.risks.places import Places
from bot.risks.reach import Reach, reach_of
from bot.risks.table import is_wildcard, matches

Cause = Literal["rule", "binding", "aggregation", "scope"]

_MOST_SUBJECTS = 10  # when more gain the same role at once, they share one finding
_AS_GOOD = {
    "get": ("list", "watch"),
    "list": ("watch",),
    "watch": ("list",),
    "update": ("patch",),
    "patch": ("update",),
    "deletecollection": ("delete",),
}


class Gain(NamedTuple):
    permission: Permission
    grant: Grant
    reach: Reach
    cause: Cause
    place: Place  # the line that caused it
    explained: bool
    condition: Condition
    active: bool
    had: str | None = None  # a verb that the role already had, and that allows as much

    @property
    def thread(self) -> Place:
        """Gains with the same thread share a comment."""
        return self.permission.rule if self.cause == "rule" else self.place

    @property
    def subject(self) -> Ref | None:
        return self.reach.bindings[0].subject if self.cause == "binding" and len(self.reach.bindings) == 1 else None


@lru_cache(maxsize=1)
def gains(comparison: Comparison) -> tuple[Gain, ...]:
    """What was already held as widely is no gain: listing the verbs of a `*` or adding names only narrows."""
    search = _Search(comparison)
    found = list(search.by_rule())
    if not comparison.auditing:
        for further in search.by_role, search.by_binding:
            told = {(gain.permission, gain.grant) for gain in found}
            found += [gain for gain in further() if (gain.permission, gain.grant) not in told]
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


def outside_aggregates(role: Ref, labels: Iterable[Label]) -> list[str]:
    """The roles outside the install that these labels hand a ClusterRole's rules to."""
    names = (name for label in labels for name in built_in_aggregates(label))
    return list(dict.fromkeys(names)) if role.kind == "ClusterRole" else []


def _risky(grant: Grant) -> bool:
    return is_wildcard(grant) or bool(matches(grant))


def _no_news(had: Permission, was_on: bool, permission: Permission, is_on: bool) -> bool:
    """For a permission whose grant another already covered. To spell out `impersonate` is news even beside a `*`."""
    return (was_on or not is_on) and (permission.verb != "impersonate" or had.verb == "impersonate")


def _moved(old: Ref, new: Ref) -> bool:
    return new.kind == "ClusterRole" or new.namespace == "kube-system" != old.namespace


class _Search:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.base, self.head = access(comparison.base), access(comparison.head)
        self.old_names = {new: old for old, new in comparison.renamed_accounts.items()}
        self._standings: dict[Binding, Hashable] = {}
        self._pasts: dict[Ref, frozenset[Hashable]] = {}
        self._samples: dict[tuple[Binding, ...], list[Binding]] = {}

    def by_rule(self) -> Iterator[Gain]:
        """Grants that are added, or switched on."""
        changes = (change for change in self.comparison.changes if change.kind != "removed")
        by_permission = grouped(changes, lambda change: change.permission)
        places = Places(self.comparison)
        for role in self.comparison.head.roles:
            changed = [change for permission in role.permissions for change in by_permission.get(permission, ())]
            old = self.comparison.paired.get(role)
            had = Index((permission, permission) for permission in (old.permissions if old and changed else ()))
            reaches: dict[Condition, Reach] = {}
            for change in changed:
                permission, condition = change.permission, change.permission.condition
                if change.before and (change.before.active or not permission.active):
                    continue
                for grant in filter(_risky, change.grants):
                    if any(_no_news(one, one.active, permission, permission.active) for one in had.covering(grant)):
                        continue
                    if condition not in reaches:
                        outside = outside_aggregates(role.ref, role.labels)
                        reaches[condition] = reach_of(role.ref, self.head.reach(role, condition), outside)
                    if not self._held(reaches[condition], permission, grant):
                        place, akin = places.of(permission, grant), _as_good(had, permission, grant)
                        reach, explained = reaches[condition], bool(change.reason)
                        yield Gain(
                            permission, grant, reach, "rule", place, explained, condition, permission.active, akin
                        )

    def by_role(self) -> Iterator[Gain]:
        """Rules that stay as they were, in a role that is newly aggregated, or unbound and now of wider reach."""
        renamed = {old.ref.name: new.ref.name for new, old in self.comparison.paired.items()}
        for role, old in self.comparison.paired.items():
            before = {renamed.get(name, name) for name in self.base.aggregates(old)}
            if names := [name for name in self.head.aggregates(role) if name not in before]:
                labels = self.comparison.new_labels(role)
                bindings = [binding for binding in self.head.reach(role) if binding.role.name in names]
                reach = reach_of(role.ref, bindings, outside_aggregates(role.ref, labels))
                place = self._selection(role, labels, names)
                gains = self._all_of(role, reach, "aggregation", place)
                # A rule's comment says why its holders need it, and not why others should.
                bare = any(label.place == place and not label.comment for label in labels)
                yield from (gain._replace(explained=False) if bare else gain for gain in gains)
            elif (
                old.ref.kind == "Role"
                and _moved(old.ref, role.ref)
                and not (self.head.reach(role) or self.head.reach(old))
            ):
                yield from self._all_of(role, reach_of(role.ref, ()), "scope", role.place)

    def by_binding(self) -> Iterator[Gain]:
        alike = grouped(
            new_bindings(self.comparison), lambda b: (b.role, b.cluster_wide, b.condition, b.active, bool(b.comment))
        )
        for group in alike.values():
            for bindings in [group] if len(group) > _MOST_SUBJECTS else [[binding] for binding in group]:
                first = bindings[0]
                reach, explained = reach_of(first.role, bindings), bool(first.comment)
                for permission, _, condition in self.head.conferred(first):
                    for grant in filter(_risky, permission.grants):
                        if not self._held(reach, permission, grant):
                            active = first.active and permission.active
                            yield Gain(permission, grant, reach, "binding", first.place, explained, condition, active)

    def _selection(self, role: Role, labels: Sequence[Label], names: Iterable[str]) -> Place:
        """The new label that these aggregated roles select, or else the selector that is new."""
        selectors = [s for name in names for r in self.head.roles(Ref("ClusterRole", name)) for s in r.selectors]
        keys = {key for selector in selectors for key, _, _ in selector.requirements}
        causes = [label.place for label in labels if label.key in keys or built_in_aggregates(label)]
        return next(iter(causes + [selector.place for selector in selectors]), role.place)

    def _all_of(self, role: Role, reach: Reach, cause: Cause, place: Place) -> Iterator[Gain]:
        for held in role.permissions:
            for grant in filter(_risky, held.grants):
                if not self._held(reach, held, grant):
                    yield Gain(held, grant, reach, cause, place, bool(held.comment), held.condition, held.active)

    def _held(self, reach: Reach, permission: Permission, grant: Grant) -> bool:
        """Whether each subject within reach had the grant in the base, at least as widely."""
        if reach.aggregates or not reach.bindings or not self.comparison.base.bindings:
            return False
        if reach.bindings not in self._samples:
            self._samples[reach.bindings] = list({self._standing(new): new for new in reach.bindings}.values())
        return all(
            any(
                (old.cluster_wide or (not new.cluster_wide and same_namespace(old.ref.namespace, new.ref.namespace)))
                and _no_news(had, old.active and had.active, permission, new.active and permission.active)
                and possible(condition, new.condition, permission.condition)
                for had, old, condition in self.base.each_covering(self._was(new.subject), grant)
            )
            for new in self._samples[reach.bindings]
        )

    def _standing(self, new: Binding) -> Hashable:
        """Bindings with the same standing gain the same, so one can be asked for all."""
        if new not in self._standings:
            if new.subject not in self._pasts:
                self._pasts[new.subject] = frozenset(map(_terms, self.base.bindings(self._was(new.subject))))
            self._standings[new] = _terms(new), self._pasts[new.subject]
        return self._standings[new]

    def _was(self, subject: Ref) -> Ref:
        return self.old_names.get(subject, subject)


def _terms(binding: Binding) -> Hashable:
    return binding.role, binding.cluster_wide, binding.ref.namespace, binding.condition, binding.active


def _as_good(had: Index[Permission], permission: Permission, grant: Grant) -> str | None:
    """On a subresource such as `pods/exec`, each verb means something of its own."""
    verbs = () if "/" in str(grant.resource) or is_wildcard(grant) else _AS_GOOD.get(grant.verb, ())
    earlier = (old for verb in verbs for old in had.covering(grant._replace(verb=verb)))
    return next((old.verb for old in earlier if old.active or not permission.active), None)
