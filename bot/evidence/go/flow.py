"""Follows a value backwards, through variables, fields, parameters and results, to where it can come from.

A container stands for its elements. The order of statements is ignored.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypeAlias

from bot.evidence.go import nodes as go
from bot.evidence.go.libraries import RECEIVER, general
from bot.evidence.go.packages import Func, Global, Named, SourceFile
from bot.evidence.go.reach import Caller, CallGraph, Value, takes
from bot.evidence.go.statics import (
    COPIES,
    AbstractMethod,
    Collection,
    Field,
    LibraryMember,
    Type,
    TypeLiteral,
    TypeParameter,
    argument,
    innermost,
    type_arguments,
)
from bot.evidence.go.syntax import NEW_VALUE

_SEARCH_STEPS = 4_000
_CALLS_REMEMBERED = 4
_NESTING = 12
_UNKNOWN = go.Expr()

Stack: TypeAlias = tuple[tuple[go.Function, Caller], ...]
"""The calls whose results are being followed, so that a parameter leads back to that call alone."""


class Goal(NamedTuple):
    """The search ends at a value whose type is `enough`, and at a library call that `sets` this."""

    enough: Callable[[Type], bool] | None = None
    sets: tuple[str, ...] = ()


ANYTHING = Goal()


class Origin(NamedTuple):
    """Where the search ended. Whoever does not understand `expr` must take the value as not known."""

    expr: go.Expr
    source: SourceFile
    exact: bool = True
    stack: Stack = ()

    def at(self, expr: go.Expr | None) -> "Origin":
        return Origin(expr or _UNKNOWN, self.source, self.exact, self.stack)


class Flow:
    """Once its `steps` are spent, no value is known."""

    def __init__(self, graph: CallGraph, steps: int) -> None:
        self.graph, self.statics, self.steps = graph, graph.statics, steps
        self._found: dict[Hashable, list[Origin]] = {}
        self._dynamic: dict[go.Function, list[Caller]] = {}
        self._given_away: set[go.Function] = set()
        self._nesting = 0
        # A function value may itself be passed through the call of a function value.
        for _ in range(2):
            self._dynamic, self._found = self._dynamic_callers(), {}
        self._given_away, self._found = set(self._given_to_libraries()), {}

    def _given_to_libraries(self) -> Iterator[go.Function]:
        for func, summary, _ in self.graph.bodies():
            given = (value for call, _ in summary.library_calls for value in call.arguments)
            for value in chain(given, (value for _, _, value, _ in summary.library_writes)):
                whole = self.statics.underlying(self.statics.type_of(value, func.source))
                if isinstance(whole, TypeLiteral) and isinstance(whole.node, go.FunctionType) and whole.node.arity:
                    yield from (found.function for found in self.functions(Origin(value, func.source)) if found)

    def _dynamic_callers(self) -> dict[go.Function, list[Caller]]:
        callers = defaultdict(list)
        for func, summary, sure in self.graph.bodies():
            for call in (call for call in summary.dynamic_calls if call.arguments):
                called = [found for found in self.functions(Origin(call.callee, func.source)) if found]
                for function, _ in called:
                    callers[function].append(Caller(call, func.source, sure and len(called) == 1))
        return callers

    def functions(self, start: Origin) -> list[Func | None]:
        """What a function value may be. None stands for any that is not the repository's, or is not known."""
        found: list[Func | None] = []
        for expr, source, _, _ in self.origins(start):
            member: object = self.statics.workspace.symbol(expr, source)
            if isinstance(expr, go.Closure):
                member = [Func(source.file.functions[expr.index], source)]
            elif member is None and isinstance(expr, go.Select):
                member = self.statics.member(self.statics.type_of(expr.operand, source), expr.name)
            if isinstance(member, AbstractMethod):
                member = list(self.graph.implementers.get(member, ()))
            found += member if member and isinstance(member, list) else [None]
        return list(dict.fromkeys(found))

    def origins(self, start: Origin, goal: Goal = ANYTHING) -> list[Origin]:
        """Never empty: a value that comes from nowhere is its own origin."""
        key = start, goal
        if key not in self._found:
            self._found[key] = [start.at(None)]
            if self._nesting < _NESTING and self.steps > 0:
                self._nesting += 1
                self._found[key] = self._search(start, goal) or self._found[key]
                self._nesting -= 1
        return self._found[key]

    def _search(self, start: Origin, goal: Goal) -> list[Origin]:
        todo, seen = [start], {start}
        ends: list[Origin] = []
        left = _SEARCH_STEPS
        for here in todo:
            if isinstance(here.expr, go.Name) and here.expr.name == "nil":
                continue
            whole = goal.enough and innermost(self.statics.type_of(here.expr, here.source))
            for before in [here] if whole and goal.enough and goal.enough(whole) else self._before(here, goal):
                left, self.steps = left - 1, self.steps - 1
                if left < 0:
                    return [*(end._replace(exact=False) for end in ends), start.at(None)]
                if before is here:
                    ends.append(here)
                elif before not in seen:
                    seen.add(before)
                    todo.append(before)
        return ends

    def _before(self, here: Origin, goal: Goal) -> Iterator[Origin]:
        """One step back. It yields `here` itself where the trail ends."""
        expr = here.expr
        if goal.enough and isinstance(expr, go.Local | go.Name | go.Select) and self._is_container(here):
            yield from self._filled.get(self.statics.underlying(self.statics.type_of(expr, here.source)), ())
        if isinstance(expr, go.Local):
            yield from self._variable(here, here.source.file.variables[expr.index], goal)
        elif isinstance(expr, go.Name | go.Select):
            yield from self._name(here, expr)
        elif isinstance(expr, go.Call):
            yield from self._result(here, expr, 0, goal)
        elif isinstance(expr, go.Result):
            yield from self._result(here, expr.call, expr.position, goal)
        elif isinstance(expr, go.Index | go.Cast):
            yield here.at(expr.operand)
        elif isinstance(expr, go.Key):
            yield from self._keys(here, expr)
        elif isinstance(expr, go.Literal) and self._is_container(here):
            yield from (here.at(value) for _, value in expr.items)
        elif isinstance(expr, go.Literal) and isinstance(self.statics.type_of(expr, here.source), TypeParameter):
            yield here.at(expr.type)
        else:
            yield here

    def _is_container(self, here: Origin) -> bool:
        return isinstance(self.statics.underlying(self.statics.type_of(here.expr, here.source)), Collection)

    @cached_property
    def _filled(self) -> dict[Type | None, list[Origin]]:
        """By its type, what is stored in a container that came from elsewhere, and so may be any of that type."""
        found: dict[Type | None, list[Origin]] = defaultdict(list)
        for source in (source for package in self.graph.packages for source in package.sources):
            for index, variable in enumerate(source.file.variables):
                is_alias = variable.function is not None or isinstance(variable.initial, go.Select | go.Name | go.Local)
                if variable.is_filled and is_alias:
                    whole = self.statics.underlying(self.statics.type_of(go.Local(index), source))
                    found[whole] += [Origin(it, source, False) for it in variable.values if it is not variable.initial]
        return found

    def _keys(self, here: Origin, expr: go.Key) -> Iterator[Origin]:
        """Only of a map that is written out where it is ranged over, or in the variable that is."""
        ranged, values = expr.operand, [expr.operand]
        if isinstance(ranged, go.Local) and here.source.file.variables[ranged.index].function is None:
            values = here.source.file.variables[ranged.index].values
        for value in values:
            yield from (here.at(key) for key, _ in value.items) if isinstance(value, go.Literal) else [here]

    def _variable(self, here: Origin, variable: go.Variable, goal: Goal) -> Iterator[Origin]:
        if variable.is_type:
            yield from self._type_parameter(here, variable)
            return
        setters = [call for call in variable.methods if goal.sets and self._sets(call, here.source, goal)]
        yield from map(here.at, setters)
        values = [value for value in variable.values if not (setters and _is_blank(value))]
        if isinstance(self.statics.type_of(variable.type, here.source), TypeParameter) and variable.function is None:
            values = [variable.type or _UNKNOWN]
        yield from map(here.at, values)
        if variable.function is not None:
            yield from self._parameter(here, variable, Func(here.source.file.functions[variable.function], here.source))
        elif not variable.initial and not setters and not values and not self._is_container(here):
            yield here

    def _sets(self, call: go.Call, source: SourceFile, goal: Goal) -> bool:
        target = self.statics.target(call, source)
        return isinstance(target, LibraryMember) and any(name in row.sets for row in target.rows for name in goal.sets)

    def _callers(self, here: Origin, func: Func) -> Iterator[tuple[go.Call, Origin] | None]:
        """Each call, with the place to go on from. None stands for the callers that cannot be seen."""
        function = func.function
        if here.stack and here.stack[-1][0] is function:
            call, source, _ = here.stack[-1][1]
            yield call, Origin(call, source, here.exact, here.stack[:-1])
            return
        dynamic = self._dynamic.get(function, [])
        callers = self.graph.callers.get(function, []), dynamic, self.graph.library_callers(func)
        for call, source, exact in chain(*callers):
            yield call, Origin(call, source, here.exact and exact)
        is_callback = function.receiver and function.name in general().callbacks
        is_handed_on = function in self._given_away or (function in self.graph.handed_on and not dynamic)
        if not any(callers) or is_callback or is_handed_on:
            yield None

    def _parameter(self, here: Origin, variable: go.Variable, func: Func) -> Iterator[Origin]:
        position, function = variable.position, func.function
        for caller in self._callers(here, func):
            if caller is None:
                yield here
            elif function.variadic and position == len(function.parameters) - 1:
                yield from map(caller[1].at, caller[0].arguments[position:])
            else:
                yield caller[1].at(argument(caller[0], position) if takes(function, caller[0]) else None)

    def _type_parameter(self, here: Origin, variable: go.Variable) -> Iterator[Origin]:
        if variable.function is None:
            yield here.at(variable.initial)
            return
        func = Func(here.source.file.functions[variable.function], here.source)
        if func.function.receiver:
            instances = self._instances.get(Named(here.source.package.path, func.function.receiver), [])
            for instance, source in instances:
                given = instance.arguments[variable.position : variable.position + 1] or (_UNKNOWN,)
                yield Origin(given[0], source, here.exact and len(instances) == 1)
            yield from [] if instances else [here]
            return
        for caller in self._callers(here, func):
            yield from map(caller[1].at, type_arguments(caller[0], func, variable) or [_UNKNOWN]) if caller else [here]

    @cached_property
    def _instances(self) -> dict[Named, list[tuple[go.Index, SourceFile]]]:
        found = defaultdict(list)
        for source in (source for package in self.graph.packages for source in package.sources):
            for instance in source.file.instances:
                if isinstance(generic := self.statics.workspace.symbol(instance.operand, source), Named):
                    found[generic].append((instance, source))
        return found

    def _name(self, here: Origin, expr: go.Name | go.Select) -> Iterator[Origin]:
        symbol = self.statics.workspace.symbol(expr, here.source)
        if isinstance(symbol, Global):
            yield from (Origin(value, symbol.source, here.exact) for value in symbol.variable.values)
            yield from self._written(here, self.graph.writes.get(symbol.variable, []))
            return
        if symbol or not isinstance(expr, go.Select):
            yield here
            return
        member = self.statics.member(self.statics.type_of(expr.operand, here.source), expr.name)
        if isinstance(member, Field):
            writes = self.graph.writes.get((member.struct.identity, expr.name), [])
            yield from self._written(here, writes)
            guessed = self.graph.writes.get(expr.name, [])
            yield from self._written(here._replace(exact=False), guessed)
            if expr.name in member.struct.tagged or not writes:
                yield here
        elif isinstance(member, LibraryMember) and expr.name == "Items":
            yield here.at(expr.operand)
        else:
            yield here

    @staticmethod
    def _written(here: Origin, values: list[Value]) -> Iterator[Origin]:
        """Every write to a field counts for every struct of its type, so one among several is a guess."""
        return (Origin(expr, source, here.exact and exact and len(values) == 1) for expr, source, exact in values)

    def _result(self, here: Origin, call: go.Call, position: int, goal: Goal) -> Iterator[Origin]:
        target = self.statics.target(call, here.source)
        if isinstance(target, Named):
            if target.package or target.name in ("append", "new", NEW_VALUE, "any", "string", ""):
                yield from map(here.at, call.arguments)
            elif target.name != "make":
                yield here
        elif isinstance(call.callee, go.Select) and call.callee.name in COPIES and not call.arguments:
            yield here.at(argument(call, RECEIVER))
        elif isinstance(target, LibraryMember):
            same = next((row.same for row in target.rows if row.same is not None), None)
            ends = same is None or position or self._sets(call, here.source, goal)
            yield here if ends or same is None else here.at(argument(call, same, target))
        else:
            called: list[Func | None]
            if target is None:
                called = self.functions(here.at(call.callee))
            else:
                called = list(target if isinstance(target, list) else self.graph.implementers.get(target, ()))
            for func in called or [None]:
                if func is None or not func.function.returns:
                    yield here
                    continue
                stack = (*here.stack, (func.function, Caller(call, here.source, True)))[-_CALLS_REMEMBERED:]
                there = Origin(call, func.source, here.exact and len(called) == 1, stack)
                yield from (there.at(values[position]) for values in func.function.returns if position < len(values))


def _is_blank(value: go.Expr) -> bool:
    """A fresh object, which the setters called on its variable describe."""
    is_new = isinstance(value, go.Call) and isinstance(value.callee, go.Name) and value.callee.name == "new"
    return is_new or isinstance(value, go.Literal | go.Overwritten)
