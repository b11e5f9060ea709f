"""The kinds of input, and the installs that they find in a tree."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Protocol

from bot.inputs.context import Claims, Values
from bot.inputs.helm.format import Helm
from bot.inputs.helm.package import Package
from bot.inputs.kustomize.format import Kustomize
from bot.inputs.olm import Bundles, Releases
from bot.inputs.plain import Plain
from bot.inputs.releases.format import ChartReleases
from bot.model.rbac import FormatTraits, Install, InstallId
from bot.trees.tree import Tree


class Format(Protocol):
    """One kind of input, in one tree. `discover` is called once, before the others.

    `files` and `read` may be asked about a root that only the other side of a review has.
    """

    traits: FormatTraits

    def discover(self, claims: Claims, ignores: Callable[[str], bool]) -> list[str]:
        """Return the root of each install, and add the files that they use to `claims`."""

    def files(self, root: str, values: Values) -> set[str]:
        """Return every path whose change can change the install. Several installs may share a path."""

    def read(self, root: str, values: Values, workloads: bool, changed: Collection[str]) -> Install:
        """Return the install, which is empty if the tree has none there. What cannot be read is in its `unread`."""


# A format sees the claims of those before it. Plain takes what is left, so it stays last.
FORMATS: list[Callable[[Tree], Format]] = [Package, Helm, ChartReleases, Kustomize, Bundles, Releases, Plain]


class Catalog:
    """The installs of a tree, in every format."""

    def __init__(self, tree: Tree, ignores: Callable[[str], bool] = lambda path: False) -> None:
        self.ids: list[InstallId] = []
        self._formats: dict[FormatTraits, Format] = {}
        claims = Claims()
        for make_format in FORMATS:
            input_format = make_format(tree)
            self._formats[input_format.traits] = input_format
            if isinstance(input_format, Kustomize):
                self.overlays = input_format
            elif isinstance(input_format, ChartReleases):
                self.releases = input_format
            elif type(input_format) is Bundles:
                self.bundles = input_format
            self.ids += [InstallId(root, input_format.traits) for root in input_format.discover(claims, ignores)]

    def files(self, install: InstallId, values: Values) -> set[str]:
        """Return every path whose change can change the install."""
        return self._formats[install.format].files(install.root, values)

    def read(
        self, install: InstallId, values: Values, workloads: bool = True, changed: Collection[str] = ()
    ) -> Install:
        """Return the install. A `changed` file is read even if it does not look like RBAC."""
        found = self._formats[install.format].read(install.root, values, workloads, changed)
        if install.format.assembled:
            return found
        return replace(found, unlisted=frozenset(filter(self.overlays.leaves_out, self.files(install, values))))
