"""Which subcharts a release has, and with which values. The steps, and their quirks, are those of Helm's loader."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from bot.base import limits
from bot.base.conditions import ALWAYS, Condition, Switch, both
from bot.base.limits import Budget, PastLimit
from bot.inputs.helm.chart import Chart, Requirement
from bot.inputs.helm.coalesce import Defaults, Table, at, coalesce, named, table
from bot.inputs.helm.data import Map, weigh
from bot.inputs.helm.objects import ChartValues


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


class Absent(NamedTuple):
    """A dependency that was not loaded, and how the release would use it."""

    requirement: Requirement
    active: bool
    values: Table  # what its parents and the user give it


@dataclass
class _Node:
    """One use of a chart. `chart` is None for a dependency that is absent."""

    chart: Chart | None
    name: str
    children: list["_Node"]
    requirement: Requirement | None = None
    switch: Condition = ALWAYS
    on: bool = True


class Assembly:
    """A release's parts, each with its values.

    A subchart that is off adds neither defaults nor imports, so there are two lists: `in_force` is what Helm renders,
    and `all_on` is what it would render if no subchart were off. They are one list if none is.
    """

    def __init__(self, chart: Chart, given: Map) -> None:
        self._top = _node(chart, chart.name)
        self._given = given
        if _uses(chart, {}) > limits.SUBCHARTS:
            raise PastLimit(f"with its aliases, it has more than the limit of {limits.SUBCHARTS} subcharts")
        _switch(self._top, given, "")
        self.all_on = self._parts(with_disabled=True)
        self.in_force = self.all_on if all(part.active for part in self.all_on) else self._parts(with_disabled=False)
        self.absent = list(_absent(self._top, self.all_on[0].values, True))

    def _parts(self, with_disabled: bool) -> list[Part]:
        chart = self._top.chart
        assert chart is not None
        values = coalesce(_with_imports(self._top, with_disabled), self._given)
        own = ChartValues(named(values, ".Values"), ".Values")
        top = Part(chart, chart.name, chart.name, own, ALWAYS, True, chart.settings)
        return list(_with_subcharts(top, self._top, with_disabled))


def _uses(chart: Chart, counted: dict[int, int]) -> int:
    """Return the number of parts. Aliases of charts with aliases multiply."""
    if id(chart) not in counted:
        used = [requirement.chart for requirement in chart.requirements or () if requirement.chart]
        declared = set(map(id, used))
        used += [subchart for subchart in chart.subcharts if id(subchart) not in declared]
        counted[id(chart)] = 1 + sum(_uses(subchart, counted) for subchart in used)
    return counted[id(chart)]


def _node(chart: Chart, name: str, requirement: Requirement | None = None) -> _Node:
    """Return a chart with each subchart under its own name, as it is before `dependencies` are applied."""
    return _Node(chart, name, [_node(subchart, subchart.name) for subchart in chart.subcharts], requirement)


def _defaults(node: _Node) -> Defaults:
    below = [(child.name, _defaults(child)) for child in node.children if child.chart]
    return Defaults(node.chart.defaults if node.chart else {}, below)


def _switch(node: _Node, values: Table, path: str) -> None:
    """Apply aliases, tags and conditions. Helm does not look below a chart that declares no dependencies."""
    if node.chart is None or node.chart.requirements is None:
        return
    requirements = node.chart.requirements
    required = {id(requirement.chart) for requirement in requirements}
    node.children = [child for child in node.children if id(child.chart) not in required]
    for requirement in requirements:
        if requirement.chart:
            node.children.append(_node(requirement.chart, requirement.key, requirement))
        elif requirement.absence:
            node.children.append(_Node(None, requirement.key, [], requirement))
    # These are the top chart's values at every depth, with this chart's defaults beside them. So its `tags` count.
    values = coalesce(_defaults(node), values)
    for child in node.children:
        for requirement in requirements:
            if requirement.key == child.name and child.on:
                child.switch, child.on = _enabled(requirement, values, path)
        _switch(child, values, f"{path}{child.name}.")


def _enabled(requirement: Requirement, values: Table, path: str) -> tuple[Condition, bool]:
    """Return a subchart's condition, and whether it holds.

    The first `condition` that names a boolean decides, and a space after a comma is part of the name. Failing that,
    any tag that is on.
    """
    for name in requirement.condition.strip().split(","):
        if isinstance(on := at(values, path + name), bool):
            return (Switch(f".Values.{path}{name}"),), on
    positions = table(values.get("tags"))
    tags = [tag for tag in requirement.tags if isinstance(positions.get(tag), bool)]
    if not tags:
        return ALWAYS, True
    chosen = max(tags, key=positions.__getitem__)
    return (Switch(f".Values.tags.{chosen}"),), positions[chosen]


def _children(node: _Node, with_disabled: bool) -> list[_Node]:
    return [child for child in node.children if child.chart and (child.on or with_disabled)]


def _with_imports(node: _Node, with_disabled: bool) -> Defaults:
    """Return the defaults after `import-values`, which sees no value of the user's. What the parent sets wins."""
    assert node.chart is not None
    below = [(child.name, _with_imports(child, with_disabled)) for child in _children(node, with_disabled)]
    defaults = Defaults(node.chart.defaults, below)
    off = {child.name for child in node.children if not (child.on or with_disabled)}
    requirements = [requirement for requirement in node.chart.requirements or () if requirement.key not in off]
    if not requirements:
        return defaults
    values = coalesce(defaults, {}, keep_nulls=True)
    if any(requirement.imports for requirement in requirements):
        try:
            values = _imported(named(values, ".Values"), requirements)
        except (PastLimit, RecursionError):
            raise PastLimit("its `import-values` loop, or make more values than a template may read") from None
    return Defaults(values, below)


def _imported(values: Table, requirements: list[Requirement]) -> Table:
    imported: Table = {}
    budget = Budget()
    for requirement in requirements:
        for wanted in requirement.imports:
            _merge_in_place(imported, _import(wanted, table(values.get(requirement.key))), budget)
    weigh([values, imported], budget)
    merged: Table = named(values, ".Values")
    _merge_in_place(merged, imported, budget)
    return merged


def _merge_in_place(upper: Table, lower: Table, budget: Budget) -> None:
    """Helm does not copy what it imports. So where two imports overlap, they also change the subcharts' values."""
    budget.spend(1 + len(upper) + len(lower))
    lower.update({key: None for key, value in upper.items() if value is None})
    for key, below in list(lower.items()):
        if key not in upper:
            upper[key] = below
        elif isinstance(upper[key], dict) and isinstance(below, dict):
            _merge_in_place(upper[key], below, budget)


def _import(wanted: Any, child: Table) -> Table:
    """Return what one entry of `import-values` adds to the parent's values."""
    if isinstance(wanted, dict):
        source, target = str(wanted.get("child")), str(wanted.get("parent"))
    else:
        source, target = f"exports.{wanted}", "."
    imported = at(child, source)
    if not isinstance(imported, dict):
        return {}
    if target != ".":
        for key in reversed(target.split(".")):
            imported = {key: imported}
    return imported


def _with_subcharts(parent: Part, node: _Node, with_disabled: bool) -> Iterator[Part]:
    yield parent
    for child in _children(node, with_disabled):
        assert child.chart is not None
        values = ChartValues(table(parent.values.get(child.name)), f"{parent.values.path}.{child.name}")
        if "global" in values:
            values["global"] = named(values["global"], ".Values.global")
        parent.values[child.name] = values
        prefix, condition = f"{parent.prefix}/charts/{child.name}", both(parent.condition, child.switch)
        settings = parent.settings + child.chart.settings
        part = Part(child.chart, child.name, prefix, values, condition, parent.active and child.on, settings)
        yield from _with_subcharts(part, child, with_disabled)


def _absent(node: _Node, values: Table, active: bool) -> Iterator[Absent]:
    for child in node.children:
        given = table(values.get(child.name))
        if child.chart:
            yield from _absent(child, given, active and child.on)
        elif child.requirement:
            yield Absent(child.requirement, active and child.on, given)
