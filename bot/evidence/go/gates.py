"""The gate of each piece of code: what must be true for the program to get there.

    func main() { watch(); if *backups { schedule() } }

The gate of `schedule` is the flag, and that of `watch` is always open. A function's gate is open where that of any of
its calls is, and a call's gate is that of its function together with its own branch. A method that is called through
an interface also needs its type to be made, and a function that is used as a value needs that value to be called.

Gates are made only for the code that leads to a request. Each is handed out empty and filled from a queue, so that
neither recursion nor a deep chain of calls needs any care.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from bot.base.grouping import grouped
from bot.base.prose import code
from bot.evidence.go import nodes as go
from bot.evidence.go.branches import joined
from bot.evidence.go.conditions import Conditions
from bot.evidence.go.constants import Constants
from bot.evidence.go.flow import Origin
from bot.evidence.go.libraries import general
from bot.evidence.go.packages import Func, Named, SourceFile
from bot.evidence.go.receivers import Receivers
from bot.evidence.go.statics import innermost
from bot.model.gates import DATA, REFUSAL_HANDLED, TRUE, Operation, Value, all_of, any_of, untraced
from bot.model.needs import Site

Node: TypeAlias = Func | Named


class _Way(NamedTuple):
    """How a function or a type comes into use: from where, and what else that takes."""

    origin: Node
    span: go.Span | None = None  # in that function
    receiver: Named | None = None  # the type that must have been made
    as_value: bool = False
    dispatch: go.Call | None = None  # the call of an interface's method


class Gates:
    """The gates of one program. They are whole once `finish` has been called."""

    def __init__(self, constants: Constants) -> None:
        self._flow, self._graph, self._statics = constants.flow, constants.flow.graph, constants.statics
        self._summaries = {func: summary for func, summary, sure in self._graph.bodies() if sure}
        self.conditions = Conditions(constants, self)
        self._gates: dict[Node, Value] = dict.fromkeys(self._graph.roots, TRUE)
        self._receivers = Receivers(self._flow)
        self._empty: list[tuple[Node, Operation]] = []
        self._at: dict[tuple[Func, int], Value] = {}
        self._declared = cache(_declared_functions)

    def at(self, func: Func, span: go.Span) -> Value:
        """Return the gate of some code in a function."""
        if (func, span.branch) not in self._at:
            guard = self.conditions.guard(Origin(go.Expr(), func.source), span.branch) if span.branch else TRUE
            self._at[func, span.branch] = all_of([self._gate(func), TRUE if guard is DATA else guard])
        gate = self._at[func, span.branch]
        return all_of([gate, REFUSAL_HANDLED]) if self.expects_refusal(func, span) else gate

    def of(self, expr: go.Expr, source: SourceFile) -> Value:
        """Return the gate of the place where a value is made."""
        if isinstance(expr, go.Local):
            variable = source.file.variables[expr.index]
            span = variable.span if variable.function is None else None
        else:
            span = expr.span if isinstance(expr, go.Call | go.Literal) else None
        return self.at(self.around(source, span.start), span._replace(end=0)) if span else TRUE

    def of_closure(self, func: Func) -> Value:
        """Return the test that a function literal is called, once it is made."""
        return self._gate(func)

    def expects_refusal(self, func: Func, span: go.Span) -> bool:
        """Return whether the error of this call is tested with `IsForbidden`."""
        return span in self.conditions.cluster.refusals(func)

    def is_choice(self, func: Func, span: go.Span) -> bool:
        """Return whether code lies in an `if` or a `case` that tests more than an error."""
        branches, index = func.source.file.branches, span.branch
        while index:
            test = branches[index].test
            is_written = not isinstance(test, go.Stayed | go.Loop | go.Closure | go.Action)
            if is_written and not self.conditions.errors.is_test(Origin(test, func.source)):
                return True
            index = branches[index].outer
        return False

    def finish(self) -> None:
        while self._empty:
            node, gate = self._empty.pop()
            is_closure = isinstance(node, Func) and not node.function.name
            gate.parts.append(self._called(node) if isinstance(node, Func) and is_closure else self._reached(node))

    def files(self) -> dict[Value, str]:
        """Return the file of each function by its gate, for all but those where the program starts."""
        functions = ((node, gate) for node, gate in self._gates.items() if gate is not TRUE)
        return {gate: node.source.path for node, gate in functions if isinstance(node, Func)}

    def around(self, source: SourceFile, offset: int) -> Func:
        """Return the declared function that holds this offset. Outside any, it is the `init` of the variables."""
        functions, starts = self._declared(source)
        before = bisect_right(starts, offset)
        is_inside = before and offset < functions[before - 1].span.end
        return Func(functions[before - 1] if is_inside else source.file.functions[0], source)

    def serves(self, func: Func) -> bool:
        """Return whether a function runs after the start: below a callback, a goroutine or a method value."""
        return func in self._serving

    @cached_property
    def _serving(self) -> set[Func]:
        found = [it for it in self._summaries if it.function.receiver and it.function.name in general().callbacks]
        for func, summary in self._summaries.items():
            for branch, value in summary.function_values:
                if value.function.receiver and not _is_in_action(func.source, branch):
                    found.append(value)
            if spawned := func.function.body.spawned:
                found += [called for call, called in summary.static_calls if call in spawned]
        seen = set(found)
        for func in found:
            fresh = [called for called in dict.fromkeys(self._callees(func)) if called not in seen]
            seen.update(fresh)
            found += fresh
        return seen

    def _callees(self, func: Func) -> Iterator[Func]:
        if summary := self._summaries.get(func):
            yield from (called for _, called in (*summary.static_calls, *summary.function_values))
            for call in summary.dynamic_calls:
                for called in filter(None, self._flow.functions(Origin(call.callee, func.source))):
                    yield called if called.function.name else func
            for _, method in summary.abstract_calls:
                yield from self._graph.implementers.get(method, ()) if method.interface else ()

    # Filling a gate

    def _gate(self, node: Node) -> Value:
        if node not in self._gates:
            gate = self._gates[node] = Operation("any", [])
            self._empty.append((node, gate))
        return self._gates[node]

    def _reached(self, node: Node) -> Value:
        ways = [way for way in dict.fromkeys(self._ways.get(node, ())) if self._leads_to(way, node)]
        return any_of(self._through(way, node) for way in ways)

    def _leads_to(self, way: _Way, node: Node) -> bool:
        if way.dispatch and isinstance(way.origin, Func) and isinstance(node, Func):
            return self._receivers.may_call(way.dispatch, way.origin.source, node.function)
        return True

    def _through(self, way: _Way, node: Node) -> Value:
        origin = way.origin
        parts = [self.at(origin, way.span) if isinstance(origin, Func) and way.span else self._gate(origin)]
        if way.receiver:
            parts.append(self._gate(way.receiver))
        if way.as_value and isinstance(node, Func) and isinstance(origin, Func) and way.span:
            parts.append(self._value_called(node, origin, way.span.branch))
        return all_of(parts)

    def _called(self, closure: Func) -> Value:
        if is_given := self.conditions.inputs.calling(closure):
            return is_given
        span = closure.function.span
        return self._value_called(closure, self.around(closure.source, span.start), span.branch)

    def _value_called(self, func: Func, maker: Func, branch: int) -> Value:
        """Return the test that a function value is called. Where no call is seen, a library is taken to make it."""
        if calls := self._value_calls.get(func.function):
            ways = [all_of([self.at(caller, call.span), self._picked(call, caller)]) for caller, call in calls]
            for caller, own in grouped(calls, lambda pair: pair[0]).items():
                plain = [call for _, call in own if self._picked(call, caller) is TRUE]
                ways += [self.at(caller, span) for span in _on_every_arm(caller, plain)]
            return any_of(ways)
        if maker.function.name == "init" and not _is_in_action(maker.source, branch):
            # What a package registers on import is there to be picked from.
            return untraced(code(Site(func.source.path, func.function.span.line, "").short))
        return TRUE

    def _picked(self, call: go.Call, caller: Func) -> Value:
        """Return who decides which entry is called, in `handlers[name]()`."""
        callee = call.callee
        if isinstance(callee, go.Local):
            callee = caller.source.file.variables[callee.index].initial or callee
        if not isinstance(callee, go.Index) or not callee.arguments:
            return TRUE
        return self.conditions.decider(self.conditions.value(Origin(callee.arguments[0], caller.source))) or TRUE

    @cached_property
    def _value_calls(self) -> dict[go.Function, list[tuple[Func, go.Call]]]:
        found = defaultdict(list)
        for func, summary in self._summaries.items():
            for call in summary.dynamic_calls:
                for callee in filter(None, self._flow.functions(Origin(call.callee, func.source))):
                    found[callee.function].append((func, call))
        return found

    @cached_property
    def _ways(self) -> dict[Node, list[_Way]]:
        ways: dict[Node, list[_Way]] = defaultdict(list)
        for func, summary in self._summaries.items():
            for call, called in summary.static_calls:
                ways[called].append(_Way(func, call.span))
            for called, above in _called_on_every_arm(func, summary.static_calls):
                ways[called].append(_Way(func, above))
            for branch, name in summary.types:
                if name in self._graph.types:
                    ways[name].append(_Way(func, go.Span(0, 0, 0, branch)))
            for branch, value in summary.function_values:
                ways[value].append(_Way(func, go.Span(0, 0, 0, branch), as_value=True))
            for abstract_call, method in summary.abstract_calls:
                span = abstract_call.span if abstract_call else None
                for called in self._graph.implementers.get(method, ()) if method.interface else ():
                    receiver = Named(called.source.package.path, called.function.receiver or "")
                    ways[called].append(_Way(func, span, receiver, dispatch=abstract_call))
        self._add_ways_of_types(ways)
        ways.update(self._literals().items())
        return ways

    def _literals(self) -> dict[Named, list[_Way]]:
        """Return where each struct is written out. Code that only names such a type makes no value of it."""
        found: dict[Named, list[_Way]] = defaultdict(list)
        for func in self._summaries:
            for literal in func.function.body.literals:
                type_ = self._statics.type_of(literal, func.source)
                if isinstance(type_, Named) and self._graph.types.get(type_) is not None:
                    found[type_] += [_Way(func, span) for span in _put_to_use(literal, func)]
        return found

    def _add_ways_of_types(self, ways: dict[Node, list[_Way]]) -> None:
        """A type brings the types of its fields. Its callbacks run once it is handed to a library, if that is seen."""
        handed = self._handed_to_libraries()
        for name, brought in self._graph.types.items():
            for node in brought:
                if isinstance(node, Func) and name in handed:
                    ways[node] += [_Way(func, span, name) for func, span in handed[name]]
                else:
                    ways[node].append(_Way(name))

    def _handed_to_libraries(self) -> dict[Named, list[tuple[Func, go.Span]]]:
        """Return, for each type, the calls that register one of its values as a reconciler or a runnable."""
        found = defaultdict(list)
        for func, summary in self._summaries.items():
            given = [(value, span) for _, name, value, span in summary.library_writes if name == "Reconciler"]
            for call, target in summary.library_calls:
                if target.name in ("Complete", "Build", "Add") and target.rows and call.arguments:
                    given.append((call.arguments[0], call.span))
            for value, span in given:
                if isinstance(type_ := innermost(self._statics.type_of(value, func.source)), Named):
                    found[type_].append((func, span))
        return found


def _called_on_every_arm(func: Func, calls: list[tuple[go.Call, Func]]) -> Iterator[tuple[Func, go.Span]]:
    if len(calls) < 2:
        return
    for called, own in grouped(calls, lambda pair: pair[1]).items():
        if len(own) > 1:
            yield from ((called, span) for span in _on_every_arm(func, [call for call, _ in own]))


def _on_every_arm(func: Func, calls: list[go.Call]) -> list[go.Span]:
    """Return the places from which one of these calls is made, whichever way their tests go."""
    own = {call.span.branch for call in calls}
    return [go.Span(0, 0, 0, branch) for branch in joined(func.source.file, own) if branch not in own]


def _put_to_use(literal: go.Literal, func: Func) -> list[go.Span]:
    """Return where a value is written out. If it is made only to be returned, as by a factory, where that is."""
    spans = []
    for branch, values in func.function.exits:
        variables = [func.source.file.variables[value.index] for value in values if isinstance(value, go.Local)]
        if any(variable.initial is literal and not variable.methods for variable in variables):
            spans.append(go.Span(0, 0, 0, branch))
    return spans or [literal.span]


def _declared_functions(source: SourceFile) -> tuple[list[go.Function], list[int]]:
    functions = [function for function in source.file.functions[1:] if function.name]
    return functions, [function.span.start for function in functions]


def _is_in_action(source: SourceFile, branch: int) -> bool:
    """Return whether a branch lies in the code of a command."""
    while branch and not isinstance(source.file.branches[branch].test, go.Action):
        branch = source.file.branches[branch].outer
    return bool(branch)
