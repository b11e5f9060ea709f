"""Whether a pull request needs a review at all, found out with as few requests as will do."""

import asyncio
from collections.abc import Collection, Mapping

from bot.base import limits
from bot.github.trees import Trees
from bot.review import relevance
from bot.settings.policy import Settings
from bot.trees.tree import Tree


async def can_affect_access(
    trees: Trees, sides: Mapping[str, Tree], changed: Collection[str], settings: Settings
) -> bool:
    """`sides` are the outlines of the head and the base, by commit. Each step fetches more than the one before."""
    inputs = {}
    for commit, tree in sides.items():
        inputs[commit] = paths = await asyncio.to_thread(relevance.changed_inputs, changed, tree)
        if not paths:
            continue
        if await asyncio.to_thread(relevance.counts_by_its_place, paths, tree, settings):
            return True
    for commit, tree in sides.items():
        paths = {path for path in inputs[commit] if not settings.ignores(path)}
        if any(tree.entries[path].size > limits.FILE_BYTES for path in paths):
            return True
        above = relevance.kustomizations_above(paths, tree)
        await trees.load(commit, tree, paths | above)
        if await asyncio.to_thread(relevance.counts_by_its_content, paths, tree):
            return True
        if values := await asyncio.to_thread(relevance.may_be_values, paths, tree):
            whole = await trees.whole(commit, settings)
            if await asyncio.to_thread(relevance.is_named_as_values, values, whole):
                return True
    return False
