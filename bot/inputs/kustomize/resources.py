"""An object on its way through a build, with the names that it has had."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from bot.inputs.kustomize.nodes import Fields, Node, text
from bot.inputs.yaml.documents import BINDINGS, ROLES, WORKLOADS
from bot.model.rbac import Ref

ACCESS_KINDS = ROLES | BINDINGS | {"ServiceAccount"}
# Of the other cluster-wide kinds, no namespace that they are given here can reach a role or a workload.
_CLUSTER_WIDE = frozenset({"ClusterRole", "ClusterRoleBinding", "Namespace", "PersistentVolume"})


class Id(NamedTuple):
    group: str
    version: str
    kind: str
    name: str
    namespace: str  # `default` where none is written, and "" for a cluster-wide kind

    @classmethod
    def of(cls, document: Node) -> "Id":
        group, _, version = text(document, "apiVersion").rpartition("/")
        kind = text(document, "kind")
        namespace = "" if kind in _CLUSTER_WIDE else text(document, "metadata", "namespace") or "default"
        return cls(group, version, kind, text(document, "metadata", "name"), namespace)


@dataclass(frozen=True, eq=False)
class Resource:
    document: Fields
    written: Ref  # as its own file names it
    earlier: tuple[Id, ...] = ()  # what it was called before each step that could rename it
    prefixes: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    hashed: bool = False  # a generator adds the hash of its content to its name
    damaged: bool = False  # a step failed on it, so its content is not known

    @classmethod
    def of(cls, document: Fields) -> "Resource":
        first = Id.of(document)
        namespace = first.namespace and text(document, "metadata", "namespace")
        return cls(document, Ref(str(first.kind), str(first.name), str(namespace) or None))

    @cached_property
    def id(self) -> Id:
        return Id.of(self.document)

    @property
    def original(self) -> Id:
        return self.earlier[0] if self.earlier else self.id

    @property
    def ids(self) -> tuple[Id, ...]:
        return self.id, *self.earlier

    @property
    def decides_access(self) -> bool:
        return self.id.kind in ACCESS_KINDS

    @property
    def is_workload(self) -> bool:
        return self.id.kind in WORKLOADS

    def edited(self, document: Node) -> "Resource":
        return (
            replace(self, document=document) if isinstance(document, Fields) and document is not self.document else self
        )

    def remembered(self) -> "Resource":
        """Return it with its present name noted, so that references and patches can still use that."""
        return self if self.id in self.earlier else replace(self, earlier=(*self.earlier, self.id))
