"""The control flow of one routine: under which tests each call runs, and what each variable is given.

    if a { x() } else { y() }        `x` is under `a`, and `y` under `!a`
    if a { return Ok(()) } z()       `z` is under "the `return` was not reached"
    if a { return Err(e) } z()       guards nothing: a program that takes this way out has failed

Expressions are tuples that may be equal, so the tables go by `id`.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from bot.evidence.rust.ir import NOTHING, Expr, Function

_NOTED = frozenset({"call", "method", "path", "struct", "assign"})
_FORBIDDEN = frozenset({"403", "FORBIDDEN", "is_forbidden"})


class Test(NamedTuple):
    subject: Expr
    holds: bool


class Arm(NamedTuple):
    match: Expr
    position: int


class Stayed(NamedTuple):
    """None of these jumps was taken."""

    jumps: tuple["Guard", ...]


@dataclass(eq=False)
class Guard:
    """A test, within its `parent`. The routine's top has none."""

    test: Test | Arm | Stayed | None = None
    parent: "Guard | None" = None
    depth: int = 0


class Part(NamedTuple):
    """A value, or the field of it that a pattern takes out."""

    whole: Expr
    pattern: Expr | None = None
    name: str = ""


@dataclass(eq=False)
class Variable:
    guard: Guard
    values: list[tuple[Guard, Part]] = field(default_factory=list)


class Outline:
    def __init__(self, function: Function) -> None:
        self.top = self._guard = Guard()
        self.guards: dict[int, Guard] = {}
        self.variables: dict[int, Variable] = {}  # by the path that names one
        self.exits: list[tuple[Guard, Expr]] = []
        self.refusable: set[int] = set()  # the calls whose error is tested for a refusal
        self._scope: dict[str, list[Variable]] = {}
        self._declared: list[str] = []
        self._jumps: list[tuple[str, Guard]] = []
        for position, (pattern, _) in enumerate(function.parameters):
            self._bind(pattern, Part(Expr("parameter", name=str(position))))
        self._walk(function.body or NOTHING)
        self.exits.append((self.top, function.body or NOTHING))

    def _walk(self, expr: Expr) -> None:
        match expr.op:
            case "block":
                self._block(expr)
            case "branch":
                self._branch(expr)
            case "match":
                self._match(expr)
            case "let":
                self._let(expr)
            case "closure" | "async":
                self._closure(expr, NOTHING)
            case "binary" if expr.name in ("&&", "||"):
                self._walk(expr.parts[0])
                self._under(Test(expr.parts[0], expr.name == "&&"), expr.parts[1])
            case _:
                self._plain(expr)

    def _plain(self, expr: Expr) -> None:
        for part in expr.parts:
            self._operand(part, expr)
        if expr.op in _NOTED:
            self.guards[id(expr)] = self._guard
        if expr.op == "path" and len(expr.type.path) == 1 and (found := self._scope.get(expr.type.path[0])):
            self.variables[id(expr)] = found[-1]
        elif expr.op == "assign" and (variable := self.variables.get(id(expr.parts[0]))):
            variable.values.append((self._guard, Part(expr.parts[1])))
        elif expr.op == "jump":
            self._jumps.append(("loop", self._guard))
        elif expr.op == "return" and not _is_failure(expr):
            self._jumps.append(("return", self._guard))
            self.exits += [(self._guard, value) for value in expr.parts]

    def _operand(self, part: Expr, whole: Expr) -> None:
        if part.op != "closure" or whole.op != "method":
            self._walk(part)
        elif whole.name == "then" and len(part.parts) == 1:  # of a `bool`. That of a future takes its result.
            self._under(Test(whole.parts[0], True), part)
        else:
            self._closure(part, whole.parts[0])  # as in `value.map(|it| ..)`

    def _enter(self, test: Test | Arm | Stayed) -> None:
        self._guard = Guard(test, self._guard, self._guard.depth + 1)

    def _under(self, test: Test | Arm, body: Expr) -> None:
        outer = self._guard
        self._enter(test)
        self._walk(body)
        self._guard = outer

    def _block(self, expr: Expr) -> None:
        outer, declared, first = self._guard, len(self._declared), len(self._jumps)
        for statement in expr.parts:
            before = len(self._jumps)
            self._walk(statement)
            if jumps := self._jumps[before:]:
                self._enter(Stayed(tuple(guard for _, guard in jumps)))
        if expr.name == "loop":
            self._jumps[first:] = [jump for jump in self._jumps[first:] if jump[0] != "loop"]
        self._guard = outer
        self._forget(declared)

    def _branch(self, expr: Expr) -> None:
        (test, taken), otherwise = expr.parts[0].parts, expr.parts[1]
        declared = len(self._declared)
        self._walk(test)
        if test.op == "let":
            self._note_refusal(test.parts[1], [test.parts[0], taken])
        self._under(Test(test, True), taken)
        self._forget(declared)
        self._under(Test(test, False), otherwise)

    def _match(self, expr: Expr) -> None:
        subject, *arms = expr.parts
        self._walk(subject)
        for position, arm in enumerate(arms):
            self._note_refusal(subject, [arm.parts[0], *arm.parts[1].parts[:1]])
            declared = len(self._declared)
            self._bind(arm.parts[0], Part(subject))
            self._under(Arm(expr, position), arm.parts[1])
            self._forget(declared)

    def _let(self, expr: Expr) -> None:
        pattern, value = expr.parts
        if expr.name == "else":
            otherwise, value = value.parts
            self._under(Test(expr, False), otherwise)
        self._walk(value)
        self._bind(pattern, Part(value))

    def _closure(self, expr: Expr, given: Expr) -> None:
        """A closure's jumps and results are its own."""
        declared, jumps, exits = len(self._declared), len(self._jumps), len(self.exits)
        for pattern in expr.parts[:-1]:
            self._bind(pattern, Part(given))
        self._walk(expr.parts[-1])
        self._forget(declared)
        del self._jumps[jumps:], self.exits[exits:]

    def _bind(self, pattern: Expr, given: Part) -> None:
        if pattern.op in ("bind", "mut"):
            self._scope.setdefault(pattern.name, []).append(Variable(self._guard, [(self._guard, given)]))
            self._declared.append(pattern.name)
        for position, part in enumerate(pattern.parts):
            if part.op == "init":
                self._bind(part.parts[0], Part(given.whole, pattern, part.name))
            else:
                self._bind(part, Part(given.whole, pattern, str(position)) if pattern.op == "tuple" else given)

    def _forget(self, declared: int) -> None:
        while len(self._declared) > declared:
            self._scope[self._declared.pop()].pop()

    def _note_refusal(self, subject: Expr, tests: list[Expr]) -> None:
        for test in tests:
            if test.op != "text" and not _FORBIDDEN.isdisjoint((test.name, *test.type.path[-1:])):
                break
            tests += test.parts
        else:
            return
        if variable := self.variables.get(id(subject)):
            subject = variable.values[0][1].whole
        while subject.op in ("await", "method") and subject.parts:
            self.refusable.add(id(subject))
            subject = subject.parts[0]


def _is_failure(exit_: Expr) -> bool:
    """Return whether a `return` gives `Err(..)`, or snafu's `.fail()`."""
    value = exit_.parts[0] if exit_.parts else NOTHING
    while value.op == "method" and value.name != "fail":
        value = value.parts[0]
    return value.op == "method" or (value.op == "call" and value.parts[0].type.path == ("Err",))
