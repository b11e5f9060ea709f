"""From a chart's folder to the model."""

import posixpath
import re
import sys
from collections.abc import Collection, Iterable
from functools import cache
from itertools import count

from bot.base.conditions import Condition
from bot.base.limits import Budget, Unreadable
from bot.inputs.context import Values
from bot.inputs.helm import objects
from bot.inputs.helm.chart import Loader, Part, parts
from bot.inputs.helm.data import Map
from bot.inputs.helm.explore import explore
from bot.inputs.helm.helpers import Helpers
from bot.inputs.helm.relevance import (
    may_hold_rbac,
    may_run_pods,
    opens_documents,
    strings,
    worth_exploring,
    worth_rendering,
)
from bot.inputs.helm.render import Renderer
from bot.inputs.helm.switches import Switches
from bot.inputs.helm.syntax import parse_file
from bot.inputs.objects.read import Reader
from bot.inputs.yaml.documents import read_documents
from bot.inputs.yaml.merged import Merger, Slot
from bot.inputs.yaml.traced import Spot
from bot.model.rbac import Install, InstallId, Place, Unread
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
    folder = chart.root
    loader = Loader(tree)
    reader = Reader(loader.text, values.namespace)
    described = posixpath.join(folder, "Chart.yaml")
    try:
        _Release(loader, reader, parts(loader.load(folder), given), values, workloads).read(changed)
    except Unreadable as error:
        loader.problems.append(error)
    for problem in loader.problems:
        reader.refuse(described, problem, tree.below(folder))
    # With no inputs, a review reports an absent dependency only when its name or version changes.
    for dependency, problem in loader.absent:
        place = Place(problem.path or described, problem.line)
        reader.unread[place, str(problem)] = Unread(place, str(problem), dependency=dependency)
    return reader.install(chart)


class _Release:
    def __init__(self, loader: Loader, reader: Reader, found: list[Part], values: Values, workloads: bool) -> None:
        self.reader, self.workloads = reader, workloads
        self.overruns = 0
        self.templates: list[tuple[str, str, str, Part]] = []
        for part in found:
            for name, path in part.chart.files.items():
                if name.startswith("templates/") or name == "templates":
                    try:
                        self.templates.append((f"{part.prefix}/{name}", path, loader.text(path), part))
                    except Unreadable as problem:
                        reader.refuse(path, problem)
        # Helm's order: subcharts first, so that a parent's definitions win.
        self.templates.sort(key=lambda template: (template[0].count("/"), template[0]), reverse=True)
        self.helpers = Helpers((template[:3] for template in self.templates), not loader.absent)
        self.values = found[0].values
        self.data = self.helpers.reach("\n".join(strings(self.values)))
        shared = {
            "Release": objects.release(values.release, values.namespace),
            "Capabilities": objects.capabilities(values.api_versions),
        }
        self.roots: dict[str, Map] = {}
        for part in reversed(found):
            files = {name: path for name, path in part.chart.files.items() if not name.startswith("templates/")}
            below = {
                sub.name: self.roots[sub.prefix] for sub in found if sub.prefix == f"{part.prefix}/charts/{sub.name}"
            }
            own = {
                "Values": part.values,
                "Chart": objects.chart({**part.chart.metadata, "name": part.name, "isRoot": part is found[0]}),
                "Files": objects.Files(files, loader.text),
                "Subcharts": Map(below),
            }
            self.roots[part.prefix] = Map({**shared, **own})

    def read(self, changed: Collection[str]) -> None:
        everywhere = opens_documents(self.values)
        for name, path, content, part in self.templates:
            base = posixpath.basename(name)
            if base.startswith("_") or base == "NOTES.txt" or part.chart.metadata.get("type") == "library":
                continue
            root = self.roots[part.prefix]
            root["Template"] = Map({"Name": name, "BasePath": f"{part.prefix}/templates"})
            texts = self.helpers.reach(content)
            if worth_rendering(texts, self.workloads) or ((everywhere or path in changed) and "{{" in content):
                self._template(path, texts, part)
            if _CHANGES_VALUES.search(content):
                self._keep_changes(path, content, root)

    def _template(self, path: str, texts: list[str], part: Part) -> None:
        documents, budget, numbers = Slot(Spot(path, 1)), Budget(self.overruns), count()
        explorable = cache(lambda: worth_exploring(texts, self.data, self.workloads))
        self.helpers.used.clear()

        def render(switches: Switches) -> tuple[Iterable[Condition], list[Unreadable]]:
            renderer = Renderer(self.helpers, switches, budget, part.condition)
            try:
                text = renderer.render(parse_file(path, texts[0]), (self.roots[part.prefix], ""))
            finally:
                renderer.journal.undo()
            number = next(numbers)
            merger = Merger(documents, number, active=part.active and not number)
            failed = list(read_documents(text, merger, self.workloads, budget))
            if not number:
                for problem in (problem for rbac, problem in failed if not rbac):
                    self.reader.lose_workload(path, problem)
            if not documents.entries and not failed and not explorable():
                switches.passed.clear()
            return merger.wishes, [problem for rbac, problem in failed if rbac]

        try:
            problems = explore(render, budget, part.condition)
        except (Unreadable, RecursionError) as error:
            problem = error if isinstance(error, Unreadable) else Unreadable("it nests too deeply to be read")
            problems = [problem] if may_hold_rbac(texts, self.data) else []
            if may_run_pods(texts[:1]):
                self.reader.lose_workload(path, problem)
        self.overruns += budget.left < 0
        inputs = [*self.helpers.used, *part.settings]
        self.reader.read(path, documents, inputs)
        for problem in problems:
            self.reader.refuse(path, problem, inputs)

    def _keep_changes(self, path: str, content: str, root: Map) -> None:
        """What a template writes into `.Values` stays there for the templates after it."""
        renderer = Renderer(self.helpers, Switches({}, {}, {}), Budget(self.overruns))
        try:
            renderer.render(parse_file(path, content), (root, ""))
        except (Unreadable, RecursionError):
            self.overruns += renderer.budget.left < 0
            renderer.journal.undo()
