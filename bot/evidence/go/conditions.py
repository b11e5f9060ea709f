"""Traces a condition back to where its value comes from.

    backups := flag.Bool("backups", false, "")
    r := &Reconciler{Backups: *backups}
    ...
    if r.Backups && !widget.Spec.Paused { ... }

The test leads to the field, the field to the literal that fills it, and that to the flag. `Paused` is a field of a
custom resource. So the value is "the flag `backups`, and not what some user writes". No name takes part in this.

`flow` asks what an object may be, and forgets the way there. A condition needs the way: each assignment counts under
its own branch, and each argument under the gate of its call. A computation that is not followed, such as a library's,
gives an open value, decided by whoever decides its operands. Where a trail ends in the dark, the value is data if the
code runs while the program serves, and is untraced if it runs at the start.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache, cached_property
from typing import Protocol

from bot.base.grouping import grouped
from bot.base.prose import code
from bot.evidence.go import nodes as go
from bot.evidence.go import texts
from bot.evidence.go.command_tree import CommandTree
from bot.evidence.go.constants import Constants
from bot.evidence.go.decoded import Decoded
from bot.evidence.go.error_tests import ERROR, ErrorTests, is_another_error
from bot.evidence.go.flow import Origin
from bot.evidence.go.generated import Handle
from bot.evidence.go.inputs import ARGUMENTS, Inputs, is_number
from bot.evidence.go.libraries import general
from bot.evidence.go.lookups import package_of
from bot.evidence.go.packages import Func, Global, Named, SourceFile
from bot.evidence.go.reach import Caller, Write, arity_matches
from bot.evidence.go.sources import ClusterValues
from bot.evidence.go.statics import (
    AbstractMethod,
    Collection,
    Field,
    LibraryMember,
    Type,
    argument,
)
from bot.model.gates import (
    DATA,
    FALSE,
    SOME_CLUSTERS,
    SOMETHING,
    TOO_FAR,
    TRUE,
    ZERO,
    Constant,
    Deciders,
    Input,
    Open,
    Operation,
    Value,
    all_of,
    any_of,
    equality,
    for_some_resources,
    is_from_startup,
    negation,
    one_of,
    ordering,
    untraced,
)
from bot.model.needs import Site
from bot.model.sending import Sending, When

STEPS = 200_000  # for one program. Past them, a value is untraced.
_NESTING = 48
_HELPER_BYTES = 700  # A function this short is traced anew for each call, as `getenv(name, fallback)` must be.
_HELPER_DEPTH = 3
_MOST_CALLEES = 64  # that one call may reach. The result of one with more is not followed.
_MOST_PARTS = 16  # items of a literal that are looked at

_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_KEYWORDS: dict[str, Value] = {"true": TRUE, "false": FALSE, "nil": ZERO}
_KEEP_NO_SETTINGS = ("k8s.io/api/", "k8s.io/apimachinery/", "k8s.io/utils", "golang.org/x/")
_SETTINGS_STORES = ("github.com/spf13/viper", "github.com/knadh/koanf")
_NOT_SERVED = ("IsForbidden", "IsNoMatchError", "IsNotRegisteredError", "IsGroupDiscoveryFailedError")
_CIRCULAR = Open(Sending(When.UNTRACED, "under a value that depends on itself"))


class CallGates(Protocol):
    """What tracing needs to know of the call graph."""

    def at(self, func: Func, span: go.Span) -> Value: ...
    def around(self, source: SourceFile, offset: int) -> Func: ...
    def serves(self, func: Func) -> bool: ...
    def of_closure(self, func: Func) -> Value: ...


class Conditions:
    """The conditions of one program."""

    def __init__(self, constants: Constants, gates: CallGates) -> None:
        self._flow, self._statics, self._graph = constants.flow, constants.statics, constants.flow.graph
        self._gates = gates
        self.cluster = ClusterValues(constants)
        self._decoded = Decoded(self._graph)
        self.inputs = Inputs(constants, self.value)
        self.commands = CommandTree(constants, self.inputs)
        self._values: dict[Hashable, Value] = {}
        self.deciders = Deciders(ignored=_CIRCULAR)
        self._steps, self._nesting = STEPS, 0
        self._of_type = cache(self._find_of_type)
        self.errors = ErrorTests(self._statics, self.cluster, self, gates.around)

    # Branches

    def guard(self, here: Origin, branch: int) -> Value:
        """Return the test that code in this branch runs, once its function does."""
        branches = here.source.file.branches
        unknown = []
        while branch and (here.source, branch, here.stack) not in self._values:
            unknown.append(branch)
            branch = branches[branch].parent
        value = self._values[here.source, branch, here.stack] if branch else TRUE
        for index in reversed(unknown):
            value = all_of([value, self._test(here, index)])
            self._values[here.source, index, here.stack] = value
        return value

    def _guard_below(self, here: Origin, branch: int, base: int) -> Value:
        """Return the tests that enclose a branch and not the earlier `base`."""
        branches, enclosing = here.source.file.branches, []
        while branch > base and self._steps > 0:
            self._steps -= 1
            if not isinstance(branches[branch].test, go.Stayed | go.Closure | go.Action):
                enclosing.append(branch)
            branch = branches[branch].outer
        if branch > base:
            return self._untraced(here.source, branches[branch].line)
        if is_another_error([branches[index].test for index in enclosing]):
            enclosing = [index for index in enclosing if not self.errors.is_test(here.at(branches[index].test))]
            return all_of([DATA, *(self._test(here, index) for index in enclosing)])
        return all_of([self._test(here, index) for index in enclosing])

    def _test(self, here: Origin, index: int) -> Value:
        branch = here.source.file.branches[index]
        test = branch.test
        if isinstance(test, go.Stayed):
            return negation(any_of(self._guard_below(here, jump, branch.parent) for jump in test.jumps))
        if isinstance(test, go.Closure):
            return self._gates.of_closure(Func(here.source.file.functions[test.index], here.source))
        if isinstance(test, go.Action):
            return self.commands.action(test, here.source) or self._untraced(here.source, branch.line)
        value = self.value(here.at(test))
        if value is not _CIRCULAR:
            return value
        is_first_use = isinstance(test, go.Comparison) and go.is_nil(test.right)  # as in `if x == nil { x = start() }`
        return DATA if is_first_use else self._untraced(here.source, branch.line)

    # Expressions

    def value(self, here: Origin) -> Value:
        """Return what decides an expression."""
        if known := self._values.get(here):
            return known
        if self._nesting >= _NESTING or self._steps <= 0:
            return TOO_FAR
        self._steps -= 1
        self._nesting += 1
        self._values[here] = _CIRCULAR
        value = self._values[here] = self._trace(here)
        self._nesting -= 1
        if value is _CIRCULAR:
            del self._values[here]
        self.deciders.of(value)  # now, while its parts are known and nothing has to recurse
        return value

    def _trace(self, here: Origin) -> Value:
        match expr := here.expr:
            case go.Text():
                return Constant(expr.value)
            case go.Number() | go.Character():
                return Constant(expr.text)
            case go.Not():
                return negation(self.value(here.at(expr.operand)))
            case go.Logic():
                parts = (self.value(here.at(part)) for part in expr.parts)
                return all_of(parts) if expr.operator == "&&" else any_of(parts)
            case go.Comparison():
                return self._comparison(here, expr)
            case go.Loop():
                return self._loop(self.value(here.at(expr.operand)))
            case go.Local() | go.Name() | go.Select() | go.Call() | go.Result() | go.Literal():
                return self._by_type(here) or self._named(here)
            case go.Index():
                return self._element(here, expr)
            case go.Cast() | go.Found() | go.Key():
                return self._derived(here, expr)
            case go.Sum() | go.Arithmetic():
                return self._computed(map(here.at, expr.parts)) or SOMETHING
        return SOMETHING if isinstance(expr, go.Closure) else DATA

    def _derived(self, here: Origin, expr: go.Cast | go.Found | go.Key) -> Value:
        value = self._computed([here.at(expr.operand)]) or DATA
        if value is DATA and isinstance(expr, go.Found):
            return self.cluster.kind_test(here.at(expr.operand)) or DATA
        return value

    def _by_type(self, here: Origin) -> Value | None:
        """Return the value of an error or an object, for which the type says enough."""
        if isinstance(here.expr, go.Name | go.Select):
            return None
        return self._of_type(self._statics.type_of(here.expr, here.source))

    def _find_of_type(self, type_: Type | None) -> Value | None:
        if type_ == ERROR or (isinstance(type_, Named) and type_.package == "context"):
            return DATA
        if not self.cluster.is_object(type_):
            return None
        return SOME_CLUSTERS if self.cluster.describes_cluster(type_) else DATA

    def _named(self, here: Origin) -> Value:
        expr = here.expr
        if isinstance(expr, go.Local):
            return self._local(here, here.source.file.variables[expr.index])
        if isinstance(expr, go.Call):
            return self._result(here, expr, 0)
        if isinstance(expr, go.Result):
            return self._result(here, expr.call, expr.position)
        if isinstance(expr, go.Literal):
            if not self._is_collection(here):
                return SOMETHING
            return self._computed(here.at(item) for _, item in expr.items[:_MOST_PARTS]) or DATA
        symbol = self._statics.workspace.symbol(expr, here.source)
        if isinstance(symbol, Global):
            return self._once(symbol.variable, here)
        if symbol == ARGUMENTS and isinstance(expr, go.Select):
            return self._untraced(here.source, expr.span.line)
        if symbol is None and isinstance(expr, go.Select):
            return self._field(here, expr)
        return _KEYWORDS.get(expr.name, SOMETHING) if isinstance(expr, go.Name) else SOMETHING

    def _comparison(self, here: Origin, test: go.Comparison) -> Value:
        operator, left, right = test.operator, here.at(test.left), here.at(test.right)
        if isinstance(left.expr, go.Number):
            operator, left, right = _MIRRORED.get(operator, operator), right, left
        if isinstance(right.expr, go.Number) and (found := self._with_number(left, operator, right.expr.text)):
            return found
        if operator not in ("==", "!="):
            return self._computed([left, right]) or DATA
        if go.is_nil(test.right):
            same = self.errors.outcome(left, test.start) or equality(self.value(left), ZERO)
        else:
            same = self.commands.kingpin_command(left, right) or self._equality(self.value(left), self.value(right))
        return same if operator == "==" else negation(same)

    def _equality(self, left: Value, right: Value) -> Value:
        return texts.listing(left, right) or texts.listing(right, left) or self.deciders.equality(left, right)

    def _with_number(self, here: Origin, operator: str, number: str) -> Value | None:
        """Return the comparison of a value, or of its length, with a number."""
        measured = _without_len(here)
        tested = self.value(measured)
        if operator in _MIRRORED and measured is here and self.deciders.is_told(tested):
            return ordering(tested, operator, Constant(number))
        if (first := self.inputs.start_of_arguments(measured)) is not None and number.isdecimal():
            tested, number = self.inputs.first_argument, str(int(number[:9]) - first)
        if (operator, number) in (("==", "0"), ("<=", "0"), ("<", "1")):
            return equality(tested, ZERO)
        if (operator, number) in (("!=", "0"), (">", "0"), (">=", "1")):
            return negation(equality(tested, ZERO))
        return None

    def _loop(self, items: Value) -> Value:
        """Return whether a loop has a round. Only a list that is itself a flag, or the like, may be always empty."""
        if texts.is_list(items):
            return items
        if isinstance(items, Input):
            return all_of([DATA, items])
        decider = self.decider(items)
        if isinstance(items, Operation) and decider is DATA:  # It is filled on some branches only.
            return all_of([DATA, items])
        return DATA if decider is None or is_from_startup(decider) else decider

    def _element(self, here: Origin, expr: go.Index) -> Value:
        container, keys = here.at(expr.operand), [here.at(key) for key in expr.arguments]
        if keys and (first := self.inputs.start_of_arguments(container)) is not None:
            return self.inputs.first_argument if is_number(keys[0].expr, str(first)) else self.value(container)
        if not keys and texts.is_list(items := self.value(container)):
            return Operation("item", [items])
        decider = self._computed([container, *keys])
        if (
            decider in (None, DATA)
            and keys
            and not self._computed(keys)
            and isinstance(expr.operand, go.Name | go.Select)
        ):
            # A fixed key into a map that the program keeps is how it looks up a setting.
            key = self.inputs.key_of(container)
            if isinstance(key, go.Variable) or (key in self._graph.writes and self._is_own_field(container)):
                return Open(Sending(When.UNTRACED, f"under an entry of {code(expr.operand.name)} that was not traced"))
        return decider or DATA

    # Variables and fields

    def _local(self, here: Origin, variable: go.Variable) -> Value:
        if variable.is_type:
            return DATA
        given = self._parameter(here, variable) if variable.function is not None else None
        options: list[tuple[Value, Value]] = [] if variable.initial else [(TRUE, given or ZERO)]
        for expr, branch in zip(variable.values, variable.branches, strict=True):
            if not isinstance(expr, go.Overwritten):
                options.append((self._guard_below(here, branch, variable.span.branch), self.value(here.at(expr))))
        if declarations := self.inputs.bound_to(variable):
            first = options.pop(0)[1]
            options.insert(0, (TRUE, self._flags(declarations, first)))
        elif any(isinstance(expr, go.Overwritten) for expr in variable.values) and given is None:
            return self._computed_from(value for _, value in options) or self.unknown(here.source, variable.span)
        return self._last_assigned(options, is_filled=variable.is_filled and self._is_collection(here))

    def _last_assigned(self, options: list[tuple[Value, Value]], is_filled: bool) -> Value:
        """Return a variable's value, from the guard and value of each assignment. A filled collection is data."""
        if len(options) == 1 and options[0][0] is TRUE and options[0][1] is not _CIRCULAR and not is_filled:
            return options[0][1]  # as most variables are given one value
        decider = self._computed_from([*(gate for gate, _ in options), *(option for _, option in options)])
        if is_filled:
            return decider or DATA
        value = one_of(_last_wins(options))
        if isinstance(value, Operation) and len(options) > 1:
            self.deciders.known[value] = decider
        return value

    def _parameter(self, here: Origin, variable: go.Variable) -> Value:
        func = Func(here.source.file.functions[variable.function or 0], here.source)
        function, position = func.function, variable.position
        if function.variadic and position == len(function.parameters) - 1:
            return DATA
        if here.stack and here.stack[-1][0] is function:
            call, source, _ = here.stack[-1][1]
            return self.value(Origin(argument(call, position) or go.Expr(), source, True, here.stack[:-1]))
        callers = [*self._graph.callers.get(function, ()), *self._flow.dynamic_callers(function)]
        options = []
        for call, source, _ in callers:
            if arity_matches(function, call) and (given := argument(call, position)):
                options.append(
                    (self._gates.around(source, call.span.start), call.span, self.value(Origin(given, source)))
                )
        if not options:
            return self.unknown(here.source, function.span) if function.name else DATA
        return self._alternatives(options)

    def _field(self, here: Origin, expr: go.Select) -> Value:
        owner = self._statics.type_of(expr.operand, here.source)
        member = self._statics.member(owner, expr.name)
        if isinstance(member, list):
            return SOMETHING
        if not isinstance(member, Field):
            if expr.name == "Spec" and self.cluster.is_custom_object(owner):
                return _for_some_resources(here.source, expr)
            if declarations := self.inputs.bound_to(self.inputs.key_of(here)):
                return self._flags(declarations, ZERO)
            return (
                self.inputs.library_flag(here)
                or self._computed([here.at(expr.operand)])
                or self._kept_by_library(here, expr.span, owner)
            )
        by_users = self.cluster.set_by_users(member)
        if by_users is not None:
            return _for_some_resources(here.source, expr) if by_users else DATA
        if self.cluster.is_object(self._statics.type_of(expr, here.source)):
            return DATA
        return self.inputs.of_tag(expr.name, member) or self._own_field(here, expr, member)

    def _own_field(self, here: Origin, expr: go.Select, field: Field) -> Value:
        key = field.struct.identity, expr.name
        if self.inputs.bound_to(key):
            return self._once(key, here)
        if self._decoded.is_from_file(field):
            return self._untraced(here.source, expr.span.line)
        if expr.name not in field.struct.tagged and self._decoded.is_written_out(field):
            return self._once(key, here)
        # A decoder may fill it, so it is as open as its struct, and as whatever the code copies into it.
        holder = self._computed([here.at(expr.operand)]) or self._untraced(here.source, expr.span.line)
        copies = [write for write in self._graph.writes.get(key, ()) if not isinstance(write.expr, go.Overwritten)]
        return self._computed_from([holder, *map(self._written, copies[:_MOST_PARTS])]) or holder

    def _once(self, key: Hashable, here: Origin) -> Value:
        """Return the value of a field or a package's variable, which is the same wherever it is read."""
        if key not in self._values:
            self._values[key] = _CIRCULAR
            self._values[key] = self._stored(key, here)
        return self._values[key]

    def _stored(self, key: Hashable, here: Origin) -> Value:
        writes = self._graph.writes.get(key, [])
        overwritten = [write for write in writes if isinstance(write.expr, go.Overwritten)]
        declarations = self.inputs.bound_to(key)
        if overwritten and not declarations:
            return self.unknown(overwritten[0].source, overwritten[0].span)
        value = self._initial(here, [write for write in writes if not write.is_assignment])
        assigned = [write for write in writes if write.is_assignment and write not in overwritten]
        if declarations:
            defaults = _defaults(assigned, overwritten[0]) if overwritten else []
            value = self._flags(declarations, self._after(value, defaults))
            assigned = [write for write in assigned if write not in defaults]
        if self._is_collection(here) and len(assigned) > 1:
            return self._computed_from([value, *map(self._written, assigned)]) or DATA
        return self._after(value, assigned)

    def _after(self, first: Value, assignments: list[Write]) -> Value:
        """Return a value after these assignments. One at the start replaces it before anything can read it."""
        options: list[tuple[Value, Value]] = []
        replaced: Value = FALSE
        for func, writes in grouped(assignments, lambda write: write.func).items():
            guards = [self.guard(Origin(write.expr, write.source), write.span.branch) for write in writes]
            own = list(zip(guards, map(self._written, writes), strict=True))
            if not self._gates.serves(func):
                own = _last_wins(own)
                replaced = any_of([replaced, *(guard for guard, _ in own)])
            reached = self._gates.at(func, go.NOWHERE)
            options += [(all_of([reached, guard]), value) for guard, value in own if value is not _CIRCULAR]
        return one_of([(negation(replaced), first), *options])

    def _initial(self, here: Origin, literals: list[Write]) -> Value:
        """Return what a package's variable starts with, or what the literals of its struct give a field."""
        symbol = self._statics.workspace.symbol(here.expr, here.source)
        if isinstance(symbol, Global):
            variable = symbol.variable
            if variable.initial and getattr(variable.initial, "name", "") != "iota":
                return self.value(Origin(variable.initial, symbol.source))
            return ZERO if variable.type and not variable.initial else Constant(variable.name)  # one of an enumeration
        if not literals:
            return ZERO
        return self._alternatives([(write.func, write.span, self._written(write)) for write in literals])

    def _written(self, write: Write) -> Value:
        return self.value(Origin(write.expr, write.source))

    def _alternatives(self, options: Sequence[tuple[Func, go.Span, Value]]) -> Value:
        """Return a value that several places give, each once the program gets there."""
        options = [option for option in options if option[2] is not _CIRCULAR]
        if not options:
            return _CIRCULAR
        side_by_side: dict[tuple[Func, int], set[Value]] = {}
        for func, span, value in options:
            side_by_side.setdefault((func, span.branch), set()).add(value)
            # In a table such as `{{*jobs, runJobs}, {true, runPods}}`, which setting goes with which code is lost.
            values = side_by_side[func, span.branch]
            if len(values) == 2 and not self._gates.serves(func) and is_from_startup(self._computed_from(values)):
                return self._untraced(func.source, span.line)
        if len({value for _, _, value in options}) == 1:
            return options[0][2]
        return one_of((self._gates.at(func, span), value) for func, span, value in options)

    def _flags(self, declarations: list[Origin], initial: Value) -> Value:
        """Return the value of a variable that flags fill. Subcommands may each declare their own."""
        if aliases := self.inputs.aliases(declarations, initial):
            return aliases
        flags: dict[Hashable, Value] = {}
        for declaration in declarations:
            flag = self.inputs.flag(declaration, initial)
            flags[flag.names if isinstance(flag, Input) else None] = flag or DATA
        if len(flags) == 1 and None not in flags:
            return next(iter(flags.values()))
        return self._untraced(declarations[0].source, getattr(declarations[0].expr, "span").line)  # noqa: B009

    # Results

    def _result(self, here: Origin, call: go.Call, position: int) -> Value:
        target = self._statics.target(call, here.source)
        if isinstance(target, Named):
            return self._built_in(here, call, target)
        if self.errors.is_about_cluster(call, here.source):
            return SOME_CLUSTERS
        if isinstance(target, LibraryMember):
            return self._library_result(here, call, target, position)
        callees: Sequence[Func | None]
        if isinstance(target, AbstractMethod):
            callees = list(self._graph.implementers.get(target, ())) if target.interface else []
        else:
            callees = self._flow.functions(here.at(call.callee)) if target is None else target
        known = [callee for callee in callees if callee]
        if not known or len(known) < len(callees) or len(known) > _MOST_CALLEES:
            return self._computed(_operands(here, call)) or self.unknown(here.source, call.span)
        return self._alternatives([(it, it.function.span, self._returned(here, call, it, position)) for it in known])

    def _built_in(self, here: Origin, call: go.Call, target: Named) -> Value:
        if target.name in ("append", "len", "cap", "min", "max", "make", "recover") and not target.package:
            values = [self.value(here.at(given)) for given in call.arguments[target.name == "make" :]]
            return self._computed_from(values) or DATA
        is_new = target.name == "new" and not target.package
        return SOMETHING if is_new or not call.arguments else self.value(here.at(call.arguments[0]))

    def _returned(self, here: Origin, call: go.Call, func: Func, position: int) -> Value:
        function = func.function
        if self.cluster.asks_directly(func):
            return SOME_CLUSTERS
        is_helper = function.span.end - function.span.start <= _HELPER_BYTES and len(here.stack) < _HELPER_DEPTH
        stack = (*here.stack, (function, Caller(call, here.source, True))) if is_helper and call.arguments else ()
        key = function, position, stack
        if key not in self._values:
            self._values[key] = _CIRCULAR
            inside = Origin(call, func.source, True, stack)
            options = []
            for branch, values in function.exits:
                if position < len(values) and (value := self.value(inside.at(values[position]))) is not _CIRCULAR:
                    options.append((branch, value))
            if len({value for _, value in options}) > 1:
                self._values[key] = one_of((self.guard(inside, branch), value) for branch, value in options)
            else:
                self._values[key] = options[0][1] if options else DATA
        return self._values[key]

    def _library_result(self, here: Origin, call: go.Call, target: LibraryMember, position: int) -> Value:
        package = package_of(target)
        if target.name in _NOT_SERVED:
            return SOME_CLUSTERS
        if package.endswith("errors") or target.name == "IgnoreNotFound":
            return self.errors.outcome(here.at(argument(call, 0)), call.span.start) or DATA
        if found := self.inputs.read_by(here, call, target, position):
            return found
        if not position and (found := self._followed(here, call, target)):
            return found
        if isinstance(target.owner, Handle) or general().at_run_time.match(package):
            return DATA
        if getattr(self._statics.type_of(argument(call, 0), here.source), "package", "") == "context":
            return self.unknown(here.source, call.span)  # It fetches something.
        return self._computed(_operands(here, call)) or self._kept_by_library(here, call.span, target.owner)

    def _kept_by_library(self, here: Origin, span: go.Span, owner: object) -> Value:
        """Return what a library answers when it is given no data. That is a setting, such as a gate of its own."""
        package = getattr(owner, "package", "")
        is_standard = "." not in package.partition("/")[0]
        if is_standard or package.startswith(_KEEP_NO_SETTINGS) or general().at_run_time.match(package):
            return self.unknown(here.source, span)
        return self._untraced(here.source, span.line)

    def _followed(self, here: Origin, call: go.Call, target: LibraryMember) -> Value | None:
        """Return the result of a library's function that passes a start-up value on, or keeps it."""
        package = package_of(target)
        name = f"{package.rpartition('/')[2]}.{target.name}"
        if target.name.endswith("Deref") and package.startswith("k8s.io/utils/") and len(call.arguments) == 2:
            return texts.or_else(*(self.value(here.at(given)) for given in call.arguments))
        if call.arguments and texts.KEEPS_VALUE.fullmatch(f"{package}.{target.name}"):
            return self.value(here.at(call.arguments[0]))
        if call.arguments and name in texts.FOLLOWED:
            arguments = [self.value(here.at(given)) for given in call.arguments]
            return texts.result_of(name, arguments) if self.deciders.is_told(arguments[0]) else None
        if package.startswith(_SETTINGS_STORES) or name == "sync.OnceValue":
            return self._untraced(here.source, call.span.line)
        return self._loaded(here.at(argument(call, -1))) if name == "atomic.Load" else None

    def _loaded(self, holder: Origin) -> Value:
        """Return an atomic variable's value. One that is set while the program serves is data."""
        key = self.inputs.key_of(holder)
        stores = self._atomic_stores.get(key, [])
        if key is None or not stores or any(self._gates.serves(store.func) for store in stores):
            return DATA
        return self._after(ZERO, stores)

    @cached_property
    def _atomic_stores(self) -> dict[Hashable, list[Write]]:
        found: dict[Hashable, list[Write]] = {}
        for func, summary, sure in self._graph.bodies():
            for call, target in summary.library_calls:
                if target.is_method and call.arguments and package_of(target) == "sync/atomic":
                    stored = go.Expr() if target.name == "Add" else call.arguments[-1]
                    key = self.inputs.key_of(Origin(argument(call, -1) or go.Expr(), func.source))
                    found.setdefault(key, []).append(Write(stored, func, call.span, True, sure))
        return found

    # Values that are not followed

    def decider(self, value: Value) -> Open | None:
        """Return the least sure of the sources that have a say in a value. None for a constant."""
        return self.deciders.of(value)

    def _computed(self, operands: Iterable[Origin]) -> Open | None:
        return self._computed_from(map(self.value, operands))

    def _computed_from(self, values: Iterable[Value]) -> Open | None:
        return self.deciders.of_all(values)

    def unknown(self, source: SourceFile, span: go.Span) -> Open:
        return DATA if self._gates.serves(self._gates.around(source, span.start)) else self._untraced(source, span.line)

    def _untraced(self, source: SourceFile, line: int) -> Open:
        return untraced(_cited(source, line))

    def _is_own_field(self, here: Origin) -> bool:
        expr = here.expr
        owner = self._statics.type_of(expr.operand, here.source) if isinstance(expr, go.Select) else None
        member = self._statics.member(owner, getattr(expr, "name", ""))
        return isinstance(member, Field) and self.cluster.set_by_users(member) is None

    def _is_collection(self, here: Origin) -> bool:
        return isinstance(self._statics.underlying(self._statics.type_of(here.expr, here.source)), Collection)


def _cited(source: SourceFile, line: int) -> str:
    return code(Site(source.path, line, "").short)


def _for_some_resources(source: SourceFile, field: go.Select) -> Open:
    return for_some_resources(field.name, _cited(source, field.span.line))


def _operands(here: Origin, call: go.Call) -> list[Origin]:
    receiver = [call.callee.operand] if isinstance(call.callee, go.Select) else []
    if isinstance(call.callee, go.Name):  # a package's variable may hold the function
        receiver.append(call.callee)
    return [here.at(operand) for operand in (*receiver, *call.arguments[:_MOST_PARTS])]


def _without_len(here: Origin) -> Origin:
    call = here.expr
    is_len = isinstance(call, go.Call) and isinstance(call.callee, go.Name) and call.callee.name == "len"
    return here.at(argument(call, 0)) if isinstance(call, go.Call) and is_len else here


def _defaults(assignments: list[Write], binding: Write) -> list[Write]:
    """Return those that come before a flag is bound to the variable. Flags are parsed later, and replace them."""
    return [write for write in assignments if write.func == binding.func and write.span < binding.span]


def _last_wins(options: list[tuple[Value, Value]]) -> list[tuple[Value, Value]]:
    """Return assignments in their order, each under its own guard and under none of the later ones."""
    found = []
    overridden: Value = FALSE
    for guard, value in reversed(options):
        if value is _CIRCULAR:
            continue
        found.append((all_of([guard, negation(overridden)]), value))
        overridden = any_of([overridden, guard])
    return found[::-1]
