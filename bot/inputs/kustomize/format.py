"""Kustomize as a format. Each kustomization that no other includes is an install."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from bot.base.limits import PastLimit
from bot.inputs.context import Claims, Values
from bot.inputs.kustomize.files import Files
from bot.inputs.kustomize.resources import Resource
from bot.inputs.layout import is_fixture, manifest_root
from bot.inputs.objects.read import Reader
from bot.model.rbac import FormatTraits, Install, InstallId
from bot.trees.inputs import KUSTOMIZATIONS, VENDORED
from bot.trees.tree import Tree

if TYPE_CHECKING:  # These are imported only for a tree that has a kustomization.
    from bot.inputs.kustomize.build import Builder
    from bot.inputs.kustomize.install import ModelReader
    from bot.inputs.kustomize.kustomization import Kustomization


class Kustomize:
    traits = FormatTraits("kustomize", packaged=False, assembled=True, templated=False, layered=True)

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._files = Files(tree)
        self._kustomization = cache(self._load)
        self._manifest_root = cache(lambda path: manifest_root(tree, path))
        self._folders: set[str] = set()
        self.listed: set[str] = set()  # the files that some install is built from

    def _load(self, folder: str) -> Kustomization | None:
        from bot.inputs.kustomize.kustomization import load

        return load(self._files, folder)

    @cached_property
    def _builder(self) -> Builder:
        from bot.inputs.kustomize.build import Builder

        return Builder(self._files, self._kustomization)

    @cached_property
    def _models(self) -> ModelReader:
        from bot.inputs.kustomize.install import ModelReader

        return ModelReader(self._files)

    def discover(self, claims: Claims, ignores: Callable[[str], bool]) -> list[str]:
        for path in self._tree.paths:
            folder, name = posixpath.split(path)
            if name in KUSTOMIZATIONS and not (path in claims.files or VENDORED.search(path) or ignores(path)):
                self._folders.add(folder)
        roots = self._roots()
        for root in roots:
            # What only a test builds is not checked there, so it must be reviewed as a plain manifest.
            files = self.files(root, Values())
            self.listed.update(filter(_in_fixture, files) if is_fixture(root) else files)
        claims.files |= self.listed
        return roots

    def _roots(self) -> list[str]:
        """Return the kustomizations that no other includes. A test that includes one does not stand in for it."""
        included: set[str] = set()
        candidates = []
        for folder in sorted(self._folders):
            own = self._kustomization(folder)
            if own is None:
                continue
            inner = [*own.folders, *own.plugin_folders]
            included.update(filter(is_fixture, inner) if is_fixture(folder) else inner)
            if not own.is_component:
                candidates.append(folder)
        roots = [folder for folder in candidates if folder not in included]
        # No install reaches the members of a cycle, or what only an unused component includes.
        reached = set(self._closure([root for root in roots if not is_fixture(root)]))
        reached.update(filter(is_fixture, self._closure(roots)))
        for folder in candidates:
            if folder not in reached:
                roots.append(folder)
                reached.update(self._closure([folder]))
        return roots

    def _closure(self, roots: list[str]) -> dict[str, Kustomization | None]:
        """Return these kustomizations and all that they include, by folder."""
        found: dict[str, Kustomization | None] = {}
        todo = list(roots)
        while todo:
            folder = todo.pop()
            if folder not in found:
                found[folder] = own = self._kustomization(folder)
                todo += own.folders if own else ()
                found.update(dict.fromkeys(set(own.plugin_folders if own else ()) - found.keys()))
        return found

    def files(self, root: str, values: Values) -> set[str]:
        from bot.inputs.kustomize.kustomization import paths_in

        files = set(paths_in(root))
        for own in filter(None, self._closure([root]).values()):
            files |= own.files
        return files

    def builds(self, folder: str) -> bool:
        """Return whether `kustomize build` takes the folder, be it an install or a base."""
        own = self._kustomization(folder) if folder in self._folders else None
        return own is not None and not own.is_component

    def is_broken(self, root: str) -> bool:
        """Return whether one of the install's kustomizations cannot be read, so that what it lists is not known."""
        return any(own and own.unread for own in self._closure([root]).values())

    def leaves_out(self, path: str) -> bool:
        """Return whether the file lies in or below a kustomization's folder, and no install lists it."""
        folder = posixpath.dirname(path)
        while folder and folder not in self._folders:
            folder = posixpath.dirname(folder)
        is_near = folder in self._folders and (bool(folder) or "/" not in path)  # All lies below the top folder.
        return is_near and path not in self.listed

    def read(self, root: str, values: Values, workloads: bool, changed: Collection[str]) -> Install:
        install_id = InstallId(root, self.traits)
        parts = [own for own in self._closure([root]).values() if own]
        if not parts:
            return Install(*install_id)
        files = self.files(root, values)
        reader = Reader(self._files.text, None)
        self._files.values = values
        if any(own.incomplete or own.has_charts for own in parts) or any(map(self._files.is_about_access, files)):
            reader = self._built(self._builder, root, workloads)
        for own in parts:
            reader.not_checked += own.not_checked
            for problem in own.unread:
                reader.refuse(own.path, problem)
        roots = {path: self._manifest_root(path) for path in files}
        return _with_root_as_input(replace(reader.install(install_id), manifest_roots=roots))

    def objects(self, root: str) -> tuple[str, list[Resource]]:
        """Return the path of an install's kustomization, and all that it builds. Raises `PastLimit`."""
        own = self._kustomization(root)
        return own.path if own else root, self._builder.build(root).resources

    def _built(self, builder: Builder, root: str, workloads: bool) -> Reader:
        try:
            state = builder.build(root)
            reader = self._models.read(state, workloads)
        except PastLimit as problem:
            reader = Reader(self._files.text, None)
            own = self._kustomization(root)
            reader.refuse(own.path if own else root, problem, self.files(root, Values()))
            return reader
        for unread in state.unread:
            reader.refuse(unread.path or root, unread)
        reader.not_checked += state.not_checked
        reader.foreign += state.foreign
        return reader

    def foundation(self, root: str, later: Kustomize) -> Install:
        """Return what an overlay that only `later` has would have installed here, had it only named things.

        A new overlay is compared with this, so that it answers for its patches and not for the rules of its base.
        """
        from bot.inputs.kustomize.build import Builder
        from bot.inputs.kustomize.kustomization import Kustomization
        from bot.inputs.kustomize.transformers import Affix, Namespace

        parts = later._closure([root])
        old_parts = [own for own in self._closure(list(parts)).values() if own]

        def was_installed(path: str) -> bool:
            """A plain manifest was, unless it is now added to a kustomization that was there without it."""
            is_plain = path in self._tree.entries and not old_parts and not self.leaves_out(path)
            return (path in self.listed or is_plain) and (is_fixture(root) or not _in_fixture(path))

        @cache
        def kustomization(folder: str) -> Kustomization | None:
            if own := self._kustomization(folder):
                return own if is_fixture(root) or not is_fixture(folder) else None
            new = later._kustomization(folder)
            if new is None:
                return None
            resources = [entry for entry in new.resources if entry.is_folder or was_installed(entry.path)]
            # An overlay that moves a role into `kube-system` does more than name it.
            steps = [step for step in new.steps if isinstance(step, Affix | Namespace)]
            naming = [step for step in steps if not (isinstance(step, Namespace) and step.name == "kube-system")]
            return Kustomization(new.path, resources=resources, steps=list(naming))

        install_id = InstallId(root, self.traits)
        install = self._built(Builder(self._files, kustomization), root, workloads=True).install(install_id)
        not_checked = list(install.not_checked)
        for own in old_parts:
            not_checked += own.not_checked
        return replace(install, not_checked=tuple(not_checked))


def _with_root_as_input(install: Install) -> Install:
    """An audit of an overlay's folder names all that the overlay lacks, wherever that lies."""
    unread = tuple(replace(entry, inputs=entry.inputs | {install.root}) for entry in install.unread)
    not_checked = tuple(replace(entry, inputs=entry.inputs | {install.root}) for entry in install.not_checked)
    return replace(install, unread=unread, not_checked=not_checked)


def _in_fixture(path: str) -> bool:
    return is_fixture(posixpath.dirname(path))
