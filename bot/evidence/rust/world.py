"""The crates of one program, indexed for inferring types."""

from collections.abc import Iterator, Mapping, Sequence

from bot.evidence.rust import ir, language
from bot.evidence.rust.budget import Budget
from bot.evidence.rust.cargo import crate_name
from bot.evidence.rust.library import Libraries
from bot.evidence.rust.modules import STANDARD, Crate, Declared, External, Module, Names, Routine
from bot.evidence.rust.types import TUPLE, Generic, Named, Ty, Unknown, head_of, parts, settled
from bot.model.kinds import Kind

_ALIAS_STEPS = 200


class World:
    def __init__(self, crates: Sequence[Crate], libraries: Libraries, budget: Budget) -> None:
        self.budget = budget
        self.crates = crates
        self.libraries = libraries
        self.names = Names(libraries.recognises, budget)
        lock = crates[0].package.lock
        own = {crate_name(crate.package.name) for crate in crates}
        direct: set[str] = set()
        self.macros: set[str] = set()
        self.routines: list[Routine] = []
        for crate in crates:
            direct.update(crate.package.dependencies.values())
            self.macros.update(crate.macros)
            self.routines += crate.routines
        direct -= own
        self.kube_users = (direct & lock.kube_users) - libraries.crates.keys()
        # A crate that is not built with a Kubernetes client can hold one, but cannot call it.
        self.harmless = {*STANDARD, *language.CLIENTLESS, *lock.locked} - lock.kube_users - libraries.crates.keys()
        self.spawners = sorted(direct & language.SPAWNERS)
        self.all_known = libraries.complete and direct <= self.harmless | libraries.crates.keys()
        budget.spend(len(self.routines) + sum(len(crate.by_name) for crate in crates))
        self._steps = 0
        self._associated: dict[tuple[Declared | str | None, str], list[tuple[ir.Impl, ir.Alias, Module]]] = {}
        self.by_name: dict[str, list[Routine]] = {}
        self._methods: dict[tuple[Declared | str | None, str], list[Routine]] = {}
        self._fields: dict[str, list[tuple[Declared, ir.Type]]] = {}
        self._handle_fields: dict[str, str | None] = {}
        self._index_associated_types()
        self._index_routines()
        self._index_fields()

    def _index_associated_types(self) -> None:
        for crate in self.crates:
            for impl, module in crate.impls:
                for alias in impl.aliases:
                    key = (head_of(self._target(impl, module)), alias.name)
                    self._associated.setdefault(key, []).append((impl, alias, module))

    def _index_routines(self) -> None:
        for routine in self.routines:
            self.by_name.setdefault(routine.function.name, []).append(routine)
            if routine.impl:
                owner = head_of(self._target(routine.impl, routine.module))
                self._methods.setdefault((owner, routine.function.name), []).append(routine)

    def _index_fields(self) -> None:
        for declared in self._declarations():
            for name, written in declared.fields.items():
                self._fields.setdefault(name, []).append((declared, written))

    def _declarations(self) -> Iterator[Declared]:
        for crate in self.crates:
            for same_name in crate.by_name.values():
                yield from same_name

    def type(self, written: ir.Type, module: Module, generics: Mapping[str, Ty]) -> Ty:
        """Return what a written type means in a module, with `generics` for its type parameters."""
        self._steps = 0
        return self._type(written, module, generics)

    def scope_of(self, routine: Routine, generics: Mapping[str, Ty]) -> dict[str, Ty]:
        """Return the routine's type parameters, and `Self`."""
        target = routine.impl.target if routine.impl else None
        return {**generics, "Self": self.type(target, routine.module, generics)} if target else dict(generics)

    def methods(self, owner: Ty, name: str) -> list[Routine]:
        """Return the type's own methods of this name, or else blanket ones. For an unknown type, all of that name."""
        head = head_of(owner)
        if head is None:
            self.budget.spend(len(self.by_name.get(name, ())))
            return [routine for routine in self.by_name.get(name, ()) if routine.impl]
        return self._methods.get((head, name)) or self._methods.get((None, name), [])

    def field(self, owner: Ty, name: str, variant: Declared | None = None) -> Ty:
        """Return the type of a field of a struct, a tuple or an enum's `variant`."""
        owner = settled(owner)
        if not isinstance(owner, Named):
            return self._field_by_name(name)
        if owner.head == TUPLE:
            known = name.isdecimal() and len(name) < 3 and int(name) < len(owner.arguments)
            return owner.arguments[int(name)] if known else Unknown()
        declared = variant or owner.head
        if isinstance(declared, Declared) and name in declared.fields:
            generics = dict(zip(declared.item.generics, owner.arguments, strict=False))
            generics |= {name: Unknown() for name in declared.item.generics[len(generics) :]}
            return self.type(declared.fields[name], declared.module, {**generics, "Self": owner})
        # The fields through which wrappers, such as a list of objects, give up what they hold.
        return owner if name in ("0", "items") and not variant else self._field_by_name(name)

    def associated(self, owner: Ty, name: str) -> Ty:
        """Return a type such as `Self::Target`. It is unknown unless the owner has just one of that name."""
        found = self._associated.get((head_of(owner), name), ()) if head_of(owner) else ()
        if len(found) != 1:
            return Unknown()
        impl, alias, module = found[0]
        return self._type(alias.type, module, {name: Unknown() for name in impl.generics})

    def custom_kinds(self) -> Iterator[Kind]:
        """Yield the kinds that the code derives, and those of its libraries."""
        for declared in self._declarations():
            if isinstance(declared.item, ir.Struct) and declared.item.resource:
                yield Kind(declared.item.resource[0], declared.item.name, declared.item.resource[1], True)
        for table in self.libraries.tables.values():
            for name, target in table.facts.get("kinds", {}).items():
                group, _, resource = target.partition(":")
                yield Kind(group, name, resource, True)

    def handle_in(self, ty: Ty) -> Named | None:
        """Return the client or `Api` that a value is, or holds where other crates can reach it."""
        ty = settled(ty)
        if not isinstance(ty, Named) or isinstance(ty.head, Declared):
            return None
        return next((one for one in parts(ty) if isinstance(one, Named) and one.head in self.libraries.handles), None)

    def _field_by_name(self, name: str) -> Ty:
        """On an owner of unknown type, a field is taken for a client if any struct has a client of that name."""
        if name not in self._handle_fields:
            types = (self.type(written, owner.module, {}) for owner, written in self._fields.get(name, ()))
            heads = {head for head in map(head_of, types) if isinstance(head, str) and head in self.libraries.handles}
            self._handle_fields[name] = None if name.isdecimal() else min(heads, default=None)
        head = self._handle_fields[name]
        return Named(head, (Unknown(),)) if head else Unknown()

    def _target(self, impl: ir.Impl, module: Module) -> Ty:
        """Return the type that an `impl` block is for."""
        generics: dict[str, Ty] = {name: Unknown() for name in impl.generics}
        return self.type(impl.target or ir.Type(), module, generics)

    def _type(self, written: ir.Type, module: Module, generics: Mapping[str, Ty]) -> Ty:
        path = written.path
        self._steps += 1
        if not path or self._steps > _ALIAS_STEPS:
            return Unknown()
        if path[0] in generics:
            base = settled(generics[path[0]])
            if len(path) == 1:
                return base
            if isinstance(base, Generic) and base.member is None:
                return base._replace(member=path[1])
            return self.associated(base, path[1])
        arguments = tuple([self._type(argument, module, generics) for argument in written.arguments])
        if path == ir.TUPLE:
            return Named(TUPLE, arguments)
        meaning = self.names.resolve(module, path)
        if isinstance(meaning, Declared):
            declared = meaning.enum or meaning
            names = declared.item.generics
            arguments += tuple(Unknown() for _ in names[len(arguments) :])
            if isinstance(declared.item, ir.Alias):
                return self._type(declared.item.type, declared.module, dict(zip(names, arguments, strict=False)))
            return Named(declared, arguments)
        return self.external(meaning.path, arguments) if isinstance(meaning, External) else Unknown()

    def external(self, path: ir.Path, arguments: tuple[Ty, ...] = ()) -> Ty:
        """Return the type for a path into another crate."""
        head = self.libraries.head(path)
        if path[-1] in language.WRAPPERS or head in self.libraries.wrappers:
            return arguments[0] if arguments else Unknown()
        if path[-1] in language.MAPS:
            return Named(TUPLE, (*arguments, Unknown(), Unknown())[:2])
        if len(path) == 1 and path[0][:1].isupper() and path[0] != "String":
            return Unknown()  # brought in by a glob or a macro, so it may be anything
        return Named(head, arguments or ((Unknown(),) if head in self.libraries.handles else ()))
