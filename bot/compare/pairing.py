"""Which role, account or install of the base became which of the head."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from bot.base.grouping import grouped
from bot.model.rbac import Install, Ref, Role
from bot.model.wording import grants_of

T = TypeVar("T")
Group = tuple[Role, ...]
"""The arms of one role: documents of one name that exclude each other."""


def pair(
    old: Sequence[T],
    new: Sequence[T],
    keys: Sequence[Callable[[T], Hashable]],
    parts: Callable[[T], frozenset[Hashable]],
) -> list[tuple[T | None, T | None]]:
    """Pair by each key in turn, then those left over that share most of their parts."""
    before, after = dict(enumerate(old)), dict(enumerate(new))
    partner: dict[int, T] = {}

    def match(key: Callable[[T], Hashable]) -> None:
        waiting: dict[Hashable, list[int]] = {}
        for index in reversed(before):
            waiting.setdefault(key(before[index]), []).append(index)
        for index in list(after) if before else ():
            if found := waiting.get(key(after[index])):
                partner[index] = before.pop(found.pop())
                del after[index]

    for key in keys:
        match(key)
    if before and after:
        match(lambda item: parts(item) or object())
    had = {index: parts(item) for index, item in before.items()} if after else {}
    has = {index: parts(item) for index, item in after.items()} if before else {}
    shares = [
        (-share, i, j)
        for i, mine in had.items()
        for j, theirs in has.items()
        if (share := len(mine & theirs) / max(len(mine), len(theirs), 1)) > 0.5
    ]
    for _, i, j in sorted(shares):
        if i in before and j in after:
            partner[j] = before.pop(i)
            del after[j]
    return [
        *((partner.get(index), item) for index, item in enumerate(new)),
        *((item, None) for item in before.values()),
    ]


def pair_roles(base: Install, head: Install) -> list[tuple[Group, Group]]:
    """Among plain manifests, two files can each hold a whole role of one name, as bundles do."""

    def groups(install: Install) -> list[Group]:
        found = grouped(install.roles, lambda role: (role.ref, install.format.assembled or role.place.path))
        return [tuple(roles) for roles in found.values()]

    def parts(group: Group) -> frozenset[Hashable]:
        selectors = (selector.requirements for role in group for selector in role.selectors)
        return frozenset((*grants_of(p for role in group for p in role.permissions), *selectors))

    keys: list[Callable[[Group], Hashable]] = [
        lambda group: (group[0].ref, group[0].place.path),
        lambda group: group[0].ref,
        lambda group: (group[0].ref.kind, group[0].place.path, parts(group)),
        lambda group: (group[0].ref.kind, parts(group) or object()),
    ]
    return [(old or (), new or ()) for old, new in pair(groups(base), groups(head), keys, parts)]


def pair_installs(base: Sequence[Install], head: Sequence[Install]) -> list[tuple[Install, Install]]:
    """A chart that moved to another folder is the same chart."""

    def parts(install: Install) -> frozenset[Hashable]:
        return frozenset((install.format, grant) for grant in grants_of(install.permissions))

    pairs = []
    for old, new in pair(base, head, [lambda install: install.id], parts):
        known = old or new
        assert known
        pairs.append((old or Install(*known.id), new or Install(*known.id)))
    for part in ("roles", "bindings", "accounts"):
        _follow_moves(pairs, part)
    return pairs


def _follow_moves(pairs: list[tuple[Install, Install]], part: str) -> None:
    """What left one folder of plain manifests for another is compared where it arrived."""
    plain = [n for n, (_, new) in enumerate(pairs) if not new.format.assembled]
    had, has = ({n: {thing.ref for thing in getattr(pairs[n][side], part)} for n in plain} for side in (0, 1))
    arrived = {ref: n for n in plain for ref in has[n] - had[n]}
    things = [(n, thing) for n in plain for thing in getattr(pairs[n][0], part)]
    homes = grouped(things, lambda held: held[0] if held[1].ref in has[held[0]] else arrived.get(held[1].ref, held[0]))
    for n in plain:
        kept: dict[str, Any] = {part: tuple(thing for _, thing in homes.get(n, ()))}
        pairs[n] = replace(pairs[n][0], **kept), pairs[n][1]


def renamed_accounts(base: Install, head: Install, roles: Mapping[Ref, Ref]) -> dict[Ref, Ref]:
    """An account that went, to one that came and is bound to the same roles. `roles` are the renamed roles."""

    def own(install: Install, other: Install, names: Mapping[Ref, Ref]) -> list[tuple[Ref, frozenset[Hashable]]]:
        bindings = grouped(install.bindings, lambda binding: binding.subject)
        shared = {account.ref for account in other.accounts}
        return [
            (ref, frozenset(names.get(binding.role, binding.role) for binding in bindings.get(ref, ())))
            for ref in dict.fromkeys(account.ref for account in install.accounts)
            if ref not in shared
        ]

    pairs = pair(own(base, head, roles), own(head, base, {}), [], lambda account: account[1])
    return {old[0]: new[0] for old, new in pairs if old and new}
