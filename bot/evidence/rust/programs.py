"""Each binary of a repository's Cargo packages, with what it needs."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.base.limits import PastLimit
from bot.base.prose import code
from bot.evidence.ledger import Ledger
from bot.evidence.roles import BINDINGS, written_rbac
from bot.evidence.rust.cargo import Package, packages
from bot.evidence.rust.library import Libraries
from bot.evidence.rust.loading import Loader
from bot.evidence.rust.needs import Needs, doubt_uncalled
from bot.evidence.rust.reach import Reach
from bot.evidence.rust.records import Records
from bot.evidence.rust.world import World
from bot.model.kinds import Kind
from bot.model.needs import Doubt, ParseCache, Program, Site
from bot.trees.tree import Tree


def programs(tree: Tree, kinds: Sequence[Kind], cache: ParseCache, stand_ins: Mapping[str, Program]) -> list[Program]:
    everything = list(packages(tree))
    loader = Loader(tree, cache, everything)
    found: list[Program] = []
    for package in filter(lambda package: package.binaries, everything):
        direct: set[str] = set()
        for linked in loader.linked(package):
            direct.update(linked.dependencies.values())
        libraries = Libraries(direct, package.lock.versions, kinds)
        for name, main in package.binaries.items():
            found.append(stand_ins.get(main) or _program(name, package, libraries, loader))
    return found


def _program(name: str, package: Package, libraries: Libraries, loader: Loader) -> Program:
    """A program that cannot be read may need anything."""
    other_names = [package.name, posixpath.basename(package.folder)] if len(package.binaries) == 1 else []
    names = tuple(dict.fromkeys(filter(None, [name, *other_names])))
    files: set[str] = set()
    for linked in loader.linked(package):
        files.update(path for path in loader.tree.below(posixpath.join(linked.folder, "src")) if path.endswith(".rs"))
    program = Program(
        names, "Rust", Site(package.binaries[name], 1, "fn main()"), folder=package.folder, files=frozenset(files)
    )
    if not libraries.tables:
        return replace(program, doubts=(Doubt(program.entry, "the program uses no library of the call tables"),))
    try:
        world = World(loader.crates(package, name), libraries, loader.budget)
        return _analysed(program, world, loader.tree)
    except PastLimit as error:
        why = f"source of {code(name)} was not read, as {error}"
        return replace(program, doubts=(Doubt(program.entry, f"the {why}"),), notice=f"The {why}.")


def _analysed(program: Program, world: World, tree: Tree) -> Program:
    entries = world.crates[0].root.values.get("main", [])
    reach = Reach(world, entries)
    ledger = Needs(reach).read()
    Records(reach, tree, ledger).read()
    for name in world.spawners:
        ledger.add_doubt(program.entry, f"{code(name)} starts other programs, which can use the same account")
    doubt_uncalled(Reach(world, entries, reach), ledger)
    for crate in world.crates:
        ledger.doubts.update(dict.fromkeys(crate.doubts))
    if not _may_bind(ledger):
        ledger.binds.clear()
    return replace(
        ledger.fill(program),
        entry=program.entry._replace(line=entries[0].function.line if entries else 1),
        newer_libraries=world.libraries.newer,
        kinds=tuple(world.custom_kinds()),
    )


def _may_bind(ledger: Ledger) -> bool:
    return not written_rbac(ledger).isdisjoint(BINDINGS) or any(doubt.resource is None for doubt in ledger.doubts)
