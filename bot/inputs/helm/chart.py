"""A chart with its subcharts and their values, put together as Helm does it."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from bot.base import limits
from bot.base.conditions import ALWAYS, Condition, Switch, both
from bot.base.limits import PastLimit, Unreadable
from bot.base.prose import code
from bot.inputs.helm.archive import unpack
from bot.inputs.helm.data import Map
from bot.inputs.helm.values import load_file, overlay
from bot.inputs.yaml.documents import without_schemas
from bot.model.rbac import Dependency
from bot.trees.inputs import CHART_FILE
from bot.trees.tree import Tree, decode


@dataclass
class Chart:
    name: str
    files: dict[str, str]  # name in the chart, to path in the repository
    metadata: Map
    defaults: Map
    settings: list[str]  # the paths of Chart.yaml and values.yaml
    subcharts: list[tuple["Chart", Map]] = field(default_factory=list)  # each with its entry in `dependencies`


@dataclass
class Part:
    """A chart as one release uses it. Under two aliases, one subchart is two parts."""

    chart: Chart
    name: str
    prefix: str  # as in `parent/charts/name`
    values: Map
    condition: Condition
    active: bool
    settings: list[str]


class Loader:
    """Loads one top-level chart. What it cannot load goes to `problems`, and the rest is kept."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.unpacked: dict[str, bytes] = {}
        self.problems: list[Unreadable] = []
        self.absent: list[tuple[Dependency, Unreadable]] = []  # dependencies that are not in the repository
        self._charts = 0

    def text(self, path: str) -> str:
        """Return a file's text, from the tree or from an unpacked subchart."""
        try:
            text = decode(self.unpacked[path]) if path in self.unpacked else self.tree.text(path)
        except Unreadable as error:
            raise Unreadable(str(error), 1, path) from None
        return without_schemas(text)

    def load(self, folder: str, files: dict[str, str] | None = None) -> Chart:
        """Return the chart in a folder, with its subcharts. A subchart's `files` are already listed."""
        self._charts += 1
        if self._charts > limits.SUBCHARTS:
            raise PastLimit(f"it has more than the limit of {limits.SUBCHARTS} subcharts")
        files = self._not_ignored(self.tree.walk(folder) if files is None else files)
        chart_file = min((name for name in files if CHART_FILE.fullmatch(name)), key=len, default="")
        metadata = self._yaml(files, chart_file, required=chart_file == "Chart.yaml")
        own = {name: path for name, path in files.items() if not name.startswith("charts/")}
        settings = [files[name] for name in (chart_file, "values.yaml", "requirements.yaml") if name in files]
        name = metadata.get("name") or posixpath.basename(folder) or "chart"
        defaults = self._yaml(files, "values.yaml")
        return Chart(str(name), own, metadata, defaults, settings, self._subcharts(folder, files, metadata))

    def _subcharts(self, folder: str, files: dict[str, str], metadata: Map) -> list[tuple[Chart, Map]]:
        """Return each declared dependency with its entry, then the rest of `charts/` with an empty one."""
        vendored = list(self._vendored(folder, files))
        subcharts = []
        for entry in self._dependencies(files, metadata):
            found = next((chart for chart in vendored if chart.name == entry.get("name")), None)
            found = found or self._local(folder, entry)
            if found:
                subcharts.append((found, entry))
        declared = {id(chart) for chart, _ in subcharts}
        return subcharts + [(chart, Map()) for chart in vendored if id(chart) not in declared]

    def _dependencies(self, files: dict[str, str], metadata: Map) -> list[Map]:
        """Return the entries of `dependencies`, which a chart of `apiVersion: v1` keeps in requirements.yaml."""
        entries = metadata.get("dependencies") or self._yaml(files, "requirements.yaml").get("dependencies")
        if not isinstance(entries, list):
            return []
        return [entry for entry in entries if isinstance(entry, Map) and entry]

    def _yaml(self, files: dict[str, str], name: str, required: bool = True) -> Map:
        """Return a file's mapping, or an empty one. If a `required` file is there but unreadable, that is a problem."""
        try:
            return load_file(files[name], self.text(files[name])) if name in files else Map()
        except Unreadable as error:
            if required:
                self.problems.append(error)
            return Map()

    def _not_ignored(self, files: dict[str, str]) -> dict[str, str]:
        lines = self.text(files[".helmignore"]).split("\n") if ".helmignore" in files else []
        patterns = [line.strip() for line in lines if line.strip() and not line.strip().startswith(("#", "!"))]
        if not patterns:
            return files
        return {name: path for name, path in files.items() if not _is_ignored(name, patterns)}

    def _vendored(self, folder: str, files: dict[str, str]) -> Iterator[Chart]:
        """Yield the subcharts under `charts/`, in folders or packaged."""
        groups: dict[str, dict[str, str]] = {}
        for name, path in files.items():
            top, _, rest = name.removeprefix("charts/").partition("/")
            if name.startswith("charts/") and not top.startswith(("_", ".")):
                groups.setdefault(top, {})[rest] = path
        for top, inner in groups.items():
            file = inner.get("")  # It is a file directly under `charts/`, and no folder.
            try:
                if file is not None and top.endswith(".tgz"):
                    yield self.load(file, self._unpack(file))
                elif file is not None and file in self.tree.entries and self.tree.entries[file].link:
                    self.text(file)  # This raises the reason why the link cannot be followed.
                elif "Chart.yaml" in inner or "values.yaml" in inner:
                    yield self.load(posixpath.join(folder, "charts", top), inner)
            except Unreadable as error:
                self.problems.append(Unreadable(str(error), error.line, error.path or min(inner.values())))

    def _unpack(self, path: str) -> dict[str, str]:
        """Return a packaged subchart's files, from name in the chart to a path below that of the archive."""
        room = limits.ARCHIVE_BYTES - sum(map(len, self.unpacked.values()))
        members = unpack(self.unpacked.get(path) or self.tree.read(path), room)
        self.unpacked.update({f"{path}/{name}": content for name, content in members.items()})
        return {name.partition("/")[2]: f"{path}/{name}" for name in members}

    def _local(self, folder: str, entry: Map) -> Chart | None:
        """Return the chart that a `file://` dependency names. Any other is noted as absent."""
        repository = str(entry.get("repository") or "")
        if repository.startswith("file://"):
            target = self.tree.resolve(posixpath.join(folder, repository.removeprefix("file://")))
            if target is not None and not repository.startswith("file:///") and self.tree.below(target):
                return self.load(target)
        spot = next(iter(entry)).spans[0][1]  # type: ignore[attr-defined]
        dependency = Dependency(str(entry.get("name")), str(entry.get("version") or ""))
        what = code(f"{dependency.name} {dependency.version}")
        reason = f"the dependency {what} is not in the repository, so any roles in it were not read"
        self.absent.append((dependency, Unreadable(reason, spot.line, spot.path)))
        return None


def _is_ignored(name: str, patterns: list[str]) -> bool:
    """Whether a pattern of `.helmignore` matches this file, or a folder above it."""
    segments = name.split("/")
    for pattern in patterns:
        deepest = len(segments) - 1 if pattern.endswith("/") else len(segments)  # A final slash means a folder.
        glob = pattern.strip("/")
        if "/" in pattern.rstrip("/"):  # It is a path from the chart's root.
            depth = glob.count("/") + 1
            if depth <= deepest and fnmatchcase("/".join(segments[:depth]), glob):
                return True
        elif any(fnmatchcase(segment, glob) for segment in segments[:deepest]):
            return True
    return False


def parts(chart: Chart, given: Map) -> list[Part]:
    """The chart and every subchart, enabled or not, each with the values in force."""
    top = Part(chart, chart.name, chart.name, overlay(chart.defaults, given, ".Values"), ALWAYS, True, chart.settings)
    return list(_with_subcharts(top, top.values))


def _with_subcharts(parent: Part, top: Map) -> Iterator[Part]:
    yield parent
    for chart, entry in parent.chart.subcharts:
        name = str(entry.get("alias") or chart.name)
        given = parent.values.get(name)
        values = overlay(chart.defaults, given if isinstance(given, dict) else {}, f"{parent.values.path}.{name}")
        values["global"] = overlay(values.get("global"), parent.values.get("global") or {}, ".Values.global")
        parent.values[name] = values
        switch, on = _enabled(entry, parent.values, top)
        condition, settings = both(parent.condition, switch), parent.settings + chart.settings
        part = Part(chart, name, f"{parent.prefix}/charts/{name}", values, condition, parent.active and on, settings)
        yield from _with_subcharts(part, top)
        if on:
            for wanted in entry.get("import-values") or ():
                _import(wanted, values, parent.values)


def _at(values: Any, path: str) -> Any:
    """Return the value at a dotted path, or None."""
    for key in filter(None, path.split(".")):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _enabled(entry: Map, values: Map, top: Map) -> tuple[Condition, bool]:
    """Return a subchart's condition, and whether it holds.

    The first `condition` that names a boolean decides. Failing that, any tag that is on.
    """
    for path in map(str.strip, str(entry.get("condition") or "").split(",")):
        if isinstance(on := _at(values, path), bool):
            return (Switch(f"{values.path}.{path}"),), on
    tags = {tag: on for tag in map(str, entry.get("tags") or ()) if isinstance(on := _at(top, f"tags.{tag}"), bool)}
    chosen = max(tags, key=tags.__getitem__, default=None)
    return ((Switch(f".Values.tags.{chosen}"),), tags[chosen]) if chosen else (ALWAYS, True)


def _import(wanted: Any, child: Map, parent: Map) -> None:
    """Apply one entry of `import-values`. What the parent already sets wins."""
    if isinstance(wanted, dict):
        source, target = wanted.get("child"), wanted.get("parent")
    else:
        source, target = f"exports.{wanted}", ""
    imported = _at(child, str(source))
    if isinstance(imported, dict):
        for key in reversed([key for key in str(target).split(".") if key]):
            imported = {key: imported}
        for key, value in imported.items():
            parent[key] = overlay(value, parent.get(key, value), f"{parent.path}.{key}")
