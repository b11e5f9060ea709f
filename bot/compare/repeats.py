"""A new role that repeats an existing one for another mode, such as a Role for a chart's single-namespace switch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from bot.base.conditions import implies, without
from bot.base.grouping import grouped
from bot.compare.pairing import Arms, grants_in
from bot.model.comparison import Change, Repeat
from bot.model.coverage import Index, access, same_namespace
from bot.model.kinds import builtin_kinds
from bot.model.modes import exclude_each_other, is_cluster_scoped
from bot.model.rbac import Binding, Install, Permission, Ref, Role

_TRIED = 20  # existing roles of one holder, the largest first, that a new role is compared with


class Original:
    """A role of the base, which a new role repeats."""

    def __init__(self, role: Role, repeat: Repeat) -> None:
        self.role, self._repeat = role, repeat
        self._held: Index[Permission] = Index((held, held) for held in role.permissions)

    def marked(self, change: Change) -> Change:
        """Return the new role's change, marked as a repeat if this role had each of its grants."""
        for grant in change.grants:
            if not any(self._is_repeated(old, change.permission) for old in self._held.covering(grant)):
                return change
        return replace(change, repeat=self._repeat)

    def _is_repeated(self, old: Permission, new: Permission) -> bool:
        """A rule that comes out from behind its own switch is news."""
        if self.role.active and new.active and not old.active:
            return False
        return implies(new.condition, without(old.condition, self.role.condition))


class Originals:
    """Finds the role that a new one repeats: it has the same holders, and the new one stands in for it."""

    def __init__(self, base: Install, head: Install, paired: Mapping[Role, Role], accounts: Mapping[Ref, Ref]) -> None:
        """`paired` maps the head's roles to the base's, and `accounts` the base's renamed accounts to the head's."""
        self._base, self._head, self._paired, self._accounts = base, head, paired, accounts

    def of(self, arms: Arms) -> Original | None:
        if not self._paired or not arms:
            return None
        bindings: list[Binding] = []
        for arm in arms:
            bindings += access(self._head).reach(arm)
        grants = grants_in(arms)
        candidates = self._by_holder.get(bindings[0].subject if bindings else arms[0].ref.name, [])
        shared = {role: len(grants & grants_in([self._paired[role]])) for role in candidates[:_TRIED]}
        for role in sorted(shared, key=lambda role: -shared[role]):
            if shared[role] and (repeat := self._repeat(arms, bindings, role)):
                return Original(self._paired[role], repeat)
        return None

    def _repeat(self, arms: Arms, bindings: Sequence[Binding], role: Role) -> Repeat | None:
        """Return how the new role, with its bindings, repeats this one of the head, if it does."""
        old = self._paired[role]
        before = self._bindings_before(old)
        same_holders = {new.subject for new in bindings} <= {binding.subject for binding in before}
        if not same_holders or not self._stands_in(arms, role):
            return None
        switched_on = not old.active and any(arm.active for arm in arms)
        wider = _reach_further(bindings, before) if bindings else _is_wider(arms[0].ref, old.ref)
        return Repeat(role.ref, switched_on or wider)

    @cached_property
    def _by_holder(self) -> dict[Ref | str, list[Role]]:
        """The head's roles that the base had, under each subject. One that nothing binds is under its name."""
        found: dict[Ref | str, list[Role]] = {}
        for role in sorted(self._paired, key=lambda role: -len(role.rules)):
            holders: set[Ref | str] = {binding.subject for binding in self._bindings_before(self._paired[role])}
            for holder in holders or {role.ref.name}:
                found.setdefault(holder, []).append(role)
        return found

    def _bindings_before(self, old: Role) -> list[Binding]:
        """Return the base's bindings of the role, with each account under the name that it has now."""
        bindings = access(self._base).reach(old)
        return [replace(one, subject=self._accounts.get(one.subject, one.subject)) for one in bindings]

    def _stands_in(self, arms: Arms, role: Role) -> bool:
        """Either a switch chooses between them, or whoever installs does: the new one has all that a Role can hold."""
        aggregated_before = access(self._base).aggregates(self._paired[role]).keys()
        if any(access(self._head).aggregates(arm).keys() - aggregated_before for arm in arms):
            return False
        if all(exclude_each_other(self._head, arm, role) for arm in arms):
            return True
        left_out = grants_in([role]) - grants_in(arms)
        of_another_kind = arms[0].ref.kind != role.ref.kind
        return of_another_kind and all(is_cluster_scoped(grant, builtin_kinds()) for grant in left_out)


def _is_wider(new: Ref, old: Ref) -> bool:
    """For roles that nothing binds."""
    return old.kind == "Role" and (new.kind == "ClusterRole" or not same_namespace(new.namespace, old.namespace))


def _reach_further(bindings: Sequence[Binding], before: Sequence[Binding]) -> bool:
    """Return whether a subject holds the new role in a place where, or by default while, it did not hold the old."""
    by_subject = grouped(before, lambda binding: binding.subject)
    return not all(any(_covers(old, new) for old in by_subject[new.subject]) for new in bindings)


def _covers(old: Binding, new: Binding) -> bool:
    same_place = not new.cluster_wide and same_namespace(new.ref.namespace, old.ref.namespace)
    return (old.cluster_wide or same_place) and (old.active or not new.active)
