"""The risky grants that a change puts within someone's reach, whether or not a rule was added."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from bot.base.conditions import ALWAYS, Condition, both, possible
from bot.base.grouping import grouped
from bot.base.memo import memoized
from bot.model.aggregation import built_in_aggregates
from bot.model.comparison import Change, Comparison, Reuse
from bot.model.coverage import Index, access, same_namespace
from bot.model.rbac import Binding, Grant, Label, Permission, Place, Ref, Role, Selector
from bot.risks.places import Places
from bot.risks.reach import RoleReach, reach_of, with_run_time_bindings
from bot.risks.table import is_wildcard, matches

Cause = Literal["rule", "binding", "aggregation", "scope"]

_MOST_SUBJECTS = 10  # when more gain the same role at once, they share one finding
_AS_GOOD: dict[str, tuple[str, ...]] = {
    "get": ("list", "watch"),
    "list": ("watch",),
    "watch": ("list",),
    "update": ("patch",),
    "patch": ("update",),
    "deletecollection": ("delete",),
}
# `create` opens these over SPDY. `get` only adds the same stream over a WebSocket.
_STREAMS = ("pods/exec", "pods/attach", "pods/portforward")
_AS_GOOD_ON_STREAMS: dict[str, tuple[str, ...]] = {"get": ("create",)}


class Gain(NamedTuple):
    permission: Permission
    grant: Grant
    reach: RoleReach
    cause: Cause
    place: Place  # the line that caused it
    explained: bool
    condition: Condition
    active: bool
    had: str | None = None  # a verb that the role already had, and that allows as much
    reuse: Reuse | None = None  # for the cause "binding", where that binding is not new
    unused: bool = False  # the source says so, and then no comment lowers it

    @property
    def thread(self) -> Place:
        """Gains with the same thread share a comment."""
        return self.permission.rule if self.cause == "rule" else self.place

    @property
    def subject(self) -> Ref | None:
        return self.reach.bindings[0].subject if self.cause == "binding" and len(self.reach.bindings) == 1 else None


@memoized
def gains(comparison: Comparison) -> tuple[Gain, ...]:
    """What was already held as widely is no gain: listing the verbs of a `*` or adding names only narrows."""
    search = _Search(comparison)
    found = list(search.by_rule())
    if not comparison.auditing:
        for further in search.by_role, search.by_binding, search.by_reuse:
            told = {(gain.permission, gain.grant) for gain in found}
            found += [gain for gain in further() if (gain.permission, gain.grant) not in told]
    repeated = {change.permission for change in comparison.added if change.repeat and not change.repeat.wider}
    news = [gain for gain in found if gain.permission not in repeated or gain.reuse]
    return tuple(gain._replace(unused=_is_unused(comparison, gain)) for gain in news)


def _is_unused(comparison: Comparison, gain: Gain) -> bool:
    """The source says nothing of those who gain a rule by aggregation."""
    return gain.cause != "aggregation" and comparison.usage.of(gain.permission, gain.grant.name).usage == "unused"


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
    if role.kind != "ClusterRole":
        return []
    names: list[str] = []
    for label in labels:
        names += built_in_aggregates(label)
    return list(dict.fromkeys(names))


def _risky(grant: Grant) -> bool:
    return is_wildcard(grant) or bool(matches(grant))


def _no_news(had: Permission, was_on: bool, permission: Permission, is_on: bool) -> bool:
    """For a permission whose grant another already covered. To spell out `impersonate` is news even beside a `*`."""
    return (was_on or not is_on) and (permission.verb != "impersonate" or had.verb == "impersonate")


def _widened(old: Ref, new: Ref) -> bool:
    """Return whether a Role became a ClusterRole, or moved to where the control plane's accounts are."""
    entered_kube_system = new.namespace == "kube-system" and old.namespace != "kube-system"
    return old.kind == "Role" and (new.kind == "ClusterRole" or entered_kube_system)


def adds_or_switches_on(change: Change) -> bool:
    if change.kind == "removed":
        return False
    return change.before is None or (change.permission.active and not change.before.active)


class _Search:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.base, self.head = access(comparison.base), access(comparison.head)
        self.old_names = {new: old for old, new in comparison.renamed_accounts.items()}
        self.places = Places(comparison)
        self._keys: dict[Binding, Hashable] = {}
        self._base_terms: dict[Ref, frozenset[Hashable]] = {}  # by subject
        self._samples: dict[tuple[Binding, ...], list[Binding]] = {}

    def by_rule(self) -> Iterator[Gain]:
        """Yield the grants that are added, or switched on."""
        new = filter(adds_or_switches_on, self.comparison.changes)
        by_permission = grouped(new, lambda change: change.permission)
        for role in self.comparison.head.roles:
            changes: list[Change] = []
            for permission in role.permissions:
                changes += by_permission.get(permission, ())
            if changes:
                yield from self._in_role(role, changes)

    def _in_role(self, role: Role, changes: list[Change]) -> Iterator[Gain]:
        old = self.comparison.paired.get(role)
        had = Index((permission, permission) for permission in (old.permissions if old else ()))
        outside = outside_aggregates(role.ref, role.labels)
        reaches: dict[Condition, RoleReach] = {}
        for change in changes:
            permission, condition = change.permission, change.permission.condition
            for grant in filter(_risky, change.grants):
                if any(_no_news(one, one.active, permission, permission.active) for one in had.covering(grant)):
                    continue
                if condition not in reaches:
                    reach = reach_of(role.ref, self.head.reach(role, condition), outside)
                    reaches[condition] = with_run_time_bindings(reach, self.comparison.usage)
                if self._held(reaches[condition], permission, grant):
                    continue
                yield Gain(
                    permission=permission,
                    grant=grant,
                    reach=reaches[condition],
                    cause="rule",
                    place=self.places.of(permission, grant),
                    explained=bool(change.reason),
                    condition=condition,
                    active=permission.active,
                    had=_as_good(had, permission, grant),
                )

    def by_role(self) -> Iterator[Gain]:
        """Yield rules that stay as they were, in a role whose aggregation changes, or unbound and of wider reach."""
        renamed = {old.ref.name: new.ref.name for new, old in self.comparison.paired.items()}
        for role, old in self.comparison.paired.items():
            before = {renamed.get(name, name) for name in self.base.aggregates(old)}
            if new_aggregates := [name for name in self.head.aggregates(role) if name not in before]:
                yield from self._by_aggregation(role, new_aggregates)
            elif _widened(old.ref, role.ref) and not self.head.reach(role) and not self.head.reach(old):
                yield from self._all_of(role, reach_of(role.ref, ()), "scope", role.place)
            elif old.selectors and not role.selectors:
                yield from self._no_longer_replaced(role, old)

    def _no_longer_replaced(self, role: Role, old: Role) -> Iterator[Gain]:
        """Yield the role's own rules, which the control plane overwrote while it had an `aggregationRule`."""
        was_in_effect = Index((permission, permission) for permission in self.base.in_effect(old))
        reach = reach_of(role.ref, self.head.reach(role), outside_aggregates(role.ref, role.labels))
        for gain in self._all_of(role, reach, "rule", role.place):
            if not any(was_in_effect.covering(gain.grant)):
                yield gain._replace(place=self.places.of(gain.permission, gain.grant))

    def _by_aggregation(self, role: Role, aggregates: list[str]) -> Iterator[Gain]:
        labels = self.comparison.new_labels(role)
        bindings = [binding for binding in self.head.reach(role) if binding.role.name in aggregates]
        reach = reach_of(role.ref, bindings, outside_aggregates(role.ref, labels))
        place = self._selection(role, labels, aggregates)
        # A rule's comment says why its holders need it, and not why others should.
        bare_label = any(label.place == place and not self.comparison.comment_on(label) for label in labels)
        for gain in self._all_of(role, reach, "aggregation", place):
            yield gain._replace(explained=False) if bare_label else gain

    def by_binding(self) -> Iterator[Gain]:
        comment_on = self.comparison.comment_on
        alike = grouped(
            new_bindings(self.comparison),
            lambda b: (b.role, b.cluster_wide, b.condition, b.active, bool(comment_on(b))),
        )
        for group in alike.values():
            for bindings in [group] if len(group) > _MOST_SUBJECTS else [[binding] for binding in group]:
                first = bindings[0]
                reach, explained = reach_of(first.role, bindings), bool(comment_on(first))
                for permission, _, condition in self.head.conferred(first):
                    for grant in filter(_risky, permission.grants):
                        if not self._held(reach, permission, grant):
                            active = first.active and permission.active
                            yield Gain(permission, grant, reach, "binding", first.place, explained, condition, active)

    def by_reuse(self) -> Iterator[Gain]:
        """Yield what an old binding gives a workload that is new to it, or gives for good."""
        for reuse in self.comparison.reuses:
            if reuse.kind == "left":
                continue
            binding, explained = reuse.binding, bool(reuse.comment)
            reach = reach_of(binding.role, [binding])
            for permission, _, held in self.head.conferred(binding):
                condition = both(held, reuse.workload.condition if reuse.workload else ALWAYS)
                active = reuse.active and permission.active
                for grant in filter(_risky, permission.grants):
                    if possible(condition) and not self._held_before(reuse, permission, grant):
                        yield Gain(
                            permission, grant, reach, "binding", reuse.place, explained, condition, active, reuse=reuse
                        )

    def _held_before(self, reuse: Reuse, permission: Permission, grant: Grant) -> bool:
        """Return whether the workload's old account had the grant as widely, or the hook's account had it for good."""
        if reuse.kind == "permanent":
            holdings = self.base.each_covering(self._was(reuse.binding.subject), grant)
            lasting = [old for _, old, _ in holdings if not any(timing.transient for timing in old.timings)]
            return any(old.cluster_wide or old.ref.namespace == reuse.binding.ref.namespace for old in lasting)
        if reuse.before is None:
            return False
        return self._subject_held(replace(reuse.binding, subject=reuse.before), permission, grant)

    def _selection(self, role: Role, labels: Sequence[Label], names: Iterable[str]) -> Place:
        """Return the place of the new label that these aggregated roles select, or else of their selector."""
        selectors: list[Selector] = []
        for name in names:
            for aggregate in self.head.roles(Ref("ClusterRole", name)):
                selectors += aggregate.selectors
        keys: set[str] = set()
        for selector in selectors:
            keys.update(key for key, _, _ in selector.requirements)
        for label in labels:
            if label.key in keys or built_in_aggregates(label):
                return label.place
        return selectors[0].place if selectors else role.place

    def _all_of(self, role: Role, reach: RoleReach, cause: Cause, place: Place) -> Iterator[Gain]:
        for held in role.permissions:
            for grant in filter(_risky, held.grants):
                if not self._held(reach, held, grant):
                    explained = bool(self.comparison.comment_on(held))
                    yield Gain(held, grant, reach, cause, place, explained, held.condition, held.active)

    def _held(self, reach: RoleReach, permission: Permission, grant: Grant) -> bool:
        """Return whether each subject within reach had the grant in the base, at least as widely."""
        if reach.aggregates or not reach.bindings or not self.comparison.base.bindings:
            return False
        if reach.bindings not in self._samples:
            self._samples[reach.bindings] = list({self._key(new): new for new in reach.bindings}.values())
        return all(self._subject_held(new, permission, grant) for new in self._samples[reach.bindings])

    def _subject_held(self, new: Binding, permission: Permission, grant: Grant) -> bool:
        for had, old, condition in self.base.each_covering(self._was(new.subject), grant):
            same_place = not new.cluster_wide and same_namespace(old.ref.namespace, new.ref.namespace)
            if (
                (old.cluster_wide or same_place)
                and _no_news(had, old.active and had.active, permission, new.active and permission.active)
                and possible(condition, new.condition, permission.condition)
            ):
                return True
        return False

    def _key(self, new: Binding) -> Hashable:
        """Return a key that groups bindings with equal gains."""
        if new not in self._keys:
            if new.subject not in self._base_terms:
                self._base_terms[new.subject] = frozenset(map(_terms, self.base.bindings(self._was(new.subject))))
            self._keys[new] = _terms(new), self._base_terms[new.subject]
        return self._keys[new]

    def _was(self, subject: Ref) -> Ref:
        return self.old_names.get(subject, subject)


def _terms(binding: Binding) -> Hashable:
    return binding.role, binding.cluster_wide, binding.ref.namespace, binding.condition, binding.active


def _as_good(had: Index[Permission], permission: Permission, grant: Grant) -> str | None:
    """Return a verb that the role had on the same thing, and that allows as much."""
    if is_wildcard(grant):
        return None
    # On a subresource, each verb means something of its own.
    as_good = _AS_GOOD if "/" not in str(grant.resource) else _AS_GOOD_ON_STREAMS if grant.resource in _STREAMS else {}
    for verb in as_good.get(grant.verb, ()):
        for old in had.covering(grant._replace(verb=verb)):
            if old.active or not permission.active:
                return old.verb
    return None
