"""Decides what a call is: the repository's own, one of a library's table, or a way out of sight."""

from collections.abc import Iterable, Sequence

from bot.base.prose import code
from bot.evidence.rust import ir, language
from bot.evidence.rust.library import Signature
from bot.evidence.rust.modules import Declared, External, Routine
from bot.evidence.rust.trace import Call, Closed, Edge, Escape, Trace
from bot.evidence.rust.types import CALLABLE, TUPLE, Generic, Named, Ty, Unknown, head_of, part_of, unify
from bot.evidence.rust.world import World


class Calls:
    """The calls of one routine. Each method notes a call in `trace`, and returns the type of its result."""

    def __init__(self, routine: Routine, world: World) -> None:
        self.trace = Trace()
        self._routine = routine
        self._world = world
        self._libraries = world.libraries
        self._generics = world.scope_of(routine, {name: Generic(routine, name) for name in routine.generics})

    def type(self, written: ir.Type) -> Ty:
        return self._world.type(written, self._routine.module, self._generics)

    def function(self, at: Closed, callee: ir.Expr, arguments: Sequence[Ty] | None, awaited: bool) -> Ty:
        """With no `arguments`, the path is only named: it is a constant, or a function that another will call."""
        path = callee.type.path
        turbofish = [self.type(written) for written in callee.type.arguments]
        is_member = len(path) > 1 and not path[-2][:1].islower()
        generic = path[0] in self._generics
        meaning = None if generic else self._world.names.resolve(self._routine.module, path, value=True)
        if isinstance(meaning, list):
            return self._own(at, meaning, None, arguments, turbofish, sure=True)
        owner = self.type(callee.owner) if is_member else Unknown()
        head = head_of(owner)
        if isinstance(head, str) and not isinstance(meaning, External) and "::" in head:
            meaning = External((*head.split("::"), path[-1]))  # through an alias
        if is_member and (head or not isinstance(meaning, External)):
            routines = self._world.methods(owner, path[-1])
            if routines and not (isinstance(meaning, External) and self._libraries.functions(meaning.path)):
                return self._own(at, routines, owner, arguments, turbofish, sure=head is not None)
        if isinstance(meaning, External) and (len(meaning.path) > 1 or path[0] not in self._world.by_name):
            return self._external(at, meaning.path, owner, arguments, turbofish, awaited)
        if path[-1] in language.CONSTRUCTORS:
            return owner if arguments is not None else Unknown()
        if isinstance(meaning, Declared) or path[-1] == "clone":
            return arguments[0] if arguments and path[-1] == "clone" else Unknown()
        routines = self._world.by_name.get(path[-1], [])
        if not routines:
            self.hand_over(at.expr, "::".join(path), arguments or ())
        return self._own(at, routines, None, arguments, turbofish, sure=False)

    def method(self, at: Closed, receiver: Ty, arguments: Sequence[Ty], awaited: bool) -> Ty:
        expr, name = at.expr, at.expr.name
        self.trace.methods.add(name)
        turbofish = [self.type(written) for written in expr.type.arguments]
        routines = self._methods(receiver, name, arguments)
        if not routines and isinstance(head_of(receiver), Declared):
            target = self._world.associated(receiver, "Target")
            if head_of(target) and name not in language.KEEPING:
                receiver = target
                routines = self._methods(receiver, name, arguments)
        head = head_of(receiver)
        if isinstance(head, str) and head not in self._libraries.handles and head != TUPLE:
            receiver = self._world.handle_in(receiver) or receiver  # a wrapper that is not in the table
            head = head_of(receiver)
        shaped = [s for s in self._libraries.by_name.get(name, ()) if s.method and len(s.parameters) == len(arguments)]
        for signature in shaped:
            if head and (signature.owner == "K" or head == self._head(signature, signature.owner)):
                self._perhaps(at, routines, [receiver, *arguments], turbofish)
                sure = awaited or name not in language.COMMON
                return self._library(at, signature, receiver, arguments, turbofish, sure)
        standard = name in language.KEEPING or name in language.MAPPING or name in language.MERGING
        result = self._own(at, routines, None, [receiver, *arguments], turbofish, sure=head is not None)
        if routines and head:
            return result
        neighbour = len(routines) == 1 and routines[0].module is self._routine.module
        if awaited and neighbour and not shaped and name not in language.COMMON:
            self.trace.edges[-1] = self.trace.edges[-1]._replace(sure=routines[0].function.body is not None)
        if head and (awaited or "_" in name) and not standard:
            # The receiver's type may have been misjudged, and a call that is lost leaves no trace.
            self._perhaps(at, self._methods(Unknown(), name, arguments), [receiver, *arguments], turbofish)
        if guessed := self._guess(at, shaped, receiver, arguments, turbofish, awaited, alone=not routines):
            return guessed
        if isinstance(head, str) and head in self._libraries.builders:
            built = Named(self._libraries.builders[head])
            return built if name == "build" else Unknown() if name.startswith("build") else receiver
        if (kept := _standard(name, receiver, arguments)) is not None:
            return kept
        if not routines and not standard and name not in language.HARMLESS:
            crate = head.partition("::")[0] if isinstance(head, str) else None
            if not self._world.all_known and crate not in self._world.harmless:
                self.hand_over(expr, name, arguments)
            if head in self._libraries.handles:
                self.hand_over(expr, name, [receiver])
            elif awaited and crate:
                self._foreign(expr, crate)
        return result

    def hand_over(self, at: ir.Expr, callee: str, arguments: Iterable[Ty]) -> None:
        for argument in arguments:
            handle = self._world.handle_in(argument) if head_of(argument) != CALLABLE else None
            if handle:
                kind = handle.arguments[0] if handle.head == "kube::Api" else None
                why = f"a client is handed to {code(callee)}, which is not in the call tables"
                self.trace.escapes.append(Escape(at, why, kind))

    def mention(self, names: Iterable[str]) -> None:
        for name in names:
            self._world.budget.spend(len(self._world.by_name.get(name, ())))
            self.trace.edges += [Edge(routine, {}, False) for routine in self._world.by_name.get(name, ())]

    def opaque(self, at: Closed, variables: Sequence[Ty]) -> None:
        """Code of which only the words are known may make any call that they name."""
        words = at.expr.type.path
        self.mention(word.strip(".(") for word in words)
        if (".$(" in words and ".await" in words) or any(map(self._world.handle_in, variables)):
            self.trace.escapes.append(Escape(at.expr, "a client may be used in code that was not understood"))
        for word in words:
            name, method = word.strip(".("), word.startswith(".")
            for signature in self._libraries.by_name.get(name, ()) if word.endswith("(") else ():
                named = method or not signature.owner or signature.owner.removesuffix("<K>") in words
                plausible = ".await" in words or not method or name not in language.COMMON | language.MUTATING
                if signature.method == method and named and plausible:
                    self.trace.calls.append(Call(signature, Unknown(), at, False))

    def _methods(self, receiver: Ty, name: str, arguments: Sequence[Ty]) -> list[Routine]:
        routines = self._world.methods(receiver, name)
        return [routine for routine in routines if len(routine.function.parameters) == len(arguments) + 1]

    def _perhaps(self, at: Closed, routines: list[Routine], arguments: Sequence[Ty], turbofish: Sequence[Ty]) -> None:
        known = len(self.trace.edges)
        self._own(at, routines, None, arguments, turbofish, sure=False)
        self.trace.edges[known:] = [edge._replace(sure=False) for edge in self.trace.edges[known:]]

    def _own(
        self,
        at: Closed,
        routines: Sequence[Routine],
        owner: Ty | None,
        arguments: Sequence[Ty] | None,
        turbofish: Sequence[Ty],
        sure: bool,
    ) -> Ty:
        """Only a callee that is certain may settle the caller's types."""
        self._world.budget.spend(len(routines))
        declared = [one for one in routines if one.impl and one.impl.target is None]
        # A name with several words is seldom another crate's too.
        telling = sure or (bool(routines) and "_" in routines[0].function.name)
        speaker = routines[0] if len(routines) == 1 else declared[0] if len(declared) == 1 else None
        result: Ty = Unknown()
        for routine in routines:
            function, certain = routine.function, sure and len(routines) == 1
            generics: dict[str, Ty] = {name: Unknown() for name in routine.generics}
            free = None if certain else list(generics.values())
            for name, given in zip(function.generics, turbofish, strict=False):
                unify(generics[name], given)
            speaks = routine is speaker and telling
            if generics or certain or speaks:
                scope = self._world.scope_of(routine, generics)
                if owner and "Self" in scope:
                    unify(scope["Self"], owner, free)
                for (_, written), argument in zip(function.parameters, arguments or (), strict=False):
                    unify(self._world.type(written, routine.module, scope), argument, free)
                if speaks:
                    result = self._world.type(function.returns, routine.module, scope)
                    result = Named(CALLABLE, (result,)) if arguments is None and not function.constant else result
            bodies = sum(one.function.body is not None for one in routines[:3])
            self.trace.edges.append(Edge(routine, generics, telling and bodies == 1, at))
        return result

    def _external(
        self,
        at: Closed,
        path: ir.Path,
        owner: Ty,
        arguments: Sequence[Ty] | None,
        turbofish: Sequence[Ty],
        awaited: bool,
    ) -> Ty:
        name = path[-1]
        signatures = self._libraries.functions(path)
        for signature in signatures:
            if arguments is not None and len(signature.parameters) == len(arguments):
                return self._library(at, signature, owner, arguments, turbofish, sure=True)
        # A version of the library in which the function takes other arguments, or a function passed as a value.
        self.trace.calls += [Call(signature, Unknown(), at, False) for signature in signatures]
        if why := language.ESCAPES.get("::".join(path[-3:])):
            self.trace.escapes.append(Escape(at.expr, why))
        methods = (one for one in self._libraries.by_name.get(name, ()) if one.method and not signatures)
        if head_of(owner) in self._libraries.handles and any(row.wanted or row.raw for m in methods for row in m.rows):
            why = f"the method {code(name)} is used as a function"
            self.trace.escapes.append(Escape(at.expr, why, part_of(owner, "kube::Api", 0)))
        if arguments is None:
            return Unknown()
        held = path[-2] in language.WRAPPERS if len(path) > 1 and path[-2][:1].isupper() else None
        standard = len(path) == 1 or path[0] in language.WRAPPING_CRATES
        if arguments and name in language.WRAPPING and (held or (held is None and standard)):
            made = head_of(arguments[-1]) == CALLABLE
            return part_of(arguments[-1], CALLABLE, 0) if made else arguments[-1]
        if name in ("clone", *language.WRAPPERS) and len(arguments) == 1:
            return arguments[0]
        converts = name in ("from", "try_from") and head_of(owner) in self._libraries.handles
        if not converts and path[0] not in self._world.harmless:
            self.hand_over(at.expr, "::".join(path[-2:]), arguments)
        if awaited or not (name in language.CONSTRUCTORS or name[:1].isupper() or name == "crd"):
            self._foreign(at.expr, self._libraries.crate_of(path))
        if name in language.CONSTRUCTORS:
            return owner
        return turbofish[0] if turbofish and name.startswith("from_") else Unknown()

    def _foreign(self, at: ir.Expr, crate: str) -> None:
        if crate in self._world.kube_users:
            why = f"{code(crate)} can make a client of its own, and is not in the call tables"
            self.trace.escapes.append(Escape(at, why))

    def _library(
        self, at: Closed, signature: Signature, owner: Ty, arguments: Sequence[Ty], turbofish: Sequence[Ty], sure: bool
    ) -> Ty:
        kind = Unknown()
        free: list[Ty] | None = None if sure else [kind]
        if signature.owner.endswith(("K", "<K>")):
            unify(self._libraries.type(signature, signature.owner, kind), owner, free)
        elif turbofish:
            unify(kind, turbofish[0])
        for written, argument in zip(signature.parameters, arguments, strict=True):
            unify(self._libraries.type(signature, written, kind), argument, free)
        self.trace.calls.append(Call(signature, kind, at, sure))
        return self._libraries.type(signature, signature.returns, kind)

    def _guess(
        self,
        at: Closed,
        signatures: Sequence[Signature],
        receiver: Ty,
        arguments: Sequence[Ty],
        turbofish: Sequence[Ty],
        awaited: bool,
        alone: bool,
    ) -> Ty | None:
        """A library's method on a receiver whose type does not say so. A client among the arguments confirms it."""
        confirmed, possible = [], []
        for signature in signatures:
            wanted = [self._head(signature, written) for written in signature.parameters]
            pairs = [(a, head_of(b)) for a, b in zip(wanted, arguments, strict=True) if a in self._libraries.handles]
            if pairs and all(want == given for want, given in pairs):
                confirmed.append(signature)
            elif all(given is None for _, given in pairs) and (awaited or signature.name not in language.COMMON):
                owned = self._head(signature, signature.owner) in self._libraries.handles
                if head_of(receiver) is None or (not owned and "_" in signature.name):
                    possible.append(signature)
        sure = len(confirmed) == 1 and alone
        results = [self._library(at, one, receiver, arguments, turbofish, sure) for one in confirmed or possible]
        return results[0] if sure else Unknown() if confirmed else None

    def _head(self, signature: Signature, written: str) -> Declared | str | None:
        return head_of(self._libraries.type(signature, written, Unknown()))


def _standard(name: str, receiver: Ty, arguments: Sequence[Ty]) -> Ty | None:
    """The result of a method of `Option`, an iterator, a future and the like."""
    if head_of(receiver) == TUPLE and name in language.MAP_VALUES:
        return part_of(receiver, TUPLE, 1)
    if name in language.MERGING and len(arguments) == 1:
        unify(receiver, arguments[0])
        return receiver
    if name in language.KEEPING or name in language.FILTERING:
        return receiver
    if name in language.MAPPING and arguments:
        return part_of(arguments[-1], CALLABLE, 0)
    return None
