"""Helm charts as a format: where they are, which files they use, and the values that they are read with."""

import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import replace

from bot.base.limits import Unreadable
from bot.inputs.context import Claims, Values
from bot.inputs.helm.data import Map
from bot.inputs.helm.install import read_chart
from bot.inputs.helm.values import layer, load_file, with_user_values
from bot.model.rbac import FormatTraits, Install, InstallId, Place, Release, Unread
from bot.model.results import reused
from bot.trees.inputs import CHART_FILE, chart_folders
from bot.trees.tree import Tree

_LOCAL_DEPENDENCY = re.compile(r"file://([^\s\"',}]+)")


class Helm:
    """Each top-level chart is an install, with its subcharts."""

    traits = FormatTraits("helm", packaged=True, assembled=True, templated=True)

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._charts = chart_folders(tree)
        self._top_level = sorted(folder for folder in self._charts if not self._is_subchart(folder))

    def discover(self, claims: Claims, ignores: Callable[[str], bool]) -> list[str]:
        for chart in self._charts:
            templates = posixpath.join(chart, "templates")
            claims.files.update(self._tree.below(templates))
            claims.if_templated.update(self._linked_from(templates))
            for path in self._tree.below(chart):
                folder, name = posixpath.split(path)
                if folder == chart and name.startswith(("values", "Chart")):
                    claims.files.add(path)
        return [chart for chart in self._top_level if not (chart and ignores(chart))]

    def files(self, root: str, values: Values) -> set[str]:
        found = set(self._values_files(root, values))
        folders = [root]
        for folder in folders:  # The list grows as local dependencies are found.
            found.update(self._tree.below(folder))
            try:
                files = self._tree.walk(folder)
                dependencies = self._local_dependencies(folder, files)
            except Unreadable:
                continue
            found.update(files.values())
            folders += dependencies.difference(folders)
        return found

    def read(self, root: str, values: Values, workloads: bool, changed: Collection[str]) -> Install:
        if root not in self._top_level:
            return Install(root, self.traits)
        if values.charts.answers is not None:  # What was fetched is no file of the tree.
            return self._read(root, values, workloads, changed)
        files = self.files(root, values)
        told = root, values, workloads, sorted(files.intersection(changed))
        fingerprint = self._tree.fingerprint(files)
        return reused(values.cache, "chart", fingerprint, told, lambda: self._read(root, values, workloads, changed))

    def _read(self, root: str, values: Values, workloads: bool, changed: Collection[str]) -> Install:
        given, unread = self._given_values(root, values)
        tree = self._tree
        if values.files:  # A rule that comes from one of them is explained by the comments there.
            tree = tree.edited({name: content.encode() for name, content in values.files})
        install = read_chart(tree, InstallId(root, self.traits), given, values, workloads, changed)
        return replace(install, unread=(*install.unread, *unread), release=Release(values.release, values.namespace))

    def _is_subchart(self, folder: str) -> bool:
        parent, name = posixpath.split(posixpath.dirname(folder))
        return name == "charts" and parent in self._charts

    def _linked_from(self, folder: str) -> set[str]:
        """Return the files that the folder, or a link below it, leads to."""
        found: set[str] = set()
        for path in (folder, *self._tree.below(folder)):
            entry = self._tree.entries.get(path)
            if entry and entry.link and (target := self._tree.resolve(path)):
                found.update([target], self._tree.below(target))
        return found

    def _local_dependencies(self, folder: str, files: dict[str, str]) -> set[str]:
        """Return the folders that the chart, or one of its subcharts, names as `file://` repositories."""
        found = set()
        for name, path in files.items():
            chart, last = posixpath.split(name)
            if path in self._tree.entries and (CHART_FILE.fullmatch(last) or last == "requirements.yaml"):
                for relative in _LOCAL_DEPENDENCY.findall(self._tree.text(path)):
                    found.add(self._tree.resolve(posixpath.join(folder, chart, relative)))
        return {real for real in found if real is not None}

    def _values_files(self, root: str, values: Values) -> list[str]:
        """Return the settings' files for this chart. One serves the chart that holds it, or all if none does."""
        found = []
        for path in values.repository_files:
            holders = [chart for chart in self._top_level if path.startswith(f"{chart}/".lstrip("/"))]
            if not holders or holders[-1] == root:
                found.append(path)
        return list(dict.fromkeys(found))

    def _given_values(self, root: str, values: Values) -> tuple[Map, list[Unread]]:
        """Return the user's values, layered in Helm's order, and the settings' files that could not be read."""
        given, unread = Map(), []
        for path in self._values_files(root, values):
            try:
                given = layer(given, load_file(path, self._tree.text(path)))
            except Unreadable as problem:
                unread.append(Unread(Place(path, problem.line), str(problem), frozenset({path})))
        return with_user_values(given, values), unread
