"""Few rules that grant exactly some combinations of group, resource and verb."""

from collections.abc import Collection, Hashable
from typing import TypeVar

from bot.base.grouping import grouped

K = TypeVar("K", bound=Hashable)


def parts_of(kept: Collection[tuple[K, ...]]) -> list[tuple[frozenset[K], ...]]:
    """Resources that keep the same verbs share a rule, and so do groups that keep the same of both."""
    verbs = {pair: frozenset(c[2] for c in cells) for pair, cells in grouped(kept, lambda c: (c[0], c[1])).items()}
    alike = grouped(verbs, lambda pair: (pair[0], verbs[pair]))
    resources = {key: frozenset(resource for _, resource in pairs) for key, pairs in alike.items()}
    merged = grouped(resources, lambda key: (resources[key], key[1]))
    return [(frozenset(group for group, _ in keys), *rest) for rest, keys in merged.items()]
