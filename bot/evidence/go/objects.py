"""Which resources a value can stand for."""

import re
from collections.abc import Iterator
from itertools import product

from bot.evidence.effects import RECEIVER
from bot.evidence.go import nodes as go
from bot.evidence.go.constants import Constants, group_in
from bot.evidence.go.flow import Goal, Origin
from bot.evidence.go.gates import Gates
from bot.evidence.go.generated import Handle
from bot.evidence.go.packages import Named, SourceFile
from bot.evidence.go.resources import Resource
from bot.evidence.go.statics import LibraryMember, Type, argument, innermost

UNKNOWN = Resource()

_COPIES = 3  # objects in a row that take their kind from another
_ANSWERS = {"Get": 3, "List": 2, "Create": 3, "Update": 3, "UpdateStatus": 3}  # with their numbers of arguments
_LIST_SUFFIX = re.compile(r'"(?:%[sv])?List"')


class Objects:
    """Reads the kind of an object from its type or, for an `Unstructured`, from the strings that it is given."""

    def __init__(self, constants: Constants, gates: Gates) -> None:
        self.gates = gates
        self.constants, self.flow, self.resources = constants, constants.flow, constants.resources
        self.statics = self.flow.statics
        self._goal = Goal(self._says_its_kind, ("gvk", "kind"))
        self._asked: set[go.Expr] = set()  # the objects whose kind is being copied, which may form a cycle

    def _says_its_kind(self, type_: Type) -> bool:
        return self.resources.of_type(type_) is not None

    def of(self, start: Origin) -> list[Resource]:
        """Return the resources that an object may be, each with the gate behind which it is made."""
        found = []
        for end in self.flow.origins(start, self._goal):
            gate = self.gates.of(end.expr, end.source)
            for resource in self._resources_at(end):
                found.append(resource._replace(gate=gate) if resource.name else resource)
        return merged(found)

    def of_served(self, start: Origin) -> list[Resource]:
        """Return the same for a value that may also be a reference to an object, whose type says nothing."""
        return [resource if self.resources.is_served(resource) else UNKNOWN for resource in self.of(start)]

    def reconciled_by(self, call: Origin, reconciler: Origin) -> list[Resource]:
        """Return the kind of a generic call: its type argument, or else the object that `Reconcile` takes."""
        if isinstance(call.expr, go.Call):
            callee = call.expr.callee
            if written := call.expr.type_arguments or (callee.arguments if isinstance(callee, go.Index) else ()):
                return self.of(call.at(written[0]))
        method = self.statics.member(self._type(reconciler), "Reconcile")
        if not isinstance(method, list) or len(method[0].function.parameters) != 2:
            return [UNKNOWN]
        function, source = method[0]
        return self.of(Origin(go.Local(function.parameters[1]), source))

    def is_typed(self, start: Origin) -> bool:
        """Return whether every origin has a kind's own Go type. False where the object may be an `Unstructured`."""
        for end in self.flow.origins(start, self._goal):
            type_ = self._type(end)
            if not type_ or not self._says_its_kind(type_):
                return False
        return True

    def is_unstructured(self, start: Origin) -> bool:
        """Return whether the static type is `Unstructured` or its list."""
        type_ = self._type(start)
        return isinstance(type_, Named) and type_.name.startswith("Unstructured")

    def _type(self, end: Origin) -> Type | None:
        return innermost(self.statics.type_of(end.expr, end.source))

    def set_by(self, expr: go.Expr, source: SourceFile) -> list[tuple[str, int | str]]:
        """Return what the tables say that a library call sets: each property, with an argument's position or a word."""
        target = self.statics.target(expr, source) if isinstance(expr, go.Call) else None
        found: list[tuple[str, int | str]] = []
        if isinstance(target, LibraryMember):
            for row in target.rows:
                found += row.sets.items()
        return found

    def _resources_at(self, end: Origin) -> Iterator[Resource]:
        """Yield the resources that one origin of an object stands for."""
        expr, type_ = end.expr, self._type(end)
        sets = dict(self.set_by(expr, end.source))
        if type_ and (typed := self.resources.of_type(type_)):
            yield typed._replace(exact=typed.exact and end.exact)
        elif isinstance(expr, go.Call) and "gvk" in sets:
            yield from self._of_gvk(end.at(argument(expr, int(sets["gvk"]))))
        elif isinstance(expr, go.Call) and "kind" in sets:
            groups: list[str | None] = []
            for api_version in self.settings(end.at(argument(expr, RECEIVER)), "apiVersion"):
                groups += map(group_in, self._texts(api_version))
            kinds = self.constants.texts(end.at(argument(expr, int(sets["kind"]))))
            yield from self._combinations(groups, kinds, end)
        elif isinstance(expr, go.Literal):
            yield from self._of_literal(end, expr)
        elif isinstance(expr, go.Call):
            for resource in self._of_conversion(end, expr) or self._of_answer(end, expr) or [UNKNOWN]:
                yield resource._replace(exact=resource.exact and end.exact) if resource.name else resource
        else:
            yield UNKNOWN

    def _of_conversion(self, end: Origin, call: go.Call) -> list[Resource]:
        """Return the resource in `(*batchv1.Job)(wrapper)`. Only the star tells it from a library's function."""
        name = self.statics.workspace.symbol(call.callee, end.source)
        is_conversion = isinstance(name, Named) and end.source.site(call.span).text.startswith("(*")
        found = self.resources.of_type(name) if isinstance(name, Named) and is_conversion else None
        return [found] if found else []

    def _of_answer(self, end: Origin, call: go.Call) -> list[Resource]:
        """Return the resource of what a generated or a dynamic client gives back, which is the one that was asked."""
        target = self.statics.target(call, end.source)
        if not isinstance(target, LibraryMember) or not isinstance(target.owner, Handle):
            return []
        # Further arguments name a subresource, whose answer may be of another kind.
        if len(call.arguments) != _ANSWERS.get(target.name):
            return []
        found: list[Resource] = []
        if target.owner.name == "typed":
            found.append(self.resources.of_client(target.owner))
        elif target.owner.name == "dynamic-resource":
            for gvr in self.settings(end.at(argument(call, RECEIVER, target)), "gvr"):
                found += self.of_gvr(gvr)
        return found

    def _of_gvk(self, start: Origin) -> Iterator[Resource]:
        """Yield the resources that a `GroupVersionKind` names: by its strings, or by the object that gave it."""
        for end in self.flow.origins(start):
            model = self._described_by(end)
            if model is None:
                for group, kind, exact in self.constants.pairs(end, "Kind"):
                    yield self._of_kind(group, kind, exact)
            elif model in self._asked or len(self._asked) == _COPIES or self._is_renamed_in(start.source, end.source):
                yield UNKNOWN
            else:
                self._asked.add(model)
                asks_scheme = bool(self.set_by(end.expr, end.source))
                found = self.of(end.at(model)) if asks_scheme else self.of_served(end.at(model))
                self._asked.remove(model)
                yield from (resource._replace(exact=False) if resource.name else resource for resource in found)

    def _described_by(self, end: Origin) -> go.Expr | None:
        """Return the object whose kind a call gives, as `object.GetObjectKind().GroupVersionKind()` does."""
        call = end.expr
        if not isinstance(call, go.Call):
            return None
        if (position := dict(self.set_by(call, end.source)).get("kind_of")) is not None:
            return argument(call, int(position))
        if not isinstance(call.callee, go.Select) or call.callee.name != "GroupVersionKind":
            return None
        receiver = call.callee.operand
        if isinstance(receiver, go.Call) and getattr(receiver.callee, "name", None) == "GetObjectKind":
            return argument(receiver, RECEIVER)
        return receiver

    def _is_renamed_in(self, *sources: SourceFile) -> bool:
        """Return whether a file assigns a variable's `Group` or `Kind`, except between a kind and its list."""
        for source in sources:
            for function in source.file.functions:
                for target, _, span in function.body.assignments:
                    is_part = isinstance(target, go.Select) and target.name in ("Group", "Kind")
                    if is_part and not _LIST_SUFFIX.search(source.site(span).text):
                        return True
        return False

    def _of_literal(self, end: Origin, literal: go.Literal) -> Iterator[Resource]:
        """Yield the resources of a literal, such as an `Unstructured`, that names its kind or holds an object."""
        for holder, version, kind in (("Object", "apiVersion", "kind"), ("TypeMeta", "APIVersion", "Kind")):
            if isinstance(inner := literal.field(holder), go.Literal):
                groups = list(map(group_in, self.constants.texts(end.at(inner.field(version)))))
                yield from self._combinations(groups, self.constants.texts(end.at(inner.field(kind))), end)
                return
        content = literal.field("Object")
        ends = self.flow.origins(end.at(content), self._goal) if content else [end]
        for type_ in map(self._type, ends):
            typed = self.resources.of_type(type_) if type_ else None
            yield typed._replace(exact=typed.exact and end.exact and len(ends) == 1) if typed else UNKNOWN

    def _combinations(self, groups: list[str | None], kinds: list[str | None], end: Origin) -> Iterator[Resource]:
        """Yield a resource for each group with each kind. With several groups, the pairing is a guess."""
        for group, kind in product(groups, kinds):
            yield self._of_kind(group, kind, end.exact and len(groups) == 1)

    def _of_kind(self, group: str | None, kind: str | None, exact: bool) -> Resource:
        if not kind:
            return Resource(group or None)
        found = self.resources.of_kind(group, kind.removesuffix("List"))
        return found._replace(exact=found.exact and exact)

    def _texts(self, setting: Origin | str | None) -> list[str | None]:
        return self.constants.texts(setting) if isinstance(setting, Origin) else [setting]

    def settings(self, start: Origin, name: str) -> list[Origin | str | None]:
        """Return what the library calls that made a value set this to: an argument, a word, or None if none did."""
        found: list[Origin | str | None] = []
        for end in self.flow.origins(start, Goal(sets=(name,))):
            call = end.expr.call if isinstance(end.expr, go.Result) else end.expr
            values = [value for set_name, value in self.set_by(call, end.source) if set_name == name]
            if values and isinstance(call, go.Call):
                found.append(values[0] if isinstance(values[0], str) else end.at(argument(call, values[0])))
            else:
                found.append(None)
        return found

    def words(self, start: Origin, name: str) -> list[str | None]:
        """Return the `settings` of this name as strings, each once."""
        found: list[str | None] = []
        for setting in self.settings(start, name):
            found += self._texts(setting)
        return list(dict.fromkeys(found))

    def of_gvr(self, start: Origin | str | None) -> list[Resource]:
        """Return the resources that a `GroupVersionResource` may name."""
        if not isinstance(start, Origin):
            return [Resource(exact=False)]
        found = []
        for group, name, exact in self.constants.pairs(start, "Resource"):
            found.append(Resource(group if name else group or None, name, exact))
            if group is None and name:  # the only kind of that name is likely, and the doubt about others stays
                found.append(self.resources.of_word("", name))
        return found


def merged(resources: list[Resource]) -> list[Resource]:
    """Return each resource once, as exact if any way to it is."""
    given = set(resources)
    found = []
    for resource in resources:
        exact = resource._replace(exact=True)
        found.append(exact if exact in given else resource)
    return list(dict.fromkeys(found))
