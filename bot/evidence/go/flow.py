"""Value flow: follows an expression backwards to the places that its value can come from.

A request names its resource only through the object that it is given, which is often made far from the call:

    func ensure(c client.Client, obj client.Object) { c.Create(ctx, obj) }
    func newJob() client.Object                     { return &batchv1.Job{} }

    ensure(c, newJob())
    ensure(c, &corev1.Secret{})

Asked for the origins of `obj` in `c.Create`, the search steps from the parameter to the argument of each caller, and
from the call `newJob()` to what that function returns. It ends at the two literals, so this `Create` is for Jobs and
Secrets. In the same way a variable leads to all that is assigned to it, and a field to all that is written to it.
The search is breadth-first and on demand. `Flow._predecessors` takes one step, and a `Goal` can end it early.

The answer errs towards too many origins. The order of statements is ignored, a container stands for its elements,
and a write to a field counts for every struct of that type. An origin is not `exact` if a guess led to it, such as
one of several writes to a field or one of several implementations of an interface. It can then keep a grant in use,
but never make one missing. Where the trail is lost, as at a library's result or past a limit, the search ends at
an expression that says nothing about the value, and the caller must take the value as not known.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypeAlias, cast

from bot.evidence.effects import RECEIVER
from bot.evidence.go import nodes as go
from bot.evidence.go.libraries import general
from bot.evidence.go.packages import Func, Global, Named, SourceFile
from bot.evidence.go.pointers import stored_through
from bot.evidence.go.reach import Caller, CallGraph, Write, arity_matches, signature_of
from bot.evidence.go.statics import (
    COPIES,
    AbstractMethod,
    Collection,
    Field,
    LibraryMember,
    Type,
    TypeParameter,
    argument,
    innermost,
    type_arguments,
)

_SEARCH_STEPS = 4_000  # for one search
_CALLS_REMEMBERED = 4  # the depth of a `Stack`
_NESTING = 12  # searches within searches, as for the callee of a function value
_PASS_THROUGH = ("append", "new", go.NEW_VALUE, "any", "string", "")  # built-ins and unnamed conversions
_UNKNOWN = go.Expr()

Stack: TypeAlias = tuple[tuple[go.Function, Caller], ...]
"""The calls whose results are being followed, so that a parameter leads back to that call alone."""


class Goal(NamedTuple):
    """What a search is for, so that it can end early.

    It ends at a value whose static type is `enough`, and at a library call that the tables say `sets` one of these
    properties, as `SetGroupVersionKind` sets `gvk`.
    """

    enough: Callable[[Type], bool] | None = None
    sets: tuple[str, ...] = ()


ANYTHING = Goal()


class Origin(NamedTuple):
    """An expression in its file: where a search starts, passes or ends.

    Whoever does not understand the `expr` of an end must take the value as not known.
    """

    expr: go.Expr
    source: SourceFile
    exact: bool = True
    stack: Stack = ()

    @property
    def is_lost(self) -> bool:
        """Whether the search gave up here, as against ending at an expression of the source."""
        return self.expr is _UNKNOWN

    def at(self, expr: go.Expr | None) -> "Origin":
        """Return another expression of the same file, reached the same way. None gives a value that is not known."""
        return tuple.__new__(Origin, (expr or _UNKNOWN, self.source, self.exact, self.stack))  # a very hot path


class Flow:
    """The value flow of one program. Once its `steps` are spent, no value is known."""

    def __init__(self, graph: CallGraph, steps: int) -> None:
        self.graph, self.statics, self.steps = graph, graph.statics, steps
        self._origins: dict[tuple[Origin, Goal], list[Origin]] = {}
        self._dynamic_callers: dict[go.Function, list[Caller]] = {}
        self._given_to_libraries: set[go.Function] = set()
        self._library_arguments: dict[tuple[object, int], list[Origin]] = {}
        self._nesting = 0
        # The call graph lacks the calls of function values, as it takes value flow to find them. Each round outdates
        # the origins found so far. There are two, as a function value may itself be passed through such a call.
        for _ in range(2):
            self._dynamic_callers = self._find_dynamic_callers()
            self._origins = {}
        self._given_to_libraries = self._find_given_to_libraries()
        self._origins = {}

    def origins(self, start: Origin, goal: Goal = ANYTHING) -> list[Origin]:
        """Return where a value can come from. Never empty: with no origin found, it holds one that is not known."""
        key = start, goal
        if key not in self._origins:
            self._origins[key] = [start.at(None)]  # also what a cycle finds
            if self._nesting < _NESTING and self.steps > 0:
                self._nesting += 1
                self._origins[key] = self._search(start, goal) or self._origins[key]
                self._nesting -= 1
        return self._origins[key]

    # Function values

    def functions(self, start: Origin) -> list[Func | None]:
        """Return what a function value may be. None stands for any that is not the repository's, or is not known."""
        found: list[Func | None] = []
        for origin in self.origins(start):
            found += self._functions_named_by(origin.expr, origin.source) or [None]
        return list(dict.fromkeys(found))

    def dynamic_callers(self, function: go.Function) -> list[Caller]:
        """Return the calls that pass a function its arguments through a function value."""
        return self._dynamic_callers.get(function, [])

    def _functions_named_by(self, expr: go.Expr, source: SourceFile) -> list[Func]:
        if isinstance(expr, go.Closure):
            return [Func(source.file.functions[expr.index], source)]
        named: object = self.statics.workspace.symbol(expr, source)
        if named is None and isinstance(expr, go.Select):
            named = self.statics.member(self.statics.type_of(expr.operand, source), expr.name)
        if isinstance(named, AbstractMethod):
            return list(self.graph.implementers.get(named, ()))
        return named if isinstance(named, list) else []

    def _find_dynamic_callers(self) -> dict[go.Function, list[Caller]]:
        """Return, for each function, the calls that pass it arguments through a function value."""
        callers = defaultdict(list)
        for func, summary, sure in self.graph.bodies():
            for call in summary.dynamic_calls:
                if not call.arguments:
                    continue
                callees = [callee for callee in self.functions(Origin(call.callee, func.source)) if callee]
                for callee in callees:
                    callers[callee.function].append(Caller(call, func.source, sure and len(callees) == 1))
            for call in summary.visits:
                items, visitor = call.arguments
                for callee in filter(None, self.functions(Origin(visitor, func.source))):
                    implied = go.Call(visitor, (items,), (), call.span)
                    callers[callee.function].append(Caller(implied, func.source, exact=False))
        return callers

    def _find_given_to_libraries(self) -> set[go.Function]:
        """Return the functions that a library is given, and so may call with arguments of its own."""
        found: set[go.Function] = set()
        for func, summary, _ in self.graph.bodies():
            for value in summary.handed_out:
                found.update(callee.function for callee in self.functions(Origin(value, func.source)) if callee)
        return found

    # The search

    def _search(self, start: Origin, goal: Goal) -> list[Origin]:
        """Return the ends of all trails from `start`. Past the limit, none is exact and an unknown one is added."""
        todo, seen = [start], {start}
        ends: list[Origin] = []
        steps_left = _SEARCH_STEPS
        for here in todo:
            if isinstance(here.expr, go.Name) and here.expr.name == "nil":
                continue
            predecessors = [here] if self._meets(goal, here) else self._predecessors(here, goal)
            for predecessor in predecessors:
                steps_left -= 1
                self.steps -= 1
                if steps_left < 0:
                    return [*(end._replace(exact=False) for end in ends), start.at(None)]
                if predecessor is here:
                    ends.append(here)
                elif predecessor not in seen:
                    seen.add(predecessor)
                    todo.append(predecessor)
        return ends

    def _meets(self, goal: Goal, here: Origin) -> bool:
        """Return whether the static type already says all that the goal asks."""
        if goal.enough is None:
            return False
        type_ = innermost(self.statics.type_of(here.expr, here.source))
        return type_ is not None and goal.enough(type_)

    def _predecessors(self, here: Origin, goal: Goal) -> Iterator[Origin]:
        """Yield what flows into `here` in one step.

        Where a trail ends, this and every `_from_` method yields the very object `here`. An equal copy would count
        as a place that was seen before, and be dropped.
        """
        expr = here.expr
        if goal.enough and isinstance(expr, go.Local | go.Name | go.Select) and self._is_container(here):
            yield from self._stored_through_aliases.get(self._underlying_type(expr, here.source), ())
        if isinstance(expr, go.Local):
            yield from self._from_variable(here, here.source.file.variables[expr.index], goal)
        elif isinstance(expr, go.Name | go.Select):
            yield from self._from_name(here, expr, goal)
        elif isinstance(expr, go.Call):
            yield from self._from_call(here, expr, 0, goal)
        elif isinstance(expr, go.Result):
            yield from self._from_call(here, expr.call, expr.position, goal)
        elif isinstance(expr, go.Index | go.Cast):
            yield here.at(expr.operand)
        elif isinstance(expr, go.Key):
            yield from self._from_map_keys(here, expr)
        elif isinstance(expr, go.Literal):
            yield from self._from_literal(here, expr)
        else:
            yield here

    def _underlying_type(self, expr: go.Expr, source: SourceFile) -> Type | None:
        return self.statics.underlying(self.statics.type_of(expr, source))

    # Containers

    def _is_container(self, here: Origin) -> bool:
        return isinstance(self._underlying_type(here.expr, here.source), Collection)

    def _from_literal(self, here: Origin, literal: go.Literal) -> Iterator[Origin]:
        """Yield a container's elements, or the `T` of `T{}`. Any other literal is an origin."""
        if self._is_container(here):
            for _, value in literal.items:
                yield here.at(value)
        elif isinstance(self.statics.type_of(literal, here.source), TypeParameter):
            yield here.at(literal.type)
        else:
            yield here

    @cached_property
    def _stored_through_aliases(self) -> dict[Type | None, list[Origin]]:
        """Return, by the container's type, what is stored in a container that came from elsewhere.

        After `func add(m map[string]client.Object) { m["a"] = job }`, any map of that type may hold the job.
        """
        found: dict[Type | None, list[Origin]] = defaultdict(list)
        for source in self.graph.sources():
            for index, variable in enumerate(source.file.variables):
                if not variable.is_filled:
                    continue
                if variable.function is not None or isinstance(variable.initial, go.Select | go.Name | go.Local):
                    container = self._underlying_type(go.Local(index), source)
                    stored = [value for value in variable.values if value is not variable.initial]
                    stored = [value for value in stored if not _is_element_of(value, index)]  # as in a sort's `Swap`
                    stored = [value for value in stored if not _only_visits(value, container)]
                    found[container] += [Origin(value, source, exact=False) for value in stored]
        return found

    def _from_map_keys(self, here: Origin, expr: go.Key) -> Iterator[Origin]:
        """Yield the keys of a map that is written out in the `range`, or in the variable that is ranged over."""
        maps, there = [expr.operand], here
        if isinstance(expr.operand, go.Local):
            variable = here.source.file.variables[expr.operand.index]
            if variable.function is None:
                maps = variable.values
        symbol = self.statics.workspace.symbol(expr.operand, here.source)
        if isinstance(symbol, Global) and symbol.variable.values and symbol.variable not in self.graph.writes:
            maps, there = symbol.variable.values, Origin(expr, symbol.source, here.exact)
        for value in maps:
            if isinstance(value, go.Literal):
                for key, _ in value.items:
                    yield there.at(key)
            else:
                yield here

    # Local variables and parameters

    def _from_variable(self, here: Origin, variable: go.Variable, goal: Goal) -> Iterator[Origin]:
        """Yield the setters that the goal asks for, the values assigned, and for a parameter its arguments."""
        if variable.is_type:
            yield from self._from_type_parameter(here, variable)
            return
        setters = []
        if goal.sets:
            setters = [call for call in variable.methods if self._is_setter(call, here.source, goal)]
        yield from map(here.at, setters)
        if setters:
            yield from self._set_elsewhere(variable, goal)
        values = self._assigned_values(variable, here.source, has_setters=bool(setters))
        for value in values:
            if goal.enough and isinstance(value, go.Overwritten):
                yield from self._from_pointer(here, variable, value)
            else:
                yield here.at(value)
        if variable.function is not None:
            func = Func(here.source.file.functions[variable.function], here.source)
            yield from self._from_arguments(here, func, variable.position)
        elif not (variable.initial or setters or values or self._is_container(here)):
            yield here  # it keeps its zero value

    def _set_elsewhere(self, variable: go.Variable, goal: Goal) -> Iterator[Origin]:
        """Yield the setters that a variable's fresh object meets under another name, such as a helper's parameter."""
        for value in filter(_is_blank, variable.values):
            made = argument(value, 0) if isinstance(value, go.Call) else value  # a trail ends at the `T` of `new(T)`
            for call, source in self._setters_by_object.get(made, ()):
                if self._is_setter(call, source, goal):
                    yield Origin(call, source, exact=False)

    @cached_property
    def _setters_by_object(self) -> dict[go.Expr | None, list[tuple[go.Call, SourceFile]]]:
        """Return, by where an object is made, the calls that set its kind through a parameter or a field."""
        found: dict[go.Expr | None, list[tuple[go.Call, SourceFile]]] = defaultdict(list)
        for call, source in self._kind_setters:
            receiver = argument(call, RECEIVER)
            if not isinstance(receiver, go.Local) or source.file.variables[receiver.index].function is not None:
                for end in self.origins(Origin(receiver or _UNKNOWN, source)):
                    found[end.expr].append((call, source))
        return found

    @cached_property
    def _kind_setters(self) -> list[tuple[go.Call, SourceFile]]:
        found = []
        for func, summary, _ in self.graph.bodies_calling(lambda name: name.startswith("Set")):
            for call, target in summary.library_calls:
                if target.name.startswith("Set") and any(row.sets for row in target.rows):
                    found.append((call, func.source))
        return found

    def _from_pointer(self, here: Origin, variable: go.Variable, lent: go.Overwritten) -> Iterator[Origin]:
        """Yield the objects that may be stored in a variable through its address."""
        type_ = self.statics.type_of(here.expr, here.source)
        if isinstance(type_, TypeParameter) and variable.type:
            yield here.at(variable.type)
            return
        if _only_visits(lent, type_):
            return
        # A function may also change an `Unstructured` by its methods, which is not followed.
        holds_others = isinstance(type_, Collection) or (isinstance(type_, Named) and type_.name == "Object")
        stored = (
            stored_through(lent.call, lent.position, here.source, self.statics) if lent.call and holds_others else None
        )
        if stored is None:
            yield here.at(lent)
        for value, source in stored or ():
            yield Origin(value, source, exact=False)

    def _assigned_values(self, variable: go.Variable, source: SourceFile, has_setters: bool) -> list[go.Expr]:
        if isinstance(self.statics.type_of(variable.type, source), TypeParameter) and variable.function is None:
            return [variable.type or _UNKNOWN]  # `var obj T` is whatever `T` is
        if has_setters:
            return [value for value in variable.values if not _is_blank(value)]
        return variable.values

    def _is_setter(self, call: go.Call, source: SourceFile, goal: Goal) -> bool:
        """Return whether the tables say that this call sets something that the goal asks for."""
        target = self.statics.target(call, source)
        if not isinstance(target, LibraryMember):
            return False
        return any(not row.sets.keys().isdisjoint(goal.sets) for row in target.rows)

    def _call_sites(self, here: Origin, function: go.Function) -> list[Origin]:
        """Return each call of a function, but for those through a library's interface."""
        if _came_in_through(here, function):
            _, caller = here.stack[-1]
            return [Origin(caller.call, caller.source, here.exact, here.stack[:-1])]
        callers = chain(self.graph.callers.get(function, ()), self._dynamic_callers.get(function, ()))
        return [Origin(call, source, here.exact and exact) for call, source, exact in callers]

    def _has_unseen_callers(self, func: Func) -> bool:
        function = func.function
        dynamic = self._dynamic_callers.get(function)
        is_callback = function.receiver and len(function.parameters) <= general().callbacks.get(function.name, -1)
        escapes = function in self._given_to_libraries or (function in self.graph.used_as_values and not dynamic)
        is_called = self.graph.callers.get(function) or dynamic or self.graph.library_callers(func)
        return bool(is_callback or escapes or not is_called)

    def _from_arguments(self, here: Origin, func: Func, position: int) -> list[Origin]:
        """Return what each caller passes for the parameter at this position."""
        function = func.function
        found = _passed(function, position, self._call_sites(here, function))
        if _came_in_through(here, function):
            return found
        if callers := self.graph.library_callers(func):  # Hundreds of wrappers can have the same hundreds of these.
            key = signature_of(function), position
            if key not in self._library_arguments:
                self._library_arguments[key] = _passed(function, position, [Origin(*caller) for caller in callers])
            found += self._library_arguments[key]
        if self._has_unseen_callers(func):
            found.append(here)
        return found

    # Generics

    def _from_type_parameter(self, here: Origin, variable: go.Variable) -> Iterator[Origin]:
        """Yield the type arguments that a type parameter is given, or the definition of a local type."""
        if variable.function is None:
            yield here.at(variable.initial)
            return
        func = Func(here.source.file.functions[variable.function], here.source)
        if func.function.receiver:
            generic = Named(here.source.package.path, func.function.receiver)
            yield from self._from_instances(here, generic, variable.position)
            return
        for there in self._call_sites(here, func.function):
            yield from map(there.at, type_arguments(cast(go.Call, there.expr), func, variable) or [_UNKNOWN])
        if not _came_in_through(here, func.function) and self._has_unseen_callers(func):
            yield here

    def _from_instances(self, here: Origin, generic: Named, position: int) -> Iterator[Origin]:
        """Yield the type argument at this position from each instantiation of a generic type."""
        instances = self._instances.get(generic, [])
        if not instances:
            yield here
        for instance, source in instances:
            given = instance.arguments[position] if position < len(instance.arguments) else _UNKNOWN
            yield Origin(given, source, here.exact and len(instances) == 1)

    @cached_property
    def _instances(self) -> dict[Named, list[tuple[go.Index, SourceFile]]]:
        """Return, for each generic type, the places that instantiate it, as `Store[*corev1.Pod]`."""
        found = defaultdict(list)
        for source in self.graph.sources():
            for instance in source.file.instances:
                if isinstance(generic := self.statics.workspace.symbol(instance.operand, source), Named):
                    found[generic].append((instance, source))
        return found

    # Packages' variables, and fields

    def _from_name(self, here: Origin, expr: go.Name | go.Select, goal: Goal) -> Iterator[Origin]:
        symbol = self.statics.workspace.symbol(expr, here.source)
        if isinstance(symbol, Global):
            calls = self._setters_by_global.get(symbol.variable, []) if goal.sets else []
            setters = [(call, source) for call, source in calls if self._is_setter(call, source, goal)]
            for call, source in setters:
                yield Origin(call, source, here.exact and len(setters) == 1)
            for value in symbol.variable.values:
                if not (setters and _is_blank(value)):
                    yield Origin(value, symbol.source, here.exact)
            yield from _from_writes(self.graph.writes.get(symbol.variable, []), here.exact)
        elif not symbol and isinstance(expr, go.Select):
            yield from self._from_field(here, expr)
        else:
            yield here

    @cached_property
    def _setters_by_global(self) -> dict[go.Variable, list[tuple[go.Call, SourceFile]]]:
        """Return, for each package's variable, the calls that set its kind."""
        found = defaultdict(list)
        for call, source in self._kind_setters:
            if isinstance(
                symbol := self.statics.workspace.symbol(argument(call, RECEIVER) or _UNKNOWN, source), Global
            ):
                found[symbol.variable].append((call, source))
        return found

    def _from_field(self, here: Origin, expr: go.Select) -> Iterator[Origin]:
        member = self.statics.member(self.statics.type_of(expr.operand, here.source), expr.name)
        if isinstance(member, Field):
            writes = self.graph.writes.get((member.struct.identity, expr.name), [])
            yield from _from_writes(writes, here.exact)
            writes_to_unknown_structs = self.graph.writes.get(expr.name, [])
            yield from _from_writes(writes_to_unknown_structs, exact=False)
            if expr.name in member.struct.tagged or not writes:  # a decoder may fill it
                yield here
        elif isinstance(member, LibraryMember) and expr.name == "Items":
            yield here.at(expr.operand)  # a list stands for its items
        else:
            yield here

    # Results

    def _from_call(self, here: Origin, call: go.Call, position: int, goal: Goal) -> Iterator[Origin]:
        """Yield what flows into the call's result at this position."""
        target = self.statics.target(call, here.source)
        if isinstance(target, Named):  # a conversion, or a built-in function
            if goal.enough and _is_inferred_from_arguments(call.callee, here.source):
                yield here.at(call.callee)  # In `PT(new(T))`, the callers may only show what `PT` is.
            elif target.package or target.name in _PASS_THROUGH:
                yield from map(here.at, call.arguments)
            elif target.name != "make":  # which gives an empty container
                yield here
        elif isinstance(call.callee, go.Select) and call.callee.name in COPIES and not call.arguments:
            yield here.at(argument(call, RECEIVER))
        elif isinstance(target, LibraryMember):
            yield self._from_library_call(here, call, target, goal) if position == 0 else here
        elif target is None:
            yield from self._from_returns(here, call, position, self.functions(here.at(call.callee)))
        elif isinstance(target, AbstractMethod):
            yield from self._from_returns(here, call, position, list(self.graph.implementers.get(target, ())))
        else:
            yield from self._from_returns(here, call, position, target)

    def _from_library_call(self, here: Origin, call: go.Call, target: LibraryMember, goal: Goal) -> Origin:
        """Return the argument that the tables say the call gives back, as a builder does its receiver, or `here`."""
        same = next((row.same for row in target.rows if row.same is not None), None)
        if same is None or self._is_setter(call, here.source, goal):
            return here
        return here.at(argument(call, same, target))

    def _from_returns(
        self, here: Origin, call: go.Call, position: int, callees: Sequence[Func | None]
    ) -> Iterator[Origin]:
        """Yield what each callee returns at this position, with the call pushed on the stack."""
        if not callees:
            yield here
        is_sure = len(callees) == 1 or _calls_each(call, here.source)
        for func in callees:
            if func is None or not func.function.returns:
                yield here
                continue
            frame = func.function, Caller(call, here.source, exact=True)
            stack = (*here.stack, frame)[-_CALLS_REMEMBERED:]
            for values in func.function.returns:
                if position < len(values):
                    yield Origin(values[position], func.source, here.exact and is_sure, stack)


def _came_in_through(here: Origin, function: go.Function) -> bool:
    """Return whether the search came in through the result of a call of this function. It leaves through that call."""
    return bool(here.stack) and here.stack[-1][0] is function


def _passed(function: go.Function, position: int, call_sites: list[Origin]) -> list[Origin]:
    """Return what these calls pass for the parameter at this position."""
    is_variadic = function.variadic and position == len(function.parameters) - 1
    found: list[Origin] = []
    for there in call_sites:
        call = cast(go.Call, there.expr)
        if is_variadic:
            found += map(there.at, call.arguments[position:])
        else:
            found.append(there.at(argument(call, position) if arity_matches(function, call) else None))
    return found


def _from_writes(writes: list[Write], exact: bool) -> Iterator[Origin]:
    """Yield the values written. Any write may be the one that is read, so one among several is a guess."""
    for write in writes:
        yield Origin(write.expr, write.source, exact and write.exact and len(writes) == 1)


def _calls_each(call: go.Call, source: SourceFile) -> bool:
    """Return whether the callee is the variable of a loop over a list that is written out."""
    item = source.file.variables[call.callee.index].initial if isinstance(call.callee, go.Local) else None
    items = item.operand if isinstance(item, go.Index) and not item.arguments else None
    if isinstance(items, go.Local):
        items = source.file.variables[items.index].initial
    return isinstance(items, go.Literal)


def _is_inferred_from_arguments(type_: go.Expr, source: SourceFile) -> bool:
    """Return whether a type is a type parameter that one of its function's parameters is declared with."""
    variables = source.file.variables
    owner = variables[type_.index].function if isinstance(type_, go.Local) else None
    if not isinstance(type_, go.Local) or owner is None:
        return False
    declared = [variables[index].type for index in source.file.functions[owner].parameters]
    return any(isinstance(it, go.Local) and it.index == type_.index for it in declared)


def _only_visits(value: go.Expr, container: Type | None) -> bool:
    """Return whether an address is taken as in `item := &items[i]`, which is how a loop gets at an `Unstructured`."""
    element = container.element if isinstance(container, Collection) else None
    is_unstructured = isinstance(element, Named) and element.name == "Unstructured"
    return is_unstructured and isinstance(value, go.Overwritten) and value.call is None


def _is_element_of(value: go.Expr, variable: int) -> bool:
    return isinstance(value, go.Index) and isinstance(value.operand, go.Local) and value.operand.index == variable


def _is_blank(value: go.Expr) -> bool:
    """Return whether a value is a fresh object, which the setters called on its variable describe."""
    is_new = isinstance(value, go.Call) and isinstance(value.callee, go.Name) and value.callee.name == "new"
    return is_new or isinstance(value, go.Literal | go.Overwritten)
