"""One `Program` for each `package main`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.evidence.facts import Doubt, ParseCache, Program, Site
from bot.evidence.go import nodes as go
from bot.evidence.go.calls import Calls
from bot.evidence.go.constants import Constants
from bot.evidence.go.flow import Flow
from bot.evidence.go.grants import Grants
from bot.evidence.go.ledger import Ledger
from bot.evidence.go.libraries import Libraries
from bot.evidence.go.modules import Module
from bot.evidence.go.names import built_names, program_names
from bot.evidence.go.objects import Objects
from bot.evidence.go.packages import Package, Workspace
from bot.evidence.go.reach import Reach, Summary
from bot.evidence.go.requests import Requests
from bot.evidence.go.resources import Resources
from bot.evidence.go.statics import Statics
from bot.prose import code
from bot.rbac.kinds import Kind
from bot.trees.tree import Tree


@dataclass
class _Shared:
    """What the programs of one module have in common."""

    statics: Statics
    resources: Resources
    summaries: dict[go.Body, Summary] = field(default_factory=dict)


def programs(tree: Tree, kinds: Sequence[Kind], cache: ParseCache) -> list[Program]:
    workspace, built = Workspace(tree, cache), built_names(tree)
    shared: dict[str, _Shared] = {}
    found = []
    for main, module in workspace.mains():
        if module.folder not in shared:
            statics = Statics(workspace, Libraries(module.versions))
            shared[module.folder] = _Shared(statics, Resources(statics, kinds))
        entry = next(source.site(it.span._replace(end=it.span.start + len("func main()"))) for it, source in main.entry)
        try:
            found.append(_program(main, module, entry, shared[module.folder], built))
        except RecursionError:
            del shared[module.folder]
            doubt = Doubt(entry, "the code nests too deeply to be followed")
            found.append(Program(program_names(main.folder, module, built, True), "Go", entry, doubts=(doubt,)))
    return found


def _program(main: Package, module: Module, entry: Site, shared: _Shared, built: dict[str, list[str]]) -> Program:
    reach, ledger = Reach(main, shared.statics, shared.summaries), Ledger()
    shared.resources.learn(reach.packages)
    constants = Constants(Flow(reach), shared.resources)
    requests = Requests(Objects(constants), ledger)
    calls, grants = Calls(requests), Grants(constants, ledger)
    for func, summary, sure in reach.bodies():
        calls.read(func, summary, sure)
    requests.finish()
    for func, summary, _ in reach.bodies():
        grants.read(func, summary)

    sources = [source for package in reach.packages for source in package.sources]
    doubts = [*ledger.doubts]
    for source in sources:
        if fault := source.file.fault:
            doubts.append(Doubt(Site(source.path, fault[0], ""), f"{code(source.path)} was not read, as {fault[1]}"))
    if not ledger.needs and not doubts:
        doubts.append(Doubt(entry, "no request was found in the whole program, so a library may send them"))
    imported = {f"{path}/" for source in sources for _, path in source.file.imports}
    newer = shared.statics.libraries.newer
    is_manager = any(target.name == "NewManager" for _, summary, _ in reach.bodies() for _, target in summary.outside)
    return Program(
        program_names(main.folder, module, built, is_manager),
        "Go",
        entry,
        needs=tuple(sorted(ledger.needs, key=lambda need: need.site)),
        doubts=tuple(sorted(doubts, key=lambda doubt: doubt.site)),
        binds=tuple(dict.fromkeys(grants.binds)),
        passes_on=tuple(dict.fromkeys(grants.passes_on)),
        impersonations=tuple(dict.fromkeys(grants.impersonations)),
        newer_libraries=tuple(
            f"{name} {version}" for name, version in newer.items() if any(it.startswith(f"{name}/") for it in imported)
        ),
    )
