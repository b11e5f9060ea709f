"""Grants in a few words, merged as a person would."""

from collections.abc import Iterable
from typing import NamedTuple

from bot.base.prose import code, series
from bot.model.rbac import Grant, Permission, Ref


class Block(NamedTuple):
    """Every verb, on every target, for these names."""

    verbs: tuple[str, ...]
    targets: tuple[str, ...]
    names: tuple[str, ...]

    def words(self, most: int = 8) -> str:
        verbs, names = (series(map(code, part), most=most) for part in (self.verbs, self.names))
        groups: dict[str, list[str]] = {}
        for target in self.targets:
            group, _, resource = target.partition("/")
            groups.setdefault(group if "." in group else "", []).append(resource)
        # A long group's name is said once.
        long = {group: resources for group, resources in groups.items() if group and len(resources) > 2}
        parts = [series((code(t) for t in self.targets if t.partition("/")[0] not in long), most=most)]
        parts += [f"{series(map(code, resources), most=most)} in {code(group)}" for group, resources in long.items()]
        targets = ", and ".join(filter(None, parts))
        return f"{verbs} on {targets}" + (f" named {names}" if names else "")


def named(ref: Ref) -> str:
    return f"{ref.kind} {code(ref.name)}"


def grants_of(permissions: Iterable[Permission]) -> tuple[Grant, ...]:
    return tuple(dict.fromkeys(grant for permission in permissions for grant in permission.grants))


def blocks(grants: Iterable[Grant]) -> list[Block]:
    names: dict[tuple[str, str], set[str | None]] = {}
    for grant in grants:
        names.setdefault((grant.target, grant.verb), set()).add(grant.name)
    verbs: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for (target, verb), own in names.items():
        verbs.setdefault((target, () if None in own else tuple(sorted(map(str, own)))), []).append(verb)
    targets: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
    for (target, only), its_verbs in verbs.items():
        targets.setdefault((tuple(sorted(its_verbs)), only), []).append(target)
    return [Block(its_verbs, tuple(its_targets), only) for (its_verbs, only), its_targets in targets.items()]


def summary(grants: Iterable[Grant]) -> str:
    """As in "`get` and `list` on `pods`; `create` on `batch/jobs`"."""
    found = blocks(grants)
    return "; ".join(block.words() for block in found[:4]) + ("; and more" if len(found) > 4 else "")
