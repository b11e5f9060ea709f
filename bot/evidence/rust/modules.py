"""Crates as trees of modules, and what a path means in each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias, TypeGuard

from bot.evidence.rust import ir
from bot.evidence.rust.budget import Budget
from bot.evidence.rust.cargo import Package
from bot.model.needs import Doubt, Site

_HOPS = 16
STANDARD = ("std", "core", "alloc")


@dataclass(eq=False, repr=False)
class Module:
    """A function that declares items of its own has an `anonymous` module."""

    crate: "Crate"
    file: str
    parent: "Module | None" = None
    anonymous: bool = False
    gated: bool = False
    types: dict[str, "Meaning"] = field(default_factory=dict)  # modules, structs, aliases and traits
    values: dict[str, list["Routine"]] = field(default_factory=dict)  # `cfg` can give one name several bodies
    uses: dict[str, list[ir.Path]] = field(default_factory=dict)
    known: dict[tuple[ir.Path, bool], "Meaning"] = field(default_factory=dict)


@dataclass(eq=False)
class Declared:
    """A struct, an enum, a variant or an alias, with the module that gives its words their meaning."""

    item: ir.Struct | ir.Alias
    module: Module
    enum: "Declared | None" = None

    @cached_property
    def fields(self) -> dict[str, ir.Type]:
        return dict(self.item.fields) if isinstance(self.item, ir.Struct) else {}

    @cached_property
    def variants(self) -> dict[str, "Declared"]:
        variants = self.item.variants if isinstance(self.item, ir.Struct) else ()
        return {one.name: Declared(one, self.module, self) for one in variants}


@dataclass(eq=False)
class Routine:
    """A function, method or constant, with the module and the `impl` that it is declared in."""

    function: ir.Function
    module: Module
    impl: ir.Impl | None = None

    @property
    def gated(self) -> bool:
        """It is behind a `cfg` that is off by default."""
        return self.module.gated or not self.module.crate.package.features.issuperset(self.function.features)

    @property
    def generics(self) -> tuple[str, ...]:
        """The type parameters in scope. In a trait, `Self` is one of them."""
        if self.impl is None:
            return self.function.generics
        implicit = () if self.impl.target else ("Self",)
        return (*self.function.generics, *self.impl.generics, *implicit)


class External(NamedTuple):
    """An item of another crate. Where the crate is not known, as in the prelude, the path is as written."""

    path: ir.Path


Meaning: TypeAlias = Module | Declared | External | ir.Impl | list[Routine] | None


@dataclass(eq=False, repr=False)
class Crate:
    package: Package
    root: Module = field(init=False)
    uses: dict[str, "Crate"] = field(default_factory=dict)  # the repository's own crates, by their name here
    routines: list[Routine] = field(default_factory=list)
    impls: list[tuple[ir.Impl, Module]] = field(default_factory=list)
    by_name: dict[str, list[Declared]] = field(default_factory=dict)
    macros: set[str] = field(default_factory=set)
    doubts: list[Doubt] = field(default_factory=list)


def site_of(expr: ir.Expr, file: str) -> Site:
    """Return where an expression is, with its source on one line."""
    text = " ".join(expr.source.decode(errors="replace").split()) or "::".join(expr.type.path)
    return Site(file, expr.line, text.replace(" .", ".").replace("( ", "(").replace(", )", ")"))


class Names:
    """Resolves paths. `recognised` says whether a library has an item, which settles what a glob brings in."""

    def __init__(self, recognised: Callable[[ir.Path], bool], budget: Budget) -> None:
        self._recognised = recognised
        self._budget = budget
        self._resolving: set[tuple[Module, str, bool]] = set()

    def resolve(self, module: Module, path: ir.Path, value: bool = False) -> Meaning:
        """Return what a path names in a module. `value` prefers a function or constant to a type or module."""
        key = (path, value)
        if key not in module.known:
            module.known[key] = self._follow(module, path, value)
        return module.known[key]

    def _follow(self, module: Module, path: ir.Path, value: bool) -> Meaning:
        if not path:
            return None
        found, crate = self._first(module, path[0], value and len(path) == 1), module.crate
        if found is None and (len(path) == 1 or path[0][:1].isupper()):
            return External(path)
        for at, name in enumerate(path[1:], 2):
            if isinstance(found, External):
                return External((*found.path, *path[at - 1 :]))
            if isinstance(found, Module):
                crate = found.crate
                if name == "super":
                    found = _enclosing_mod(found).parent
                else:
                    found = self._member(found, name, value and at == len(path))
            elif isinstance(found, Declared):
                return found.variants.get(name) if at == len(path) else None
            elif found is not None:
                return None
        return _only_type_named(crate, path[-1]) if found is None else found

    def _first(self, module: Module, name: str, value: bool) -> Meaning:
        """Return what the first segment of a path names."""
        crate = module.crate
        if name in ("crate", "self", "super"):
            return {"crate": crate.root, "self": _enclosing_mod(module), "super": _enclosing_mod(module).parent}[name]
        is_crate = not value and (name in crate.uses or name in crate.package.dependencies or name in STANDARD)
        scope: Module | None = module
        # Rust stops at the module, but one that a macro rewrites can see the names around it.
        while scope:
            if (found := self._member(scope, name, value)) is not None:
                return found
            if is_crate and not scope.anonymous:
                own = crate.uses.get(name)
                return own.root if own else External((crate.package.dependencies.get(name, name),))
            scope = scope.parent
        return None

    def _member(self, module: Module, name: str, value: bool, seen: set[Module] | None = None) -> Meaning:
        """Return what a module declares or imports under a name. A circle of imports gives None."""
        if value and name in module.values:
            return module.values[name]
        own = module.types.get(name)
        if own is not None and not (value and isinstance(own, Module)):
            return own
        key = (module, name, value)
        if key in self._resolving or len(self._resolving) > _HOPS:
            return None
        self._resolving.add(key)
        try:
            return self._imported(module, name, value) or self._globbed(module, name, value, seen or set())
        finally:
            self._resolving.discard(key)

    def _imported(self, module: Module, name: str, value: bool) -> Meaning:
        """Return what a `use` of this very name brings in. Under `cfg`, there can be several."""
        paths = module.uses.get(name)
        if not paths:
            return None
        imported = [self._follow(module, path, value) for path in paths]
        other_namespace = Module if value else list
        fitting = [found for found in imported if not isinstance(found, other_namespace)]
        if len({found for found in fitting if _is_type(found)}) > 1:  # `cfg` chooses between them
            return External((name,))
        bodies: list[Routine] = []
        for found in fitting:
            if isinstance(found, list):
                bodies += found
        return bodies or next(filter(None, fitting), None)

    def _globbed(self, module: Module, name: str, value: bool, seen: set[Module]) -> Meaning:
        """Return what the first `use ..::*` that has this name brings in."""
        seen.add(module)
        self._budget.spend(len(module.uses.get("*", ())))
        for path in module.uses.get("*", ()):
            if (path, False) not in module.known:
                module.known[path, False] = None  # a glob's own path is not looked for through that glob
                module.known[path, False] = self._follow(module, path, False)
            source = module.known[path, False]
            found: Meaning = None
            if isinstance(source, Module) and source not in seen:
                found = self._member(source, name, value, seen)
            elif isinstance(source, Declared):
                found = source.variants.get(name)
            elif isinstance(source, External) and self._recognised((*source.path, name)):
                found = External((*source.path, name))
            if found is not None:
                return found
        return None


def _only_type_named(crate: Crate, name: str) -> Declared | None:
    """Return the crate's one type of this name, if it has just one.

    Macros write modules such as `v1alpha1`, so a path that leads nowhere may still end in a type of the crate.
    """
    candidates = crate.by_name.get(name, ())
    return candidates[0] if len(candidates) == 1 else None


def _is_type(found: Meaning) -> TypeGuard[Declared | External]:
    return isinstance(found, Declared) or (isinstance(found, External) and found.path[-1][:1].isupper())


def _enclosing_mod(module: Module) -> Module:
    """Return the nearest module that is not a function's body."""
    while module.anonymous and module.parent:
        module = module.parent
    return module
