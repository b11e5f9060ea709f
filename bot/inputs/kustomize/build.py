"""`kustomize build`: resources, then generators, components and transformers, and at the very end, references."""

from collections.abc import Callable
from functools import partial

from bot.base import limits
from bot.base.limits import PastLimit, Unreadable
from bot.base.prose import code
from bot.inputs.kustomize.files import Files
from bot.inputs.kustomize.kustomization import Entry, Kustomization
from bot.inputs.kustomize.nodes import fault, text
from bot.inputs.kustomize.references import fill_variables, follow_references
from bot.inputs.kustomize.resources import Resource
from bot.inputs.kustomize.state import Budget, State


class Builder:
    """Builds the kustomizations of one tree. A base is built once, for all the overlays that include it."""

    def __init__(self, files: Files, kustomization: Callable[[str], Kustomization | None]) -> None:
        self._files, self._kustomization = files, kustomization
        self._bases: dict[str, State] = {}

    def build(self, folder: str) -> State:
        """Return all that the folder's kustomization installs. Raises `PastLimit`."""
        state = State(self._files, Budget())
        state.absorb(self._base(folder, (), state.budget))
        follow_references(state)
        fill_variables(state)
        state.resources = [resource for resource in state.resources if not _is_local(resource)]
        return state

    def _base(self, folder: str, trail: tuple[str, ...], budget: Budget) -> State:
        if folder not in self._bases:
            state = State(self._files, budget)
            self._accumulate(state, folder, trail)
            self._bases[folder] = state
        return self._bases[folder]

    def _accumulate(self, state: State, folder: str, trail: tuple[str, ...]) -> None:
        """Add a kustomization to the state. A component works on all that its includer has so far."""
        own = self._kustomization(folder)
        if own is None:
            return
        trail = (*trail, folder)
        state.budget.spend(1 + len(own.resources) + len(own.steps) + len(own.components))
        state.incomplete |= own.incomplete
        state.variables += own.variables
        for entry in own.resources:
            if not entry.is_folder:
                self._add_file(state, entry.path)
            elif _may_enter(state, entry, trail):
                state.absorb(self._base(entry.path, trail, state.budget))
        for path in own.configurations:
            _attempt(state, partial(_configure, path))
        for generator in own.generators:
            _attempt(state, generator.apply)
        for entry in own.components:
            if entry.is_folder and _may_enter(state, entry, trail):
                self._accumulate(state, entry.path, trail)
        for step in own.steps:
            _attempt(state, step.apply)

    def _add_file(self, state: State, path: str) -> None:
        manifest = self._files.manifest(path)
        state.budget.spend(len(manifest.resources))
        state.resources += manifest.resources
        state.unread |= dict.fromkeys(manifest.unread)
        state.lost_workloads |= dict.fromkeys(manifest.lost_workloads)
        state.incomplete |= bool(manifest.unread)


def _may_enter(state: State, entry: Entry, trail: tuple[str, ...]) -> bool:
    if len(trail) > limits.OVERLAY_DEPTH:
        reason = f"kustomizations include each other deeper than the limit of {limits.OVERLAY_DEPTH} levels"
        raise PastLimit(reason, entry.place.line, entry.place.path)
    if entry.path in trail:
        state.unread[fault(f"{code(entry.path or '.')} includes itself through this entry", entry.place)] = None
    return entry.path not in trail


def _configure(path: str, state: State) -> None:
    state.configurations[path] = state.files.documents(path)


def _attempt(state: State, step: Callable[[State], object]) -> None:
    try:
        step(state)
    except PastLimit:
        raise
    except Unreadable as problem:
        state.unread[problem] = None


def _is_local(resource: Resource) -> bool:
    """Such an object only feeds replacements, and is left out of the result."""
    return text(resource.document, "metadata", "annotations", "config.kubernetes.io/local-config") not in ("", "false")
