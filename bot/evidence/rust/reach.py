"""Which routines a program can run, and which types their type parameters stand for."""

from bot.evidence.rust import ir
from bot.evidence.rust.inference import trace_of
from bot.evidence.rust.modules import Routine
from bot.evidence.rust.trace import Edge, Trace
from bot.evidence.rust.types import Generic, Named, Ty, Unknown, settled
from bot.evidence.rust.world import World


class Reach:
    """`sure` routines are called from `main` by resolved calls. The other `traces` may run."""

    def __init__(self, world: World, entries: list[Routine], narrower: "Reach | None" = None) -> None:
        """After a `narrower` one, it also starts from each routine that could send a request."""
        self.world, self.entries = world, entries
        self.traces: dict[Routine, Trace] = {}
        self.callers: dict[Routine, list[Edge]] = {}
        self._solved: dict[tuple[Generic, bool], list[Named | None]] = {}
        implicit = [routine for routine in world.routines if not entries or self._is_called_from_outside(routine)]
        for routine in implicit:
            self.callers[routine] = [Edge(routine, {}, False)]
        known = narrower.traces if narrower else {}
        todo = [*entries, *implicit]
        if narrower:
            todo += [routine for routine in world.routines if routine.function.may_send]
        for routine in todo:
            if routine not in self.traces:
                self.traces[routine] = known.get(routine) or trace_of(routine, world)
                for edge in self.traces[routine].edges:
                    todo.append(edge.callee)
                    self.callers.setdefault(edge.callee, []).append(edge)
        self.sure = self._surely_called()

    def _surely_called(self) -> dict[Routine, None]:
        found: dict[Routine, None] = {}
        todo = list(self.entries)
        for routine in todo:
            if routine not in found and not routine.gated:
                found[routine] = None
                todo += [edge.callee for edge in self.traces[routine].edges if edge.sure]
        return found

    def types(self, ty: Ty, surely: bool = False) -> list[Named | None]:
        """Return all that a type can be in this program, or is `surely`. None is a type that was not resolved."""
        ty = settled(ty)
        if not isinstance(ty, Generic):
            return [ty if isinstance(ty, Named) else None]
        if (ty, surely) not in self._solved:
            self._solved[ty, surely] = self._solve(ty, surely) or [None]
        return self._solved[ty, surely]

    def _solve(self, generic: Generic, surely: bool) -> list[Named | None]:
        """Return the types that callers give for a type parameter, through callers that are generic themselves."""
        found: dict[object, Named | None] = {}
        todo, seen = [generic], {generic}
        for current in todo:
            for edge in self.callers.get(current.routine, ()):
                self.world.budget.spend(1)
                if surely and not (edge.sure and edge.at and edge.at.routine in self.sure):
                    continue
                given = self.type_argument(edge, current)
                if not isinstance(given, Generic):
                    named = given if isinstance(given, Named) else None
                    found[named and named.head] = named
                elif given not in seen:
                    seen.add(given)
                    todo.append(given)
        return list(found.values())

    def type_argument(self, edge: Edge, generic: Generic) -> Ty:
        """Return the type that one call gives for a type parameter, or for a type associated with it."""
        given = settled(edge.generics.get(generic.name) or Unknown())
        if not generic.member:
            return given
        if isinstance(given, Generic):
            return Unknown() if given.member else given._replace(member=generic.member)
        return settled(self.world.type(ir.Type(("T", generic.member)), generic.routine.module, {"T": given}))

    def _is_called_from_outside(self, routine: Routine) -> bool:
        """Return whether this is the body of a macro, or a method of another crate's trait."""
        trait = routine.impl.trait if routine.impl and routine.impl.target else None
        if trait is None:
            return not routine.function.name
        return not isinstance(self.world.names.resolve(routine.module, trait.path), ir.Impl)
