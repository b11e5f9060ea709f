"""Which role, account or install of the base became which of the head."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Generic, TypeVar

from bot.base.grouping import grouped
from bot.model.rbac import Account, Binding, Grant, Install, Ref, Role, Workload
from bot.model.wording import grants_of

T = TypeVar("T")
Named = TypeVar("Named", Role, Binding, Account, Workload)
Arms = tuple[Role, ...]
"""The arms of one role: documents of one name that exclude each other."""


def pair(
    old: Sequence[T],
    new: Sequence[T],
    keys: Sequence[Callable[[T], Hashable]],
    parts: Callable[[T], frozenset[Hashable]],
) -> list[tuple[T | None, T | None]]:
    """Return each new item with the old one that it continues, if any, and then the old items that are gone.

    Items are paired by each key in turn, then by equal parts, and last by sharing more than half of their parts.
    """
    matching = _Matching(old, new)
    for key in keys:
        matching.by_key(key)
    matching.by_key(lambda item: parts(item) or object())  # Having no parts makes no two items alike.
    matching.by_overlap(parts)
    return [
        *((matching.partner.get(index), item) for index, item in enumerate(new)),
        *((item, None) for item in matching.old.values()),
    ]


class _Matching(Generic[T]):
    """A pairing in progress. `old` and `new` hold the items that are still unpaired, by position."""

    def __init__(self, old: Sequence[T], new: Sequence[T]) -> None:
        self.old, self.new = dict(enumerate(old)), dict(enumerate(new))
        self.partner: dict[int, T] = {}  # by the new item's position

    def by_key(self, key: Callable[[T], Hashable]) -> None:
        """Pair items with equal keys, first with first."""
        if not (self.old and self.new):
            return
        waiting = grouped(reversed(self.old), lambda index: key(self.old[index]))
        for new_index, item in list(self.new.items()):
            if candidates := waiting.get(key(item)):
                self._join(candidates.pop(), new_index)

    def by_overlap(self, parts: Callable[[T], frozenset[Hashable]]) -> None:
        """Pair items that share more than half of their parts, the most alike first."""
        if not (self.old and self.new):
            return
        old_parts = {index: parts(item) for index, item in self.old.items()}
        new_parts = {index: parts(item) for index, item in self.new.items()}
        candidates = []
        for (old_index, before), (new_index, after) in product(old_parts.items(), new_parts.items()):
            share = len(before & after) / max(len(before), len(after), 1)
            if share > 0.5:
                candidates.append((-share, old_index, new_index))
        for _, old_index, new_index in sorted(candidates):
            if old_index in self.old and new_index in self.new:
                self._join(old_index, new_index)

    def _join(self, old_index: int, new_index: int) -> None:
        self.partner[new_index] = self.old.pop(old_index)
        del self.new[new_index]


def grants_in(roles: Iterable[Role]) -> set[Grant]:
    """Return all that the roles grant, on any branch."""
    grants: set[Grant] = set()
    for role in roles:
        grants.update(grants_of(role.permissions))
    return grants


def pair_roles(base: Install, head: Install) -> list[tuple[Arms, Arms]]:
    """Return the roles of the two sides in pairs. The side that lacks a role has no arms."""

    def arms_of(install: Install) -> list[Arms]:
        if install.format.assembled:
            return [tuple(roles) for roles in grouped(install.roles, lambda role: role.ref).values()]
        # Among loose files, two can each hold a whole role of one name, as bundles do.
        return [tuple(roles) for roles in grouped(install.roles, lambda role: (role.ref, role.place.path)).values()]

    def parts(arms: Arms) -> frozenset[Hashable]:
        found: set[Hashable] = set(grants_in(arms))
        for role in arms:
            found.update(selector.requirements for selector in role.selectors)
        return frozenset(found)

    keys: list[Callable[[Arms], Hashable]] = [
        lambda arms: (arms[0].ref, arms[0].place.path),  # in place
        lambda arms: arms[0].ref,  # moved
        lambda arms: (arms[0].ref.kind, arms[0].place.path, parts(arms)),  # renamed
        lambda arms: (arms[0].ref.kind, parts(arms) or object()),  # renamed and moved
    ]
    return [(old or (), new or ()) for old, new in pair(arms_of(base), arms_of(head), keys, parts)]


def pair_installs(base: Sequence[Install], head: Sequence[Install]) -> list[tuple[Install, Install]]:
    """Return the installs in pairs, with an empty one for a side that lacks it. One that moved is the same install."""

    def parts(install: Install) -> frozenset[Hashable]:
        return frozenset((install.format.templated, grant) for grant in grants_of(install.permissions))

    pairs = []
    for old, new in pair(base, head, [lambda install: install.id], parts):
        known = old or new
        assert known
        pairs.append((old or Install(*known.id), new or Install(*known.id)))
    return _follow_moves(pairs)


def _follow_moves(pairs: Sequence[tuple[Install, Install]]) -> list[tuple[Install, Install]]:
    """Return the pairs, so that what left one folder of plain manifests for another is compared where it arrived."""
    loose = [(old, new) for old, new in pairs if not new.format.assembled]
    roles = _moved([(old.roles, new.roles) for old, new in loose])
    bindings = _moved([(old.bindings, new.bindings) for old, new in loose])
    accounts = _moved([(old.accounts, new.accounts) for old, new in loose])
    workloads = _moved([(old.workloads, new.workloads) for old, new in loose])
    bases = {}
    for index, (old, new) in enumerate(loose):
        bases[new] = replace(
            old, roles=roles[index], bindings=bindings[index], accounts=accounts[index], workloads=workloads[index]
        )
    return [(bases.get(new, old), new) for old, new in pairs]


def _moved(installs: Sequence[tuple[Sequence[Named], Sequence[Named]]]) -> list[tuple[Named, ...]]:
    """Given each install's old and new objects, return its old ones, less those that left and with those that came."""
    arrived_at: dict[Ref, int] = {}
    for index, (old, new) in enumerate(installs):
        for ref in {item.ref for item in new} - {item.ref for item in old}:
            arrived_at[ref] = index
    found: list[list[Named]] = [[] for _ in installs]
    for index, (old, new) in enumerate(installs):
        present = {item.ref for item in new}
        for item in old:
            destination = index if item.ref in present else arrived_at.get(item.ref, index)
            found[destination].append(item)
    return [tuple(items) for items in found]


def renamed_accounts(base: Install, head: Install, roles: Mapping[Ref, Ref]) -> dict[Ref, Ref]:
    """Map each account that went to one that came and is bound to the same roles. `roles` are the renamed roles."""
    gone = _accounts_only_in(base, head, roles)
    came = _accounts_only_in(head, base, {})
    bound_roles = gone | came
    pairs = pair(list(gone), list(came), [], lambda account: bound_roles[account])
    return {old: new for old, new in pairs if old and new}


def _accounts_only_in(install: Install, other: Install, renamed: Mapping[Ref, Ref]) -> dict[Ref, frozenset[Hashable]]:
    """Return the accounts that the other install lacks, each with its roles under their new names."""
    bindings = grouped(install.bindings, lambda binding: binding.subject)
    shared = {account.ref for account in other.accounts}
    found: dict[Ref, frozenset[Hashable]] = {}
    for account in install.accounts:
        if account.ref not in shared and account.ref not in found:
            roles = [binding.role for binding in bindings.get(account.ref, ())]
            found[account.ref] = frozenset(renamed.get(role, role) for role in roles)
    return found
