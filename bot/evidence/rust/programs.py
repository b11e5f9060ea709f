"""Each binary of a repository's Cargo packages, with what it needs."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import TypeVar

from bot.evidence.facts import Doubt, Impersonation, Need, ParseCache, Program, RoleUse, Site
from bot.evidence.rust.cargo import Package, crate_name, packages
from bot.evidence.rust.library import Libraries
from bot.evidence.rust.modules import Crate, load_crate
from bot.evidence.rust.needs import Needs
from bot.evidence.rust.reach import Reach
from bot.evidence.rust.records import Fact, from_records, from_texts, written_rbac
from bot.evidence.rust.world import World
from bot.rbac.kinds import Kind
from bot.trees.tree import Tree

T = TypeVar("T", Need, Doubt, RoleUse, Impersonation)


def programs(tree: Tree, kinds: Sequence[Kind], cache: ParseCache) -> list[Program]:
    everything = list(packages(tree))
    libraries = {crate_name(package.name): package for package in everything if package.library}
    loaded: dict[Package, Crate] = {}

    def linked(binary: Crate) -> list[Crate]:
        """The binary's crate, and each of the repository's libraries that it is built with."""
        crates = {binary: None}
        for crate in (todo := [binary]):
            wanted = {alias: libraries.get(name) for alias, name in crate.package.dependencies.items()}
            if crate is binary and binary.package.library:
                wanted[binary.package.library[0]] = binary.package
            for alias, package in wanted.items():
                if package and package.library:
                    if package not in loaded:
                        loaded[package] = load_crate(package, package.library[1], tree, cache)
                    crate.uses[package.library[0] if alias == crate_name(package.name) else alias] = loaded[package]
                    if loaded[package] not in crates:
                        crates[loaded[package]] = None
                        todo.append(loaded[package])
        return list(crates)

    return [
        _program(name, linked(load_crate(package, root, tree, cache)), tree, kinds)
        for package in everything
        for name, root in package.binaries.items()
    ]


def _program(name: str, crates: Sequence[Crate], tree: Tree, kinds: Sequence[Kind]) -> Program:
    root, package = crates[0].root, crates[0].package
    entries = root.values.get("main", [])
    entry = Site(root.file, entries[0].function.line if entries else 1, "fn main()")
    other_names = [package.name, posixpath.basename(package.folder)] if len(package.binaries) == 1 else []
    names = tuple(dict.fromkeys(filter(None, [name, *other_names])))
    direct = {dependency for crate in crates for dependency in crate.package.dependencies.values()}
    libraries = Libraries(direct, package.lock.versions, kinds)
    if not libraries.tables:
        return Program(names, "Rust", entry, doubts=(Doubt(entry, "the program uses no library of the call tables"),))
    world = World(crates, libraries)
    reach = Reach(world, entries)
    called = Needs(world, reach).all()
    needs = _only(Need, called)
    written = written_rbac(needs)
    found: list[Fact] = []
    for routine, trace in reach.traces.items():
        found += [*from_records(routine, trace, world, written), *from_texts(routine, trace, tree, written)]
    doubts = _only(Doubt, [*called, *found, *(doubt for crate in crates for doubt in crate.doubts)])
    may_bind = written & {"rolebindings", "clusterrolebindings"} or any(doubt.resource is None for doubt in doubts)
    return Program(
        names,
        "Rust",
        entry,
        needs,
        doubts,
        _only(RoleUse, [*called, *found]) if may_bind else (),
        _only(Need, found),
        _only(Impersonation, found),
        libraries.newer,
    )


def _only(kind: type[T], facts: Iterable[object]) -> tuple[T, ...]:
    return tuple(sorted(dict.fromkeys(fact for fact in facts if isinstance(fact, kind)), key=lambda fact: fact.site))
