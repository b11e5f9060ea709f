"""Grants in a few words, merged as a person would."""

from collections.abc import Iterable
from typing import NamedTuple

from bot.base.prose import code, series
from bot.model.comparison import Comparison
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
    """Return each grant once, in the order written."""
    found: dict[Grant, None] = {}
    for permission in permissions:
        for grant in permission.grants:
            found[grant] = None
    return tuple(found)


def blocks(grants: Iterable[Grant]) -> list[Block]:
    """Return the grants as few blocks: verbs join where the names agree, then targets join where the verbs agree."""
    names_of: dict[tuple[str, str], set[str | None]] = {}
    for grant in grants:
        names_of.setdefault((grant.target, grant.verb), set()).add(grant.name)

    verbs_of: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for (target, verb), given in names_of.items():
        names = () if None in given else tuple(sorted(map(str, given)))
        verbs_of.setdefault((target, names), []).append(verb)

    targets_of: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
    for (target, names), verbs in verbs_of.items():
        targets_of.setdefault((tuple(sorted(verbs)), names), []).append(target)
    return [Block(verbs, tuple(targets), names) for (verbs, names), targets in targets_of.items()]


def summary(grants: Iterable[Grant]) -> str:
    """As in "`get` and `list` on `pods`; `create` on `batch/jobs`"."""
    found = blocks(grants)
    return "; ".join(block.words() for block in found[:4]) + ("; and more" if len(found) > 4 else "")


def not_installed(comparison: Comparison) -> list[str]:
    """Return a notice if some of the changes are in files that no kustomization lists."""
    paths = {change.permission.place.path for change in comparison.changes}
    paths.update(change.binding.role_place.path for change in comparison.bindings)
    unlisted = sorted(paths & comparison.head.unlisted)
    if not unlisted:
        return []
    verb, pronoun = ("is", "it") if len(unlisted) == 1 else ("are", "them")
    return [f"{series(map(code, unlisted))} {verb} not installed: no kustomization lists {pronoun}."]
