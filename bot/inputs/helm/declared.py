"""A release of another project's chart, as Flux, Argo CD or a kustomization declares it."""

import json
import posixpath
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from bot.base.limits import Unreadable
from bot.base.prose import code
from bot.inputs.context import Values
from bot.inputs.helm.chart import Chart, Loader
from bot.inputs.helm.data import Map
from bot.inputs.helm.foreign import as_rendered, given_values
from bot.inputs.helm.install import read_loaded
from bot.inputs.helm.values import assign, layers, load_file
from bot.inputs.yaml.traced import Text
from bot.model.charts import ChartRequest, ForeignChart, NotFetched
from bot.model.rbac import GivenValue, Install, InstallId, NotChecked, Place, Unread
from bot.trees.tree import Tree


class ChartFile(NamedTuple):
    """A values file inside the chart."""

    name: str
    place: Place
    optional: bool = False


class Assignment(NamedTuple):
    """One value, as `--set` gives it, or `--set-string`."""

    name: str
    value: str
    place: Place
    as_string: bool = False


@dataclass
class Declared:
    what: str  # as in "the Flux `HelmRelease` `demo`"
    key: str  # tells it from the others of its file
    place: Place  # of the version
    release: str
    namespace: str
    source: ChartRequest | str | NotFetched  # or a folder of the repository, or why there is no chart to ask for
    defaults: list[ChartFile] = field(default_factory=list)  # in place of the chart's `values.yaml`
    values: list[Map | ChartFile] = field(default_factory=list)  # the last is on top
    assignments: list[Assignment] = field(default_factory=list)
    api_versions: list[str] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    unread: list[Unreadable] = field(default_factory=list)
    unjudged: list[Any] = field(default_factory=list)  # the content of what is not checked
    files: set[str] = field(default_factory=set)

    @property
    def state(self) -> Hashable:
        """All that decides what it installs, without lines and comments."""
        values = [layer.name if isinstance(layer, ChartFile) else layer for layer in (*self.defaults, *self.values)]
        assignments = [(one.name, one.value, one.as_string) for one in self.assignments]
        problems = [*map(str, self.unread), *(entry.what for entry in self.not_checked)]
        parts = [self.source, self.release, self.namespace, values, assignments, self.api_versions]
        return json.dumps([*parts, problems, self.unjudged], sort_keys=True)

    def skip(self, place: Place, what: str, reason: str, content: Any = None) -> None:
        self.not_checked.append(NotChecked(*place, f"{what} of {self.what}", reason))
        self.unjudged.append(content)


class Inflated(NamedTuple):
    install: Install
    rendered: list[Text]  # the output of each template that may hold RBAC or pods, with the values in force
    loader: Loader


def inflate(tree: Tree, declared: Declared, home: str, install_id: InstallId, values: Values) -> Inflated:
    """Return what the release installs. The chart's files get paths below `home`, the file that declares it."""
    loader = Loader(tree, values.charts)
    inputs = frozenset(declared.files)
    rendered: list[Text] = []
    install = Install(*install_id)
    not_checked, problems = list(declared.not_checked), list(declared.unread)
    chart = _described(declared, home)
    try:
        loaded = _load(declared, home, loader)
        if isinstance(loaded, NotFetched) and loaded.tried:
            raise Unreadable(f"{_named(declared)} was not fetched: {loaded.reason}", *_at(declared.place))
        if isinstance(loaded, NotFetched):
            not_checked = [
                NotChecked(*declared.place, declared.what, f"{_named(declared)} was not read; {loaded.reason}")
            ]
        else:
            given, lines = _given(declared, loaded, loader)
            api_versions = (*values.api_versions, *declared.api_versions)
            values = replace(values, release=declared.release, namespace=declared.namespace, api_versions=api_versions)
            install = read_loaded(loader, loaded, install_id, given, values, rendered=rendered)
            if isinstance(declared.source, ChartRequest):
                (fetched,) = loader.fetched
                own = given_values(given, [fetched.root]) | lines
                chart = as_rendered(replace(fetched, values=own), install)
    except Unreadable as problem:
        inside = problem.path is None or problem.path not in tree.entries
        problems.append(Unreadable(str(problem), *_at(declared.place)) if inside else problem)
    unread = [*install.unread, *(Unread(Place(one.path or home, one.line), str(one)) for one in problems)]
    install = replace(
        install,
        unread=tuple(replace(entry, inputs=entry.inputs | inputs | {home}) for entry in unread),
        not_checked=tuple(replace(entry, inputs=inputs) for entry in (*not_checked, *install.not_checked)),
        foreign=install.foreign if isinstance(declared.source, str) else (chart,),
    )
    return Inflated(install, rendered, loader)


def _load(declared: Declared, home: str, loader: Loader) -> Chart | NotFetched:
    if isinstance(declared.source, ChartRequest):
        return loader.fetch(declared.source, declared.key, home, declared.place)
    return loader.load(declared.source) if isinstance(declared.source, str) else declared.source


def _described(declared: Declared, home: str) -> ForeignChart:
    name, version = declared.key, ""
    if isinstance(declared.source, ChartRequest):
        name, version = declared.source.name, declared.source.reference or declared.source.version
    return ForeignChart(f"{home}/{declared.key}.tgz", declared.key, name, version, declared.place, was_read=False)


def _named(declared: Declared) -> str:
    if not isinstance(declared.source, ChartRequest):
        return "its chart"
    return f"the chart {code(f'{declared.source.name} {declared.source.reference or declared.source.version}'.strip())}"


def _given(declared: Declared, chart: Chart, loader: Loader) -> tuple[Map, dict[str, GivenValue]]:
    """Return the values that the release gives, and the line of each that is assigned."""

    def read(layer: Map | ChartFile) -> Map:
        if not isinstance(layer, ChartFile):
            return layer
        path = chart.files.get(posixpath.normpath(layer.name))
        if path is None and not layer.optional:
            raise Unreadable(f"{_named(declared)} has no values file {code(layer.name)}", *_at(layer.place))
        return load_file(path, loader.text(path)) if path else Map()

    if declared.defaults:
        chart.defaults = layers(map(read, declared.defaults))
    given = layers(map(read, declared.values))
    lines = {}
    for name, value, place, as_string in declared.assignments:
        try:
            assign(given, f"{name}={value}", as_string)
        except ValueError:
            raise Unreadable(f"Helm cannot set {code(name)} to this value", *_at(place)) from None
        lines[f".Values.{name.partition('[')[0]}"] = GivenValue(value, place)
    return given, lines


def _at(place: Place) -> tuple[int, str]:
    return place.line, place.path
