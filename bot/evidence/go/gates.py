"""Which code runs only behind a subcommand or a setting. An install may leave that part off, and out of its roles."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import TypeAlias

from bot.evidence.go import nodes as go
from bot.evidence.go.libraries import general
from bot.evidence.go.packages import Func, Named, SourceFile
from bot.evidence.go.reach import CallGraph
from bot.evidence.go.summaries import FunctionSummary

Node: TypeAlias = Func | Named
_MOST = 4
_OPEN = frozenset[str]()


class Gates:
    """A gate is named by its place. Code that has none always runs."""

    def __init__(self, graph: CallGraph) -> None:
        self._graph = graph
        self._summaries = {func: summary for func, summary, sure in graph.bodies() if sure}
        self._running = self._reached_from_callbacks()
        self._open = self._always_run()
        self._gates: dict[Node, set[str]] = defaultdict(set)
        self._spread()
        self._by_source: dict[SourceFile, list[Func]] = defaultdict(list)
        for func in sorted(self._summaries, key=lambda func: func.function.span.start):
            self._by_source[func.source].append(func)

    def at(self, func: Func, span: go.Span) -> frozenset[str]:
        gate = self._gate(func, span.branch)
        return frozenset([gate] if gate else self._gates.get(func, ()))

    def of(self, expr: go.Expr, source: SourceFile) -> frozenset[str]:
        """Where a value is made."""
        if isinstance(expr, go.Local):
            expr = source.file.variables[expr.index].type or expr
        if not isinstance(expr, go.Call | go.Literal | go.Select):
            return _OPEN
        funcs = self._by_source.get(source, [])
        before = bisect_right(funcs, expr.span.start, key=lambda func: func.function.span.start)
        inside = before and expr.span.start < funcs[before - 1].function.span.end
        return self.at(funcs[before - 1], expr.span) if inside else _OPEN

    def _gate(self, func: Func, branch: go.Branch) -> str | None:
        """While a program starts, it has nothing to choose by but its settings."""
        line = branch.choice if branch.choice and self._is_startup(func) else branch.switch
        return f"{func.source.path}:{line}" if line else None

    def _is_startup(self, func: Func) -> bool:
        name, source = func.function.name.lower(), func.source
        is_command = source.package.name == "main" or "/cmd/" in f"/{source.path}"
        return func not in self._running and (is_command or name.startswith(("setup", "init")))

    def _reached_from_callbacks(self) -> set[Func]:
        found = [it for it in self._summaries if it.function.receiver and it.function.name in general().callbacks]
        seen = set(found)
        for func in found:
            fresh = {called for _, called in self._summaries[func].static_calls if called in self._summaries} - seen
            seen |= fresh
            found += fresh
        return seen

    def _edges(self, node: Node) -> Iterator[tuple[Node, str | None, Named | None]]:
        """What runs next, behind which gate, and the type that must have been made for it to."""
        if isinstance(node, Named):
            yield from ((part, None, None) for part in self._graph.types.get(node, ()))
            return
        summary = self._summaries.get(node) or FunctionSummary()
        for call, called in summary.static_calls:
            yield called, self._gate(node, call.span.branch), None
        for branch, name in summary.types:
            yield name, self._gate(node, branch), None
        for branch, value in summary.function_values:
            # What a package registers on import is there to be picked from.
            registered = f"{value.source.path}:{value.function.span.line}" if node.function.name == "init" else None
            yield value, registered or self._gate(node, branch), None
        for made, method in summary.abstract_calls:
            gate = self._gate(node, made.span.branch) if made else None
            for called in self._graph.implementers.get(method, ()):
                yield called, gate, Named(called.source.package.path, called.function.receiver or "")

    def _always_run(self) -> set[Node]:
        todo: list[Node] = list(self._graph.roots)
        found: set[Node] = set()
        waiting: dict[Node, list[Node]] = defaultdict(list)
        while todo:
            if (node := todo.pop()) not in found:
                found.add(node)
                todo += waiting.pop(node, ())
                for after, gate, receiver in self._edges(node):
                    if not gate:
                        (todo if receiver is None or receiver in found else waiting[receiver]).append(after)
        return found

    def _spread(self) -> None:
        heirs: dict[Node, dict[Node, None]] = defaultdict(dict)
        todo: deque[tuple[Node, str]] = deque()
        nodes: list[Node] = [*self._summaries, *self._graph.types]
        for node in nodes:
            for after, gate, receiver in self._edges(node):
                if gate:
                    todo.append((after, gate))
                else:
                    heirs[receiver if receiver and receiver not in self._open else node][after] = None
        while todo:
            node, gate = todo.popleft()
            if node not in self._open and gate not in (gates := self._gates[node]) and len(gates) < _MOST:
                gates.add(gate)
                todo += [(heir, gate) for heir in heirs[node]]
