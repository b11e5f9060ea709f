"""From a chart's folder to the model."""

import posixpath
import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from itertools import count
from typing import NamedTuple

from bot.base.conditions import Condition, holds
from bot.base.grouping import grouped
from bot.base.limits import Budget, Unreadable
from bot.inputs.context import Values
from bot.inputs.helm import objects
from bot.inputs.helm.absent import unread_dependency
from bot.inputs.helm.assembly import Assembly, Part
from bot.inputs.helm.chart import Chart, Loader
from bot.inputs.helm.data import Map
from bot.inputs.helm.explore import explore
from bot.inputs.helm.foreign import as_rendered, given_values, rbac_among_crds
from bot.inputs.helm.helpers import Helpers
from bot.inputs.helm.relevance import (
    may_hold_rbac,
    may_run_pods,
    only_outline_matters,
    opens_documents,
    shapes_outline,
    strings,
    worth_exploring,
    worth_rendering,
)
from bot.inputs.helm.render import Renderer
from bot.inputs.helm.switches import Switches
from bot.inputs.helm.syntax import parse_file
from bot.inputs.helm.trials import Mentions, Wanted, is_once_per_cluster
from bot.inputs.helm.values import assign, layers
from bot.inputs.objects.read import Reader
from bot.inputs.yaml.documents import read_documents
from bot.inputs.yaml.merged import Merger, Slot
from bot.inputs.yaml.traced import Spot, Text
from bot.model.rbac import GivenValue, Install, InstallId, Place
from bot.model.trials import RELEASE_NAME, RELEASE_NAMESPACE, Trial
from bot.trees.tree import Tree

_PYTHON_FRAMES = 6_000
_CHANGES_VALUES = re.compile(
    r'\b(?:set|unset|merge|mergeOverwrite|mustMerge\w*) +\(?(?:\$?\.Values\b|\$ |\. +"Values")'
)


def read_chart(
    tree: Tree,
    chart: InstallId,
    given: Map,
    values: Values,
    workloads: bool,
    changed: Collection[str] = (),
) -> Install:
    """`given` is what `values` set. A `changed` template is rendered even if it does not look like RBAC."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))
    loader = Loader(tree, values.charts)
    try:
        loaded = loader.load(chart.root)
    except Unreadable as problem:
        reader = Reader(loader.text, values.namespace)
        reader.refuse(posixpath.join(chart.root, "Chart.yaml"), problem, tree.below(chart.root))
        return reader.install(chart)
    return read_loaded(loader, loaded, chart, given, values, workloads, changed)


def read_loaded(
    loader: Loader,
    loaded: Chart,
    chart: InstallId,
    given: Map,
    values: Values,
    workloads: bool = True,
    changed: Collection[str] = (),
    rendered: list[Text] | None = None,
) -> Install:
    """`rendered` gets the output, with the values in force, of each template that is read."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))
    reader = Reader(loader.text, values.namespace)
    trials: list[Trial] = []
    own: dict[str, GivenValue] = {}
    once, positions = False, {}
    if values.charts.wanted:  # The review starts again once they are fetched.
        return reader.install(chart)
    try:
        assembly = Assembly(loaded, given)
        for absent in assembly.absent:
            entry = unread_dependency(absent, assembly.all_on[0].values.get("global"))
            reader.unread[entry.place, entry.reason] = entry
        if loader.fetched:
            own = given_values(assembly.all_on[0].values, [fetched.root for fetched in loader.fetched])
        reader.not_checked += rbac_among_crds(assembly.in_force, loader)
        release = _Release(loader, reader, assembly, values, workloads)
        release.rendered = rendered
        release.read(changed)
        once, positions = release.is_once_per_cluster(), release.positions
        if workloads and not release.overruns and rendered is None and not chart.format.foreign:
            for wanted in release.mentions.wanted(values, release.values, assembly.all_on[0].name, once):
                trials.append(_trial(wanted, loader, loaded, chart, given, values))
    except Unreadable as error:
        loader.problems.append(error)
    for problem in loader.problems:
        described = loaded.files.get("Chart.yaml") or posixpath.join(chart.root, "Chart.yaml")
        reader.refuse(described, problem, loader.tree.below(posixpath.dirname(described)))
    install = replace(reader.install(chart), values_given=bool(given or values.api_versions), positions=positions)
    foreign = [as_rendered(replace(one, values=own, scope=f".Values.{one.key}"), install) for one in loader.fetched]
    return replace(install, trials=tuple(trials), once_per_cluster=once, foreign=tuple(foreign))


def _trial(wanted: Wanted, loader: Loader, loaded: Chart, chart: InstallId, given: Map, values: Values) -> Trial:
    if wanted.changed == RELEASE_NAME:
        values = replace(values, release=wanted.value)
    elif wanted.changed == RELEASE_NAMESPACE:
        values = replace(values, namespace=wanted.value)
    else:
        given = layers([given])
        assign(given, f"{wanted.changed.removeprefix('.Values.')}={wanted.value}")
    reader = Reader(loader.text, values.namespace)
    _Release(loader, reader, Assembly(loaded, given), values, workloads=True).read((), only=wanted.paths)
    return Trial(wanted.changed, wanted.value, wanted.was_set, reader.install(chart))


class _Template(NamedTuple):
    name: str  # as in `parent/charts/name/templates/role.yaml`
    path: str
    content: str
    part: Part


class _Scope(NamedTuple):
    """What templates see, with some set of subcharts switched on."""

    helpers: Helpers
    roots: dict[str, Map]  # each part's `$`, by its prefix

    def root(self, template: _Template) -> Map:
        root = self.roots[template.part.prefix]
        root["Template"] = Map({"Name": template.name, "BasePath": f"{template.part.prefix}/templates"})
        return root


class _Release:
    def __init__(self, loader: Loader, reader: Reader, assembly: Assembly, values: Values, workloads: bool) -> None:
        self.reader, self.workloads = reader, workloads
        self.overruns = 0
        self.rendered: list[Text] | None = None
        self.programs = values.programs
        self.mentions = Mentions()
        self.positions: dict[tuple[str, str | None], bool] = {}
        self.templates = _templates(assembly.all_on, loader, reader)
        self.disabled = [part.condition for part in assembly.all_on if not part.active]

        def scope(parts: list[Part], templates: list[_Template]) -> _Scope:
            helpers = Helpers((template[:3] for template in templates), not assembly.absent)
            return _Scope(helpers, _roots(parts, loader, values))

        self.all_on = self.in_force = scope(assembly.all_on, self.templates)
        if self.disabled:  # Their helpers lose to all others, but an arm that is off may still call one.
            self.in_force = scope(assembly.in_force, sorted(self.templates, key=lambda template: template.part.active))
        self.values = assembly.all_on[0].values
        self.data = self.all_on.helpers.reach("\n".join(strings(self.values)))

    def read(self, changed: Collection[str], only: Collection[str] | None = None) -> None:
        everywhere = opens_documents(self.values)
        for template in self.templates:
            name, path, content, part = template
            base = posixpath.basename(name)
            if base.startswith("_") or base.endswith("NOTES.txt") or part.chart.metadata.get("type") == "library":
                continue
            if only is None or path in only:
                texts = self.all_on.helpers.reach(content)
                if worth_rendering(texts, self.workloads) or ((everywhere or path in changed) and "{{" in content):
                    self._template(template, texts)
            if _CHANGES_VALUES.search(content):
                self._keep_changes(template, self.all_on)
                if part.active and self.disabled:
                    self._keep_changes(template, self.in_force)

    def is_once_per_cluster(self) -> bool:
        by_part = grouped(self.templates, lambda template: template.part.prefix)
        return any(
            is_once_per_cluster((template.content for template in templates), self.all_on.roots[prefix]["Files"])
            for prefix, templates in by_part.items()
        )

    def _scope(self, part: Part, switches: Switches) -> _Scope:
        switches_one_on = any(holds(condition, switches.forced) for condition in self.disabled)
        return self.in_force if part.active and not switches_one_on else self.all_on

    def _template(self, template: _Template, texts: list[str]) -> None:
        path, part = template.path, template.part
        documents, budget, numbers = Slot(Spot(path, 1)), Budget(self.overruns), count()
        explorable = cache(lambda: worth_exploring(texts, self.data, self.workloads))
        outline_only = not self.programs and only_outline_matters(texts, self.data)
        in_outline = cache(lambda arm: shapes_outline(self.all_on.helpers.reach(arm)))
        inputs_by_line: dict[Place, set[str]] = {}
        self.all_on.helpers.used.clear()
        self.in_force.helpers.used.clear()

        def render(switches: Switches) -> tuple[Iterable[Condition], list[Unreadable]]:
            scope = self._scope(part, switches)
            renderer = Renderer(scope.helpers, switches, budget, part.condition)
            renderer.inputs.by_line = inputs_by_line
            try:
                text = renderer.render(parse_file(path, texts[0]), (scope.root(template), ""))
            finally:
                renderer.journal.undo()
            number = next(numbers)
            if self.rendered is not None and part.active and not number:
                self.rendered.append(text)
            merger = Merger(documents, number, active=part.active and not number)
            failed = list(read_documents(text, merger, self.workloads, budget))
            if not number:
                for problem in (problem for rbac, problem in failed if not rbac):
                    self.reader.lose_workload(path, problem)
            if not documents.entries and not failed and not explorable():
                switches.passed.clear()
            elif outline_only:  # Most arms of a pod are its environment and volumes.
                switches.passed[:] = [arm for arm in switches.passed if in_outline(arm.text)]
            return merger.wishes, [problem for rbac, problem in failed if rbac]

        try:
            problems = explore(render, budget, part.condition, self.positions)
        except (Unreadable, RecursionError) as error:
            problem = error if isinstance(error, Unreadable) else Unreadable("it nests too deeply to be read")
            problems = [problem] if may_hold_rbac(texts, self.data) else []
            if may_run_pods(texts[:1]):
                self.reader.lose_workload(path, problem)
        self.overruns += budget.left < 0
        inputs = [*self.all_on.helpers.used, *self.in_force.helpers.used, *part.settings]
        self.reader.read(path, documents, inputs)
        self.mentions.note(path, documents, inputs_by_line)
        for problem in problems:
            self.reader.refuse(path, problem, inputs)

    def _keep_changes(self, template: _Template, scope: _Scope) -> None:
        """What a template writes into `.Values` stays there for the templates after it."""
        renderer = Renderer(scope.helpers, Switches({}, {}, {}), Budget(self.overruns))
        try:
            renderer.render(parse_file(template.path, template.content), (scope.root(template), ""))
        except (Unreadable, RecursionError):
            self.overruns += renderer.budget.left < 0
            renderer.journal.undo()


def _templates(parts: list[Part], loader: Loader, reader: Reader) -> list[_Template]:
    """Return the templates in Helm's order: subcharts first, so that a parent's definitions win."""
    templates = []
    for part in parts:
        for name, path in part.chart.files.items():
            if name.startswith("templates/") or name == "templates":
                try:
                    templates.append(_Template(f"{part.prefix}/{name}", path, loader.text(path), part))
                except Unreadable as problem:
                    reader.refuse(path, problem)
    return sorted(templates, key=lambda template: (template.name.count("/"), template.name), reverse=True)


def _roots(parts: list[Part], loader: Loader, values: Values) -> dict[str, Map]:
    shared = {
        "Release": objects.release(values.release, values.namespace),
        "Capabilities": objects.capabilities(values.api_versions),
    }
    roots: dict[str, Map] = {}
    for part in reversed(parts):
        below = {sub.name: roots[sub.prefix] for sub in parts if sub.prefix == f"{part.prefix}/charts/{sub.name}"}
        own = {
            "Values": part.values,
            "Chart": objects.chart({**part.chart.metadata, "name": part.name, "isRoot": part is parts[0]}),
            "Files": objects.files(part.chart.files, loader.text, part.chart.metadata.get("apiVersion", "v1")),
            "Subcharts": Map(below),
        }
        roots[part.prefix] = Map({**shared, **own})
    return roots
