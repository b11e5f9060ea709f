"""Releases as a format. One that a kustomization lists is read as each overlay builds it."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from bot.base.limits import Unreadable
from bot.inputs.context import Claims, Values
from bot.inputs.helm.declared import Declared, inflate
from bot.inputs.kustomize.files import Files
from bot.inputs.kustomize.format import Kustomize
from bot.inputs.kustomize.nodes import Fields, at
from bot.inputs.kustomize.resources import Resource
from bot.inputs.layout import is_fixture
from bot.inputs.releases import argo, flux
from bot.inputs.releases.objects import Surroundings, words_in
from bot.model.rbac import FormatTraits, Install, InstallId
from bot.trees.inputs import manifests
from bot.trees.tree import Tree

_GROUPS = [f"{group}/".encode() for group in (flux.GROUP, flux.SOURCES, argo.GROUP)]


class _Build(NamedTuple):
    """Objects that are applied together: an overlay's, or those of a file that none lists."""

    home: str
    resources: Sequence[Resource]
    files: set[str]


class ChartReleases:
    """An install's root is the file or the kustomization that declares it, then `#` and its name."""

    traits = FormatTraits("chart release", packaged=True, assembled=True, templated=False, foreign=True)

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._files = Files(tree)
        self._declared: dict[str, tuple[str, Declared]] = {}  # by root, each with its home
        self.lines: dict[str, set[int]] = {}  # by file, those that some release is made of

    def discover(self, claims: Claims, ignores: Callable[[str], bool]) -> list[str]:
        free = [
            path for path in manifests(self._tree) if not (path in claims.files or is_fixture(path) or ignores(path))
        ]
        deploying = {path for path in free if self._has(path, _GROUPS)}
        if not deploying:
            return []
        builds = list(self._overlays(deploying, claims, ignores))
        listed = set().union(*(build.files for build in builds))
        for path in free:
            if path not in listed and (path in deploying or self._has(path, [b"ConfigMap"])):
                builds.append(_Build(path, self._files.manifest(path).resources, {path}))
        everything: list[Resource] = []
        for build in builds:
            everything += [one for one in build.resources if one.id.group == flux.SOURCES or one.id.kind == "ConfigMap"]
        for build in builds:
            for resource in build.resources:
                self._add(build, resource, Surroundings(self._files, build.resources, everything))
        return list(self._declared)

    def _has(self, path: str, words: Sequence[bytes]) -> bool:
        try:
            content = self._tree.read(path)
        except Unreadable:
            return False
        if b"\0" in content[:4]:  # UTF-16 or UTF-32
            content = self._tree.text(path).encode()
        return any(word in content for word in words)

    def _overlays(self, deploying: set[str], claims: Claims, ignores: Callable[[str], bool]) -> Iterator[_Build]:
        kustomize = Kustomize(self._tree)
        for root in kustomize.discover(Claims(set(claims.files)), ignores):
            files = kustomize.files(root, Values())
            if not is_fixture(root) and not files.isdisjoint(deploying):
                with suppress(Unreadable):  # Its files are then read as they stand.
                    yield _Build(*kustomize.objects(root), files)

    def _add(self, build: _Build, resource: Resource, around: Surroundings) -> None:
        document = resource.document
        found: list[Declared] = []
        used: list[Fields] = [document]
        if (resource.id.group, resource.id.kind) == (flux.GROUP, "HelmRelease"):
            if at(document, "spec", "chart") or at(document, "spec", "chartRef"):
                release = flux.HelmRelease(document, around)
                found, used = [release.declared], release.used
        elif (resource.id.group, resource.id.kind) == (argo.GROUP, "Application"):
            found = argo.releases_of(document, around)
        for declared in found:
            for word in words_in(list(used)):
                declared.files.add(word.place.path)
                self.lines.setdefault(word.place.path, set()).add(word.place.line)
            declared.files |= build.files
            if resource.damaged:
                declared.skip(document.place, "a patch", "it cannot be applied")
            while f"{build.home}#{declared.key}" in self._declared:
                declared.key += f".{declared.namespace}"
            self._declared[f"{build.home}#{declared.key}"] = build.home, declared

    def files(self, root: str, values: Values) -> set[str]:
        return self._declared[root][1].files if root in self._declared else set()

    @cached_property
    def states(self) -> dict[str, Hashable]:
        """For each root, all that decides what it installs."""
        return {root: declared.state for root, (_, declared) in self._declared.items()}

    def read(self, root: str, values: Values, workloads: bool, changed: Collection[str]) -> Install:
        if root not in self._declared:
            return Install(root, self.traits)
        home, declared = self._declared[root]
        return inflate(self._tree, declared, home, InstallId(root, self.traits), values).install
