"""Each binary of a repository's Cargo packages, with what it needs."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from bot.base.limits import PastLimit
from bot.base.prose import code
from bot.evidence.rust.cargo import Package, packages
from bot.evidence.rust.library import Libraries
from bot.evidence.rust.loading import Loader
from bot.evidence.rust.needs import Needs, uncalled
from bot.evidence.rust.reach import Reach
from bot.evidence.rust.records import Fact, PodAccount, from_records, from_texts, written_rbac
from bot.evidence.rust.world import World
from bot.model.kinds import Kind
from bot.model.needs import Doubt, Impersonation, Need, ParseCache, Program, RoleUse, Site
from bot.trees.tree import Tree

T = TypeVar("T", Need, Doubt, RoleUse, Impersonation)


def programs(tree: Tree, kinds: Sequence[Kind], cache: ParseCache) -> list[Program]:
    everything = list(packages(tree))
    loader = Loader(tree, cache, everything)
    found: list[Program] = []
    for package in filter(lambda package: package.binaries, everything):
        direct = {dependency for linked in loader.linked(package) for dependency in linked.dependencies.values()}
        libraries = Libraries(direct, package.lock.versions, kinds)
        found += (_program(name, package, libraries, loader) for name in package.binaries)
    return found


def _program(name: str, package: Package, libraries: Libraries, loader: Loader) -> Program:
    """A program that cannot be read may need anything."""
    other_names = [package.name, posixpath.basename(package.folder)] if len(package.binaries) == 1 else []
    names = tuple(dict.fromkeys(filter(None, [name, *other_names])))
    program = Program(names, "Rust", Site(package.binaries[name], 1, "fn main()"))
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
    called = Needs(reach).all()
    needs = _only(Need, called)
    if len({gate for need in needs for gate in need.gates}) == 1:  # only one subcommand can be the operator
        needs = tuple(replace(need, gates=frozenset()) for need in needs)
    written = written_rbac(needs)
    found: list[Fact] = []
    for routine, trace in reach.traces.items():
        found += [*from_records(routine, trace, reach, written), *from_texts(routine, trace, tree, written)]
    for name in world.spawners:
        found.append(Doubt(program.entry, f"{code(name)} starts other programs, which can use the same account"))
    found += uncalled(Reach(world, entries, reach), needs)
    doubts = _only(Doubt, [*called, *found, *(doubt for crate in world.crates for doubt in crate.doubts)])
    may_bind = written & {"rolebindings", "clusterrolebindings"} or any(doubt.resource is None for doubt in doubts)
    return replace(
        program,
        entry=program.entry._replace(line=entries[0].function.line if entries else 1),
        needs=needs,
        doubts=doubts,
        binds=_only(RoleUse, [*called, *found]) if may_bind else (),
        passes_on=_only(Need, found),
        impersonations=_only(Impersonation, found),
        newer_libraries=world.libraries.newer,
        kinds=tuple(world.custom_kinds()),
        pod_accounts=tuple(fact for fact in found if isinstance(fact, PodAccount)),
    )


def _only(kind: type[T], facts: Iterable[object]) -> tuple[T, ...]:
    return tuple(sorted(dict.fromkeys(fact for fact in facts if isinstance(fact, kind)), key=lambda fact: fact.site))
