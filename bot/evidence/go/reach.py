"""The code that one program can run, and who calls or writes what within it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from bot.base.limits import PastLimit
from bot.evidence.go import nodes as go
from bot.evidence.go.generated import Handle
from bot.evidence.go.libraries import general
from bot.evidence.go.packages import Func, Global, Named, Package, SourceFile
from bot.evidence.go.statics import (
    AbstractMethod,
    Field,
    LibraryMember,
    LibraryValue,
    Statics,
    Type,
    TypeLiteral,
    innermost,
)


class Value(NamedTuple):
    """An expression in its file. It is not `exact` where it was reached by a guess."""

    expr: go.Expr
    source: SourceFile
    exact: bool = True


class Caller(NamedTuple):
    call: go.Call
    source: SourceFile
    exact: bool


@dataclass
class FunctionSummary:
    """What one function's body refers to. It is the same in every program."""

    static_calls: list[tuple[go.Call, Func]] = field(default_factory=list)
    abstract_calls: list[tuple[go.Call | None, AbstractMethod]] = field(default_factory=list)
    library_calls: list[tuple[go.Call, LibraryMember]] = field(default_factory=list)
    dynamic_calls: list[go.Call] = field(default_factory=list)
    function_values: list[tuple[go.Branch, Func]] = field(
        default_factory=list
    )  # functions that are handed on, not called
    types: dict[tuple[go.Branch, Named], None] = field(default_factory=dict)
    writes: list[tuple[Hashable, go.Expr]] = field(default_factory=list)
    library_writes: list[tuple[Handle | Named | LibraryValue, str, go.Expr, go.Span]] = field(default_factory=list)


def summarise(func: Func, statics: Statics) -> FunctionSummary:
    summary, body, source = FunctionSummary(), func.function.body, func.source
    for call in body.calls:
        target = statics.target(call, source)
        if isinstance(target, list):
            summary.static_calls += [(call, called) for called in target]
        elif isinstance(target, AbstractMethod):
            summary.abstract_calls.append((call, target))
        elif isinstance(target, LibraryMember):
            summary.library_calls.append((call, target))
        elif target is None:
            summary.dynamic_calls.append(call)
        else:
            summary.types[call.span.branch, target] = None
    # In `f[T](x)`, the function is called and not handed on.
    generics = (call for call in body.calls if statics.target(call, source) is not None)
    instantiated = {call.callee.operand for call in generics if isinstance(call.callee, go.Index)}
    for mention, branch in body.mentions:
        if mention not in instantiated:
            _add_mention(summary, mention, branch, source, statics)
    for written, value, span in body.assignments:
        if isinstance(symbol := statics.workspace.symbol(written, source), Global):
            summary.writes.append((symbol.variable, value))
        elif isinstance(written, go.Select):
            whole = statics.type_of(written.operand, source)
            _add_write(summary, whole, written.name, value, span, statics)
            if isinstance(whole, Named):
                summary.writes.append(((whole, written.name), value))
    for literal in body.literals:
        whole = statics.type_of(literal, source)
        below = statics.underlying(whole)
        is_struct = isinstance(below, TypeLiteral) and isinstance(below.node, go.StructType)
        names = list(below.node.fields) if is_struct else []  # type: ignore[union-attr]
        for position, (key, value) in enumerate(literal.items):
            name = key.name if isinstance(key, go.Name) else names[position] if position < len(names) else ""
            if is_struct or isinstance(below, Named | Handle):
                _add_write(summary, whole, name, value, literal.span, statics)
    return summary


def _add_mention(
    summary: FunctionSummary, mention: go.Name | go.Select, branch: go.Branch, source: SourceFile, statics: Statics
) -> None:
    symbol = statics.workspace.symbol(mention, source)
    if isinstance(symbol, list):
        summary.function_values += [(branch, func) for func in symbol]
    elif isinstance(symbol, Named):
        summary.types[branch, symbol] = None
        rows = statics.libraries.calls.get((symbol.package, symbol.name), [])
        if isinstance(mention, go.Select) and any(row.sends for row in rows):
            unseen = go.Call(mention, (), (), mention.span)
            summary.library_calls.append(
                (unseen, LibraryMember(LibraryValue(symbol.package), symbol.name, rows, False))
            )
    elif symbol is None and isinstance(mention, go.Select):
        member = statics.member(statics.type_of(mention.operand, source), mention.name)
        if isinstance(member, list):
            summary.function_values += [(branch, func) for func in member]
        elif isinstance(member, AbstractMethod):
            summary.abstract_calls.append((None, member))
        elif isinstance(member, LibraryMember) and isinstance(member.owner, Handle):
            summary.library_calls.append((go.Call(mention, (), (), mention.span), member))


def _add_write(
    summary: FunctionSummary, whole: Type | None, name: str, value: go.Expr, at: go.Span, statics: Statics
) -> None:
    member = statics.member(whole, name)
    if isinstance(member, Field):
        summary.writes.append(((member.struct.identity, name), value))
    elif not isinstance(member, LibraryMember):
        summary.writes.append((name, value))
    if isinstance(member, LibraryMember):
        summary.library_writes.append((member.owner, name, value, at))


class CallGraph:
    """A function is `sure` when calls lead to it. An exported method that none leads to may yet be called by a library.

    `writes` is keyed by a package's variable, by a struct and a field's name, or by the name alone where the struct is
    not known. Assignments, unlike literals, are also kept under the type's name and the field's.
    """

    def __init__(self, main: Package, statics: Statics, summaries: dict[Func, FunctionSummary], steps: int) -> None:
        self.statics, self._summaries, self.steps = statics, summaries, steps
        self._method_names = cache(self._names_of_methods)
        self.packages = statics.workspace.imported_by(main)
        self.sure: dict[Func, bool] = {}
        self.callers: dict[go.Function, list[Caller]] = defaultdict(list)
        self.writes: dict[Hashable, list[Value]] = defaultdict(list)
        self.handed_on: set[go.Function] = set()
        self._outside_calls: dict[str, list[Caller]] = defaultdict(list)
        self.parts: dict[Named, list[Named | Func]] = {}  # of a type: its fields' types, and its callbacks
        self._library_callers: dict[Func, list[Caller]] = {}
        self._suppliers: dict[str, list[tuple[frozenset[str] | None, Func]]] = defaultdict(list)
        self._wanted: dict[str, set[AbstractMethod]] = defaultdict(set)
        self.implementers: dict[AbstractMethod, dict[Func, None]] = defaultdict(dict)
        self.roots = [func for package in self.packages for func in package.starters] + main.entry
        self._todo = [*self.roots]
        self._maybe: list[Func] = []
        for sure, todo in ((True, self._todo), (False, self._maybe)):
            self._todo = todo
            while todo:
                self._visit(todo.pop(), sure)
        self._link()

    def bodies(self) -> Iterator[tuple[Func, FunctionSummary, bool]]:
        return ((func, self._summaries[func], sure) for func, sure in self.sure.items())

    @cached_property
    def makes_manager(self) -> bool:
        made = (
            target for _, summary, _ in self.bodies() for _, target in summary.library_calls if not target.is_method
        )
        return any(row.returns == "manager" for target in made for row in target.rows)

    def _visit(self, func: Func, sure: bool) -> None:
        if func in self.sure or not func.function.name:
            return
        self.sure[func] = sure
        if func not in self._summaries:
            self._summaries[func] = summarise(func, self.statics)
        summary = self._summaries[func]
        self._todo += [called for _, called in summary.static_calls] + [value for _, value in summary.function_values]
        for _, name in summary.types:
            self._add_type(name)
        for _, method in summary.abstract_calls:
            if method not in self._wanted[method.name]:
                self._wanted[method.name].add(method)
                for names, supplier in self._suppliers[method.name]:
                    self._dispatch(method, names, supplier)

    def _add_type(self, first: Named) -> None:
        """A type that is named can have values, and so can the types of its fields."""
        found = [first]
        for name in found:
            if name not in self.parts and (declared := self.statics.declaration(name)):
                inner = list(self._names_in(self.statics.type_of(declared[0].type, declared[1])))
                self.parts[name] = [*inner]
                self._add_methods(name)
                found += inner

    def _names_in(self, whole: Type | None) -> Iterator[Named]:
        whole = innermost(whole)
        if isinstance(whole, Named):
            yield whole
        elif isinstance(whole, TypeLiteral) and isinstance(whole.node, go.StructType):
            for inner in whole.node.fields.values():
                yield from self._names_in(self.statics.type_of(inner, whole.source))

    def _add_methods(self, whole: Named) -> None:
        methods: dict[str, list[Func]] = {}
        names = self._method_names(whole)
        for part, _ in self.statics.embedded(whole):
            methods = self.statics.methods(part) | methods
            if not isinstance(self.statics.underlying(part), TypeLiteral) and part != whole:
                names = None  # what it embeds may supply any method
        for name, func in ((name, func) for name, funcs in methods.items() for func in funcs):
            self._suppliers[name].append((names, func))
            if name in general().callbacks:
                self._todo.append(func)
                self.parts[whole].append(func)
            elif name[:1].isupper():
                self._maybe.append(func)
            for method in self._wanted.get(name, ()):
                self._dispatch(method, names, func)

    def _names_of_methods(self, whole: Type | None) -> frozenset[str] | None:
        names: set[str] = set()
        for part, _ in self.statics.embedded(whole):
            names.update(self.statics.methods(part))
            if isinstance(below := self.statics.underlying(part), TypeLiteral) and isinstance(
                below.node, go.InterfaceType
            ):
                names.update(below.node.methods)
        return frozenset(names)

    def _dispatch(self, method: AbstractMethod, supplied: frozenset[str] | None, func: Func) -> None:
        self._spend(1)
        signature = method.signature and method.signature.node
        if isinstance(signature, go.FunctionType) and signature.arity != len(func.function.parameters):
            return
        if supplied is None or (self._method_names(method.interface) or set()) <= supplied:
            self.implementers[method][func] = None
            (self._todo if method.interface else self._maybe).append(func)

    def _spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise PastLimit("matching its interfaces takes too many steps")

    def _link(self) -> None:
        for func, summary, sure in self.bodies():
            source = func.source
            self.handed_on.update(value.function for _, value in summary.function_values)
            for call, called in summary.static_calls:
                self.callers[called.function].append(Caller(call, source, sure))
            for made, method in summary.abstract_calls:
                implementers = self.implementers.get(method, {})
                self._spend(len(implementers))
                for called in implementers:
                    if made is None:
                        self.handed_on.add(called.function)
                    elif takes(called.function, made):
                        exact = sure and method.interface is not None and len(implementers) == 1
                        self.callers[called.function].append(Caller(made, source, exact))
            for call, target in summary.library_calls:
                if target.is_method and target.name in self._suppliers:
                    self._outside_calls[target.name].append(Caller(call, source, False))
            for key, value in summary.writes:
                self.writes[key].append(Value(value, source, sure))

    def library_callers(self, func: Func) -> list[Caller]:
        """Calls that may reach a method through a library's interface, as they do a wrapper around a client."""
        if func not in self._library_callers:
            self._library_callers[func] = self._find_library_callers(func)
        return self._library_callers[func]

    def _find_library_callers(self, func: Func) -> list[Caller]:
        function = func.function
        if not function.receiver:
            return []
        parts = self.statics.embedded(Named(func.source.package.path, function.receiver))
        if self.callers.get(function) and not any(isinstance(part, Handle) for part, _ in parts):
            return []
        return [caller for caller in self._outside_calls.get(function.name, ()) if takes(function, caller.call)]


def takes(function: go.Function, call: go.Call) -> bool:
    wanted, given = len(function.parameters), len(call.arguments)
    return given >= wanted - 1 if function.variadic else given == wanted
