"""Operator Lifecycle Manager's bundles: a ClusterServiceVersion, with the manifests beside it.

A catalogue keeps a bundle for each version. Only the newest can run the source in the tree; the others are releases.
"""

import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.base.limits import Unreadable
from bot.base.memo import memoized
from bot.inputs.context import Claims, Values
from bot.inputs.layout import BUNDLE, OLDER_BUNDLE, is_fixture, manifest_root
from bot.inputs.plain import Plain
from bot.model.rbac import Install
from bot.trees.inputs import manifests
from bot.trees.tree import Tree

# A ClusterServiceVersion is mostly descriptions and an icon, so these few fields are picked out by pattern.
_KIND = re.compile(r"""^["']?kind["']?: *["']?ClusterServiceVersion\b""", re.MULTILINE)
_NAME = re.compile(r"""^ {1,4}name: *["']?([\w-]+)\.v?(\d{1,9})\.(\d{1,9})\.(\d{1,9})(-?)""", re.MULTILINE)
_LIKELY_NAME = re.compile(r"clusterserviceversion|csv", re.IGNORECASE)
_DEPLOYMENTS = re.compile(r"^ +deployments:(?! *(?:null|\[\]))", re.MULTILINE)


class _Bundle(NamedTuple):
    path: str
    package: str
    version: tuple[int, int, int, bool]  # The last is False for a pre-release.

    @property
    def is_filed_by_version(self) -> bool:
        return "{}.{}.{}".format(*self.version) in self.path


class Bundles(Plain):
    """The bundles that are current."""

    traits = BUNDLE

    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        self._bundles: dict[str, _Bundle] = {}  # by root, current or not

    def discover(self, claims: Claims, ignores: Callable[[str], bool]) -> list[str]:
        free = [path for path in manifests(self._tree) if path not in claims.files and not ignores(path)]
        bundles = [bundle for path in free if (bundle := _bundle_finder(self._tree)(path))]
        beside = grouped(free, posixpath.dirname) if bundles else {}
        for folder, in_folder in grouped(bundles, lambda bundle: posixpath.dirname(bundle.path)).items():
            for bundle in in_folder:
                root = folder if len(in_folder) == 1 else bundle.path
                self._bundles[root] = bundle
                self._manifests[root] = beside[folder] if len(in_folder) == 1 else [bundle.path]
        roots = self._own_roots()
        for root in roots:
            claims.files.update(self._manifests[root])
        return roots

    def _own_roots(self) -> list[str]:
        current = []
        for roots in grouped(self._bundles, lambda root: self._bundles[root].package).values():
            # A bundle whose path has no version is written anew for each release, whatever version it holds today.
            kept_up = [root for root in roots if not self._bundles[root].is_filed_by_version]
            newest = max(self._bundles[root].version for root in kept_up or roots)
            current += [root for root in kept_up or roots if self._bundles[root].version == newest]
        return current

    def read(self, root: str, values: Values, workloads: bool, changed: Collection[str]) -> Install:
        roots = {path: manifest_root(self._tree, path) for path in self._manifests.get(root, ())}
        return replace(super().read(root, values, workloads, changed), manifest_roots=roots)

    def predecessor(self, root: str, later: "Bundles") -> str | None:
        """Return the root of the version here that a bundle follows, if only `later` has that bundle."""
        new = later._bundles.get(root)
        if new is None or root in self._bundles:
            return None
        older = {key: one for key, one in self._bundles.items() if one.package == new.package}
        versions = {key: one.version for key, one in older.items() if one.version < new.version}
        return max(versions, key=versions.__getitem__, default=None)


class Releases(Bundles):
    """The bundles that `Bundles` left."""

    traits = OLDER_BUNDLE

    def _own_roots(self) -> list[str]:
        return list(self._bundles)


@memoized
def _bundle_finder(tree: Tree) -> Callable[[str], _Bundle | None]:
    """Both formats search the same files."""
    return cache(partial(_bundle, tree))


def _bundle(tree: Tree, path: str) -> _Bundle | None:
    # Tests hold thousands of manifests, which a caller may have to fetch one by one.
    if is_fixture(path) and not _LIKELY_NAME.search(path):
        return None
    try:
        text = tree.text(path) if b"ClusterServiceVersion" in tree.read(path) else ""
    except Unreadable:
        return None
    name = _NAME.search(text) if _KIND.search(text) and _DEPLOYMENTS.search(text) else None
    return _Bundle(path, name[1], (int(name[2]), int(name[3]), int(name[4]), not name[5])) if name else None
