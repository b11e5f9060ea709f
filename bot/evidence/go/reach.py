"""The call graph of one program: the code that it can run, and who calls or writes what within it.

This is rapid type analysis. Starting at `main` and every `init`, it visits each function that is called or used as a
value. It keeps the types that the visited code names, and the interface methods that it calls. Where such a type
implements such an interface, its method is visited too:

    func main() { var s Store = &Disk{}; s.Save() }

reaches `Disk.Save`, but not `Memory.Save` as long as nothing that is reached names `Memory`.

Libraries are not read, and they call methods too. One that the tables list as a callback, such as `Reconcile`, is
reached as soon as its type is. Any other exported method of that type is visited last, and is not `sure`.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from bot.base.limits import PastLimit
from bot.evidence.go import nodes as go
from bot.evidence.go.generated import Handle
from bot.evidence.go.libraries import general
from bot.evidence.go.packages import Func, Named, Package, SourceFile
from bot.evidence.go.statics import (
    AbstractMethod,
    Type,
    TypeLiteral,
    innermost,
)
from bot.evidence.go.summaries import FunctionSummary, Summaries


class Write(NamedTuple):
    """A value that is stored in a field or a package's variable. It is `exact` if the function that does so is sure."""

    expr: go.Expr
    func: Func
    span: go.Span
    is_assignment: bool  # and not an item of a literal
    exact: bool

    @property
    def source(self) -> SourceFile:
        return self.func.source


class Caller(NamedTuple):
    """A call of some function. It is not `exact` if it may never be reached, or may call another function."""

    call: go.Call
    source: SourceFile
    exact: bool


Body: TypeAlias = tuple[Func, FunctionSummary, bool]
"""A function that is reached, its summary, and whether it is sure."""


class CallGraph:
    """The functions that one `main` package reaches. Building it raises `PastLimit` once `steps` are spent."""

    def __init__(self, main: Package, summaries: Summaries, steps: int) -> None:
        self.statics, self._summaries, self.steps = summaries.statics, summaries, steps
        self.packages = self.statics.workspace.imported_by(main)
        self.roots: list[Func] = []
        for package in self.packages:
            self.roots += package.inits
        self.roots += main.entry

        self.sure: dict[Func, bool] = {}  # every function that is reached; False if only a library might call it
        self.callers: dict[go.Function, list[Caller]] = defaultdict(list)
        self.writes: dict[Hashable, list[Write]] = defaultdict(list)  # keyed as in FunctionSummary.writes
        self.used_as_values: set[go.Function] = set()
        self.implementers: dict[AbstractMethod, dict[Func, None]] = defaultdict(dict)
        # Every type that is reached, with what it brings along: its fields' types, and its callbacks.
        self.types: dict[Named, list[Named | Func]] = {}

        # The two sides of dynamic dispatch, by the method's name. A concrete method has its type's method set with it.
        self._concrete_methods: dict[str, list[tuple[frozenset[str] | None, Func]]] = defaultdict(list)
        self._abstract_methods: dict[str, set[AbstractMethod]] = defaultdict(set)
        self._method_set = cache(self._find_method_set)
        self._namesakes: dict[tuple[str, int, bool], list[Caller]] = {}
        self._bodies: list[Body] = []
        self._positions: dict[Func, int] = {}  # in `_bodies`
        self._library_callers: dict[Func, list[Caller]] = {}

        self._todo = [*self.roots]
        self._maybe: list[Func] = []  # visited once all that is sure has been
        while self._todo:
            self._visit(self._todo.pop(), sure=True)
        self._todo = self._maybe  # from here on there is one list, as nothing more can be sure
        while self._todo:
            self._visit(self._todo.pop(), sure=False)
        self._link()

    def sources(self) -> Iterator[SourceFile]:
        """Yield every file of the packages that the program imports, whether or not its code is reached."""
        for package in self.packages:
            yield from package.sources

    def bodies(self) -> Sequence[Body]:
        return self._bodies

    def bodies_calling(self, is_wanted: Callable[[str], object]) -> list[Body]:
        """Return the bodies that call a library's function or method with a wanted name."""
        calling = self._summaries.calling(is_wanted)
        positions = sorted(self._positions[func] for func in calling if func in self._positions)
        return [self._bodies[position] for position in positions]

    @cached_property
    def makes_manager(self) -> bool:
        """Return whether the program creates a controller-runtime manager."""
        for _, summary, _ in self.bodies():
            for _, target in summary.library_calls:
                if target.rows and not target.is_method and any(row.returns == "manager" for row in target.rows):
                    return True
        return False

    def _visit(self, func: Func, sure: bool) -> None:
        if func in self.sure or not func.function.name:  # A closure's code counts with the function around it.
            return
        self.sure[func] = sure
        summary = self._summaries[func]
        self._positions[func] = len(self._bodies)
        self._bodies.append((func, summary, sure))
        for _, called in summary.static_calls:
            self._todo.append(called)
        for _, value in summary.function_values:
            self._todo.append(value)
        for _, name in summary.types:
            if name not in self.types and self.statics.declaration(name):
                self._add_type(name)
        for _, method in summary.abstract_calls:
            if method not in self._abstract_methods[method.name]:
                self._abstract_methods[method.name].add(method)
                for method_set, concrete in self._concrete_methods[method.name]:
                    self._dispatch(method, method_set, concrete)

    def _add_type(self, first: Named) -> None:
        """Add a type that the code names. It can have values, and so can the types of its fields."""
        found = [first]
        for name in found:
            if name not in self.types and (declared := self.statics.declaration(name)):
                declaration, source = declared
                inner = list(self._named_types_in(self.statics.type_of(declaration.type, source)))
                self.types[name] = [*inner]
                self._add_methods(name)
                found += inner

    def _named_types_in(self, type_: Type | None) -> Iterator[Named]:
        type_ = innermost(type_)
        if isinstance(type_, Named):
            yield type_
        elif isinstance(type_, TypeLiteral) and isinstance(type_.node, go.StructType):
            for field_type in type_.node.fields.values():
                yield from self._named_types_in(self.statics.type_of(field_type, type_.source))

    def _add_methods(self, receiver: Named) -> None:
        """Offer a type's methods, promoted ones included, to interface calls and to libraries."""
        methods: dict[str, list[Func]] = {}
        method_set: frozenset[str] | None = self._method_set(receiver)
        for part, _ in self.statics.embedded(receiver):
            methods = self.statics.methods(part) | methods  # the nearer one wins
            if not isinstance(self.statics.underlying(part), TypeLiteral) and part != receiver:
                method_set = None  # what it embeds may supply any method
        for name, declarations in methods.items():
            for func in declarations:
                self._concrete_methods[name].append((method_set, func))
                if name in general().callbacks:
                    self._todo.append(func)
                    self.types[receiver].append(func)
                elif name[:1].isupper():
                    self._maybe.append(func)
                for method in self._abstract_methods.get(name, ()):
                    self._dispatch(method, method_set, func)

    def _find_method_set(self, type_: Type | None) -> frozenset[str]:
        """Return the names of the methods that the repository declares for a type or an interface."""
        names: set[str] = set()
        for part, _ in self.statics.embedded(type_):
            names.update(self.statics.methods(part))
            underlying = self.statics.underlying(part)
            if isinstance(underlying, TypeLiteral) and isinstance(underlying.node, go.InterfaceType):
                names.update(underlying.node.methods)
        return frozenset(names)

    def _dispatch(self, method: AbstractMethod, method_set: frozenset[str] | None, func: Func) -> None:
        """Let `func` implement `method`, if it has as many parameters and its type has the interface's methods."""
        self._spend(1)
        signature = method.signature and method.signature.node
        if isinstance(signature, go.FunctionType) and signature.arity != len(func.function.parameters):
            return
        if method_set is None or self._method_set(method.interface) <= method_set:
            self.implementers[method][func] = None
            if method.interface:
                self._todo.append(func)
            else:  # only the name matches
                self._maybe.append(func)

    def _spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise PastLimit("matching its interfaces takes too many steps")

    def _link(self) -> None:
        """Index the calls by callee and the writes by target, so that a value can be followed backwards."""
        for func, summary, sure in self.bodies():
            source = func.source
            for _, named in summary.function_values:
                self.used_as_values.add(named.function)
            for call, called in summary.static_calls:
                self.callers[called.function].append(Caller(call, source, sure))
            for abstract_call, method in summary.abstract_calls:
                self._link_implementers(abstract_call, method, source, sure)
            for key, value, span, is_assignment in summary.writes:
                self.writes[key].append(Write(value, func, span, is_assignment, sure))

    def _link_implementers(self, call: go.Call | None, method: AbstractMethod, source: SourceFile, sure: bool) -> None:
        implementers = self.implementers.get(method, {})
        self._spend(len(implementers))
        exact = sure and method.interface is not None and len(implementers) == 1
        for called in implementers:
            if call is None:
                self.used_as_values.add(called.function)
            elif arity_matches(called.function, call):
                self.callers[called.function].append(Caller(call, source, exact))

    def library_callers(self, func: Func) -> list[Caller]:
        """Return the calls that may reach a method through a library's interface, as they do a client's wrapper."""
        if func not in self._library_callers:
            self._library_callers[func] = self._find_library_callers(func)
        return self._library_callers[func]

    def _find_library_callers(self, func: Func) -> list[Caller]:
        function = func.function
        if not function.receiver:
            return []
        if self.callers.get(function) and not self._embeds_handle(Named(func.source.package.path, function.receiver)):
            return []
        if function.name not in self._concrete_methods:
            return []
        key = signature_of(function)
        if key not in self._namesakes:
            self._namesakes[key] = list(self._calls_of_namesakes(function))
        return self._namesakes[key]

    def _calls_of_namesakes(self, function: go.Function) -> Iterator[Caller]:
        for func, summary, _ in self.bodies_calling(function.name.__eq__):
            for call, target in summary.library_calls:
                if target.name == function.name and target.is_method and arity_matches(function, call):
                    yield Caller(call, func.source, exact=False)

    def _embeds_handle(self, receiver: Named) -> bool:
        return any(isinstance(part, Handle) for part, _ in self.statics.embedded(receiver))


def signature_of(function: go.Function) -> tuple[str, int, bool]:
    """Return all that decides which calls of libraries' methods may be meant for this one."""
    return function.name, len(function.parameters), function.variadic


def arity_matches(function: go.Function, call: go.Call) -> bool:
    """Return whether the function takes as many arguments as the call gives."""
    wanted, given = len(function.parameters), len(call.arguments)
    return given >= wanted - 1 if function.variadic else given == wanted
