"""A packaged chart by itself, as someone who installs it has it."""

from collections.abc import Callable, Collection
from dataclasses import replace

from bot.base.limits import Unreadable
from bot.inputs.context import Claims, Values
from bot.inputs.helm.chart import Loader
from bot.inputs.helm.data import Map
from bot.inputs.helm.foreign import left_off
from bot.inputs.helm.install import read_loaded
from bot.inputs.helm.values import scalar_text, with_user_values
from bot.model.charts import ForeignChart
from bot.model.rbac import FormatTraits, Install, InstallId, Place, Unread
from bot.trees.tree import Tree


class Package:
    """A tree whose only file is an archive has one install. Its root is "", so that two versions are a pair."""

    traits = FormatTraits("package", packaged=True, assembled=True, templated=False, foreign=True)

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def discover(self, claims: Claims, ignores: Callable[[str], bool]) -> list[str]:
        paths = self._tree.paths
        return [""] if len(paths) == 1 and paths[0].endswith(".tgz") else []

    def files(self, root: str, values: Values) -> set[str]:
        return set(self._tree.paths)

    def read(self, root: str, values: Values, workloads: bool, changed: Collection[str]) -> Install:
        install_id = InstallId(root, self.traits)
        if not self.discover(Claims(), bool):
            return Install(*install_id)
        (path,) = self._tree.paths
        tree = self._tree.edited({name: content.encode() for name, content in values.files})
        loader = Loader(tree, values.charts)
        try:
            chart = loader.load_archive(path, tree.read(path))
        except Unreadable as problem:
            return Install(*install_id, unread=(Unread(Place(path, 1), str(problem), frozenset({path})),))
        install = read_loaded(loader, chart, install_id, with_user_values(Map(), values), values)
        package = ForeignChart(path, "", chart.name, scalar_text(chart.metadata.get("version")), None)
        package = replace(package, left_off=left_off(install, path))
        unread = tuple(replace(entry, inputs=entry.inputs | {path}) for entry in install.unread)
        return replace(install, foreign=(package,), unread=unread)
