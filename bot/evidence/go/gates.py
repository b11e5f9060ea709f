"""Which code runs only behind a subcommand or a setting. An install may leave that part off, and out of its roles.

A gate is such a condition, named by its file and line. In

    func main() { watch(); if *backups { schedule() } }

`schedule` and all that only it calls are behind the gate at the `if`, and `watch` is behind none. A first pass over
the call graph finds what always runs. A second hands each gate down to the rest.
"""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from bot.evidence.go import nodes as go
from bot.evidence.go.libraries import general
from bot.evidence.go.packages import Func, Named, SourceFile
from bot.evidence.go.reach import CallGraph
from bot.evidence.go.summaries import FunctionSummary

Node: TypeAlias = Func | Named
_MOST = 4  # gates kept for one node
_NO_GATES = frozenset[str]()


class _Edge(NamedTuple):
    """What runs next, behind which gate, and the type that must have been made for it to."""

    target: Node
    gate: str | None = None
    receiver: Named | None = None


class Gates:
    """The gates of one program. Code that has none always runs."""

    def __init__(self, graph: CallGraph) -> None:
        self._graph = graph
        self._summaries = {func: summary for func, summary, sure in graph.bodies() if sure}
        self._after_startup = self._reached_from_callbacks()
        self._ungated = self._always_run()
        self._gates: dict[Node, set[str]] = defaultdict(set)
        self._spread()
        self._by_source: dict[SourceFile, list[Func]] = defaultdict(list)
        for func in sorted(self._summaries, key=lambda func: func.function.span.start):
            self._by_source[func.source].append(func)

    def at(self, func: Func, span: go.Span) -> frozenset[str]:
        """Return the gates of some code: the nearest in its own function, or else those of the function."""
        gate = self._gate(func, span.branch)
        return frozenset([gate] if gate else self._gates.get(func, ()))

    def of(self, expr: go.Expr, source: SourceFile) -> frozenset[str]:
        """Return the gates of the place where a value is made."""
        if isinstance(expr, go.Local):
            expr = source.file.variables[expr.index].type or expr
        if not isinstance(expr, go.Call | go.Literal | go.Select):
            return _NO_GATES
        funcs = self._by_source.get(source, [])
        before = bisect_right(funcs, expr.span.start, key=lambda func: func.function.span.start)
        inside = before and expr.span.start < funcs[before - 1].function.span.end
        return self.at(funcs[before - 1], expr.span) if inside else _NO_GATES

    def _gate(self, func: Func, branch: go.Branch) -> str | None:
        """Return the gate of a branch, if it is one. While a program starts, any choice is made by its settings."""
        line = branch.choice if branch.choice and self._is_startup(func) else branch.switch
        return f"{func.source.path}:{line}" if line else None

    def _is_startup(self, func: Func) -> bool:
        name, source = func.function.name.lower(), func.source
        is_command = source.package.name == "main" or "/cmd/" in f"/{source.path}"
        return func not in self._after_startup and (is_command or name.startswith(("setup", "init")))

    def _reached_from_callbacks(self) -> set[Func]:
        found = [it for it in self._summaries if it.function.receiver and it.function.name in general().callbacks]
        seen = set(found)
        for func in found:
            fresh = {called for _, called in self._summaries[func].static_calls if called in self._summaries} - seen
            seen |= fresh
            found += fresh
        return seen

    def _edges(self, node: Node) -> Iterator[_Edge]:
        """Yield the functions and types that a function or a type brings into use."""
        if isinstance(node, Named):
            yield from map(_Edge, self._graph.types.get(node, ()))
            return
        summary = self._summaries.get(node) or FunctionSummary()
        for call, called in summary.static_calls:
            yield _Edge(called, self._gate(node, call.span.branch))
        for branch, name in summary.types:
            yield _Edge(name, self._gate(node, branch))
        for branch, value in summary.function_values:
            # What a package registers on import is there to be picked from.
            registered = f"{value.source.path}:{value.function.span.line}" if node.function.name == "init" else None
            yield _Edge(value, registered or self._gate(node, branch))
        for abstract_call, method in summary.abstract_calls:
            gate = self._gate(node, abstract_call.span.branch) if abstract_call else None
            for called in self._graph.implementers.get(method, ()):
                yield _Edge(called, gate, Named(called.source.package.path, called.function.receiver or ""))

    def _always_run(self) -> set[Node]:
        """Return what the program's roots reach without passing a gate."""
        todo: list[Node] = list(self._graph.roots)
        found: set[Node] = set()
        waiting: dict[Node, list[Node]] = defaultdict(list)  # methods, by the type that is not yet made
        while todo:
            node = todo.pop()
            if node in found:
                continue
            found.add(node)
            todo += waiting.pop(node, ())
            for target, gate, receiver in self._edges(node):
                if gate:
                    continue
                if receiver is None or receiver in found:
                    todo.append(target)
                else:
                    waiting[receiver].append(target)
        return found

    def _spread(self) -> None:
        """Hand each gate down to all that is reached through it, except what always runs."""
        successors: dict[Node, dict[Node, None]] = defaultdict(dict)
        todo: deque[tuple[Node, str]] = deque()
        nodes: list[Node] = [*self._summaries, *self._graph.types]
        for node in nodes:
            for target, gate, receiver in self._edges(node):
                if gate:
                    todo.append((target, gate))
                elif receiver and receiver not in self._ungated:  # a method is behind the gates of its type
                    successors[receiver][target] = None
                else:
                    successors[node][target] = None
        while todo:
            node, gate = todo.popleft()
            if node not in self._ungated and gate not in (gates := self._gates[node]) and len(gates) < _MOST:
                gates.add(gate)
                todo += [(successor, gate) for successor in successors[node]]
