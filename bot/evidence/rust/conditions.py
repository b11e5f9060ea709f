"""Traces a condition back to where its value comes from, as `go/conditions.py` does for Go.

    let context = Context { backups: Args::parse().backups };
    ...
    if context.backups && !widget.spec.paused { ... }

The test leads to the field, the field to the literal that fills it, and that to clap's flag. `spec` is written by the
users of a custom resource. `Some(x)` and `Ok(x)` are `x`, and `None` is the zero value.
"""

from collections.abc import Hashable, Iterable
from functools import cache, cached_property
from typing import NamedTuple, Protocol

from bot.base.prose import code
from bot.base.spelling import kebab_case
from bot.evidence.rust import ir, language, targets
from bot.evidence.rust.ir import Expr
from bot.evidence.rust.modules import Declared, External, Routine, site_of
from bot.evidence.rust.options import option
from bot.evidence.rust.outline import Arm, Guard, Outline, Part, Stayed, Test, Variable
from bot.evidence.rust.reach import Reach
from bot.evidence.rust.trace import Call, Closed, Edge
from bot.evidence.rust.types import Named, head_of, settled
from bot.evidence.rust.world import World
from bot.model import gates
from bot.model.gates import (
    DATA,
    FALSE,
    SOME_CLUSTERS,
    SOMETHING,
    TRUE,
    ZERO,
    Constant,
    Input,
    Open,
    Operation,
    Operator,
    Value,
)
from bot.model.sending import When

_STEPS = 50_000  # for one program. Past them, a value is untraced.
_NESTING = 60
_CALL_DEPTH = 3  # to which a function is traced anew for each call, as `env_flag(name)` must be

_SAME = language.KEEPING | language.TEXTUAL | {"trim"}
_CONVERSIONS: dict[str, Operator] = {
    "to_lowercase": "lower",
    "to_ascii_lowercase": "lower",
    "to_uppercase": "upper",
    "to_ascii_uppercase": "upper",
}
_TESTS: dict[str, Operator] = {"contains": "contains", "starts_with": "starts", "ends_with": "ends"}
_GIVEN = {"is_some": True, "is_ok": True, "is_none": False, "is_err": False}
_FALLBACKS = ("unwrap_or", "unwrap_or_else", "or", "or_else")
_DISCOVERY = ("apiserver_version", "list_api_group", "list_core_api", "group", "pinned_")


class CallGates(Protocol):
    """What tracing needs to know of the call graph."""

    def at(self, at: Closed) -> Value: ...
    def serves(self, routine: Routine) -> bool: ...
    def of_arm(self, arm: Arm, routine: Routine) -> Value | None: ...


class Frame(NamedTuple):
    """A routine, with the call that it is traced for, if any."""

    routine: Routine
    call: "tuple[_Call, Frame] | None" = None
    depth: int = 0


class _Call:
    """A call's arguments. It compares by identity, as whole expressions are slow to hash."""

    def __init__(self, expr: Expr) -> None:
        self.arguments = expr.parts[1:] if expr.op == "call" else expr.parts  # a receiver is `self`


class Conditions:
    """The conditions of one program."""

    def __init__(self, reach: Reach, call_gates: CallGates) -> None:
        self._reach, self._gates = reach, call_gates
        self.outline = cache(lambda routine: Outline(routine.function))
        self._targets = cache(self._find_targets)
        self._values: dict[Hashable, Value] = {}
        self._deciders = gates.Deciders()
        self._steps, self._nesting = _STEPS, 0

    # Branches

    def guard(self, frame: Frame, guard: Guard) -> Value:
        """Return the test that code under this guard runs, once its routine does."""
        unknown = []
        while guard.parent and (guard, frame) not in self._values:
            unknown.append(guard)
            guard = guard.parent
        value = self._values.get((guard, frame), TRUE)
        for inner in reversed(unknown):
            value = self._values[inner, frame] = gates.all_of([value, self._test(frame, inner)])
        return value

    def _below(self, frame: Frame, guard: Guard, base: Guard) -> Value:
        """Return the tests that enclose a guard and not the earlier `base`."""
        tests = []
        while guard.parent and guard.depth > base.depth and self._steps > 0:
            self._steps -= 1
            if not isinstance(guard.test, Stayed):
                tests.append(self._test(frame, guard))
            guard = guard.parent
        return gates.all_of(tests) if self._steps > 0 else gates.TOO_FAR

    def _test(self, frame: Frame, guard: Guard) -> Value:
        test = guard.test
        if isinstance(test, Stayed):
            return gates.negation(gates.any_of(self._below(frame, jump, guard.parent or guard) for jump in test.jumps))
        if isinstance(test, Test):
            value = self.value(frame, test.subject)
            return value if test.holds else gates.negation(value)
        return self._arm(frame, test) if test else TRUE

    def _arm(self, frame: Frame, arm: Arm) -> Value:
        if command := self._gates.of_arm(arm, frame.routine):
            return command
        subject, *arms = arm.match.parts[: arm.position + 2]
        self._steps -= len(arms)
        if self._steps <= 0:
            return gates.TOO_FAR
        value, tests = self.value(frame, subject), []
        for pattern, body in (one.parts for one in arms):
            condition = body.parts[0] if body.parts else ir.NOTHING
            holds = TRUE if condition == ir.NOTHING else self.value(frame, condition)
            tests.append(gates.all_of([self._matches(pattern, value), holds]))
        return gates.all_of([tests[-1], gates.negation(gates.any_of(tests[:-1]))])

    def _matches(self, pattern: Expr, value: Value) -> Value:
        name = "".join(pattern.type.path[-1:])
        if pattern.op in ("text", "number"):
            return gates.equality(value, Constant(pattern.name))
        if pattern.op == "same":
            return gates.any_of(self._matches(part, value) for part in pattern.parts) if pattern.parts else TRUE
        if pattern.op in ("bind", "mut"):
            return TRUE
        if pattern.op == "variant" and name in ("Some", "Ok"):
            return gates.all_of([self._given(value, name), *(self._matches(part, value) for part in pattern.parts)])
        if pattern.op == "variant" and name in ("None", "Err"):
            return gates.negation(self._given(value, name))
        if pattern.op == "variant" and not pattern.parts:
            return gates.equality(value, Constant(kebab_case(name)))
        return self._deciders.of(value) or DATA

    def _given(self, value: Value, word: str = "") -> Value:
        """Return the test that an `Option` or a `Result` holds something. An error is no switch."""
        if isinstance(value, Open):
            is_error = word.lower().endswith(("ok", "err")) and value.sending.when is not When.SOME_CLUSTERS
            return DATA if is_error else value
        if isinstance(value, Constant):
            return FALSE if value is ZERO else TRUE
        return Operation("given", [value])

    # Expressions

    def value(self, frame: Frame, expr: Expr) -> Value:
        """Return what decides an expression."""
        key = id(expr), frame
        if key not in self._values:
            if self._nesting >= _NESTING or self._steps <= 0:
                return gates.TOO_FAR
            self._steps -= 1
            self._nesting += 1
            self._values[key] = DATA  # what a cycle finds: a value that changes as the program runs
            self._values[key] = self._trace(frame, expr)
            self._deciders.of(self._values[key])  # now, while its parts are known and nothing has to recurse
            self._nesting -= 1
        return self._values[key]

    def _trace(self, frame: Frame, expr: Expr) -> Value:
        match expr.op:
            case "text" | "number":
                return Constant(expr.name)
            case "not":
                return gates.negation(self.value(frame, expr.parts[0]))
            case "binary":
                return self._binary(expr.name, *(self.value(frame, part) for part in expr.parts))
            case "let":
                given = expr.parts[1].parts[1] if expr.name == "else" else expr.parts[1]
                return self._matches(expr.parts[0], self.value(frame, given))
            case "block" | "await" | "closure" | "async" if expr.parts:
                return self.value(frame, expr.parts[-1])
            case "branch" | "match":
                return gates.one_of(self._choices(frame, expr))
            case "parameter":
                return self._parameter(frame, int(expr.name))
            case "field":
                return self._field(frame, expr.parts[0], self._owner(frame, expr), expr.name)
            case "path" | "call" | "method":
                return self._named(frame, expr)
            case "struct":
                return SOMETHING
            case "macro" if expr.name == "cfg":
                return gates.untraced(self._cited(frame, expr))
        return self._computed(frame, expr.parts) or (DATA if expr.op == "other" else self._unknown(frame, expr))

    def _binary(self, operator: str, left: Value, right: Value) -> Value:
        if operator in ("&&", "||"):
            return (gates.all_of if operator == "&&" else gates.any_of)([left, right])
        if operator in ("<", ">", "<=", ">=") and isinstance(right, Constant) and self._deciders.is_told(left):
            return gates.ordering(left, operator, right)
        if operator == ">" and isinstance(right, Constant) and right.text == "0":
            return gates.negation(gates.equality(left, ZERO))
        if operator not in ("==", "!="):
            return self._deciders.of_all([left, right]) or DATA
        same = self._deciders.equality(left, right)
        return same if operator == "==" else gates.negation(same)

    def _choices(self, frame: Frame, expr: Expr) -> list[tuple[Value, Value]]:
        if expr.op == "branch":
            test = self.value(frame, expr.parts[0].parts[0])
            options = [(test, expr.parts[0]), (gates.negation(test), expr.parts[1])]
        else:
            options = [(self._arm(frame, Arm(expr, at)), arm.parts[1]) for at, arm in enumerate(expr.parts[1:])]
        return [(gate, self.value(frame, body)) for gate, body in options if not _gives_nothing(body)]

    # Variables and fields

    def _variable(self, frame: Frame, variable: Variable) -> Value:
        options = []
        overridden: Value = FALSE
        for guard, part in reversed(variable.values):
            reached = self._below(frame, guard, variable.guard)
            options.append((gates.all_of([reached, gates.negation(overridden)]), self._part(frame, part)))
            overridden = gates.any_of([overridden, reached])
        return gates.one_of(options)

    def _part(self, frame: Frame, part: Part) -> Value:
        if part.pattern is None:
            return self.value(frame, part.whole)
        if part.pattern.op == "tuple" and part.whole.op == "tuple" and int(part.name) < len(part.whole.parts):
            return self.value(frame, part.whole.parts[int(part.name)])
        return self._field(frame, part.whole, self._owner(frame, part.pattern), part.name)

    def _parameter(self, frame: Frame, position: int) -> Value:
        if frame.call:
            call, caller = frame.call
            return self.value(caller, call.arguments[position])
        options = []
        for at in (edge.at for edge in self._reach.callers.get(frame.routine, ()) if edge.at and edge.sure):
            arguments = _Call(at.expr).arguments
            if at.routine in self._reach.sure and len(arguments) == len(frame.routine.function.parameters):
                options.append((self._gates.at(at), self.value(Frame(at.routine), arguments[position])))
        return gates.one_of(options) if options else DATA

    def _owner(self, frame: Frame, expr: Expr) -> Declared | None:
        owner = self._reach.traces[frame.routine].owners.get(id(expr))
        head = owner if owner is None or isinstance(owner, Declared) else head_of(owner)
        return head if isinstance(head, Declared) else None

    def _field(self, frame: Frame, whole: Expr, owner: Declared | None, name: str) -> Value:
        struct = _struct_of(owner)
        if struct.resource and name == "spec":
            return gates.for_some_resources(name, self._cited(frame, whole))
        if struct.options and (found := option(struct, name)):
            return found
        outer = self._deciders.of(self.value(frame, whole))
        if outer and outer.sending.when is When.SOME_RESOURCES:
            return gates.for_some_resources(name, self._cited(frame, whole))
        if owner and not struct.decoded and (owner, name) in self._writes:
            return self._stored(owner, name)
        return outer or self._unknown(frame, whole)

    def _stored(self, owner: Declared, name: str) -> Value:
        """Return the value of a field, which is the same wherever it is read."""
        writes = self._writes[owner, name]
        if (owner, name) not in self._values:
            self._values[owner, name] = DATA
            options = [(self._gates.at(at), self.value(Frame(at.routine), given)) for at, given in writes]
            self._values[owner, name] = gates.one_of(options)
        return self._values[owner, name]

    def is_subcommand(self, frame: Frame, expr: Expr) -> bool:
        """Return whether this is a field that clap fills with a subcommand, whose enum may be another crate's."""
        options = dict(_struct_of(self._owner(frame, expr)).options)
        return "subcommand" in options.get(expr.name, "")

    @cached_property
    def _writes(self) -> dict[tuple[Declared | None, str], list[tuple[Closed, Expr]]]:
        """What each field is given, by a literal or an assignment."""
        found: dict[tuple[Declared | None, str], list[tuple[Closed, Expr]]] = {}
        for routine in self._reach.sure:
            for at, owned, name, given in self._reach.traces[routine].writes:
                found.setdefault((self._owner(Frame(routine), owned), name), []).append((at, given))
        return found

    # Results

    def _named(self, frame: Frame, expr: Expr) -> Value:
        outline = self.outline(frame.routine)
        if variable := outline.variables.get(id(expr)):
            return self._variable(frame, variable)
        if id(expr) in outline.refusable:
            return SOME_CLUSTERS
        target = self._targets(frame.routine).get(id(expr))
        if isinstance(target, Edge):
            return self._returned(frame, expr, target.callee)
        if target and target.sure:
            return SOME_CLUSTERS if _asks_cluster(target, self._reach.world) else DATA
        return self._method(frame, expr) if expr.op == "method" else self._function(frame, expr)

    def _find_targets(self, routine: Routine) -> dict[int, Call | Edge]:
        trace = self._reach.traces[routine]
        uses: list[Call | Edge] = [*trace.calls, *(edge for edge in trace.edges if edge.sure)]
        return {id(use.at.expr): use for use in uses if use.at}

    def _returned(self, frame: Frame, expr: Expr, callee: Routine) -> Value:
        call = _Call(expr)
        if expr.op == "path" and not callee.function.constant:
            return SOMETHING
        is_followed = frame.depth < _CALL_DEPTH and 0 < len(call.arguments) == len(callee.function.parameters)
        inside = Frame(callee, (call, frame), frame.depth + 1) if is_followed else Frame(callee)
        outline, options = self.outline(callee), []
        left: Value = FALSE
        for guard, result in outline.exits:
            reached = self._below(inside, guard, outline.top)
            if not _gives_nothing(result):
                options.append((gates.all_of([reached, gates.negation(left)]), self.value(inside, result)))
            left = gates.any_of([left, reached])
        value = gates.one_of(options) if options else DATA
        # A callee's errors are not followed, so a constant result must not pass for a test that cannot fail.
        may_fail = "".join(callee.function.returns.path[-1:]).endswith("Result")
        return (self._deciders.of(value) or DATA) if may_fail and isinstance(value, Constant) else value

    def _function(self, frame: Frame, expr: Expr) -> Value:
        path = (expr.parts[0] if expr.parts else expr).type.path
        name, arguments = "".join(path[-1:]), expr.parts[1:]
        if arguments and self._reads_variable(frame, path):
            variable = self.value(frame, arguments[0])
            if isinstance(variable, Constant) and variable is not SOMETHING and variable.text:
                return Input("variable", (variable.text,))
            return gates.untraced(self._cited(frame, expr))
        if expr.op == "path" and name[:1].isupper() and not name.isupper():
            return ZERO if name == "None" else Constant(kebab_case(name))
        if _wraps(path) and len(arguments) == 1:
            return self.value(frame, arguments[0])
        return self._computed(frame, arguments) or self._unknown(frame, expr)

    def _reads_variable(self, frame: Frame, path: ir.Path) -> bool:
        meaning = self._reach.world.names.resolve(frame.routine.module, path, value=True) if path else None
        return isinstance(meaning, External) and meaning.path[-2:] in (("env", "var"), ("env", "var_os"))

    def _method(self, frame: Frame, expr: Expr) -> Value:
        name, receiver, arguments = expr.name, self.value(frame, expr.parts[0]), expr.parts[1:]
        if name in _GIVEN:
            given = self._given(receiver, name)
            return given if _GIVEN[name] else gates.negation(given)
        if isinstance(receiver, Open) and receiver is not DATA:
            return receiver
        if name == "is_empty" and receiver is not SOMETHING:
            return gates.equality(receiver, ZERO)
        results = [self.value(frame, argument) for argument in arguments]
        if results and (found := self._on_option(name, receiver, results)):
            return found
        if self._deciders.is_told(receiver) and (found := _on_text(name, receiver, results)):
            return found
        if name in _SAME or name in _CONVERSIONS:
            return receiver
        return self._deciders.of_all([receiver, *results]) or DATA

    def _on_option(self, method: str, receiver: Value, arguments: list[Value]) -> Value | None:
        """Return the result of a method that picks by whether there is a value."""
        if method in _FALLBACKS:
            return self._or_else(receiver, receiver, arguments[0])
        if method in ("map", "and_then", "is_some_and", "is_ok_and", "map_or"):
            return self._or_else(receiver, arguments[-1], arguments[0] if method == "map_or" else ZERO)
        if method in ("then", "then_some"):
            return gates.one_of([(receiver, arguments[0]), (gates.negation(receiver), ZERO)])
        return None

    def _or_else(self, tested: Value, present: Value, absent: Value) -> Value:
        given = self._given(tested)
        return gates.one_of([(given, present), (gates.negation(given), absent)])

    # Values that are not followed

    def _computed(self, frame: Frame, operands: Iterable[Expr]) -> Open | None:
        return self._deciders.of_all(self.value(frame, operand) for operand in operands)

    def _unknown(self, frame: Frame, expr: Expr) -> Value:
        is_serving = self._gates.serves(frame.routine) and not frame.routine.function.constant  # A static is set once.
        return DATA if is_serving else gates.untraced(self._cited(frame, expr))

    def _cited(self, frame: Frame, expr: Expr) -> str:
        while not expr.line and expr.parts:
            expr = expr.parts[0]
        located = expr if expr.line else expr._replace(line=frame.routine.function.line)
        return code(site_of(located, frame.routine.module.file).short)


def _on_text(method: str, text: Value, arguments: list[Value]) -> Value | None:
    """Return the result of a method of a flag or a variable, if it is one that is followed."""
    if method in _CONVERSIONS:
        return Operation(_CONVERSIONS[method], [text])
    other = arguments[0] if arguments else None
    if not isinstance(other, Constant) or other is SOMETHING:
        return None
    if method == "eq_ignore_ascii_case":
        return gates.equality(Operation("lower", [text]), Constant((other.text or "").lower()))
    if method == "contains" and isinstance(text, Input) and text.is_list:
        return Operation("lists", [text, other])
    return Operation(_TESTS[method], [text, other]) if method in _TESTS else None


def _wraps(path: ir.Path) -> bool:
    """Return whether a function's result is as good as its argument."""
    owner, name = ("", "", *path)[-2:]
    return name in ("Some", "Ok", "from") or (name == "new" and owner in language.WRAPPERS)


def _struct_of(owner: Declared | None) -> ir.Struct:
    return owner.item if owner and isinstance(owner.item, ir.Struct) else ir.Struct("")


def _gives_nothing(body: Expr) -> bool:
    """Return whether an arm or a result only jumps away or fails."""
    while body.op == "block" and body.parts:
        body = body.parts[-1]
    return body.op in ("return", "jump", "mention") or (body.op == "call" and body.parts[0].type.path == ("Err",))


def _asks_cluster(call: Call, world: World) -> bool:
    """Return whether a call is discovery or an access review."""
    signature, kind = call.signature, settled(call.kind)
    is_discovery = signature.owner == "Discovery" or signature.name.startswith(_DISCOVERY)
    return is_discovery or (isinstance(kind, Named) and targets.of_type(kind, world).group == "authorization.k8s.io")
