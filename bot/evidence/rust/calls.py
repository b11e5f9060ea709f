"""Decides what a call is: the repository's own, one of a library's table, or an escape into code that is not read."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bot.base.prose import code
from bot.evidence.rust import ir, language
from bot.evidence.rust.library import Signature
from bot.evidence.rust.modules import Declared, External, Meaning, Routine
from bot.evidence.rust.trace import Call, Closed, Edge, Escape, Trace
from bot.evidence.rust.types import CALLABLE, TUPLE, Generic, Named, Ty, Unknown, head_of, part_of, unify
from bot.evidence.rust.world import World

_PARSING = ("parse", "try_parse", "parse_from", "try_parse_from", "from_args")  # what clap derives


class _MethodCall(NamedTuple):
    """`receiver.name::<turbofish>(arguments)`, with the types of its parts."""

    at: Closed
    name: str
    receiver: Ty
    arguments: Sequence[Ty]
    turbofish: Sequence[Ty]
    awaited: bool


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
        is_generic = path[0] in self._generics
        meaning = None if is_generic else self._world.names.resolve(self._routine.module, path, value=True)
        if isinstance(meaning, list):
            return self._own(at, meaning, None, arguments, turbofish, sure=True)
        owner: Ty = Unknown()
        if len(path) > 1 and not path[-2][:1].islower():  # as in `Type::function`
            owner = self.type(callee.owner)
            head = head_of(owner)
            if isinstance(head, str) and not isinstance(meaning, External) and "::" in head:
                meaning = External((*head.split("::"), path[-1]))  # through an alias
            if routines := self._associated_functions(owner, path[-1], meaning):
                return self._own(at, routines, owner, arguments, turbofish, sure=head is not None)
        if isinstance(meaning, External) and (len(meaning.path) > 1 or path[0] not in self._world.by_name):
            return self._external(at, meaning.path, owner, arguments, turbofish, awaited)
        if (result := _constructor_result(path[-1], meaning, owner, arguments)) is not None:
            return result
        return self._unresolved_function(at, path, arguments, turbofish)

    def method(self, at: Closed, receiver: Ty, arguments: Sequence[Ty], awaited: bool) -> Ty:
        """Try a library's method on this type, then the repository's own, then what the name alone suggests."""
        name = at.expr.name
        self.trace.methods.add(name)
        turbofish = [self.type(written) for written in at.expr.type.arguments]
        receiver, routines = self._autoderef(receiver, name, arguments)
        call = _MethodCall(at, name, receiver, arguments, turbofish, awaited)
        head = head_of(receiver)
        signatures = self._library_methods(name, len(arguments))
        for signature in signatures:
            if head and (signature.owner == "K" or head == self._head(signature, signature.owner)):
                self._note_possible_callees(call, routines)
                sure = awaited or name not in language.COMMON
                return self._library(at, signature, receiver, arguments, turbofish, sure)
        result = self._own(at, routines, None, [receiver, *arguments], turbofish, sure=head is not None)
        if routines and head:
            return result
        if not signatures and self._is_sole_local_method(call, routines):
            self.trace.edges[-1] = self.trace.edges[-1]._replace(sure=routines[0].function.body is not None)
        guessed = self._unresolved_method(call, signatures, routines)
        return result if guessed is None else guessed

    def hand_over(self, at: ir.Expr, callee: str, arguments: Iterable[Ty]) -> None:
        """Note an escape for each client or `Api` that is passed to code that is not read."""
        for argument in arguments:
            handle = self._world.handle_in(argument) if head_of(argument) != CALLABLE else None
            if handle:
                kind = handle.arguments[0] if handle.head == "kube::Api" else None
                why = f"a client is handed to {code(callee)}, which is not in the call tables"
                self.trace.escapes.append(Escape(at, why, kind))

    def mention(self, names: Iterable[str]) -> None:
        """Note a possible call of each routine with one of these names."""
        for name in names:
            self._world.budget.spend(len(self._world.by_name.get(name, ())))
            self.trace.edges += [Edge(routine, {}, False) for routine in self._world.by_name.get(name, ())]

    def opaque(self, at: Closed, variables: Sequence[Ty]) -> None:
        """Note each call that the words of opaque code name, since it may make any of them."""
        words = at.expr.type.path
        self.mention(word.strip(".(") for word in words)
        if (".$(" in words and ".await" in words) or any(map(self._world.handle_in, variables)):
            self.trace.escapes.append(Escape(at.expr, "a client may be used in code that was not understood"))
        for word in words:
            if not word.endswith("("):
                continue
            name, method = word.strip(".("), word.startswith(".")
            for signature in self._libraries.by_name.get(name, ()):
                if signature.method == method and _may_be_called(signature, words):
                    self.trace.calls.append(Call(signature, Unknown(), at, False))

    def _associated_functions(self, owner: Ty, name: str, meaning: Meaning) -> list[Routine]:
        """Return the repository's functions that `Owner::name` may be. One of a library's table outranks them."""
        if isinstance(meaning, External) and not head_of(owner):
            return []
        routines = self._world.methods(owner, name)
        if routines and isinstance(meaning, External) and self._libraries.functions(meaning.path):
            return []
        return routines

    def _unresolved_function(
        self, at: Closed, path: ir.Path, arguments: Sequence[Ty] | None, turbofish: Sequence[Ty]
    ) -> Ty:
        """A path that leads nowhere may be any function of that name. Where there is none, its arguments escape."""
        routines = self._world.by_name.get(path[-1], [])
        if not routines:
            self.hand_over(at.expr, "::".join(path), arguments or ())
        return self._own(at, routines, None, arguments, turbofish, sure=False)

    def _autoderef(self, receiver: Ty, name: str, arguments: Sequence[Ty]) -> tuple[Ty, list[Routine]]:
        """Return the type that a method is looked up on, after `Deref`, and the repository's methods that fit."""
        routines = self._methods(receiver, name, arguments)
        if not routines and isinstance(head_of(receiver), Declared):
            target = self._world.associated(receiver, "Target")
            if head_of(target) and name not in language.KEEPING:
                receiver = target
                routines = self._methods(receiver, name, arguments)
        head = head_of(receiver)
        if isinstance(head, str) and head not in self._libraries.handles and head != TUPLE:
            receiver = self._world.handle_in(receiver) or receiver  # a wrapper that is not in the table
        return receiver, routines

    def _library_methods(self, name: str, arity: int) -> list[Signature]:
        return [one for one in self._libraries.by_name.get(name, ()) if one.method and len(one.parameters) == arity]

    def _is_sole_local_method(self, call: _MethodCall, routines: Sequence[Routine]) -> bool:
        """Return whether an awaited call with an uncommon name has just one candidate, and that in this module."""
        if not call.awaited or call.name in language.COMMON:
            return False
        return len(routines) == 1 and routines[0].module is self._routine.module

    def _unresolved_method(
        self, call: _MethodCall, signatures: Sequence[Signature], routines: Sequence[Routine]
    ) -> Ty | None:
        """Note what a method may be that its receiver's type does not settle. Return its result, if that is known."""
        name, head = call.name, head_of(call.receiver)
        is_standard = name in language.KEEPING or name in language.MAPPING or name in language.MERGING
        if head and (call.awaited or "_" in name) and not is_standard:
            # The receiver's type may have been misjudged, and a call that is lost leaves no trace.
            self._note_possible_callees(call, self._methods(Unknown(), name, call.arguments))
        if signatures and (guessed := self._guess_library_method(call, signatures, has_rivals=bool(routines))):
            return guessed
        if isinstance(head, str) and head in self._libraries.builders:
            return _builder_result(name, call.receiver, self._libraries.builders[head])
        result = _standard_result(name, call.receiver, call.arguments)
        if result is None and not routines and not is_standard:
            self._note_method_escapes(call)
        return result

    def _note_method_escapes(self, call: _MethodCall) -> None:
        """Note the requests that a method may send which neither the repository nor a table has."""
        if call.name in language.HARMLESS:
            return
        expr, head = call.at.expr, head_of(call.receiver)
        crate = head.partition("::")[0] if isinstance(head, str) else None
        if not self._world.all_known and crate not in self._world.harmless:
            self.hand_over(expr, call.name, call.arguments)
        if head in self._libraries.handles:
            self.hand_over(expr, call.name, [call.receiver])
        elif call.awaited and crate:
            self._note_own_client(expr, crate)

    def _methods(self, receiver: Ty, name: str, arguments: Sequence[Ty]) -> list[Routine]:
        """Return the repository's methods that fit the receiver, the name and the number of arguments."""
        routines = self._world.methods(receiver, name)
        return [routine for routine in routines if len(routine.function.parameters) == len(arguments) + 1]

    def _note_possible_callees(self, call: _MethodCall, routines: list[Routine]) -> None:
        """Note an edge to each of these methods, none of them sure."""
        before = len(self.trace.edges)
        self._own(call.at, routines, None, [call.receiver, *call.arguments], call.turbofish, sure=False)
        self.trace.edges[before:] = [edge._replace(sure=False) for edge in self.trace.edges[before:]]

    def _own(
        self,
        at: Closed,
        routines: Sequence[Routine],
        owner: Ty | None,
        arguments: Sequence[Ty] | None,
        turbofish: Sequence[Ty],
        sure: bool,
    ) -> Ty:
        """Note a call of one of the repository's `routines`. Only a certain callee may settle the caller's types."""
        self._world.budget.spend(len(routines))
        result: Ty = Unknown()
        if not routines:
            return result
        certain = sure and len(routines) == 1
        # A name with several words is seldom another crate's too.
        likely = sure or "_" in routines[0].function.name
        gives_result = _common_declaration(routines) if likely else None
        sure_edge = likely and sum(one.function.body is not None for one in routines[:3]) == 1
        for routine in routines:
            generics = _instantiate(routine, turbofish)
            if generics or certain or routine is gives_result:
                only = None if certain else list(generics.values())
                scope = self._world.scope_of(routine, generics)
                self._unify_parameters(routine, scope, owner, arguments or (), only)
                if routine is gives_result:
                    result = self._result(routine, scope, called=arguments is not None)
            self.trace.edges.append(Edge(routine, generics, sure_edge, at))
        return result

    def _result(self, routine: Routine, scope: dict[str, Ty], called: bool) -> Ty:
        """Return the callee's return type. A function that is only named is a callable that returns it."""
        result = self._world.type(routine.function.returns, routine.module, scope)
        return result if called or routine.function.constant else Named(CALLABLE, (result,))

    def _unify_parameters(
        self, routine: Routine, scope: dict[str, Ty], owner: Ty | None, arguments: Sequence[Ty], only: list[Ty] | None
    ) -> None:
        """Unify a callee's `Self` with `owner`, and its parameters with the arguments."""
        if owner and "Self" in scope:
            unify(scope["Self"], owner, only)
        for (_, written), argument in zip(routine.function.parameters, arguments, strict=False):
            unify(self._world.type(written, routine.module, scope), argument, only)

    def _external(
        self,
        at: Closed,
        path: ir.Path,
        owner: Ty,
        arguments: Sequence[Ty] | None,
        turbofish: Sequence[Ty],
        awaited: bool,
    ) -> Ty:
        """Note a call of another crate's function, whether or not a table has it."""
        signatures = self._libraries.functions(path)
        for signature in signatures:
            if arguments is not None and len(signature.parameters) == len(arguments):
                return self._library(at, signature, owner, arguments, turbofish, sure=True)
        # A version of the library in which the function takes other arguments, or a function passed as a value.
        self.trace.calls += [Call(signature, Unknown(), at, False) for signature in signatures]
        if why := language.ESCAPES.get("::".join(path[-3:])):
            self.trace.escapes.append(Escape(at.expr, why))
        if not signatures:
            self._note_method_used_as_function(at.expr, owner, path[-1])
        if arguments is None:
            return Unknown()
        if (wrapped := _wrapped_type(path, arguments)) is not None:
            return wrapped
        self._note_function_escapes(at.expr, path, owner, arguments, awaited)
        if path[-1] in language.CONSTRUCTORS:
            return owner
        return turbofish[0] if turbofish and path[-1].startswith("from_") else Unknown()

    def _note_method_used_as_function(self, at: ir.Expr, owner: Ty, name: str) -> None:
        """Note `Api::delete(&api, ..)` and its like as an escape."""
        if head_of(owner) not in self._libraries.handles:
            return
        if any(one.method and _sends_requests(one) for one in self._libraries.by_name.get(name, ())):
            why = f"the method {code(name)} is used as a function"
            self.trace.escapes.append(Escape(at, why, part_of(owner, "kube::Api", 0)))

    def _note_function_escapes(
        self, at: ir.Expr, path: ir.Path, owner: Ty, arguments: Sequence[Ty], awaited: bool
    ) -> None:
        """Note the requests that another crate's function may send, when no table has it."""
        name = path[-1]
        converts = name in ("from", "try_from") and head_of(owner) in self._libraries.handles
        if not converts and path[0] not in self._world.harmless:
            self.hand_over(at, "::".join(path[-2:]), arguments)
        only_constructs = name in language.CONSTRUCTORS or name[:1].isupper() or name == "crd"
        if awaited or not only_constructs:
            self._note_own_client(at, self._libraries.crate_of(path))

    def _note_own_client(self, at: ir.Expr, crate: str) -> None:
        """Note an escape if this crate is built with a Kubernetes client, and so needs none handed to it."""
        if crate in self._world.kube_users:
            why = f"{code(crate)} can make a client of its own, and is not in the call tables"
            self.trace.escapes.append(Escape(at, why))

    def _library(
        self, at: Closed, signature: Signature, owner: Ty, arguments: Sequence[Ty], turbofish: Sequence[Ty], sure: bool
    ) -> Ty:
        """Note a call of a table's function, and infer its kind. One that is not `sure` settles no other type."""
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

    def _guess_library_method(self, call: _MethodCall, signatures: Sequence[Signature], has_rivals: bool) -> Ty | None:
        """Note the library methods that a call may be, though its receiver's type does not say so.

        A client among the arguments confirms one. Return None when none is confirmed. `has_rivals` says that a
        method of the repository fits too.
        """
        confirmed, possible = [], []
        for signature in signatures:
            clients = self._client_arguments(signature, call.arguments)
            if clients and all(wanted == given for wanted, given in clients):
                confirmed.append(signature)
            elif all(given is None for _, given in clients) and self._is_plausible(call, signature):
                possible.append(signature)
        if len(confirmed) == 1 and not has_rivals:
            return self._library(call.at, confirmed[0], call.receiver, call.arguments, call.turbofish, sure=True)
        for signature in confirmed or possible:
            self._library(call.at, signature, call.receiver, call.arguments, call.turbofish, sure=False)
        return Unknown() if confirmed else None

    def _client_arguments(self, signature: Signature, arguments: Sequence[Ty]) -> list[tuple[object, object]]:
        """Return the head that is wanted and the head that is given, for each parameter that is a client or `Api`."""
        pairs: list[tuple[object, object]] = []
        for written, argument in zip(signature.parameters, arguments, strict=True):
            wanted = self._head(signature, written)
            if wanted in self._libraries.handles:
                pairs.append((wanted, head_of(argument)))
        return pairs

    def _is_plausible(self, call: _MethodCall, signature: Signature) -> bool:
        """Return whether a call may be this library method on the strength of its name alone."""
        if not call.awaited and signature.name in language.COMMON:
            return False
        if head_of(call.receiver) is None:
            return True
        return "_" in signature.name and self._head(signature, signature.owner) not in self._libraries.handles

    def _head(self, signature: Signature, written: str) -> Declared | str | None:
        return head_of(self._libraries.type(signature, written, Unknown()))


def _instantiate(routine: Routine, turbofish: Sequence[Ty]) -> dict[str, Ty]:
    """Return a new variable for each of a callee's type parameters, bound where the turbofish gives a type."""
    generics: dict[str, Ty] = {name: Unknown() for name in routine.generics}
    for name, given in zip(routine.function.generics, turbofish, strict=False):
        unify(generics[name], given)
    return generics


def _common_declaration(routines: Sequence[Routine]) -> Routine | None:
    """Return the candidate whose signature holds for all: the only one, or the only one that a trait declares."""
    if len(routines) == 1:
        return routines[0]
    in_traits = [one for one in routines if one.impl and one.impl.target is None]
    return in_traits[0] if len(in_traits) == 1 else None


def _sends_requests(signature: Signature) -> bool:
    return any(row.sends for row in signature.rows)


def _may_be_called(signature: Signature, words: Sequence[str]) -> bool:
    """Return whether opaque code that has this signature's name also has the other words that a call needs."""
    if signature.method:
        return ".await" in words or signature.name not in language.COMMON | language.MUTATING
    return not signature.owner or signature.owner.removesuffix("<K>") in words


def _constructor_result(name: str, meaning: Meaning, owner: Ty, arguments: Sequence[Ty] | None) -> Ty | None:
    """Return the result of a function that only makes a value, as a derived `default` or `clone`, or else None."""
    head = head_of(owner)
    is_parser = isinstance(head, Declared) and isinstance(head.item, ir.Struct) and head.item.command
    if name in language.CONSTRUCTORS or (is_parser and name in _PARSING):
        return Unknown() if arguments is None else owner
    if name == "clone":
        return arguments[0] if arguments else Unknown()
    return Unknown() if isinstance(meaning, Declared) else None


def _wrapped_type(path: ir.Path, arguments: Sequence[Ty]) -> Ty | None:
    """Return the type that `Some(x)`, `Arc::new(x)` and their like hold, or None for any other function."""
    name = path[-1]
    if len(path) > 1 and path[-2][:1].isupper():
        may_wrap = path[-2] in language.WRAPPERS
    else:
        may_wrap = len(path) == 1 or path[0] in language.WRAPPING_CRATES
    if arguments and may_wrap and name in language.WRAPPING:
        last = arguments[-1]
        return part_of(last, CALLABLE, 0) if head_of(last) == CALLABLE else last
    if len(arguments) == 1 and (name == "clone" or name in language.WRAPPERS):
        return arguments[0]
    return None


def _builder_result(name: str, builder: Ty, built: str) -> Ty:
    if name == "build":
        return Named(built)
    return Unknown() if name.startswith("build") else builder


def _standard_result(name: str, receiver: Ty, arguments: Sequence[Ty]) -> Ty | None:
    """Return the result of a method of `Option`, an iterator, a future and the like, or None for any other."""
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
