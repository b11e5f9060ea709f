"""Where a request goes: to namespaces other than the program's own, or to another cluster."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

from bot.evidence.effects import RECEIVER, Effect
from bot.evidence.go import nodes as go
from bot.evidence.go.flow import Origin
from bot.evidence.go.generated import Handle
from bot.evidence.go.objects import Objects
from bot.evidence.go.packages import Func, Named
from bot.evidence.go.resources import Resource
from bot.evidence.go.statics import LibraryMember, argument
from bot.evidence.tables import CallRow
from bot.model.gates import Value, all_of, any_of, negation
from bot.model.purpose import Purpose

_RUNTIME = "sigs.k8s.io/controller-runtime"
_LIMITS_CACHE = ("Namespace", "Namespaces", "DefaultNamespaces", "NewCache", "Field")  # of its options
_FROM_KUBECONFIG = ("RESTConfigFromKubeConfig", "NewClientConfigFromBytes")  # given its text, as from a Secret
_MAY_BE_REMOTE = ("Load", "BuildConfigFromKubeconfigGetter")  # of clientcmd, which may also be given the own file
_CLUSTER_API = "sigs.k8s.io/cluster-api/controllers/"
_LINKS = 8  # from a client back to its configuration


class Places:
    def __init__(self, objects: Objects) -> None:
        self._flow, self._statics, self._graph = objects.flow, objects.statics, objects.flow.graph
        self._objects, self._gates = objects, objects.gates

    # Namespaces

    def elsewhere(self, here: Origin, target: LibraryMember, row: CallRow, effects: Sequence[Effect]) -> bool:
        """Return whether a call reaches into each namespace that has a custom resource, or into all."""
        call = here.expr
        if not self._graph.makes_manager or not isinstance(call, go.Call) or not any(it.is_sure for it in effects):
            return False
        if row.purpose is Purpose.RECORD_EVENT:  # An event lies in the namespace of its object.
            return self._is_custom(here.at(argument(call, 0)))
        if isinstance(target.owner, Handle) and target.owner.name == "typed":
            return any(map(self._is_scoped_elsewhere, self._flow.origins(here.at(argument(call, RECEIVER)))))
        if row.object is None:
            return False
        if any(effect.verb == "watch" and effect.is_sure for effect in effects):
            return row.purpose is not Purpose.WATCH  # The manager's cache watches every namespace.
        if target.name in ("List", "DeleteAllOf"):
            return self._lists_elsewhere(here, call)
        holder = argument(call, 1 if target.name == "Get" else row.object, target)
        return self._lies_elsewhere(here.at(holder))

    def cache_is_open(self, resource: Resource) -> Value:
        """Return the test that nothing limits the manager's cache of this resource to some namespaces."""
        limits = [gate for gate, names in self._cache_limits if names is None or resource.name in names]
        return negation(any_of(limits))

    @cached_property
    def _cache_limits(self) -> list[tuple[Value, set[str | None] | None]]:
        """Return the gate of each limit, with the resources that it is for. None stands for all."""
        limits: list[tuple[Value, set[str | None] | None]] = []
        for func, summary, _ in self._graph.bodies():
            for owner, name, value, span in summary.library_writes:
                is_option = not isinstance(owner, Handle) and owner.package.startswith(_RUNTIME)
                if not is_option or name not in _LIMITS_CACHE:
                    continue
                if name != "Namespace":
                    limits.append((self._gates.at(func, span), self._limited_kinds(func, span)))
                elif isinstance(owner, Named) and owner.name == "Options":  # in which "" means all
                    namespace = self._gates.conditions.value(Origin(value, func.source))
                    limits.append((all_of([self._gates.at(func, span), namespace]), None))
        return limits

    def _limited_kinds(self, func: Func, entry: go.Span) -> set[str | None] | None:
        """Return what an entry of `ByObject` is for. A limit on a custom kind keeps the whole operator in."""
        for literal in func.function.body.literals:
            for key, value in literal.items if isinstance(literal.type, go.ContainerType) else ():
                if isinstance(key, go.Literal) and isinstance(value, go.Literal) and value.span == entry:
                    names = {resource.name for resource in self._objects.of(Origin(key, func.source))}
                    return None if None in names or self._is_custom(Origin(key, func.source)) else names
        return None

    def _lists_elsewhere(self, here: Origin, call: go.Call) -> bool:
        """With no option, a client's `List` is of all namespaces."""
        options = call.arguments[2:]
        scopes = [here.at(option) for option in options if _is_call_of(option, "InNamespace")]
        return not options or any(map(self._is_scoped_elsewhere, scopes))

    def _is_scoped_elsewhere(self, scope: Origin) -> bool:
        """Return whether a call such as `Pods(namespace)` is given a custom resource's namespace, or all."""
        namespace = argument(scope.expr, 0) if isinstance(scope.expr, go.Call) and scope.exact else None
        is_all = getattr(namespace, "name", "") == "NamespaceAll" or getattr(namespace, "value", None) == ""
        return is_all or (namespace is not None and self._is_foreign(scope.at(namespace)))

    def _lies_elsewhere(self, holder: Origin) -> bool:
        """Return whether an object or a key is given the namespace of a custom resource."""
        namespaces = list(self._assigned_namespaces(holder))
        for end in self._flow.origins(holder):
            if not end.exact:
                continue
            if isinstance(end.expr, go.Literal):
                namespaces += self._written_namespaces(end, end.expr)
            elif isinstance(end.expr, go.Select) and end.expr.name == "NamespacedName":
                namespaces.append(end)
            elif self._is_key_of_custom(end):
                return True
        return any(map(self._is_foreign, namespaces))

    def _is_key_of_custom(self, key: Origin) -> bool:
        made_from = argument(key.expr, 0) if isinstance(key.expr, go.Call) else None
        return _is_call_of(key.expr, "ObjectKeyFromObject") and self._is_custom(key.at(made_from))

    def _assigned_namespaces(self, holder: Origin) -> Iterator[Origin]:
        if not isinstance(holder.expr, go.Local):
            return
        variable = holder.source.file.variables[holder.expr.index]
        for call in variable.methods:
            if _is_call_of(call, "SetNamespace"):
                yield holder.at(argument(call, 0))
        for target, value, _ in self._gates.around(holder.source, variable.span.start).function.body.assignments:
            if isinstance(target, go.Select) and target.name == "Namespace" and _owner(target) is holder.expr:
                yield holder.at(value)

    def _written_namespaces(self, here: Origin, literal: go.Literal) -> Iterator[Origin]:
        metadata = literal.field("ObjectMeta")
        for end in self._flow.origins(here.at(metadata)) if metadata else [here]:
            if end.exact and isinstance(end.expr, go.Literal):
                yield end.at(end.expr.field("Namespace"))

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
        return set(self._configurations(client)) if self._reads_kubeconfigs else {False}

    def is_given_another_cluster(self, here: Origin, call: go.Call) -> bool:
        """Return whether a library's function may be handed a client for another cluster."""
        for given in call.arguments if self._reads_kubeconfigs else ():
            is_client = isinstance(self._statics.type_of(given, here.source), Handle)
            if is_client and True in self.other_cluster(here.at(given)):
                return True
        return False

    @cached_property
    def _reads_kubeconfigs(self) -> bool:
        bodies = self._graph.bodies_calling(
            lambda name: name.endswith(("Client", "Config")) or name in (*_FROM_KUBECONFIG, *_MAY_BE_REMOTE)
        )
        for _, summary, _ in bodies:
            if any(_is_remote(target) or _may_be_remote(target) for _, target in summary.library_calls):
                return True
        for _, summary, _ in self._graph.bodies():
            if any(name == "Host" and isinstance(owner, Handle) for owner, name, _, _ in summary.library_writes):
                return True
        return False

    def _configurations(self, client: Origin) -> Iterator[bool]:
        """Follow all chains a link at a time: many clients wrap the same few, and each is followed once."""
        made_from = [client]
        for _ in range(_LINKS + 1):
            ends = dict.fromkeys(chain.from_iterable(map(self._flow.origins, made_from)))
            made_from = []
            for end in ends:
                call = end.expr
                target = self._statics.target(call, end.source) if isinstance(call, go.Call) else None
                if isinstance(call, go.Literal) and call.field("Host"):  # written out by hand, for whichever cluster
                    yield from (True, False)
                elif not isinstance(call, go.Call) or not isinstance(target, LibraryMember):
                    yield False
                elif _is_remote(target):
                    yield True
                elif _may_be_remote(target):
                    yield from (True, False)
                else:
                    made_from.append(end.at(argument(call, RECEIVER if target.is_method else 0, target)))
        if made_from:
            yield False


def _is_call_of(expr: go.Expr, name: str) -> bool:
    return isinstance(expr, go.Call) and isinstance(expr.callee, go.Select) and expr.callee.name == name


def _may_be_remote(target: LibraryMember) -> bool:
    return target.name in _MAY_BE_REMOTE and getattr(target.owner, "package", "").endswith("/clientcmd")


def _is_remote(target: LibraryMember) -> bool:
    if isinstance(target.owner, Handle):
        return False
    is_workload_cluster = target.owner.package.startswith(_CLUSTER_API) and target.name.endswith(("Client", "Config"))
    return is_workload_cluster or target.name in _FROM_KUBECONFIG


def _owner(field: go.Select) -> go.Expr:
    """Return `x` for `x.Namespace`, `x.ObjectMeta.Namespace` and `x.NamespacedName.Namespace`."""
    inner = field.operand
    return inner.operand if isinstance(inner, go.Select) and inner.name in ("ObjectMeta", "NamespacedName") else inner
