"""A chart's files, metadata and subcharts, loaded as Helm loads them."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bot.base import limits, semver
from bot.base.limits import PastLimit, Unreadable
from bot.base.prose import code
from bot.inputs.helm.archive import unpack
from bot.inputs.helm.data import Map
from bot.inputs.helm.patterns import not_ignored
from bot.inputs.helm.values import load_file, load_metadata, scalar_text
from bot.inputs.yaml.documents import without_schemas
from bot.model.charts import ChartRequest, Charts, Fetched, ForeignChart, NotFetched
from bot.model.rbac import Place
from bot.trees.inputs import CHART_FILE
from bot.trees.tree import Tree, decode

_TOO_MANY = f"it has more than the limit of {limits.SUBCHARTS} subcharts"
_SETTINGS = ("values.yaml", "requirements.yaml", "Chart.lock", "requirements.lock", ".helmignore")


@dataclass
class Requirement:
    """One entry of `dependencies`."""

    name: str
    key: str  # its alias, or else its name
    version: str  # the one in the lock file, or else the range
    repository: str
    place: Place  # where that version is written
    declared: Place  # where the entry begins
    condition: str
    tags: list[str]
    imports: list[Any]
    chart: "Chart | None" = None
    absence: str = ""  # why there is no chart. With neither, Helm uses one of another version, as if undeclared.


@dataclass
class Chart:
    name: str
    files: dict[str, str]  # name in the chart, to path in the repository
    metadata: Map
    defaults: Map
    settings: list[str]  # the paths of Chart.yaml, values.yaml and the like
    subcharts: list["Chart"]
    requirements: list[Requirement] | None
    is_fetched: bool = False


class Loader:
    """Loads one top-level chart. What it cannot load goes to `problems`, and the rest is kept."""

    def __init__(self, tree: Tree, charts: Charts) -> None:
        self.tree = tree
        self.fetched: list[ForeignChart] = []  # what the repository itself asks for, be it read or not
        self.unpacked: dict[str, bytes] = {}
        self.problems: list[Unreadable] = []
        self._answers = charts
        self._charts = self._depth = 0

    def text(self, path: str) -> str:
        """Return a file's text, from the tree or from an unpacked subchart."""
        try:
            text = decode(self.unpacked[path]) if path in self.unpacked else self.tree.text(path)
        except Unreadable as error:
            raise Unreadable(str(error), 1, path) from None
        return without_schemas(text)

    def load(self, folder: str) -> Chart:
        """Return the chart in a folder. Its `.helmignore` covers its subcharts, whose own have no effect."""
        files = self.tree.walk(folder)
        ignore_file = files.get(".helmignore")
        try:
            files = not_ignored(files, self.text(ignore_file) if ignore_file else "")
        except Unreadable as error:
            self.problems.append(Unreadable(str(error), error.line, ignore_file))
        return self._chart(folder, files)

    def _chart(self, folder: str, files: dict[str, str]) -> Chart:
        self._charts += 1
        if self._charts > limits.SUBCHARTS:
            raise PastLimit(_TOO_MANY)
        chart_file = min((name for name in files if CHART_FILE.fullmatch(name)), key=len, default="")
        metadata = self._metadata(files, chart_file, required=chart_file == "Chart.yaml")
        metadata.update(self._metadata(files, "requirements.yaml"))  # It wins, whatever the `apiVersion`.
        own = {name: path for name, path in files.items() if not name.startswith("charts/")}
        settings = [files[name] for name in (chart_file, *_SETTINGS) if name in files]
        name = scalar_text(metadata.get("name")) or posixpath.basename(folder) or "chart"
        chart = Chart(name, own, metadata, self._defaults(files), settings, list(self._vendored(folder, files)), None)
        if isinstance(metadata.get("dependencies"), list):
            lock = self._metadata(files, "Chart.lock") or self._metadata(files, "requirements.lock")
            locked, vendored = _entries(lock), {subchart.name for subchart in chart.subcharts}
            if len(_entries(metadata)) > limits.SUBCHARTS:
                raise PastLimit(_TOO_MANY)
            chart.requirements = [
                self._requirement(folder, chart, entry, locked, vendored) for entry in _entries(metadata)
            ]
            chart.subcharts = _without_replaced(chart.subcharts, chart.requirements)
        return chart

    def _requirement(
        self, folder: str, parent: Chart, entry: Map, locked: list[Map], vendored: set[str]
    ) -> Requirement:
        """Return an entry of `dependencies` with its chart: one in `charts/` that is in range, or its source's."""
        name, wanted = scalar_text(entry.get("name")), scalar_text(entry.get("version"))
        pinned = _locked(entry, locked) or entry
        requirement = Requirement(
            name=name,
            key=scalar_text(entry.get("alias")) or name,
            version=scalar_text(pinned.get("version")),
            repository=scalar_text(entry.get("repository")),
            place=_place(pinned, "version"),
            declared=_place(entry, ""),
            condition=scalar_text(entry.get("condition")),
            tags=[scalar_text(tag) for tag in _list(entry.get("tags"))],
            imports=_list(entry.get("import-values")),
        )
        namesakes = [chart for chart in parent.subcharts if chart.name == name and not chart.is_fetched]
        requirement.chart = next((chart for chart in namesakes if _is_in_range(chart, wanted)), None)
        if requirement.chart is None:
            self._from_source(folder, parent, requirement, name in vendored)
        return requirement

    def _from_source(self, folder: str, parent: Chart, requirement: Requirement, is_vendored: bool) -> None:
        """Get the chart as `helm dependency build` would. Failing that, one of another version in `charts/` stands."""
        name, is_local = requirement.name, requirement.repository.startswith("file://")
        found: Chart | NotFetched | None = None
        if is_local and not is_vendored:
            found = self._local(folder, requirement.repository)
        elif requirement.repository and not is_local:
            request = ChartRequest(requirement.repository.rstrip("/"), name, requirement.version)
            found = self.fetch(request, requirement.key, requirement.declared.path, requirement.place)
        what = f"the dependency {code(f'{name} {requirement.version}')}"
        if isinstance(found, Chart):
            requirement.chart = found
            parent.subcharts.append(found)
        elif found and found.tried:
            requirement.absence = f"{what} was not fetched: {found.reason}"
        elif not is_vendored:
            requirement.absence = f"{what} is not in the repository, so any roles in it were not read"
            requirement.absence += f"; {found.reason}" if found else ""

    def _metadata(self, files: dict[str, str], name: str, required: bool = True) -> Map:
        """Return a file's mapping, or an empty one. If a `required` file is there but unreadable, that is a problem."""
        try:
            return load_metadata(files[name], self.text(files[name])) if name in files else Map()
        except Unreadable as error:
            if required:
                self.problems.append(error)
            return Map()

    def _defaults(self, files: dict[str, str]) -> Map:
        path = files.get("values.yaml")
        try:
            return load_file(path, self.text(path)) if path else Map()
        except Unreadable as error:
            self.problems.append(error)
            return Map()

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
                    yield self.load_archive(file, self.unpacked.get(file) or self.tree.read(file))
                elif file is not None and file in self.tree.entries and self.tree.entries[file].link:
                    self.text(file)  # This raises the reason why the link cannot be followed.
                elif "Chart.yaml" in inner or "values.yaml" in inner:
                    yield self._chart(posixpath.join(folder, "charts", top), inner)
            except Unreadable as error:
                self.problems.append(Unreadable(str(error), error.line, error.path or min(inner.values())))

    def load_archive(self, path: str, content: bytes) -> Chart:
        """Return a packaged chart. Its files get paths below that of the archive, and none is ignored."""
        members = unpack(content, limits.ARCHIVE_BYTES - sum(map(len, self.unpacked.values())))
        self.unpacked.update({f"{path}/{name}": content for name, content in members.items()})
        files = {name.partition("/")[2]: f"{path}/{name}" for name in members}
        if "Chart.yaml" not in files:
            raise Unreadable("its top folder has no `Chart.yaml`")
        return self._chart(path, files)

    def fetch(self, request: ChartRequest, key: str, home: str, place: Place) -> Chart | NotFetched:
        """Return the chart that the caller has fetched. Its files get paths below `home`, the file that asks for it."""
        answer: Chart | Fetched | NotFetched
        if self._depth < limits.FETCH_DEPTH:
            answer = self._answers.get(request)
        else:
            answer = NotFetched(f"it lies deeper than the limit of {limits.FETCH_DEPTH} fetched charts")
        version = answer.version if isinstance(answer, Fetched) else request.reference or request.version
        root = f"{home}/{key}-{version}.tgz"
        if isinstance(answer, Fetched):
            self._depth += 1
            try:
                answer = self.load_archive(root, answer.archive)
                answer.is_fetched = True
            except Unreadable as problem:
                answer = NotFetched(str(problem))
            self._depth -= 1
        if not self._depth:
            self.fetched.append(
                ForeignChart(root, key, request.name, version, place, was_read=isinstance(answer, Chart))
            )
        return answer

    def _local(self, folder: str, repository: str) -> Chart | None:
        """Return the chart that a `file://` dependency names."""
        if self._depth or not repository.startswith("file://") or repository.startswith("file:///"):
            return None
        target = self.tree.resolve(posixpath.join(folder, repository.removeprefix("file://")))
        return self.load(target) if target is not None and self.tree.below(target) else None


def _without_replaced(subcharts: list[Chart], requirements: list[Requirement]) -> list[Chart]:
    """`helm dependency build` deletes the versions that it replaces."""
    required = {id(requirement.chart) for requirement in requirements}
    fetched = {one.name for one in requirements if one.chart and one.chart.is_fetched}
    return [chart for chart in subcharts if id(chart) in required or chart.name not in fetched]


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _entries(metadata: Map) -> list[Map]:
    return [entry for entry in _list(metadata.get("dependencies")) if isinstance(entry, Map) and entry]


def _place(entry: Map, field: str) -> Place:
    """Return the line of a field, or the entry's first if it has no such field."""
    key: Any = next((key for key in entry if key == field), next(iter(entry)))
    return Place(*key.spans[0][1].place)


def _locked(entry: Map, locked: list[Map]) -> Map | None:
    """Return the lock file's entry for a dependency. One that is out of range, or from elsewhere, is out of date."""
    wanted = scalar_text(entry.get("version"))
    for other in locked:
        same = other.get("name") == entry.get("name") and _source(other) == _source(entry)
        version = scalar_text(other.get("version"))
        if same and version != wanted and semver.allows(wanted or "*", version):
            return other
    return None


def _source(entry: Map) -> str:
    return scalar_text(entry.get("repository")).rstrip("/")


def _is_in_range(chart: Chart, wanted: str) -> bool:
    """A chart with no valid version gets one when it is packaged, and then fits."""
    version = scalar_text(chart.metadata.get("version"))
    return semver.parse(version) is None or semver.allows(wanted, version)
