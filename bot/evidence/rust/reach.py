"""Which routines a program can run, and which types their type parameters stand for."""

from collections.abc import Iterator

from bot.evidence.rust import ir
from bot.evidence.rust.inference import trace_of
from bot.evidence.rust.modules import Routine
from bot.evidence.rust.trace import Trace
from bot.evidence.rust.types import Generic, Named, Ty, Unknown, settled
from bot.evidence.rust.world import World


class Reach:
    """`sure` routines are called from `main` by resolved calls. The other `traces` may run."""

    def __init__(self, world: World, entries: list[Routine]) -> None:
        self.traces: dict[Routine, Trace] = {}
        self._world = world
        self._given: dict[tuple[Routine, str], list[Ty]] = {}
        self._solved: dict[Generic, list[Named | None]] = {}
        implicit = [routine for routine in world.routines if not entries or self._is_called_from_outside(routine)]
        todo = [*entries, *implicit]
        for routine in todo:
            if routine not in self.traces:
                self.traces[routine] = trace_of(routine, world)
                for callee, generics, _ in self.traces[routine].edges:
                    todo.append(callee)
                    for name in callee.generics:
                        self._given.setdefault((callee, name), []).append(generics.get(name) or Unknown())
        for routine in implicit:
            for name in routine.generics:
                self._given.setdefault((routine, name), []).append(Unknown())
        self.sure: set[Routine] = set()
        todo = list(entries)
        for routine in todo:
            if routine not in self.sure and not (routine.function.gated or routine.module.gated):
                self.sure.add(routine)
                todo += [edge.callee for edge in self.traces[routine].edges if edge.sure]

    def unreached(self) -> Iterator[tuple[Routine, Trace]]:
        """Routines that could send a request, though no call was found to lead to them."""
        for routine in self._world.routines:
            if routine not in self.traces and routine.function.waits:
                yield routine, trace_of(routine, self._world)

    def types(self, ty: Ty) -> list[Named | None]:
        """All that a type can be in this program. None is a type that was not resolved."""
        ty = settled(ty)
        if not isinstance(ty, Generic):
            return [ty if isinstance(ty, Named) else None]
        if ty not in self._solved:
            self._solved[ty] = self._solve(ty) or [None]
        return self._solved[ty]

    def _solve(self, generic: Generic) -> list[Named | None]:
        found: dict[object, Named | None] = {}
        todo, seen = [generic], {generic}
        for routine, name, member in todo:
            for given in map(settled, self._given.get((routine, name), ())):
                if member and isinstance(given, Generic):
                    given = Unknown() if given.member else given._replace(member=member)
                elif member:
                    given = settled(self._world.type(ir.Type(("T", member)), routine.module, {"T": given}))
                if not isinstance(given, Generic):
                    named = given if isinstance(given, Named) else None
                    found[named and named.head] = named
                elif given not in seen:
                    seen.add(given)
                    todo.append(given)
        return list(found.values())

    def _is_called_from_outside(self, routine: Routine) -> bool:
        """The body of a macro, or a method of another crate's trait."""
        trait = routine.impl.trait if routine.impl and routine.impl.target else None
        if trait is None:
            return not routine.function.name
        return not isinstance(self._world.names.resolve(routine.module, trait.path), ir.Impl)
