"""The static type of each expression, and what each call calls.

This is the part of a type checker that needs no dependency's source. A type is worked out when it is first asked
for, from the repository's declarations. Where a value comes out of a library, the tables and the layout of generated
clients take over. With `cs` declared as a `kubernetes.Interface`:

    cs                        Handle("clientset")
    cs.AppsV1()               Handle("group", "apps")
    &appsv1.Deployment{}      Named("k8s.io/api/apps/v1", "Deployment")
    []client.Object{}         Collection(Named(".../pkg/client", "Object"))
    uuid.New()                LibraryValue("github.com/google/uuid")

A pointer has the type that it points to, and None is a type that is not known. Which values an interface holds is
a question for `flow`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

from bot.evidence.effects import RECEIVER
from bot.evidence.go import generated
from bot.evidence.go import nodes as go
from bot.evidence.go.generated import Handle
from bot.evidence.go.libraries import Libraries
from bot.evidence.go.packages import Func, Global, Named, SourceFile, Workspace
from bot.evidence.tables import CallRow

_DEPTH = 120
_APPLY_CONFIGURATION = re.compile(rf"/applyconfigurations?/.+/{generated.VERSION}$")
_STRING = Named("", "string")
COPIES = ("DeepCopy", "DeepCopyObject")  # methods whose result stands for their receiver


@dataclass(frozen=True, slots=True)
class Collection:
    """A slice, array, channel or map."""

    element: "Type | None"
    key: "Type | None" = None


@dataclass(frozen=True, slots=True)
class TypeLiteral:
    """A struct, interface or function type as written."""

    node: go.Expr
    source: SourceFile


@dataclass(frozen=True, slots=True)
class LibraryValue:
    """Whatever came out of a package outside the repository."""

    package: str


@dataclass(frozen=True, slots=True)
class TypeParameter:
    """The `T` of a generic function or type."""

    variable: go.Variable


Type: TypeAlias = Named | Handle | Collection | TypeLiteral | LibraryValue | TypeParameter


class Field(NamedTuple):
    """A field of a struct that the repository declares."""

    struct: go.StructType
    name: str
    source: SourceFile


class AbstractMethod(NamedTuple):
    """An interface's method, which any type may supply. `interface` is None for a receiver of unknown type."""

    name: str
    interface: Type | None = None
    signature: TypeLiteral | None = None


class LibraryMember(NamedTuple):
    """A function, method or field outside the repository. `through` names the embedded fields that lead to it."""

    owner: Handle | Named | LibraryValue
    name: str
    rows: Sequence[CallRow]
    is_method: bool = True
    through: tuple[str, ...] = ()


Member: TypeAlias = Field | list[Func] | AbstractMethod | LibraryMember
Target: TypeAlias = list[Func] | AbstractMethod | LibraryMember | Named | None
"""`Named` is a conversion or a built-in function, and None the call of a function value."""


class Statics:
    """The types of one module. `member`, `declaration` and `library_function` cache their namesakes."""

    def __init__(self, workspace: Workspace, libraries: Libraries) -> None:
        self.workspace, self.libraries = workspace, libraries
        self._types: dict[SourceFile, dict[go.Expr, Type | None]] = defaultdict(dict)
        self._targets: dict[SourceFile, dict[go.Call, Target]] = defaultdict(dict)
        self._depth = 0
        self.member = cache(self._member)
        self.library_function = cache(self._library_function)
        self.declaration = cache(self._declaration)
        self._named = cache(self._resolve_name)

    def type_of(self, expr: go.Expr | None, source: SourceFile) -> Type | None:
        """Return the static type of an expression. A type's own expression gives that type."""
        if expr is None or self._depth > _DEPTH:
            return None
        known = self._types[source]
        if expr in known:
            return known[expr]
        known[expr] = None  # what a cycle finds
        self._depth += 1
        type_ = known[expr] = self._infer(expr, source)
        self._depth -= 1
        return type_

    def _infer(self, expr: go.Expr, source: SourceFile) -> Type | None:
        match expr:
            case go.Local():
                variable = source.file.variables[expr.index]
                if variable.is_type and not variable.initial:
                    return TypeParameter(variable)
                return self.type_of(variable.type or variable.initial, source)
            case go.Name() | go.Select():
                return self._type_of_name(expr, source)
            case go.Call():
                return self._type_of_result(expr, 0, source)
            case go.Result():
                return self._type_of_result(expr.call, expr.position, source)
            case go.Literal() | go.Cast():
                return self.type_of(expr.type, source)
            case go.Index() | go.Key():
                return self._type_of_element(expr, source)
            case go.ContainerType():
                return Collection(self.type_of(expr.element, source), self.type_of(expr.key, source))
            case go.StructType() | go.InterfaceType() | go.FunctionType():
                return TypeLiteral(expr, source)
            case go.Closure():
                return _signature(Func(source.file.functions[expr.index], source))
            case go.Text():
                return _STRING
        return None

    def _type_of_element(self, expr: go.Index | go.Key, source: SourceFile) -> Type | None:
        operand = self.type_of(expr.operand, source)
        if isinstance(expr, go.Index) and expr.arguments and self.is_type(expr.operand, source):
            return operand  # `List[T]` counts as `List`
        container = self.underlying(operand)
        if isinstance(container, Collection):
            return container.element if isinstance(expr, go.Index) else container.key
        return LibraryValue(container.package) if isinstance(container, Named | LibraryValue) else None

    def is_type(self, expr: go.Expr, source: SourceFile) -> bool:
        """Return whether an expression may name a type. Any name outside the repository may."""
        if isinstance(expr, go.Local):
            return source.file.variables[expr.index].is_type
        return isinstance(self.workspace.symbol(expr, source), Named)

    def _type_of_name(self, expr: go.Name | go.Select, source: SourceFile) -> Type | None:
        symbol = self.workspace.symbol(expr, source)
        if isinstance(symbol, Named):
            return self._named(symbol)
        if isinstance(symbol, Global):
            return self.type_of(symbol.variable.type or symbol.variable.initial, symbol.source)
        if symbol:
            return _signature(symbol[0])
        if isinstance(expr, go.Name):
            return None
        member = self.member(self.type_of(expr.operand, source), expr.name)
        if isinstance(member, Field):
            return self.type_of(member.struct.fields[member.name], member.source)
        if isinstance(member, LibraryMember):
            return self._type_of_library_field(member)
        return member.signature if isinstance(member, AbstractMethod) else _signature(member[0])

    def _resolve_name(self, name: Named) -> Type | None:
        """Return the type that a name stands for: after aliases, and as a handle if it is one."""
        if declared := self.declaration(name):
            declaration, source = declared
            return self.type_of(declaration.type, source) if declaration.alias else name
        if handle := self.libraries.handles.get(str(name)):
            return Handle(handle)
        return generated.handle_of(name) or name

    def _declaration(self, name: Named) -> tuple[go.TypeDeclaration, SourceFile] | None:
        """Return the declaration of a type, and its file. None for a type outside the repository."""
        package = self.workspace.package(name.package)
        return package.types.get(name.name) if package else None

    def underlying(self, type_: Type | None) -> Type | None:
        """Return the underlying type, as Go defines it. A type outside the repository is its own."""
        links = 0
        while isinstance(type_, Named) and (declared := self.declaration(type_)):
            links += 1
            if links >= _DEPTH:
                return None
            declaration, source = declared
            type_ = self.type_of(declaration.type, source)
        return type_

    def _type_of_library_field(self, member: LibraryMember) -> Type | None:
        owner = member.owner
        for row in self.libraries.fields.get((owner_key(owner), member.name), ()):
            if row.returns:
                return self._table_type(row.returns)
        if isinstance(owner, Named) and member.name == "Items" and owner.name.endswith("List"):
            return Collection(Named(owner.package, owner.name.removesuffix("List")))
        return LibraryValue("" if isinstance(owner, Handle) else owner.package)

    def _table_type(self, text: str) -> Type | None:
        """Return the type that the tables write as `[]T`, `package.Name` or the name of a handle."""
        if text.startswith("[]"):
            return Collection(self._table_type(text[2:]))
        package, _, name = text.rpartition(".")
        return Named(package, name) if package else Handle(text)

    def embedded(self, type_: Type | None) -> Iterator[tuple[Type, tuple[str, ...]]]:
        """Yield the type and all that it embeds, nearest first, each with the fields that lead there."""
        found: list[tuple[Type | None, tuple[str, ...]]] = [(type_, ())]
        seen: set[Type | None] = {None}
        for part, through in found:
            if part is None or part in seen:
                continue
            seen.add(part)
            yield part, through
            underlying = self.underlying(part)
            if not isinstance(underlying, TypeLiteral):
                found.append((underlying, through))
            elif isinstance(node := underlying.node, go.StructType):
                found += [
                    (self.type_of(node.fields[name], underlying.source), (*through, name)) for name in node.embedded
                ]
            elif isinstance(node, go.InterfaceType):
                found += [(self.type_of(inner, underlying.source), through) for inner in node.embedded]

    def methods(self, type_: Type) -> dict[str, list[Func]]:
        """Return the methods that are declared on this very type, by name. Promoted ones are left out."""
        if isinstance(type_, Named) and (package := self.workspace.package(type_.package)):
            return package.methods.get(type_.name, {})
        return {}

    def _member(self, type_: Type | None, name: str) -> Member:
        """Return the field or method that `.name` selects on a value of this type, promoted ones included.

        The members of an embedded library type are not known. So one that the tables do not name is chosen only
        if nothing else has the name.
        """
        candidates = []
        for part, through in self.embedded(type_):
            if methods := self.methods(part).get(name):
                return methods
            underlying = self.underlying(part)
            if isinstance(underlying, TypeLiteral):
                if isinstance(underlying.node, go.StructType) and name in underlying.node.fields:
                    return Field(underlying.node, name, underlying.source)
                if isinstance(underlying.node, go.InterfaceType) and name in underlying.node.methods:
                    return AbstractMethod(name, part, TypeLiteral(underlying.node.methods[name], underlying.source))
            elif isinstance(part, Handle | Named | LibraryValue) and part == underlying:
                owner = owner_key(part)
                member = LibraryMember(part, name, self.libraries.rows(owner, name), through=through)
                if (owner, name) in self.libraries.calls:
                    return member
                candidates.append(member)
        return min(candidates, key=_supplier_rank, default=AbstractMethod(name))

    def target(self, call: go.Call, source: SourceFile) -> Target:
        """Return what a call calls."""
        known = self._targets[source]
        if call not in known:
            known[call] = self._target(call, source)
        return known[call]

    def _target(self, call: go.Call, source: SourceFile) -> Target:
        callee = call.callee
        if isinstance(callee, go.Index):
            indexed = self.workspace.symbol(callee.operand, source)
            if isinstance(indexed, list | Named):  # `f[T](x)`, as against `handlers[name](x)`
                callee = callee.operand
        symbol = self.workspace.symbol(callee, source)
        if isinstance(symbol, Named) and symbol.package and not self.declaration(symbol):
            return self.library_function(symbol)
        if symbol:
            return self.aliased_function(symbol) if isinstance(symbol, Global) else symbol
        if isinstance(callee, go.Closure):
            return [Func(source.file.functions[callee.index], source)]
        if isinstance(callee, go.Select):
            member = self.member(self.type_of(callee.operand, source), callee.name)
            return None if isinstance(member, Field) else member
        is_conversion = isinstance(callee, go.ContainerType) or self.is_type(callee, source)
        return Named("", "") if is_conversion else None

    def aliased_function(self, name: Global) -> LibraryMember | None:
        """Return the function of the tables that a package's variable starts as. Tests replace such variables."""
        initial = name.variable.initial
        symbol = self.workspace.symbol(initial, name.source) if isinstance(initial, go.Select) else None
        if isinstance(symbol, Named) and any(row.sends for row in self.libraries.calls.get(symbol, ())):
            return self.library_function(symbol)
        return None

    def _library_function(self, name: Named) -> LibraryMember:
        """Return a function of a package outside the repository, with its rows from the tables."""
        rows = self.libraries.rows(name.package, name.name)
        return LibraryMember(LibraryValue(name.package), name.name, rows, is_method=False)

    def _type_of_result(self, call: go.Call, position: int, source: SourceFile) -> Type | None:
        target = self.target(call, source)
        if isinstance(target, Named):
            if not target.package and target.name in ("new", go.NEW_VALUE, "make", "append"):
                return self.type_of(argument(call, 0), source)
            return self.type_of(call.callee, source)
        if isinstance(target, LibraryMember):
            return self._library_result(call, target, source) if position == 0 else LibraryValue("")
        signature = _signature(target[0]) if isinstance(target, list) else self.type_of(call.callee, source)
        signature = self.underlying(signature)
        if isinstance(signature, TypeLiteral) and isinstance(signature.node, go.FunctionType):
            results = signature.node.results
            result = self.type_of(results[position], signature.source) if position < len(results) else None
            return self._instantiate(result, call, target, source)
        if isinstance(target, AbstractMethod) and not call.arguments:
            return generated.group_accessor(target.name)
        return LibraryValue(signature.package) if isinstance(signature, Named | LibraryValue) else None

    def _instantiate(self, result: Type | None, call: go.Call, target: Target, source: SourceFile) -> Type | None:
        """Return the type that a generic function's result `T` has at this call. Any other result is unchanged."""
        if isinstance(result, TypeParameter) and isinstance(target, list) and not target[0].function.receiver:
            given = type_arguments(call, target[0], result.variable)
            return self.type_of(given[0], source) if given else None
        return result

    def _library_result(self, call: go.Call, target: LibraryMember, source: SourceFile) -> Type | None:
        """Return the type of a library call's first result: as the tables give it, or else by convention."""
        for row in target.rows:
            if row.returns:
                result = self._table_type(row.returns)
                if isinstance(result, Handle) and result.name == "rest" and isinstance(target.owner, Handle):
                    return Handle("rest", target.owner.group)  # `CoreV1().RESTClient()` keeps its group
                return result
            if row.same is not None:
                return self.type_of(argument(call, row.same, target), source)
        return _conventional_result(call, target)


def _conventional_result(call: go.Call, target: LibraryMember) -> Type:
    """Return the type of a library call's result, going by how Kubernetes' generators name things."""
    owner = target.owner
    if isinstance(owner, Handle):
        accessed = None if target.rows else generated.step(owner, target.name)
        return accessed or LibraryValue("")
    if not target.is_method:
        if _APPLY_CONFIGURATION.search(owner.package):
            return Named(owner.package, target.name.removeprefix("Extract"))
        return generated.handle_of(Named(owner.package, target.name)) or owner
    if target.name in COPIES or (target.name.startswith("With") and _APPLY_CONFIGURATION.search(owner.package)):
        return owner
    group = None if call.arguments else generated.group_accessor(target.name)
    return group or LibraryValue(owner.package)


def owner_key(owner: Handle | Named | LibraryValue) -> str:
    """Return the owner's name in the tables. A value that came from a package is not that package, and has none."""
    if isinstance(owner, Handle):
        return owner.name
    return str(owner) if isinstance(owner, Named) else ""


def argument(call: go.Call, position: int, target: LibraryMember | None = None) -> go.Expr | None:
    """Return the argument at this position, if there is one.

    For `RECEIVER`, a `target` spells out the embedded fields: the receiver of `r.Get()` may be `r.Client`.
    """
    if position != RECEIVER:
        return call.arguments[position] if position < len(call.arguments) else None
    if not isinstance(call.callee, go.Select):
        return None
    receiver = call.callee.operand
    for name in target.through if target else ():
        receiver = go.Select(receiver, name, call.span)
    return receiver


def type_arguments(call: go.Call, func: Func, parameter: go.Variable) -> list[go.Expr]:
    """Return what gives a type parameter its type at this call: the type written out, or the arguments of that type."""
    written = call.type_arguments or (call.callee.arguments if isinstance(call.callee, go.Index) else ())
    if parameter.position < len(written):
        return [written[parameter.position]]
    variables, found = func.source.file.variables, []
    for index, given in zip(func.function.parameters, call.arguments, strict=False):
        declared = variables[index].type
        if isinstance(declared, go.ContainerType):
            declared, given = declared.element, go.Index(given)
        if isinstance(declared, go.Local) and variables[declared.index] is parameter:
            found.append(given)
    return found


def innermost(type_: Type | None) -> Type | None:
    """Return the element type, through any number of slices, maps and channels."""
    while isinstance(type_, Collection):
        type_ = type_.element
    return type_


def _signature(func: Func) -> TypeLiteral:
    return TypeLiteral(go.FunctionType(len(func.function.parameters), func.function.results), func.source)


def _supplier_rank(member: LibraryMember) -> int:
    """Return a key that is lowest for the embedded type most likely to supply a method that no row names."""
    if not isinstance(member.owner, Handle):
        return 2
    if generated.step(member.owner, member.name):
        return 0 if member.owner.resource or member.owner.name == "clientset" else 1
    return 3
