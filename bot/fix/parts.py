"""Few rules that grant exactly some combinations of group, resource and verb."""

from collections.abc import Collection, Hashable
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def parts_of(kept: Collection[tuple[K, ...]]) -> list[tuple[frozenset[K], ...]]:
    """Return the groups, resources and verbs of each rule.

    Resources that keep the same verbs share a rule, and so do groups that keep the same of both.
    """
    verbs_of: dict[tuple[K, K], set[K]] = {}
    for group, resource, verb in kept:
        verbs_of.setdefault((group, resource), set()).add(verb)
    resources_of: dict[tuple[K, frozenset[K]], set[K]] = {}
    for (group, resource), verbs in verbs_of.items():
        resources_of.setdefault((group, frozenset(verbs)), set()).add(resource)
    groups_of: dict[tuple[frozenset[K], frozenset[K]], set[K]] = {}
    for (group, same_verbs), resources in resources_of.items():
        groups_of.setdefault((frozenset(resources), same_verbs), set()).add(group)
    return [(frozenset(groups), *rest) for rest, groups in groups_of.items()]
