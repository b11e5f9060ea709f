"""The static type of each expression, and what each call calls. None means not known."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

from bot.evidence.go import generated
from bot.evidence.go import nodes as go
from bot.evidence.go.generated import Handle
from bot.evidence.go.libraries import RECEIVER, Libraries, Row
from bot.evidence.go.packages import Func, Global, Named, SourceFile, Workspace
from bot.evidence.go.syntax import NEW_VALUE

_DEPTH = 120
_APPLY_CONFIGURATION = re.compile(rf"/applyconfigurations?/.+/{generated.VERSION}$")
COPIES = ("DeepCopy", "DeepCopyObject")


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
    variable: go.Variable


Type: TypeAlias = Named | Handle | Collection | TypeLiteral | LibraryValue | TypeParameter


class Field(NamedTuple):
    struct: go.StructType
    name: str
    source: SourceFile


class AbstractMethod(NamedTuple):
    """A method that any type may supply. There is no `interface` where the receiver's type is not known."""

    name: str
    interface: Type | None = None
    signature: TypeLiteral | None = None


class LibraryMember(NamedTuple):
    """A function or method outside the repository. `through` names the embedded fields that lead to it."""

    owner: Handle | Named | LibraryValue
    name: str
    rows: Sequence[Row]
    is_method: bool = True
    through: tuple[str, ...] = ()


Member: TypeAlias = Field | list[Func] | AbstractMethod | LibraryMember
Target: TypeAlias = list[Func] | AbstractMethod | LibraryMember | Named | None
"""`Named` is a conversion or a built-in function, and None the call of a function value."""


class Statics:
    def __init__(self, workspace: Workspace, libraries: Libraries) -> None:
        self.workspace, self.libraries = workspace, libraries
        self._types: dict[tuple[go.Expr, SourceFile], Type | None] = {}
        self._depth = 0
        self.member = cache(self._member)
        self.target = cache(self._target)
        self._named = cache(self._normal)

    def type_of(self, expr: go.Expr | None, source: SourceFile) -> Type | None:
        """A type's own expression gives that type."""
        if expr is None or self._depth > _DEPTH:
            return None
        key = expr, source
        if key not in self._types:
            self._types[key] = None
            self._depth += 1
            self._types[key] = self._infer(expr, source)
            self._depth -= 1
        return self._types[key]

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
                return self._result(expr, 0, source)
            case go.Result():
                return self._result(expr.call, expr.position, source)
            case go.Literal() | go.Cast():
                return self.type_of(expr.type, source)
            case go.Index() | go.Key():
                whole = self.type_of(expr.operand, source)
                if isinstance(expr, go.Index) and expr.arguments and self.is_type(expr.operand, source):
                    return whole
                if isinstance(many := self.underlying(whole), Collection):
                    return many.element if isinstance(expr, go.Index) else many.key
                return LibraryValue(many.package) if isinstance(many, Named | LibraryValue) else None
            case go.ContainerType():
                return Collection(self.type_of(expr.element, source), self.type_of(expr.key, source))
            case go.StructType() | go.InterfaceType() | go.FunctionType():
                return TypeLiteral(expr, source)
            case go.Closure():
                return _signature(Func(source.file.functions[expr.index], source))
            case go.Text():
                return Named("", "string")
        return None

    def is_type(self, expr: go.Expr, source: SourceFile) -> bool:
        if isinstance(expr, go.Local):
            return source.file.variables[expr.index].is_type
        return isinstance(self.workspace.symbol(expr, source), Named)

    def _type_of_name(self, expr: go.Name | go.Select, source: SourceFile) -> Type | None:
        symbol = self.workspace.symbol(expr, source)
        if isinstance(symbol, Named):
            return self._named(symbol)
        if isinstance(symbol, Global):
            return self.type_of(symbol.variable.type or symbol.variable.initial, symbol.source)
        if symbol or isinstance(expr, go.Name):
            return _signature(symbol[0]) if symbol else None
        member = self.member(self.type_of(expr.operand, source), expr.name)
        if isinstance(member, Field):
            return self.type_of(member.struct.fields[member.name], member.source)
        if isinstance(member, LibraryMember):
            return self._outside_field(member)
        return member.signature if isinstance(member, AbstractMethod) else _signature(member[0])

    def _normal(self, name: Named) -> Type | None:
        """After aliases, and as a handle if it is one."""
        if declared := self.declaration(name):
            return self.type_of(declared[0].type, declared[1]) if declared[0].alias else name
        known = self.libraries.handles.get(str(name))
        return Handle(known) if known else generated.handle_of(name) or name

    def declaration(self, name: Named) -> tuple[go.TypeDeclaration, SourceFile] | None:
        package = self.workspace.package(name.package)
        return package.types.get(name.name) if package else None

    def underlying(self, whole: Type | None) -> Type | None:
        for _ in range(_DEPTH):
            if not isinstance(whole, Named) or not (declared := self.declaration(whole)):
                return whole
            whole = self.type_of(declared[0].type, declared[1])
        return None

    def _outside_field(self, member: LibraryMember) -> Type | None:
        owner = member.owner
        for row in self.libraries.fields.get((owner_key(owner), member.name), ()):
            if row.returns:
                return self._written(row.returns)
        if isinstance(owner, Named) and member.name == "Items" and owner.name.endswith("List"):
            return Collection(Named(owner.package, owner.name.removesuffix("List")))
        return LibraryValue("" if isinstance(owner, Handle) else owner.package)

    def _written(self, text: str) -> Type | None:
        """A type as the tables write it."""
        if text.startswith("[]"):
            return Collection(self._written(text[2:]))
        package, _, name = text.rpartition(".")
        return Named(package, name) if package else Handle(text)

    def embedded(self, whole: Type | None) -> Iterator[tuple[Type, tuple[str, ...]]]:
        """The type and all that it embeds, nearest first, each with the fields that lead there."""
        found: list[tuple[Type | None, tuple[str, ...]]] = [(whole, ())]
        seen: set[Type | None] = {None}
        for part, through in found:
            if part is None or part in seen:
                continue
            seen.add(part)
            yield part, through
            below = self.underlying(part)
            if not isinstance(below, TypeLiteral):
                found.append((below, through))
            elif isinstance(node := below.node, go.StructType):
                found += [(self.type_of(node.fields[name], below.source), (*through, name)) for name in node.embedded]
            elif isinstance(node, go.InterfaceType):
                found += [(self.type_of(inner, below.source), through) for inner in node.embedded]

    def methods(self, whole: Type) -> dict[str, list[Func]]:
        """Those declared on this very type."""
        package = self.workspace.package(whole.package) if isinstance(whole, Named) else None
        return package.methods.get(whole.name, {}) if package and isinstance(whole, Named) else {}

    def _member(self, whole: Type | None, name: str) -> Member:
        candidates = []
        for part, through in self.embedded(whole):
            if methods := self.methods(part).get(name):
                return methods
            below = self.underlying(part)
            if isinstance(below, TypeLiteral):
                if isinstance(below.node, go.StructType) and name in below.node.fields:
                    return Field(below.node, name, below.source)
                if isinstance(below.node, go.InterfaceType) and name in below.node.methods:
                    return AbstractMethod(name, part, TypeLiteral(below.node.methods[name], below.source))
            elif isinstance(part, Handle | Named | LibraryValue) and part == below:
                outside = LibraryMember(part, name, self.libraries.rows(owner_key(part), name), True, through)
                if (owner_key(part), name) in self.libraries.calls:
                    return outside
                candidates.append(outside)
        return min(candidates, key=_unlikeliness, default=AbstractMethod(name))

    def _target(self, call: go.Call, source: SourceFile) -> Target:
        callee = call.callee
        if isinstance(callee, go.Index) and not isinstance(
            self.workspace.symbol(callee.operand, source), Global | None
        ):
            callee = callee.operand
        symbol = self.workspace.symbol(callee, source)
        if isinstance(symbol, Named) and symbol.package and not self.declaration(symbol):
            return LibraryMember(LibraryValue(symbol.package), symbol.name, self.libraries.rows(*symbol), False)
        if symbol:
            return None if isinstance(symbol, Global) else symbol
        if isinstance(callee, go.Closure):
            return [Func(source.file.functions[callee.index], source)]
        if not isinstance(callee, go.Select):
            return Named("", "") if isinstance(callee, go.ContainerType) or self.is_type(callee, source) else None
        member = self.member(self.type_of(callee.operand, source), callee.name)
        return None if isinstance(member, Field) else member

    def _result(self, call: go.Call, position: int, source: SourceFile) -> Type | None:
        target = self.target(call, source)
        if isinstance(target, Named):
            if not target.package and target.name in ("new", NEW_VALUE, "make", "append"):
                return self.type_of(argument(call, 0), source)
            return self.type_of(call.callee, source)
        if isinstance(target, LibraryMember):
            return self._outside_result(call, target, source) if position == 0 else LibraryValue("")
        signature = _signature(target[0]) if isinstance(target, list) else self.type_of(call.callee, source)
        signature = self.underlying(signature)
        if isinstance(signature, TypeLiteral) and isinstance(signature.node, go.FunctionType):
            results = signature.node.results
            result = self.type_of(results[position], signature.source) if position < len(results) else None
            if isinstance(result, TypeParameter) and isinstance(target, list) and not target[0].function.receiver:
                given = type_arguments(call, target[0], result.variable)
                return self.type_of(given[0], source) if given else None
            return result
        if isinstance(target, AbstractMethod) and not call.arguments:
            return generated.group_accessor(target.name)
        return LibraryValue(signature.package) if isinstance(signature, Named | LibraryValue) else None

    def _outside_result(self, call: go.Call, target: LibraryMember, source: SourceFile) -> Type | None:
        owner = target.owner
        for row in target.rows:
            if row.returns:
                result = self._written(row.returns)
                keeps_group = isinstance(result, Handle) and isinstance(owner, Handle) and result.name == "rest"
                return Handle("rest", owner.group) if keeps_group and isinstance(owner, Handle) else result
            if row.same is not None:
                return self.type_of(argument(call, row.same, target), source)
        if isinstance(owner, Handle):
            return (None if target.rows else generated.step(owner, target.name)) or LibraryValue("")
        if not target.is_method:
            if _APPLY_CONFIGURATION.search(owner.package):
                return Named(owner.package, target.name.removeprefix("Extract"))
            return generated.handle_of(Named(owner.package, target.name)) or owner
        if target.name in COPIES or (target.name.startswith("With") and _APPLY_CONFIGURATION.search(owner.package)):
            return owner
        return (None if call.arguments else generated.group_accessor(target.name)) or LibraryValue(owner.package)


def owner_key(owner: Handle | Named | LibraryValue) -> str:
    """As the tables name it. A value that came from a package is not that package."""
    return owner.name if isinstance(owner, Handle) else str(owner) if isinstance(owner, Named) else ""


def argument(call: go.Call, position: int, target: LibraryMember | None = None) -> go.Expr | None:
    if position != RECEIVER:
        return call.arguments[position] if position < len(call.arguments) else None
    if not isinstance(call.callee, go.Select):
        return None
    receiver = call.callee.operand
    for name in target.through if target else ():
        receiver = go.Select(receiver, name, call.span)
    return receiver


def type_arguments(call: go.Call, func: Func, parameter: go.Variable) -> list[go.Expr]:
    """What gives a type parameter its type at this call: the type written out, or the arguments of that type."""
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


def innermost(whole: Type | None) -> Type | None:
    while isinstance(whole, Collection):
        whole = whole.element
    return whole


def _signature(func: Func) -> TypeLiteral:
    return TypeLiteral(go.FunctionType(len(func.function.parameters), func.function.results), func.source)


def _unlikeliness(member: LibraryMember) -> int:
    """Which embedded type supplies a method that no row names."""
    if not isinstance(member.owner, Handle):
        return 2
    if generated.step(member.owner, member.name):
        return 0 if member.owner.resource or member.owner.name == "clientset" else 1
    return 3
