"""Which controller a request serves, and which kind owns the objects that it creates."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.model.comparison import Comparison
from bot.model.kinds import Kind, builtin_kinds
from bot.model.needs import Need, Relation
from bot.model.purpose import Purpose
from bot.trees.tree import Tree

_START_UP = ("main", "init")


class Resource(NamedTuple):
    group: str | None
    name: str

    @classmethod
    def of(cls, need: Need) -> "Resource":
        """A subresource counts as its resource."""
        return cls(need.group, str(need.resource).partition("/")[0])


class Controllers:
    """A controller is known by the resource that it reconciles."""

    def __init__(self, needs: Iterable[Need], kinds: Iterable[Kind] = (), tree: Tree | None = None) -> None:
        self._tree = tree
        self._words: dict[str, set[str]] = {}  # by file
        needs = sorted(set(needs), key=lambda need: (need.site, str(need.resource)))
        self._kinds = {Resource(kind.group, kind.resource): kind for kind in (*builtin_kinds(), *kinds)}
        self._setups = [need for need in needs if need.relation is Relation.RECONCILED] or self._by_status(needs)
        self._by_file = grouped(self._setups, lambda need: need.site.path)
        self._owned = grouped((need for need in needs if need.relation is Relation.OWNED), Resource.of)
        self._creations = grouped((need for need in needs if need.verb == "create"), lambda need: need.site)
        references = (need for need in needs if need.purpose is Purpose.BLOCKING_OWNER_REFERENCE)
        self._references = grouped(references, lambda need: (need.site.path, need.function))

    @classmethod
    def of(cls, comparisons: Iterable[Comparison], kinds: Iterable[Kind], tree: Tree) -> "Controllers":
        needs: list[Need] = []
        for comparison in comparisons:
            for verdict in comparison.usage.verdicts.values():
                needs += verdict.needs
        return cls(needs, kinds, tree)

    @staticmethod
    def _by_status(needs: Sequence[Need]) -> list[Need]:
        """With no framework to declare it, a controller is the code that writes the status of a watched custom kind."""
        watched = {Resource.of(need) for need in needs if need.verb == "watch"}
        watched -= {Resource(kind.group, kind.resource) for kind in builtin_kinds()}
        writes = [need for need in needs if need.verb in ("update", "patch") and not need.optional]
        return [need for need in writes if str(need.resource).endswith("/status") and Resource.of(need) in watched]

    def kind(self, resource: Resource) -> Kind | None:
        return self._kinds.get(resource)

    def reconciles(self, resource: Resource) -> bool:
        return any(Resource.of(setup) == resource for setup in self._setups)

    def served_by(self, need: Need) -> list[Resource]:
        """Return the controller that a watch is set up for, or in whose code a call lies."""
        if need.purpose is Purpose.CONTROLLER_WATCH:
            beside = [one for one in self._by_file.get(need.site.path, ()) if one.function == need.function]
            above = [one for one in beside if one.site.line <= need.site.line] or beside[:1]
            if above:
                return _resources(one for one in above if one.site.line == above[-1].site.line)
        return [] if need.function in _START_UP else self.at(need.site.path)

    def at(self, path: str) -> list[Resource]:
        """Return the controller that is set up in this file, or else in the nearest folder, if it is the only one.

        Of several in a folder, it is the one whose kind the file names.
        """
        found = _resources(self._by_file.get(path, ()))
        folder = path
        while not found and (folder := posixpath.dirname(folder)):
            found = _resources(one for one in self._setups if posixpath.dirname(one.site.path) == folder)
        if len(found) > 1 and path not in self._by_file:
            found = self._named_in(path, found)
        return found if len(found) == 1 else []

    def _named_in(self, path: str, resources: Sequence[Resource]) -> list[Resource]:
        """Any controller's code may name one of Kubernetes' own kinds, so those say nothing."""
        if path not in self._words:
            self._words[path] = set(re.findall(r"\w+", self._tree.text(path))) if self._tree else set()
        named = [one for one in resources if (kind := self.kind(one)) and kind.kind in self._words[path]]
        return [] if any(self.kind(one) in builtin_kinds() for one in named) else named

    def is_in_shared_helper(self, creation: Need) -> bool:
        """Return whether the call creates several kinds, as one does that is handed its object."""
        return len(_resources(self._creations.get(creation.site, ()))) > 1

    def owners(self, resource: Resource, creations: Iterable[Need]) -> list[Resource]:
        """Return the kinds that own objects of this resource, or whose controllers create them."""
        found: list[Resource] = []
        for watch in self._owned.get(resource, ()):
            found += self.served_by(watch)
        for need in creations:
            found += _resources(self._references.get((need.site.path, need.function), ())) or self.served_by(need)
        return [owner for owner in dict.fromkeys(found) if owner != resource and self.kind(owner)]


def _resources(needs: Iterable[Need]) -> list[Resource]:
    return list(dict.fromkeys(map(Resource.of, needs)))
