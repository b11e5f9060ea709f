"""Which subcommands of one binary can get to a piece of code.

A binary such as `tool operator` and `tool restore` is in effect several programs. Each function gets the set of
subcommands that reach it. What `main` and the `init`s reach outside a command's action belongs to all. A method that
is called through an interface belongs to those that both make the call and name its type.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from bot.evidence.go import nodes as go
from bot.evidence.go.command_tree import CommandTree
from bot.evidence.go.ledger import Spot
from bot.evidence.go.packages import Func, Named, SourceFile
from bot.evidence.go.reach import CallGraph
from bot.model.gates import Input
from bot.model.needs import Site

_Node: TypeAlias = Func | Named
_ACTIONS = (".RunE", ".Action", "cobra.Command.Run")
_ALL = -1  # A set of subcommands is an integer with one bit for each.


class _Edge(NamedTuple):
    to: _Node
    action: int = 0  # the subcommand in whose action it lies, if any
    also: _Node | None = None  # which must be reached too


class Subcommands:
    def __init__(self, graph: CallGraph, commands: CommandTree) -> None:
        self._graph, self._commands = graph, commands
        self._bits: dict[tuple[str, ...], int] = {}  # by a subcommand's name and aliases
        self._actions: dict[SourceFile, list[int]] = {}

    def at(self, spots: Mapping[Site, Spot]) -> dict[Site, frozenset[str]]:
        """Return the names of the subcommands that reach each place. One that all may reach is left out."""
        if not self._find_actions() or self._runs_actions_by_hand():
            return {}
        reached = self._reached()
        found = {}
        for site, spot in spots.items():
            bits = self._action(spot.func.source, spot.span.branch) or reached.get(spot.func, 0)
            if bits > 0:
                found[site] = frozenset[str]().union(*(names for names, bit in self._bits.items() if bit & bits))
        return found

    def _find_actions(self) -> bool:
        """Note the code that lies in an action, and return whether there are several subcommands."""
        for source in self._graph.sources():
            if any(isinstance(branch.test, go.Action) for branch in source.file.branches):
                self._actions[source] = self._actions_by_branch(source)
        return len(self._bits) > 1

    def _runs_actions_by_hand(self) -> bool:
        """Return whether one command may run another's code, as with `serve.RunE(cmd, args)`."""
        for _, summary, _ in self._graph.bodies():
            for _, target in summary.library_calls:
                is_command = isinstance(target.owner, Named) and target.owner.name == "Command"
                if is_command and f"{target.owner}.{target.name}".endswith(_ACTIONS):
                    return True
        return False

    def _actions_by_branch(self, source: SourceFile) -> list[int]:
        bits = [0]
        for branch in source.file.branches[1:]:  # each comes after the one around it
            test = branch.test
            command = self._commands.action(test, source) if isinstance(test, go.Action) else None
            if isinstance(command, Input) and command.names:
                bits.append(self._bits.setdefault(command.names, 1 << len(self._bits)))
            else:
                bits.append(bits[branch.outer])
        return bits

    def _action(self, source: SourceFile, branch: int) -> int:
        """Return the bit of the subcommand in whose action a branch lies, or 0."""
        return self._actions[source][branch] if source in self._actions else 0

    def _reached(self) -> dict[_Node, int]:
        edges: dict[_Node, list[_Edge]] = defaultdict(list)
        for origin, edge in self._edges():
            edges[origin].append(edge)
            if edge.also and not edge.action:
                edges[edge.also].append(edge._replace(also=origin))
        reached: dict[_Node, int] = dict.fromkeys(self._graph.roots, _ALL)
        todo = list(reached)
        while todo:
            node = todo.pop()
            for to, action, also in edges[node]:
                bits = action or (reached[node] & (reached.get(also, 0) if also else _ALL))
                if bits & ~reached.get(to, 0):
                    reached[to] = reached.get(to, 0) | bits
                    todo.append(to)
        return reached

    def _edges(self) -> Iterator[tuple[_Node, _Edge]]:
        graph = self._graph
        for func, summary, _ in graph.bodies():
            uses: list[tuple[int, _Node]] = [*summary.function_values, *summary.types]
            uses += [(call.span.branch, called) for call, called in summary.static_calls]
            for branch, used in uses:
                yield func, _Edge(used, self._action(func.source, branch))
            for call, method in summary.abstract_calls:
                action = self._action(func.source, call.span.branch) if call else 0
                for called in graph.implementers.get(method, ()):
                    yield func, _Edge(called, action, _receiver(called))
        for name, brought in graph.types.items():
            yield from ((name, _Edge(node)) for node in brought)
        # A library may call any exported method of a value that it is given.
        for func in graph.sure:
            if func.function.receiver and func.function.name[0].isupper():
                yield _receiver(func), _Edge(func)


def _receiver(method: Func) -> Named:
    return Named(method.source.package.path, method.function.receiver or "")
