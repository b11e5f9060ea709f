"""What one function's body calls, names and writes, with each name resolved."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from bot.evidence.go import nodes as go
from bot.evidence.go.generated import Handle
from bot.evidence.go.packages import Func, Global, Named
from bot.evidence.go.recovery import LOST, LOST_WITH_EFFECTS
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

_CLIENT_METHODS = {"Get", "List", "Watch", "Create", "Update", "Patch", "Delete"}
_EMPTY: list[object] = []


@dataclass(slots=True)
class FunctionSummary:
    """What one function's body refers to. It is the same in every program, so the programs of a module share it.

    Each of `writes` has a key that says what is written:

    - a `Variable`, for a package's variable;
    - a struct's `identity` and a field's name;
    - the field's name alone, where the struct is not known;
    - besides, for an assignment but not a literal, the `Named` type and the field's name.
    """

    static_calls: list[tuple[go.Call, Func]] = field(default_factory=list)
    # Of an interface's methods. There is no call where the method is used as a value.
    abstract_calls: list[tuple[go.Call | None, AbstractMethod]] = field(default_factory=list)
    library_calls: list[tuple[go.Call, LibraryMember]] = field(default_factory=list)
    visits: Sequence[go.Call] = ()  # the library calls that pass their first argument's items to their second
    handed_out: Sequence[go.Expr] = ()  # the functions with parameters that any other part of a library is given
    structs_given: Sequence[TypeLiteral] = ()  # to a library that is no client, by themselves or in a container
    dynamic_calls: list[go.Call] = field(default_factory=list)  # of function values
    lost: list[go.Call] = field(default_factory=list)  # stand-ins for code that was not parsed
    function_values: list[tuple[int, Func]] = field(default_factory=list)  # named but not called, by branch
    types: dict[tuple[int, Named], None] = field(default_factory=dict)  # an ordered set of those it names
    writes: list[tuple[Hashable, go.Expr, go.Span, bool]] = field(default_factory=list)  # True for an assignment
    # To the fields of libraries' structs: the struct, the field, the value and the place.
    library_writes: list[tuple[Handle | Named | LibraryValue, str, go.Expr, go.Span]] = field(default_factory=list)
    is_wrapper: bool = False  # a method of a whole client, which only calls its namesake on a generated one


class Summaries(dict[Func, FunctionSummary]):
    """Those of one module, each made when it is first asked for."""

    def __init__(self, statics: Statics) -> None:
        self.statics = statics
        self._by_library_call: dict[str, list[Func]] = defaultdict(list)

    def __missing__(self, func: Func) -> FunctionSummary:
        summary = self[func] = _summarise(func, self.statics)
        for name in {target.name for _, target in summary.library_calls}:
            self._by_library_call[name].append(func)
        return summary

    def calling(self, is_wanted: Callable[[str], object]) -> set[Func]:
        """Return those of the functions so far that call a library's function or method with a wanted name."""
        found: set[Func] = set()
        for name in filter(is_wanted, self._by_library_call):
            found.update(self._by_library_call[name])
        return found


def _summarise(func: Func, statics: Statics) -> FunctionSummary:
    """Return the summary of a top-level function, its closures included."""
    body = func.function.body
    builder = _SummaryBuilder(func, statics)
    for call in body.calls:
        builder.add_call(call)
    for mention, branch in body.mentions:
        builder.add_mention(mention, branch)
    for assignment in body.assignments:
        builder.add_assignment(assignment)
    for literal in body.literals:
        builder.add_literal(literal)
    builder.add_what_libraries_get()
    builder.summary.is_wrapper = _is_wrapper(func, statics)
    return _without_empty_lists(builder.summary)


def _is_wrapper(func: Func, statics: Statics) -> bool:
    if not func.function.receiver:
        return False
    methods = func.source.package.methods[func.function.receiver]
    if not methods.keys() >= _CLIENT_METHODS:
        return False
    sends = False
    for call in func.function.body.calls:
        target = statics.target(call, func.source)
        if isinstance(target, LibraryMember) and isinstance(target.owner, Handle):
            if target.name != func.function.name or target.owner.name != "typed":
                return False
            sends = True
    return sends


def _without_empty_lists(summary: FunctionSummary) -> FunctionSummary:
    """Nothing is added to a summary once it is made, so all can share one empty list."""
    for name in summary.__match_args__:
        if getattr(summary, name) == _EMPTY:
            setattr(summary, name, _EMPTY)
    return summary


def _takes_arguments(shape: Type | None) -> bool:
    return isinstance(shape, TypeLiteral) and isinstance(shape.node, go.FunctionType) and shape.node.arity > 0


class _SummaryBuilder:
    def __init__(self, func: Func, statics: Statics) -> None:
        self.source, self.statics, self._span = func.source, statics, func.function.span
        self.summary = FunctionSummary()
        self._instantiated: set[go.Expr] = set()  # each `f` of `f[T](x)`, which looks like a mention and is a call

    def add_call(self, call: go.Call) -> None:
        summary, target = self.summary, self.statics.target(call, self.source)
        if target is None:
            summary.dynamic_calls.append(call)
            return
        if isinstance(call.callee, go.Index):
            self._instantiated.add(call.callee.operand)
        if isinstance(target, list):
            summary.static_calls += [(call, called) for called in target]
        elif isinstance(target, AbstractMethod):
            summary.abstract_calls.append((call, target))
        elif isinstance(target, LibraryMember):
            summary.library_calls.append((call, target))
        elif target.name in (LOST, LOST_WITH_EFFECTS):
            summary.lost.append(call)
        else:  # a conversion
            summary.types[call.span.branch, target] = None

    def add_mention(self, mention: go.Name | go.Select, branch: int) -> None:
        """Add a name that is used and not called. Add the calls first."""
        if mention in self._instantiated:
            return
        symbol = self.statics.workspace.symbol(mention, self.source)
        if isinstance(symbol, list):
            self.summary.function_values += [(branch, func) for func in symbol]
        elif isinstance(symbol, Named):
            self.summary.types[branch, symbol] = None
            rows = self.statics.libraries.calls.get(symbol)
            sends = rows and any(row.sends for row in rows)
            if sends and isinstance(mention, go.Select) and not self._is_aliased(mention):
                self._add_implied_call(mention, self.statics.library_function(symbol))
        elif isinstance(symbol, Global) and (aliased := self.statics.aliased_function(symbol)):
            span = mention.span if isinstance(mention, go.Select) else self._span
            self.summary.library_calls.append((go.Call(mention, (), (), span), aliased))
        elif symbol is None and isinstance(mention, go.Select):
            self._add_selection(mention, branch)

    def _is_aliased(self, mention: go.Select) -> bool:
        """Return whether a library's function only gets another name here. It counts where that name is used."""
        return any(variable.initial is mention for variable in self.source.file.globals.values())

    def _add_selection(self, mention: go.Select, branch: int) -> None:
        member = self.statics.member(self.statics.type_of(mention.operand, self.source), mention.name)
        if isinstance(member, list):
            self.summary.function_values += [(branch, func) for func in member]
        elif isinstance(member, AbstractMethod):
            self.summary.abstract_calls.append((None, member))
        elif isinstance(member, LibraryMember) and isinstance(member.owner, Handle):
            self._add_implied_call(mention, member)

    def _add_implied_call(self, mention: go.Select, target: LibraryMember) -> None:
        """Count a library's function that is used as a value as called, with arguments that are not known."""
        self.summary.library_calls.append((go.Call(mention, (), (), mention.span), target))

    def add_what_libraries_get(self) -> None:
        """Add the functions and structs that a library is given. Add all else first."""
        summary, statics = self.summary, self.statics
        visits, functions, structs = [], [], []
        for call, target in summary.library_calls:
            is_visit = any(row.visits for row in target.rows) if target.rows else False
            if is_visit and len(call.arguments) == 2:
                visits.append(call)
            for given in call.arguments:
                type_ = statics.type_of(given, self.source)
                shape = statics.underlying(innermost(type_))
                if not isinstance(shape, TypeLiteral):
                    continue
                if isinstance(shape.node, go.StructType) and not isinstance(target.owner, Handle):
                    structs.append(shape)
                elif not is_visit and _takes_arguments(statics.underlying(type_)):
                    functions.append(given)
        for _, _, value, _ in summary.library_writes:
            if _takes_arguments(statics.underlying(statics.type_of(value, self.source))):
                functions.append(value)
        summary.visits, summary.handed_out, summary.structs_given = tuple(visits), tuple(functions), tuple(structs)

    def add_assignment(self, assignment: go.Assignment) -> None:
        target, value, span = assignment
        symbol = self.statics.workspace.symbol(target, self.source)
        if isinstance(symbol, Global):
            self.summary.writes.append((symbol.variable, value, span, True))
        elif isinstance(target, go.Select):
            owner = self.statics.type_of(target.operand, self.source)
            self._add_field_write(owner, target.name, value, span, is_assignment=True)
            if isinstance(owner, Named):
                self.summary.writes.append(((owner, target.name), value, span, True))

    def add_literal(self, literal: go.Literal) -> None:
        """Add a write for each field that a struct's literal sets."""
        owner = self.statics.type_of(literal, self.source)
        underlying = self.statics.underlying(owner)
        if isinstance(underlying, TypeLiteral) and isinstance(underlying.node, go.StructType):
            field_order = list(underlying.node.fields)
        elif isinstance(underlying, Named | Handle):
            field_order = []  # a library's
        else:
            return
        for position, (key, value) in enumerate(literal.items):
            if isinstance(key, go.Name):
                name = key.name
            else:
                name = field_order[position] if position < len(field_order) else ""
            self._add_field_write(owner, name, value, literal.span, is_assignment=False)

    def _add_field_write(
        self, owner: Type | None, name: str, value: go.Expr, span: go.Span, is_assignment: bool
    ) -> None:
        member = self.statics.member(owner, name)
        if isinstance(member, Field):
            self.summary.writes.append(((member.struct.identity, name), value, span, is_assignment))
        elif isinstance(member, LibraryMember):
            self.summary.library_writes.append((member.owner, name, value, span))
        else:
            self.summary.writes.append((name, value, span, is_assignment))
