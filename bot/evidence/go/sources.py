"""Values that come from the cluster: fetched objects, the fields of custom resources, discovery, and refusals."""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice

from bot.evidence.go import nodes as go
from bot.evidence.go.constants import Constants
from bot.evidence.go.flow import Origin
from bot.evidence.go.generated import Handle
from bot.evidence.go.packages import Func, Named, SourceFile
from bot.evidence.go.statics import Field, LibraryMember, Type, TypeLiteral, innermost
from bot.model.gates import IsKind
from bot.model.kinds import builtin_kinds

_ABOUT_THE_CLUSTER = frozenset(
    {"customresourcedefinitions", "apiservices", "selfsubjectrulesreviews"}
    | {"selfsubjectaccessreviews", "subjectaccessreviews", "localsubjectaccessreviews"}
)
_DISCOVERY_METHODS = frozenset(
    {"ServerVersion", "ServerGroups", "ServerGroupsAndResources", "ServerResourcesForGroupVersion"}
    | {"ServerResources", "ServerPreferredResources", "ServerPreferredNamespacedResources"}
    | {"ServerSupportsVersion", "IsResourceEnabled"}
    | {"RESTMapping", "RESTMappings", "KindFor", "KindsFor", "ResourceFor", "ResourcesFor"}
)
_MOST_ARMS = 8  # that give one error its value
_NOT_BY_USERS = ("TypeMeta", "ObjectMeta", "Status")
_ANY_OBJECT = ("Object", "ObjectList", "Unstructured", "UnstructuredList", "PartialObjectMetadata", "Request")


class ClusterValues:
    """Recognises them in one program."""

    def __init__(self, constants: Constants) -> None:
        self._statics, self._resources, self._graph = constants.statics, constants.resources, constants.flow.graph
        self._summaries = {func: summary for func, summary, _ in self._graph.bodies()}
        self._flow = constants.flow
        self._builtin_groups = {kind.group for kind in builtin_kinds()}
        self.refusals = cache(self._refusals)
        self.asks_directly = cache(self._asks_directly)

    # Objects

    def is_object(self, type_: Type | None) -> bool:
        """Return whether the values of a type are objects of the API, or requests to reconcile one."""
        type_ = innermost(type_)
        if not isinstance(type_, Named):
            return False
        if "k8s.io/" in type_.package and type_.name in _ANY_OBJECT and not self._statics.declaration(type_):
            return True
        if self._statics.declaration(type_):
            return self._has_metadata(type_) or (type_.name.endswith("List") and bool(self._resources.of_type(type_)))
        resource = self._resources.of_type(type_)
        return bool(resource and resource.name)

    def is_custom_object(self, type_: Type | None) -> bool:
        type_ = innermost(type_)
        resource = self._resources.of_type(type_) if type_ and self.is_object(type_) else None
        return resource is not None and resource.group not in self._builtin_groups

    def kind_test(self, test: Origin) -> IsKind | None:
        """Return the test that `object.(*Kind)` holds, for a custom kind and an object that the code did not make."""
        cast = test.expr
        type_ = self._statics.type_of(cast, test.source) if isinstance(cast, go.Cast) else None
        resource = self._resources.of_type(type_) if type_ and self.is_custom_object(type_) else None
        if not isinstance(cast, go.Cast) or resource is None or not resource.group or not resource.name:
            return None
        is_made = any(isinstance(end.expr, go.Literal) for end in self._flow.origins(test.at(cast.operand)))
        return None if is_made else IsKind(resource.group, resource.name)

    def describes_cluster(self, type_: Type | None) -> bool:
        """Return whether it is an access review, or an object that says which kinds the cluster serves."""
        type_ = innermost(type_)
        resource = self._resources.of_type(type_) if type_ else None
        return resource is not None and resource.name in _ABOUT_THE_CLUSTER

    def set_by_users(self, field: Field) -> bool | None:
        """Return True for a field of a custom resource, False for its status or metadata, and else None."""
        structs = self._resource_structs
        if field.struct not in structs:
            return None
        if 'json:"-"' in field.struct.tagged.get(field.name, ""):
            return False
        return structs[field.struct] and not ("ObjectMeta" in field.struct.fields and field.name in _NOT_BY_USERS)

    def _has_metadata(self, type_: Type | None) -> bool:
        shape = self._statics.underlying(type_)
        struct = shape.node if isinstance(shape, TypeLiteral) else None
        return isinstance(struct, go.StructType) and "ObjectMeta" in struct.fields and "TypeMeta" in struct.fields

    @cached_property
    def _resource_structs(self) -> dict[go.StructType, bool]:
        """Return the structs that custom resources are made of, and for each whether it lies outside the status."""
        found: dict[go.StructType, bool] = {}
        todo: list[tuple[Type | None, bool]] = [(name, True) for name in self._graph.types if self._has_metadata(name)]
        for type_, by_users in todo:
            shape = self._statics.underlying(innermost(self._statics.underlying(type_)))
            if not isinstance(shape, TypeLiteral) or not isinstance(shape.node, go.StructType):
                continue
            if shape.node not in found or by_users > found[shape.node]:
                found[shape.node] = by_users
                for name, written in shape.node.fields.items():
                    is_status = name == "Status" and "ObjectMeta" in shape.node.fields
                    todo.append((self._statics.type_of(written, shape.source), by_users and not is_status))
        return found

    # Discovery

    def asks_cluster(self, call: go.Call, source: SourceFile) -> bool:
        """Return whether a call finds out what the cluster serves or allows, itself or by a function that it calls."""
        target = self._statics.target(call, source)
        if isinstance(target, list):
            return any(map(self.asks_directly, target))
        return self._is_discovery(call, source)

    def _asks_directly(self, func: Func) -> bool:
        summary = self._summaries.get(func)
        if summary is None:
            return False
        calls = [call for call, _ in (*summary.library_calls, *summary.abstract_calls) if call]
        return any(self._is_discovery(call, func.source) for call in calls)

    def _is_discovery(self, call: go.Call, source: SourceFile) -> bool:
        if not isinstance(call.callee, go.Select):
            return False
        if call.callee.name in _DISCOVERY_METHODS:
            return True
        if call.callee.name not in ("Get", "List", "Create"):
            return False
        target = self._statics.target(call, source)
        if not isinstance(target, LibraryMember) or not isinstance(target.owner, Handle):
            return False
        if target.owner.resource:
            return target.owner.resource in _ABOUT_THE_CLUSTER
        return any(self.describes_cluster(self._statics.type_of(given, source)) for given in call.arguments[1:3])

    # Errors

    def _refusals(self, func: Func) -> frozenset[go.Span]:
        """Return the calls of a function whose error it tests with `IsForbidden`."""
        found = set()
        for test, error in self._forbidden_tests(func):
            for call in _calls_behind(Origin(error, func.source), test.span):
                found.add(call.span)
                found.update(inner.span for inner in _passed_on(call, func.source))
        return frozenset(found)

    def _forbidden_tests(self, func: Func) -> Iterator[tuple[go.Call, go.Expr]]:
        """Yield each call of `IsForbidden`, or of a helper that calls it on a parameter, with the error."""
        summary = self._summaries.get(func)
        if summary is None:
            return
        for call, target in summary.library_calls:
            if target.name == "IsForbidden" and call.arguments:
                yield call, call.arguments[0]
        for call, called in summary.static_calls:
            for position in self._tested_parameters.get(called.function, ()):
                yield from ((call, given) for given in call.arguments[position : position + 1])

    @cached_property
    def _tested_parameters(self) -> dict[go.Function, list[int]]:
        found: dict[go.Function, list[int]] = {}
        for func, summary, _ in self._graph.bodies_calling("IsForbidden".__eq__):
            for call, target in summary.library_calls:
                tested = call.arguments[0] if target.name == "IsForbidden" and call.arguments else None
                if isinstance(tested, go.Local) and tested.index in func.function.parameters:
                    found.setdefault(func.function, []).append(func.function.parameters.index(tested.index))
        return found


def _calls_behind(error: Origin, test: go.Span) -> Iterator[go.Call]:
    """Yield the last call that gave an error its value, and those on the arms beside it."""
    branches = error.source.file.branches
    calls = _calls_before(error, test.start)
    last = next(calls, None)
    if last is None:
        return
    yield last
    for earlier in islice(calls, _MOST_ARMS):
        # Arms start from one branch, and neither lies in the other.
        parent, branch = branches[earlier.span.branch].parent, last.span.branch
        while branch > earlier.span.branch and not isinstance(branches[branch].test, go.Stayed):
            branch = branches[branch].parent
        if branch != parent or branch == earlier.span.branch or last.span.branch == test.branch:
            return
        yield earlier
        last = earlier


def _passed_on(call: go.Call, source: SourceFile) -> Iterator[go.Call]:
    """Yield the calls whose error a function literal returns to this call, as to `retry.OnError`."""
    for given in call.arguments:
        for values in source.file.functions[given.index].returns if isinstance(given, go.Closure) else ():
            if inner := call_behind(Origin(values[-1], source), call.span.end):
                yield inner


def call_behind(error: Origin, offset: int) -> go.Call | None:
    """Return the call that gave an error its value, as it is at this offset of the file."""
    return next(_calls_before(error, offset), None)


def _calls_before(error: Origin, offset: int) -> Iterator[go.Call]:
    """Yield the calls whose result an error is given before this offset, the last first."""
    values = error.source.file.variables[error.expr.index].values if isinstance(error.expr, go.Local) else [error.expr]
    for value in reversed(values):
        call = value.call if isinstance(value, go.Result) else value
        if isinstance(call, go.Call) and (call.span.end <= offset or value is error.expr):
            yield call
