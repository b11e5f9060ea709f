"""Reads crates from their files."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from bot.base.limits import PastLimit, Unreadable
from bot.evidence.rust import budget, ir
from bot.evidence.rust.cargo import Package, crate_name
from bot.evidence.rust.items import read_items
from bot.evidence.rust.modules import Crate, Declared, Module, Routine, site_of
from bot.model.needs import Doubt, ParseCache, Site
from bot.trees.tree import Tree

_BINARY_STEPS = 2_000
_COMMENT_LINE = re.compile(rb"^[ \t]*+//.*", re.MULTILINE)


class Loader:
    """A library crate is loaded once, for all the binaries that are built with it."""

    def __init__(self, tree: Tree, cache: ParseCache, packages: Sequence[Package]) -> None:
        self.tree = tree
        self.budget = budget.Budget()
        self._cache = cache
        self._libraries = {crate_name(package.name): package for package in packages if package.library}
        self._loaded: dict[Package, Crate] = {}

    def linked(self, package: Package) -> list[Package]:
        """Return the package, and each of the repository's own that it depends on, directly or not."""
        found, seen = [package], {package}
        for current in found:
            for dependency in self._used_by(current).values():
                if dependency not in seen:
                    seen.add(dependency)
                    found.append(dependency)
        return found

    def crates(self, package: Package, binary: str) -> list[Crate]:
        """Return the binary's crate, and then its libraries."""
        self.budget.spend(_BINARY_STEPS)
        linked = self.linked(package)
        roots = [package.binaries[binary], *(one.library[1] for one in linked if one.library)]
        self._check_size(roots)
        for one in linked:
            if one.library and one not in self._loaded:
                self._loaded[one] = self._crate(one, one.library[1])
        crates = [self._crate(package, roots[0]), *(self._loaded[one] for one in linked if one.library)]
        for crate in crates:
            crate.uses = {name: self._loaded[one] for name, one in self._used_by(crate.package).items()}
        if package.library:
            crates[0].uses[package.library[0]] = self._loaded[package]
        return crates

    def _check_size(self, roots: Sequence[str]) -> None:
        """Raise `PastLimit` if the Rust files beside and below these root files are too large together."""
        files: set[str] = set()
        for folder in set(map(posixpath.dirname, roots)):
            files.update(self.tree.below(folder))
        if sum(self.tree.entries[path].size for path in files if path.endswith(".rs")) > budget.PROGRAM_BYTES:
            raise PastLimit(f"it is larger than the limit of {budget.PROGRAM_BYTES >> 20} MiB")

    def _used_by(self, package: Package) -> dict[str, Package]:
        """Return the repository's libraries that the package uses, by the name that its code calls them."""
        used = {}
        for alias, name in package.dependencies.items():
            found = self._libraries.get(name)
            if found and found.library:
                name_in_code = found.library[0] if alias == name else alias
                used[name_in_code] = found
        return used

    def _crate(self, package: Package, root: str) -> Crate:
        """Return the crate with this root file. Only the files that `mod` declarations lead to are read."""
        crate = Crate(package)
        crate.root = Module(crate, root)
        todo, seen = [(crate.root, posixpath.dirname(root))], {root}
        for module, folder in todo:
            try:
                items = self._parsed(module.file)
            except PastLimit:
                raise
            except Unreadable as error:
                crate.doubts.append(Doubt(Site(module.file, 1, ""), f"a source file was not read, as {error}"))
                continue
            for inner, mod, here in _declare(module, items, folder):
                stem = posixpath.join(here, mod.name)
                base = posixpath.dirname(module.file) if here == folder else here
                if mod.path:
                    paths = [posixpath.normpath(posixpath.join(base, mod.path))]
                else:
                    paths = [f"{stem}.rs", f"{stem}/mod.rs"]
                file = next((path for path in paths if path in self.tree.entries), None)
                if file is None:
                    site = Site(module.file, mod.line, f"mod {mod.name};")
                    crate.doubts.append(Doubt(site, "a module's file is not in the repository"))
                elif file not in seen:
                    seen.add(file)
                    inner.file = file
                    todo.append((inner, posixpath.dirname(file) if mod.path else stem))
        return crate

    def _parsed(self, path: str) -> ir.Items:
        """Return a file's items. A cached file costs the same steps, so that the cache never changes a result."""
        entry = self.tree.entries.get(self.tree.resolve(path) or path)
        cached = self._cache.get(entry.blob) if entry else None
        if isinstance(cached, ir.File):
            self.budget.spend(cached.steps)
            return cached.items
        source, before = self.tree.read(path), self.budget.spent
        if len(source) > budget.CODE_BYTES and len(_COMMENT_LINE.sub(b"", source)) > budget.CODE_BYTES:
            raise Unreadable(f"it has more than the limit of {budget.CODE_BYTES >> 20} MiB of code")
        items = read_items(source, self.budget)
        if entry:
            self._cache[entry.blob] = ir.File(self.budget.spent - before, items)
        return items


def _declare(module: Module, items: ir.Items, folder: str) -> Iterator[tuple[Module, ir.Mod, str]]:
    """Enter the items, and yield each module that has a file of its own, with its `mod` and the folder to look in."""
    crate = module.crate
    for name, path in items.uses:
        module.uses.setdefault(name, []).append(path)
    _declare_types(module, [*items.structs, *items.aliases])
    yield from _declare_functions(module, items.functions, None, folder)
    for impl in items.impls:
        crate.impls.append((impl, module))
        if impl.target is None and impl.trait and impl.trait.path:
            module.types[impl.trait.path[0]] = impl
        yield from _declare_functions(module, impl.functions, impl, folder)
    for macro in items.macros:
        crate.macros.add(macro.name)
        crate.routines.append(Routine(ir.Function("", macro.line, macro), module))
    crate.doubts += [Doubt(site_of(code, module.file), "some code could not be parsed") for code in items.broken]
    for mod in items.mods:
        gated = module.gated or not crate.package.features.issuperset(mod.features)
        inner = module.types[mod.name] = Module(crate, module.file, module, gated=gated)
        if mod.items is None:
            yield inner, mod, folder
        else:
            yield from _declare(inner, mod.items, posixpath.join(folder, mod.name))


def _declare_types(module: Module, items: Sequence[ir.Struct | ir.Alias]) -> None:
    for item in items:
        if isinstance(item, ir.Alias) and item.name in module.types:  # `cfg` chooses between them
            item = item._replace(type=ir.Type())
        declared = module.types[item.name] = Declared(item, module)
        module.crate.by_name.setdefault(item.name, []).append(declared)


def _declare_functions(
    module: Module, functions: Sequence[ir.Function], impl: ir.Impl | None, folder: str
) -> Iterator[tuple[Module, ir.Mod, str]]:
    """Enter the functions and the items in their bodies, and yield as `_declare` does."""
    for function in functions:
        home = module
        if function.inner:
            home = Module(module.crate, module.file, module, anonymous=True, gated=module.gated)
            yield from _declare(home, function.inner, folder)
        routine = Routine(function, home, impl)
        module.crate.routines.append(routine)
        if impl is None:
            module.values.setdefault(function.name, []).append(routine)
