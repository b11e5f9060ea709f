"""Where a request goes: to namespaces other than the program's own, or to another cluster."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from bot.evidence.effects import RECEIVER, Effect
from bot.evidence.go import nodes as go
from bot.evidence.go.flow import Origin
from bot.evidence.go.generated import Handle
from bot.evidence.go.objects import Objects
from bot.evidence.go.packages import Named
from bot.evidence.go.statics import LibraryMember, argument
from bot.evidence.tables import CallRow
from bot.model.gates import FALSE, TRUE, Value, all_of, any_of, negation
from bot.model.purpose import Purpose

_RUNTIME = "sigs.k8s.io/controller-runtime"
_LIMITS_CACHE = ("Namespace", "Namespaces", "DefaultNamespaces", "NewCache", "Field")  # of its options
_FROM_KUBECONFIG = ("RESTConfigFromKubeConfig", "NewClientConfigFromBytes")  # given its text, as from a Secret
_CLUSTER_API = "sigs.k8s.io/cluster-api/controllers/"
_LINKS = 8  # from a client back to its configuration


class Places:
    def __init__(self, objects: Objects) -> None:
        self._flow, self._statics, self._graph = objects.flow, objects.statics, objects.flow.graph
        self._gates = objects.gates

    # Namespaces

    def elsewhere(self, here: Origin, target: LibraryMember, row: CallRow, effects: Sequence[Effect]) -> Value:
        """Return the test that a call reaches into each namespace that has a custom resource, or into all."""
        call = here.expr
        is_sure = any(effect.is_sure for effect in effects)
        if not is_sure or not isinstance(call, go.Call) or self._cache_is_open is FALSE:
            return FALSE
        owner = target.owner
        if row.purpose is Purpose.RECORD_EVENT:  # An event lies in the namespace of its object.
            found = self._is_custom(here.at(argument(call, 0)))
        elif isinstance(owner, Handle) and owner.name == "typed":
            scoped = argument(call, RECEIVER)
            found = isinstance(scoped, go.Call) and self._is_foreign(here.at(argument(scoped, 0)))
        elif row.object is None:
            found = False
        elif any(effect.verb == "watch" and effect.is_sure for effect in effects):
            found = row.purpose is not Purpose.WATCH  # The manager's cache watches every namespace.
        else:
            holder = argument(call, 1 if target.name == "Get" else row.object, target)
            found = any(map(self._is_foreign, self._namespaces_of(here.at(holder))))
        return self._cache_is_open if found else FALSE

    @cached_property
    def _cache_is_open(self) -> Value:
        """Return the test that the program has a manager, and that nothing limits its cache to some namespaces."""
        if not self._graph.makes_manager:
            return FALSE
        limits = []
        for func, summary, _ in self._graph.bodies():
            for owner, name, value, span in summary.library_writes:
                is_option = not isinstance(owner, Handle) and owner.package.startswith(_RUNTIME)
                if not is_option or name not in _LIMITS_CACHE:
                    continue
                if name != "Namespace":
                    limits.append(self._gates.at(func, span))
                elif isinstance(owner, Named) and owner.name == "Options":  # in which "" means all
                    namespace = self._gates.conditions.value(Origin(value, func.source))
                    limits.append(all_of([self._gates.at(func, span), namespace]))
        return negation(any_of(limits)) if limits else TRUE

    def _namespaces_of(self, holder: Origin) -> Iterator[Origin]:
        """Yield what an object or a key is given as its namespace."""
        if isinstance(holder.expr, go.Local):
            variable = holder.source.file.variables[holder.expr.index]
            for call in variable.methods:
                if isinstance(call.callee, go.Select) and call.callee.name == "SetNamespace":
                    yield holder.at(argument(call, 0))
            for target, value, _ in self._gates.around(holder.source, variable.span.start).function.body.assignments:
                if isinstance(target, go.Select) and target.name == "Namespace" and _owner(target) is holder.expr:
                    yield holder.at(value)
        for end in self._flow.origins(holder):
            if end.exact and isinstance(end.expr, go.Literal):
                metadata = end.expr.field("ObjectMeta")
                yield end.at((metadata if isinstance(metadata, go.Literal) else end.expr).field("Namespace"))
            elif end.exact and isinstance(end.expr, go.Select) and end.expr.name == "NamespacedName":
                yield end

    def _is_foreign(self, namespace: Origin) -> bool:
        """Return whether a namespace is that of a custom resource, or of the request to reconcile one."""
        for end in self._flow.origins(namespace):
            read = end.expr.callee if isinstance(end.expr, go.Call) else end.expr
            is_read = isinstance(read, go.Select) and read.name in ("Namespace", "GetNamespace", "NamespacedName")
            if end.exact and isinstance(read, go.Select) and is_read and self._is_custom(end.at(_owner(read))):
                return True
        return False

    def _is_custom(self, here: Origin) -> bool:
        type_ = self._statics.type_of(here.expr, here.source)
        is_request = isinstance(type_, Named) and type_.package.startswith(_RUNTIME) and type_.name == "Request"
        return is_request or self._gates.conditions.cluster.is_custom_object(type_)

    # Clusters

    def other_cluster(self, client: Origin) -> set[bool]:
        """Return, for the clients that this may be, whether each is made from a kubeconfig that the program read."""
        return set(self._configurations(client, _LINKS)) if self._reads_kubeconfigs else {False}

    @cached_property
    def _reads_kubeconfigs(self) -> bool:
        bodies = self._graph.bodies_calling(
            lambda name: name.endswith(("Client", "Config")) or name in _FROM_KUBECONFIG
        )
        return any(any(_is_remote(target) for _, target in summary.library_calls) for _, summary, _ in bodies)

    def _configurations(self, client: Origin, links: int) -> Iterator[bool]:
        for end in self._flow.origins(client):
            call = end.expr
            target = self._statics.target(call, end.source) if isinstance(call, go.Call) else None
            if not isinstance(call, go.Call) or not isinstance(target, LibraryMember) or not links:
                yield False
            elif _is_remote(target):
                yield True
            else:
                made_from = argument(call, RECEIVER if target.is_method else 0, target)
                yield from self._configurations(end.at(made_from), links - 1)


def _is_remote(target: LibraryMember) -> bool:
    if isinstance(target.owner, Handle):
        return False
    is_workload_cluster = target.owner.package.startswith(_CLUSTER_API) and target.name.endswith(("Client", "Config"))
    return is_workload_cluster or target.name in _FROM_KUBECONFIG


def _owner(field: go.Select) -> go.Expr:
    """Return `x` for `x.Namespace`, `x.ObjectMeta.Namespace` and `x.NamespacedName.Namespace`."""
    inner = field.operand
    return inner.operand if isinstance(inner, go.Select) and inner.name in ("ObjectMeta", "NamespacedName") else inner
