"""The same change in several places: a chart, its rendered example, a bundle. A report's tables show it once.

Two changes are one only if they give the same grants, at the same scope, to the same holder.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.base.memo import memoized
from bot.model.comparison import BindingChange, Change, Comparison
from bot.model.coverage import access
from bot.model.rbac import Install, Permission, Ref, Role
from bot.review.scope import roles_by_permission
from bot.review.twins import Source, Twins, nameless

_TRIED = 50  # earlier changes of the same grant and holder, that a new one is compared with


class _ChangedRole(NamedTuple):
    comparison: Comparison
    source: Source
    role: Role
    changes: list[Change]

    @property
    def has_verdicts(self) -> bool:
        return any(self.comparison.usage.of(change.permission).usage != "unknown" for change in self.changes)


class Copies:
    """With `keep_verdicts`, no role counts as the copy of one on which the source says less, or something else."""

    def __init__(self, comparisons: Sequence[Comparison], twins: Twins, keep_verdicts: bool = True) -> None:
        self._twins, self._keep_verdicts = twins, keep_verdicts
        self._repeats: set[Change | BindingChange] = set()
        self._find_roles(comparisons)
        self._find_bindings(comparisons)

    def _find_roles(self, comparisons: Sequence[Comparison]) -> None:
        """Take the changed roles from the likeliest original on. One is a copy if all of its changes came before."""
        roles: list[_ChangedRole] = []
        for comparison in comparisons:
            roles += _changed_roles(comparison)
        roles.sort(key=lambda role: (self._keep_verdicts and not role.has_verdicts, role.source.rank))
        shown: dict[Hashable, list[tuple[_ChangedRole, Change]]] = {}
        for role in roles:
            holders = self._twins.of_role(role.comparison, role.role)
            unseen = []
            for change in role.changes:
                # A chart that is read with two sets of values has the same lines twice.
                line = (change.kind, change.permission.role, change.permission.place, change.grants)
                if self._was_shown(role, change, shown.get(line, []), same_line=True):
                    self._repeats.add(change)
                    continue
                key = change_key(holders, change)
                unseen.append((change, line, key))
            if all(self._was_shown(role, change, shown.get(key, [])) for change, _, key in unseen):
                self._repeats.update(role.changes)
                for change, line, _ in unseen:
                    shown.setdefault(line, []).append((role, change))
                continue
            for change, line, key in unseen:
                shown.setdefault(line, []).append((role, change))
                shown.setdefault(key, []).append((role, change))

    def _was_shown(
        self, role: _ChangedRole, change: Change, earlier: list[tuple[_ChangedRole, Change]], same_line: bool = False
    ) -> bool:
        usage = role.comparison.usage.of(change.permission).usage if self._keep_verdicts else "unknown"
        for original, twin in earlier[:_TRIED]:
            in_another_reading = same_line and role.comparison is not original.comparison
            if not in_another_reading and not role.source.may_repeat(original.source):
                continue
            says_as_much = usage in ("unknown", original.comparison.usage.of(twin.permission).usage)
            if says_as_much and role.source.same_names(change.names, original.source, twin.names):
                return True
        return False

    def _find_bindings(self, comparisons: Sequence[Comparison]) -> None:
        changes: list[tuple[Source, Comparison, BindingChange]] = []
        for comparison in comparisons:
            for change in comparison.bindings:
                changes.append((Source(comparison.head, change.binding.role_place.path), comparison, change))
        first_in: dict[Hashable, Source] = {}
        for source, comparison, change in sorted(changes, key=lambda entry: entry[0].rank):
            binding = change.binding
            line = (change.kind, binding.place, binding.ref, binding.role, binding.subject)
            original = first_in.setdefault(binding_key(self._twins, comparison, change), source)
            if first_in.setdefault(line, source).install is not source.install or source.may_repeat(original):
                self._repeats.add(change)

    def split(self, comparison: Comparison) -> tuple[Comparison, Comparison]:
        """Return the changes that are the install's own, and those that repeat another's."""

        def part(copied: bool) -> Comparison:
            changes = tuple(change for change in comparison.changes if (change in self._repeats) == copied)
            bindings = tuple(change for change in comparison.bindings if (change in self._repeats) == copied)
            return replace(comparison, changes=changes, bindings=bindings)

        return part(copied=False), part(copied=True)

    def split_all(self, comparisons: Iterable[Comparison]) -> tuple[tuple[Comparison, ...], tuple[Comparison, ...]]:
        """Return every install with its own changes, and those that repeat another's with the repeated ones."""
        originals, repeats = [], []
        for comparison in comparisons:
            own, repeated = self.split(comparison)
            originals.append(own)
            if repeated.changes or repeated.bindings:
                repeats.append(repeated)
        return tuple(originals), tuple(repeats)


def change_key(holders: int, change: Change) -> Hashable:
    """Return what a change has in common with its copies. A rendered one has no switch: it gains or loses the rule."""
    kind = change.kind
    if change.before and change.before.active != change.permission.active:
        kind = "added" if change.permission.active else "removed"
    return kind, holders, nameless(change.grants[0])


def binding_key(twins: Twins, comparison: Comparison, change: BindingChange) -> Hashable:
    """Return what a changed binding has in common with its copies."""
    removed = change.kind == "removed"
    conferred = conferred_by(comparison.base if removed else comparison.head, change.binding.role)
    return change.kind, twins.of_binding(comparison, change.binding, removed), conferred


def conferred_by(install: Install, role: Ref) -> Hashable:
    """Return what the role grants with the values in force, or its name if its rules are not in the install."""
    known = _conferred(install)
    if role not in known:
        permissions: list[Permission] = []
        for member in access(install).members(role):
            permissions += member.role.permissions
        in_force = [held for held in permissions if held.active] or permissions
        grants = frozenset((nameless(held.grants[0]), len(held.names)) for held in in_force)
        known[role] = grants or (role.kind, role.name)
    return known[role]


@memoized
def _conferred(install: Install) -> dict[Ref, Hashable]:
    return {}


def _changed_roles(comparison: Comparison) -> Iterator[_ChangedRole]:
    role_of = roles_by_permission(comparison)
    for role, changes in grouped(comparison.changes, lambda change: role_of[change.permission]).items():
        yield _ChangedRole(comparison, Source(comparison.head, role.place.path), role, changes)
