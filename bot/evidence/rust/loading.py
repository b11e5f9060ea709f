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
        """The package, and each of the repository's own that it depends on."""
        found = {package: None}
        for current in (todo := [package]):
            todo += (new := [one for one in self._used_by(current).values() if one not in found])
            found.update(dict.fromkeys(new))
        return list(found)

    def crates(self, package: Package, binary: str) -> list[Crate]:
        """The binary's crate, and then its libraries."""
        self.budget.spend(_BINARY_STEPS)
        linked = self.linked(package)
        roots = [package.binaries[binary], *(one.library[1] for one in linked if one.library)]
        files = {path for folder in set(map(posixpath.dirname, roots)) for path in self.tree.below(folder)}
        if sum(self.tree.entries[path].size for path in files if path.endswith(".rs")) > budget.PROGRAM_BYTES:
            raise PastLimit(f"it is larger than the limit of {budget.PROGRAM_BYTES >> 20} MiB")
        for one in linked:
            if one.library and one not in self._loaded:
                self._loaded[one] = self._crate(one, one.library[1])
        crates = [self._crate(package, roots[0]), *(self._loaded[one] for one in linked if one.library)]
        for crate in crates:
            crate.uses = {name: self._loaded[one] for name, one in self._used_by(crate.package).items()}
        if package.library:
            crates[0].uses[package.library[0]] = self._loaded[package]
        return crates

    def _used_by(self, package: Package) -> dict[str, Package]:
        """The repository's libraries, by the name that code calls them."""
        return {
            found.library[0] if alias == name else alias: found
            for alias, name in package.dependencies.items()
            if (found := self._libraries.get(name)) and found.library
        }

    def _crate(self, package: Package, root: str) -> Crate:
        """Only the files that `mod` declarations lead to are read."""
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
            for inner, mod, here in _fill(module, items, folder):
                stem = posixpath.join(here, mod.name)
                base = posixpath.dirname(module.file) if here == folder else here
                paths = (
                    [posixpath.normpath(posixpath.join(base, mod.path))]
                    if mod.path
                    else [f"{stem}.rs", f"{stem}/mod.rs"]
                )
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
        """A cached file costs the same steps, so that the cache never changes a result."""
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


def _fill(module: Module, items: ir.Items, folder: str) -> Iterator[tuple[Module, ir.Mod, str]]:
    """Enters the items, and yields the modules that are in files of their own."""
    crate = module.crate
    for name, path in items.uses:
        module.uses.setdefault(name, []).append(path)
    declarations: list[ir.Struct | ir.Alias] = [*items.structs, *items.aliases]
    for item in declarations:
        if isinstance(item, ir.Alias) and item.name in module.types:  # `cfg` chooses between them
            item = item._replace(type=ir.Type())
        declared = module.types[item.name] = Declared(item, module)
        crate.by_name.setdefault(item.name, []).append(declared)
    for impl in (None, *items.impls):
        if impl:
            crate.impls.append((impl, module))
            if impl.target is None and impl.trait and impl.trait.path:
                module.types[impl.trait.path[0]] = impl
        for function in impl.functions if impl else items.functions:
            home = module
            if function.inner:
                home = Module(crate, module.file, module, anonymous=True, gated=module.gated)
                yield from _fill(home, function.inner, folder)
            crate.routines.append(Routine(function, home, impl))
            if impl is None:
                module.values.setdefault(function.name, []).append(crate.routines[-1])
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
            yield from _fill(inner, mod.items, posixpath.join(folder, mod.name))
