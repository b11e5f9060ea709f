"""Under which gate each kind of object gets to a helper that several kinds share.

    r.apply(ctx, service)
    if r.Backups { r.apply(ctx, job) }

`apply` always runs, and `job` may always be made, yet only the second call takes a Job there.
"""

from typing import TypeAlias

from bot.evidence.go import nodes as go
from bot.evidence.go.flow import Origin
from bot.evidence.go.objects import Objects
from bot.evidence.go.reach import arity_matches
from bot.evidence.go.resources import Resource
from bot.evidence.go.statics import argument
from bot.model.gates import Value, all_of, any_of

_Gates: TypeAlias = dict[tuple[str | None, str | None], Value]  # by group and resource
_DEPTH = 12  # helpers that hand the object on


class Handovers:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._gates, self._graph = objects, objects.gates, objects.flow.graph
        self._found: dict[Origin, _Gates] = {}

    def resources(self, given: Origin) -> list[Resource]:
        """Return what an object may be. A kind stays exact only if some call surely hands it over."""
        resources = self._objects.of(given)
        if not any(resource.exact and resource.name for resource in resources):
            return resources
        parameter = given if self._parameter(given) else self._copied_from(given, resources)
        if parameter is None:
            return resources
        gates = self._by_kind(parameter, _DEPTH)
        found = []
        for resource in resources:
            gate = gates.get(resource[:2])
            found.append(resource._replace(gate=gate) if gate else resource._replace(exact=False))
        return list(dict.fromkeys(found))

    def _copied_from(self, given: Origin, resources: list[Resource]) -> Origin | None:
        """Return the parameter that a variable has its several kinds from, as a copy of it does."""
        kinds = {resource[:2] for resource in resources if resource.name}
        if len(kinds) < 2 or not isinstance(given.expr, go.Local):
            return None
        declared = given.source.file.variables[given.expr.index].span
        for index in self._gates.around(given.source, declared.start).function.parameters:
            parameter = given.at(go.Local(index))
            if self._parameter(parameter) and kinds <= {resource[:2] for resource in self._objects.of(parameter)}:
                return parameter
        return None

    def _parameter(self, given: Origin) -> tuple[go.Function, int] | None:
        """Return the function and the position of a parameter that can hold several kinds and never changes."""
        if not isinstance(given.expr, go.Local):
            return None
        variable = given.source.file.variables[given.expr.index]
        if variable.function is None or variable.values or variable.is_type:
            return None
        function = given.source.file.functions[variable.function]
        type_ = self._objects.statics.type_of(given.expr, given.source)
        is_variadic = function.variadic and variable.position == len(function.parameters) - 1
        if is_variadic or function not in self._graph.callers or (type_ and self._objects.resources.of_type(type_)):
            return None
        return function, variable.position

    def _by_kind(self, given: Origin, depth: int) -> _Gates:
        if given not in self._found:
            self._found[given] = {}  # what a cycle finds
            ways: dict[tuple[str | None, str | None], list[Value]] = {}
            for gates in self._ways(given, depth):
                for kind, gate in gates.items():
                    ways.setdefault(kind, []).append(gate)
            self._found[given] = {kind: any_of(gates) for kind, gates in ways.items()}
        return self._found[given]

    def _ways(self, given: Origin, depth: int) -> list[_Gates]:
        parameter = self._parameter(given) if depth else None
        if parameter is None:
            return [{resource[:2]: resource.gate} for resource in self._objects.of(given) if resource.exact]
        function, position = parameter
        ways = []
        for call, source, exact in self._graph.callers[function]:
            if not exact or not arity_matches(function, call):
                continue
            caller = self._gates.around(source, call.span.start)
            handed = self._by_kind(Origin(argument(call, position) or go.Expr(), source), depth - 1)
            # Where several kinds come this way, each may take another branch.
            if len(handed) == 1 or not self._gates.is_choice(caller, call.span):
                ways.append({kind: all_of([self._gates.at(caller, call.span), gate]) for kind, gate in handed.items()})
        return ways
