"""One `Program` for each `package main`."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.base.collector import collector_paused, dismantle
from bot.base.limits import PastLimit
from bot.base.prose import code
from bot.evidence.builds.mains import default_name
from bot.evidence.go.api_packages import vendored_api_files
from bot.evidence.go.calls import Calls
from bot.evidence.go.constants import Constants
from bot.evidence.go.flow import Flow
from bot.evidence.go.gates import Gates
from bot.evidence.go.grants import Grants
from bot.evidence.go.ledger import GoLedger
from bot.evidence.go.libraries import Libraries, general
from bot.evidence.go.modules import Module
from bot.evidence.go.objects import Objects
from bot.evidence.go.packages import Package, Workspace
from bot.evidence.go.pod_accounts import may_give_own_account
from bot.evidence.go.reach import CallGraph
from bot.evidence.go.requests import Requests
from bot.evidence.go.resources import Resources
from bot.evidence.go.statics import Statics
from bot.evidence.go.subcommands import Subcommands
from bot.evidence.go.summaries import Summaries
from bot.inputs.markers import read_markers
from bot.model.kinds import Kind, builtin_kinds
from bot.model.needs import Doubt, ParseCache, Program, Site
from bot.model.results import reused
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree

SOURCE_BYTES = 16 * 2**20
PROGRAM_STEPS = 400_000
REPOSITORY_STEPS = 3_000_000
_FUNCTION_STEPS = 20  # what a function costs in each program that reaches it


@collector_paused()
def programs(tree: Tree, kinds: Sequence[Kind], cache: ParseCache, stand_ins: Mapping[str, Program]) -> list[Program]:
    """Return each Go program of a tree, with its requests and doubts. One past a limit has only a doubt."""
    workspace = Workspace(tree, cache)
    if workspace.size > SOURCE_BYTES:
        why = f"the Go source is larger than the limit of {SOURCE_BYTES >> 20} MiB"
        return [_unread(Site(workspace.module_file, 1, ""), why)]
    reader = _Reader(workspace, kinds, cache)
    root = workspace.module_of("")
    found = []
    for main, module in workspace.mains():
        stand_in = stand_ins.get(main.entry[0].source.path)
        found.append(stand_in or _named(reader.program(main, module), main, module, root))
    reader.release()
    return found


def _named(program: Program, main: Package, module: Module, root: Module | None) -> Program:
    """Its first name is the one that `go build` gives. Its folder's differs where it heads a module of its own."""
    names = (default_name(main.path), posixpath.basename(main.folder))
    projects = (default_name(module.path), default_name((root or module).path))
    return replace(
        program,
        names=tuple(dict.fromkeys(filter(None, names))),
        folder=main.folder,
        import_path=main.path,
        projects=tuple(dict.fromkeys(projects)),
    )


def _unread(entry: Site, why: str) -> Program:
    return Program((), "Go", entry, doubts=(Doubt(entry, why),), notice=f"Usage is unknown, as {why}.")


def _too_long(entry: Site) -> str:
    return f"following the code of {code(entry.path)} takes more than the limit of {PROGRAM_STEPS:,} steps"


class _Reader:
    """Reads the programs of one repository, within one budget of steps for them all."""

    def __init__(self, workspace: Workspace, kinds: Sequence[Kind], cache: ParseCache) -> None:
        self._workspace, self._kinds, self._cache = workspace, kinds, cache
        self._other_files = workspace.tree.fingerprint(_read_for_any_program(workspace.tree))
        self._shared: dict[str, Summaries] = {}  # by module
        self._steps = REPOSITORY_STEPS
        self._claimed: dict[str, dict[str, None]] = {}  # by resource, the custom groups that markers give it
        builtin = {"*", *(kind.group for kind in builtin_kinds())}
        for marker in read_markers(workspace.tree):
            for resource in marker.resources:
                self._claimed.setdefault(resource, {}).update({it: None for it in marker.groups if it not in builtin})

    def program(self, main: Package, module: Module) -> Program:
        """Return the program of a `package main`, as yet with no names."""
        function, source = main.entry[0]
        entry = source.site(function.span._replace(end=function.span.start + len("func main()")))
        if self._steps <= 0:
            return _unread(entry, f"the Go programs take more than the limit of {REPOSITORY_STEPS:,} steps")
        files = self._other_files and self._workspace.fingerprint(main)
        given = main.path, self._other_files, self._kinds, self._claimed
        program, steps = reused(self._cache, "program", files, given, lambda: self._within_limits(main, module, entry))
        self._steps -= steps
        return program

    def release(self) -> None:
        """Free the memory at once for the other side of a review. Cycles would keep it until a full collection."""
        for shared in self._shared.values():
            dismantle(shared.statics)
        self._shared.clear()

    def _within_limits(self, main: Package, module: Module, entry: Site) -> tuple[Program, int]:
        """Return the program, and the steps that it took."""
        if module.folder not in self._shared:
            self._shared[module.folder] = Summaries(Statics(self._workspace, Libraries(module.versions)))
        try:
            return self._read(main, entry, self._shared[module.folder])
        except PastLimit:
            return _unread(entry, _too_long(entry)), PROGRAM_STEPS
        except RecursionError:
            del self._shared[module.folder]
            return _unread(entry, f"the code of {code(entry.path)} nests too deeply to be followed"), 0

    def _read(self, main: Package, entry: Site, shared: Summaries) -> tuple[Program, int]:
        graph = CallGraph(main, shared, PROGRAM_STEPS)
        resources = Resources(shared.statics, self._kinds, self._claimed)
        resources.learn(graph.packages)
        flow = Flow(graph, graph.steps)
        constants = Constants(flow, resources)
        gates = Gates(constants)
        ledger = GoLedger(gates, self._claimed)
        calls = Calls(Requests(Objects(constants, gates), ledger))
        calls.read_all()
        grants = Grants(constants, ledger)
        for func, summary, _ in graph.bodies():
            grants.read(func, summary)
        gives_own_account = may_give_own_account(flow)
        gates.finish()
        subcommands = Subcommands(graph, gates.conditions.commands).at(ledger.spots)
        steps = PROGRAM_STEPS - flow.steps + _FUNCTION_STEPS * len(graph.sure)

        imported: set[str] = set()
        for package in graph.packages:
            imported.update(f"{path}/" for path in package.imported_paths())
        doubts = [*ledger.doubts, *_unread_files(graph)]
        inert = False
        if not ledger.needs and not doubts:
            doubts.append(Doubt(entry, "no request was found in the whole program, so a library may send them"))
            inert = not self._has_kubernetes_library(imported)
        notice = None
        if flow.steps <= 0:
            doubts.append(Doubt(entry, _too_long(entry)))
            notice = f"Nothing is called unused, as {_too_long(entry)}."
        program = Program(
            (),
            "Go",
            entry,
            needs=tuple(sorted(ledger.needs, key=lambda need: need.site)),
            doubts=tuple(sorted(doubts, key=lambda doubt: doubt.site)),
            binds=tuple(ledger.binds),
            passes_on=tuple(ledger.passes_on),
            impersonations=tuple(ledger.impersonations),
            newer_libraries=_newer_libraries(shared.statics.libraries, imported),
            pod_accounts=tuple(ledger.pod_accounts),
            may_give_own_account=gives_own_account,
            files=frozenset(source.path for source in graph.sources()),
            subcommands=subcommands,
            gate_files=gates.files(),
            inert=inert,
            notice=notice,
        )
        stages = graph, resources, flow, constants, gates.conditions.cluster, gates.conditions, gates, ledger
        dismantle(*stages, gates.conditions.errors, calls.objects, calls)  # The next program needs the room.
        return program, steps

    def _has_kubernetes_library(self, imported: set[str]) -> bool:
        """Return whether one of these import paths, each with a closing slash, is a library near Kubernetes."""
        for path in imported:
            if not self._workspace.package(path.removesuffix("/")) and general().near_kubernetes.search(path):
                return True
        return False


def _read_for_any_program(tree: Tree) -> list[str]:
    """Return the files that can bear on a program besides its packages: modules, scripts and vendored API types."""
    paths = [path for path in tree.paths if path.endswith(("go.mod", ".sh")) and not VENDORED.search(path)]
    for files in vendored_api_files(tree).values():
        paths += files
    return paths


def _unread_files(graph: CallGraph) -> Iterator[Doubt]:
    """Yield a doubt for each file of the program that could not be parsed."""
    for source in graph.sources():
        if source.file.fault:
            line, cause = source.file.fault
            yield Doubt(Site(source.path, line, ""), f"{code(source.path)} was not read, as {cause}")


def _newer_libraries(libraries: Libraries, imported: set[str]) -> tuple[str, ...]:
    """Return the name and version of each imported library that is newer than the tables."""
    found = []
    for name, version in libraries.newer.items():
        if any(f"{name}/" in path for path in imported):
            found.append(f"{name} {version}")
    return tuple(found)
