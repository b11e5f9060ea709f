"""What a build has gathered so far. Each step of a kustomization changes it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from bot.base import limits
from bot.base.limits import PastLimit, Unreadable
from bot.inputs.kustomize.files import Files
from bot.inputs.kustomize.nodes import Fields, Node, check_depth, is_true, mappings, text
from bot.inputs.kustomize.resources import Id, Resource
from bot.model.charts import ForeignChart
from bot.model.rbac import NotChecked


class FieldSpec(NamedTuple):
    """Kustomize's name for a field of some kind. An empty kind, group or version fits any."""

    path: tuple[str, ...]
    kind: str = ""
    group: str = ""
    version: str = ""
    create: bool = False

    def fits(self, one: Id) -> bool:
        return self.kind in ("", one.kind) and self.group in ("", one.group) and self.version in ("", one.version)


def field_spec(path: str, kind: str = "", group: str = "", version: str = "", create: bool = False) -> FieldSpec:
    keys = (key.replace("\\/", "/").removesuffix("[]") for key in re.split(r"(?<!\\)/", path))
    return FieldSpec(tuple(key for key in keys if key), kind, group, version, create)


def field_specs(node: Node, key: str) -> list[FieldSpec]:
    """Return the specs that a configuration lists under the key."""
    found = []
    for entry in mappings(node, key):
        fields = [text(entry, name) for name in ("path", "kind", "group", "version")]
        spec = field_spec(fields[0], fields[1], fields[2], fields[3], is_true(entry, "create"))
        check_depth(spec.path, entry.place)
        if spec.path:
            found.append(spec)
    return found


class Budget:
    """The steps left for one install, with all that it includes."""

    def __init__(self) -> None:
        self.left = limits.OVERLAY_STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise PastLimit(f"building it takes more than the limit of {limits.OVERLAY_STEPS:,} steps")

    def spend_on_copy(self, value: Node) -> None:
        """A copy shares its memory, but each later step reads all of it."""
        level = [value]
        for _ in range(limits.YAML_DEPTH):
            self.spend(len(level))
            below: list[Node] = []
            for node in level:
                below += node.values() if isinstance(node, Fields) else node if isinstance(node, list) else ()
            level = below
            if not level:
                return
        raise PastLimit(f"its copies nest deeper than the limit of {limits.YAML_DEPTH} levels")


@dataclass
class State:
    files: Files
    budget: Budget
    resources: list[Resource] = field(default_factory=list)
    configurations: dict[str, list[Node]] = field(default_factory=dict)  # by file; they also hold for each overlay
    variables: list[Fields] = field(default_factory=list)
    incomplete: bool = False  # something that was not read may hold more objects
    unread: dict[Unreadable, None] = field(default_factory=dict)
    lost_workloads: dict[Unreadable, None] = field(default_factory=dict)
    not_checked: dict[NotChecked, None] = field(default_factory=dict)
    foreign: list[ForeignChart] = field(default_factory=list)

    def absorb(self, base: "State") -> None:
        self.budget.spend(len(base.resources) + len(base.variables) + 1)
        self.resources += base.resources
        self.configurations |= base.configurations
        self.variables += base.variables
        self.incomplete |= base.incomplete
        self.unread |= base.unread
        self.lost_workloads |= base.lost_workloads
        self.not_checked |= base.not_checked
        self.foreign += base.foreign

    def configured(self, key: str) -> Iterator[FieldSpec]:
        """Yield the specs that `configurations` add for one transformer."""
        for documents in self.configurations.values():
            for document in documents:
                yield from field_specs(document, key)

    def change_each(self, change: Callable[[Resource], Resource | None], cost: int = 1) -> None:
        """Replace each object by what `change` returns. None deletes it. A failure costs only that object."""
        self.budget.spend(len(self.resources) * cost)
        changed = []
        for resource in self.resources:
            try:
                changed.append(change(resource))
            except PastLimit:
                raise
            except Unreadable as problem:
                changed.append(self.failed(resource, problem))
        self.resources = [resource for resource in changed if resource]

    def failed(self, resource: Resource, problem: Unreadable) -> Resource:
        """Note that a step cannot be taken on the object, and return what stands for it from here on."""
        if resource.decides_access:
            self.unread[problem] = None
        return replace(resource, damaged=True)


class Step(Protocol):
    """One patch, replacement or other transformer."""

    def apply(self, state: State) -> None:
        """Change the state's objects. Raises `Unreadable` if the step itself cannot be read."""
