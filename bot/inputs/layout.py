"""The installs of a tree: each top-level chart, and each tree of plain manifests."""

import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from bot.base.limits import Unreadable
from bot.inputs.helm.data import Map
from bot.inputs.helm.install import read_chart
from bot.inputs.helm.values import assign, layer, load_file
from bot.inputs.objects.read import Reader
from bot.inputs.yaml.documents import read_documents, without_schemas
from bot.inputs.yaml.merged import Merger, Slot
from bot.inputs.yaml.traced import Spot, of_file
from bot.model.rbac import Install, Place, Ref, Unread
from bot.trees.inputs import MANIFEST, VENDORED, chart_folders
from bot.trees.tree import Tree

RELEASED = re.compile(r"\d+\.\d+\.\d+[^/]*$")  # A file named after a version is a whole install.
_FIXTURE = re.compile(r"(?:^|/)(?:tests?|testdata|test-data|e2e|e2e-tests?|fixtures?|__\w+__|\w+[-_]tests)/")
_MAY_MATTER = re.compile(r"Role|verbs|roleRef|ServiceAccount")
_PATCH_STEP = re.compile(r"""\bop["']?: *["']?(?:add|replace)\b""")
_RBAC_PATCH = re.compile(r"""path["']?: *["']?/(?:rules|subjects|roleRef)(?:/[\w/-]*)?["']?,?$""", re.MULTILINE)
_LOCAL_DEPENDENCY = re.compile(r"file://([^\s\"',}]+)")
_PARTS_OF_AN_INSTALL = frozenset({"rbac", "roles", "manager", "crds", "crd"})
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml")


@dataclass(frozen=True)
class Values:
    """What Helm is given besides the chart."""

    repository_files: tuple[str, ...] = ()  # paths in the tree, from the settings
    files: tuple[tuple[str, str], ...] = ()  # name and content
    sets: tuple[str, ...] = ()
    api_versions: tuple[str, ...] = ()


Root = tuple[str, bool]
"""An install's folder, and whether it is a chart."""


def is_fixture(root: Root) -> bool:
    return bool(_FIXTURE.search(root[0] + "/"))


def runs_this_source(root: Root) -> bool:
    """A fixture runs nothing, and a release that is kept by its version runs older code."""
    return not is_fixture(root) and (root[1] or not (RELEASED.search(root[0]) and MANIFEST.search(root[0])))


class Layout:
    """Which install each file of a tree belongs to."""

    def __init__(self, tree: Tree, ignores: Callable[[str], bool] = lambda path: False) -> None:
        self.tree, self.ignores = tree, ignores
        self.all_charts = chart_folders(tree)

    @cached_property
    def charts(self) -> list[str]:
        def nested(folder: str) -> bool:
            parent, name = posixpath.split(posixpath.dirname(folder))
            return name == "charts" and parent in self.all_charts

        return sorted(folder for folder in self.all_charts if not nested(folder))

    @cached_property
    def manifests(self) -> dict[str, list[str]]:
        templates = {path for chart in self.all_charts for path in self.tree.below(posixpath.join(chart, "templates"))}
        found: dict[str, list[str]] = {}
        for path in self.tree.paths:
            folder, name = posixpath.split(path)
            if not MANIFEST.search(name) or path in templates or VENDORED.search(path) or self.ignores(path):
                continue
            if not (folder in self.all_charts and name.startswith(("values", "Chart"))):
                root = path if RELEASED.search(name) and not _FIXTURE.search(path) else self._root(folder)
                found.setdefault(root, []).append(path)
        return found

    @cached_property
    def _linked_templates(self) -> set[str]:
        """Files outside a chart that it links to as templates."""
        folders = (posixpath.join(chart, "templates") for chart in self.all_charts)
        links = (path for folder in folders for path in (folder, *self.tree.below(folder)) if path in self.tree.entries)
        targets = {self.tree.resolve(path) for path in links if self.tree.entries[path].link}
        return {path for target in targets if target for path in (target, *self.tree.below(target))}

    def _root(self, folder: str) -> str:
        names = folder.split("/")
        if fixture := _FIXTURE.search(folder + "/"):
            return folder if folder.count("/") > 1 else folder[: fixture.end() - 1]
        if "config" in names:
            return "/".join(names[: names.index("config") + 1])
        while folder:
            parent, name = posixpath.split(folder)
            kustomized = any(posixpath.join(parent, file) in self.tree.entries for file in _KUSTOMIZATIONS)
            if not (kustomized or name in _PARTS_OF_AN_INSTALL):
                break
            folder = parent
        return folder

    @property
    def roots(self) -> list[Root]:
        return [*((chart, True) for chart in self.charts), *((root, False) for root in self.manifests)]

    def files(self, root: Root, values: Values) -> set[str]:
        """Every path whose change can change the install."""
        folder, chart = root
        if not chart:
            paths = self.manifests.get(folder, [])
            return {*paths, *(self.tree.resolve(path) or path for path in paths if self.tree.entries[path].link)}
        found, folders = set(self._values_files(folder, values)), [folder]
        for current in folders:
            found.update(self.tree.below(current))
            try:
                files = self.tree.walk(current)
                described = [
                    self.tree.text(files[name]) for name in ("Chart.yaml", "requirements.yaml") if name in files
                ]
            except Unreadable:
                continue
            found.update(files.values())
            targets = (posixpath.join(current, path) for path in _LOCAL_DEPENDENCY.findall("\n".join(described)))
            folders += [real for real in {*map(self.tree.resolve, targets)} if real is not None and real not in folders]
        return found

    def _values_files(self, folder: str, values: Values) -> list[str]:
        """A values file serves the chart whose folder holds it, or every chart if none does."""
        holders = {
            path: [c for c in self.charts if path.startswith(f"{c}/".lstrip("/"))] for path in values.repository_files
        }
        return [path for path, charts in holders.items() if not charts or folder == charts[-1]]

    def read(self, root: Root, values: Values, workloads: bool = True, changed: Collection[str] = ()) -> Install:
        folder, chart = root
        if not chart:
            return self._read_manifests(folder, workloads)
        if folder not in self.charts:
            return Install(folder, chart)
        given, unread = Map(), []
        for path in self._values_files(folder, values):
            try:
                given = layer(given, load_file(path, self.tree.text(path)))
            except Unreadable as problem:
                unread.append(Unread(Place(path, problem.line), str(problem), frozenset({path})))
        for name, content in values.files:
            given = layer(given, load_file(name, content))
        for expression in values.sets:
            assign(given, expression)
        tree = (
            self.tree.edited({name: content.encode() for name, content in values.files}) if values.files else self.tree
        )
        install = read_chart(tree, folder, given, values.api_versions, workloads, changed)
        return replace(install, unread=(*install.unread, *unread))

    def _read_manifests(self, folder: str, workloads: bool) -> Install:
        source = lru_cache(maxsize=1)(lambda path: without_schemas(self.tree.text(path)))
        reader = Reader(source, None)
        for path in dict.fromkeys(self.tree.resolve(path) or path for path in self.manifests.get(folder, ())):
            try:
                content = source(path)
            except Unreadable as problem:
                reader.refuse(path, problem)
                continue
            if "{{" in content and path in self._linked_templates:
                continue
            if _PATCH_STEP.search(content) and (patch := _RBAC_PATCH.search(content)):
                line = content.count("\n", 0, patch.start()) + 1
                reader.refuse(
                    path, Unreadable("this JSON patch edits a role or a binding, and patches are not applied", line)
                )
            if ("kind" in content or "rbac.authorization" in content) and (
                _MAY_MATTER.search(content) or (workloads and "containers" in content)
            ):
                documents = Slot(Spot(path, 1))
                text = of_file(path, content)
                for rbac, found in read_documents(text, Merger(documents, 0, active=True), workloads, None):
                    (reader.refuse if rbac else reader.lose_workload)(path, found)
                reader.read(path, documents)
        return _in_one_namespace(reader.install(folder, chart=False))


def _in_one_namespace(install: Install) -> Install:
    """Plain manifests leave the namespace to kustomize or kubectl, so an account may be named with and without it."""
    accounts = [
        *(binding.subject for binding in install.bindings if binding.subject.kind == "ServiceAccount"),
        *(account.ref for account in install.accounts),
        *(workload.account for workload in install.workloads if workload.account),
    ]
    known = {ref.name: ref for ref in reversed(accounts) if ref.namespace}

    def placed(ref: Ref) -> Ref:
        return ref if ref.namespace or ref.kind != "ServiceAccount" else known.get(ref.name, ref)

    return replace(
        install,
        bindings=tuple(replace(binding, subject=placed(binding.subject)) for binding in install.bindings),
        accounts=tuple(replace(account, ref=placed(account.ref)) for account in install.accounts),
        workloads=tuple(replace(load, account=load.account and placed(load.account)) for load in install.workloads),
    )
