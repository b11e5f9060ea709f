"""The gate of each call: what must be true for the program to get there.

A routine's gate is open where that of any of its sure calls is. In a generic routine each kind has a gate of its own,
that of the calls which name it. Gates are handed out empty and filled from a queue, so recursion needs no care.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

from bot.base.grouping import grouped
from bot.base.spelling import kebab_case
from bot.evidence.effects import Target
from bot.evidence.rust import ir, targets
from bot.evidence.rust.conditions import Conditions, Frame
from bot.evidence.rust.modules import Declared, Routine
from bot.evidence.rust.outline import Arm, Guard
from bot.evidence.rust.reach import Reach
from bot.evidence.rust.trace import Call, Closed, Edge
from bot.evidence.rust.types import Generic, Named, settled
from bot.model.gates import REFUSAL_HANDLED, TRUE, Input, Operation, Value, all_of, any_of


class Gates:
    """The gates of one program. They are whole once `finish` has been called."""

    def __init__(self, reach: Reach) -> None:
        self._reach, self._world = reach, reach.world
        self._conditions = Conditions(reach, self)
        self._gates: dict[Routine | tuple[Generic, Target], Value] = dict.fromkeys(reach.entries, TRUE)
        self._empty: list[tuple[Operation, Callable[[], Iterator[Value]]]] = []
        self._arms: dict[int, list[Operation]] = {}  # by the `match` of subcommands
        self._sending_arms: dict[tuple[int, int], None] = {}
        self._seen: set[Guard] = set()

    def of_request(self, call: Call, target: Target) -> Value:
        kind = settled(call.kind)
        is_generic = isinstance(kind, Generic) and target in map(self._target, self._reach.types(kind, surely=True))
        reached = self._of_kind(kind, target) if isinstance(kind, Generic) and is_generic else self._of(call.at.routine)
        return all_of([reached, self._guard(call.at), REFUSAL_HANDLED if self.expects_refusal(call) else TRUE])

    def expects_refusal(self, call: Call) -> bool:
        return id(call.at.expr) in self._conditions.outline(call.at.routine).refusable

    def at(self, at: Closed) -> Value:
        return all_of([self._of(at.routine), self._guard(at)])

    def serves(self, routine: Routine) -> bool:
        """Return whether a routine runs after the start: below a function that is handed to a library."""
        return routine in self._serving

    def finish(self) -> None:
        while self._empty:
            gate, ways = self._empty.pop()
            gate.parts.append(any_of(ways()))
        # A container that names no subcommand has the image's. That is the operator, if only one sends requests.
        for match, arms in grouped(self._sending_arms, lambda arm: arm[0]).items():
            gates = self._arms.get(match, [])
            commands = [gate.parts[0] for gate in gates if isinstance(gate.parts[0], Input)]
            if len(arms) == 1 and commands and all(command.names for command in commands):
                others = sum((command.names for command in commands), ())
                gates[arms[0][1]].parts.append(Input("command", others=others))

    @cached_property
    def _serving(self) -> set[Routine]:
        found = [
            routine for routine in self._reach.traces if any(map(_is_handed, self._reach.callers.get(routine, ())))
        ]
        seen = set(found)
        for routine in found:
            fresh = {edge.callee for edge in self._reach.traces[routine].edges} - seen
            seen |= fresh
            found += fresh
        return seen

    def _guard(self, at: Closed) -> Value:
        outline = self._conditions.outline(at.routine)
        guard = outline.guards.get(id(at.expr), outline.top)
        outer = guard
        while outer.parent and outer not in self._seen:
            self._seen.add(outer)
            if isinstance(outer.test, Arm):
                self._sending_arms[id(outer.test.match), outer.test.position] = None
            outer = outer.parent
        return self._conditions.guard(Frame(at.routine), guard)

    def _later(self, key: Routine | tuple[Generic, Target], ways: Callable[[], Iterator[Value]]) -> Value:
        if key not in self._gates:
            gate = self._gates[key] = Operation("any", [])
            self._empty.append((gate, ways))
        return self._gates[key]

    def _of(self, routine: Routine) -> Value:
        return self._later(routine, lambda: (self.at(at) for _, at in self._calls_of(routine)))

    def _of_kind(self, generic: Generic, target: Target) -> Value:
        return self._later((generic, target), lambda: self._ways_of_kind(generic, target))

    def _ways_of_kind(self, generic: Generic, target: Target) -> Iterator[Value]:
        for edge, at in self._calls_of(generic.routine):
            given = self._reach.type_argument(edge, generic)
            if isinstance(given, Generic):
                yield all_of([self._of_kind(given, target), self._guard(at)])
            elif isinstance(given, Named) and self._target(given) == target:
                yield self.at(at)

    def _target(self, ty: Named | None) -> Target:
        return targets.of_type(ty, self._world)

    def _calls_of(self, routine: Routine) -> Iterator[tuple[Edge, Closed]]:
        for edge in self._reach.callers.get(routine, ()):
            self._world.budget.spend(1)
            if edge.sure and edge.at and edge.at.routine in self._reach.sure:
                yield edge, edge.at

    # Subcommands

    def of_arm(self, arm: Arm, routine: Routine) -> Value | None:
        """Return the test that an arm's subcommand is run. None if the `match` is about something else."""
        key = id(arm.match)
        if key not in self._arms:
            subject, *arms = arm.match.parts
            is_command = self._conditions.is_subcommand(Frame(routine), subject)
            names = [tuple(self._subcommands(one.parts[0], routine, is_command)) for one in arms]
            known = sum(names, ())
            commands = [Input("command", own, others=() if own else known) for own in names] if known else []
            self._arms[key] = [Operation("any", [command]) for command in commands]
        return self._arms[key][arm.position] if self._arms[key] else None

    def _subcommands(self, pattern: ir.Expr, routine: Routine, is_command: bool) -> Iterator[str]:
        """Yield the subcommands that a pattern matches, as clap spells them."""
        path = pattern.type.path
        meaning = self._world.names.resolve(routine.module, path) if path else None
        enum = meaning.enum.item if isinstance(meaning, Declared) and meaning.enum else None
        if (isinstance(enum, ir.Struct) and enum.command) or (is_command and len(path) > 1):
            yield kebab_case(path[-1])
            return
        for part in pattern.parts:
            yield from self._subcommands(part, routine, is_command)


def _is_handed(edge: Edge) -> bool:
    """Return whether a function is named and not called, or is called by another crate."""
    if edge.at is None:
        return edge.callee.impl is not None
    return edge.at.expr.op == "path" and not edge.callee.function.constant
