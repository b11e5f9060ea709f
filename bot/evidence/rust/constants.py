"""The value of an expression, where the source fixes it: a role's name, a rule, a URL."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from bot.evidence.rust import language
from bot.evidence.rust.ir import Expr
from bot.evidence.rust.modules import External, Routine
from bot.evidence.rust.reach import Reach
from bot.evidence.rust.trace import Closed, Local
from bot.evidence.rust.types import Ty, Unknown
from bot.evidence.rust.world import World

HOLE = "\0"
"""Stands, in formatted text, for a part that is not constant."""

_STEPS = 2_000
_DEPTH = 60
_CALLERS = 40
_TEXT_LENGTH = 1_000
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\w*)(:[^{}]*)?\}")
_UNCHANGING = frozenset(
    {"clone", "to_owned", "to_vec", "as_ref", "unwrap", "expect", "context", "with_context", "map_err", "iter"}
    | {"into_iter", "collect", "cloned", "copied", "as_deref", *language.TEXTUAL}
)
_CONVERSIONS = frozenset({"Some", "Ok", "from", "from_str", "from_str_unsafe", "try_from", "to_string", "into"})


class Record(NamedTuple):
    """A struct literal, or a call of another crate's function, whose arguments are the fields "1", "2" and so on."""

    name: str
    fields: dict[str, "Value"]
    types: tuple[Ty, ...] = ()  # a call's turbofish


Value: TypeAlias = str | list["Value"] | Record | None


def values_of(closed: Closed, reach: Reach, enough: Callable[[Value], object]) -> list[Value]:
    """Return the expression's value. If a parameter keeps that from being `enough`, return one for each caller."""
    found: list[Value] = []
    todo: list[dict[Routine, Closed]] = [{}]  # each is a calling context: the call that is assumed for each routine
    for context in todo:
        evaluation = _Evaluation(reach.world, context)
        value = evaluation.value(closed, 0)
        routine = evaluation.lacks_caller
        if routine and not enough(value):
            calls = _call_sites(routine, reach, context)
            if calls and len(todo) + len(calls) <= _CALLERS:
                todo += [context | {routine: call} for call in calls]
                continue
        found.append(value)
    return found


def _call_sites(routine: Routine, reach: Reach, context: Mapping[Routine, Closed]) -> list[Closed]:
    """Return every call of a routine, or none if any use of it is recursive or does not show its arguments."""
    calls = []
    for edge in reach.callers.get(routine, ()):
        at = edge.at
        if at is None or at.expr.op == "path" or at.routine is routine or at.routine in context:
            return []
        calls.append(at)
    return calls


def whole_text(value: Value) -> str | None:
    """Return the value if it is text with no unknown part."""
    return value if isinstance(value, str) and HOLE not in value else None


def field_name(name: str) -> str:
    """Return one spelling for a struct's `role_ref` and JSON's `roleRef`."""
    return name.replace("_", "").lower()


class _Evaluation:
    """Evaluates under one calling context. `lacks_caller` is a routine whose parameter that context did not give."""

    def __init__(self, world: World, callers: Mapping[Routine, Closed]) -> None:
        self.lacks_caller: Routine | None = None
        self._world = world
        self._callers = callers
        self._steps = 0

    def value(self, closed: Closed, depth: int) -> Value:
        """Return the expression's value, or None if it is not a constant or takes too long to find."""
        expr, routine, scope = closed
        self._steps += 1
        self._world.budget.spend(1)
        if self._steps > _STEPS or depth > _DEPTH:
            return None

        def part(inner: Expr) -> Value:
            return self.value(Closed(inner, routine, scope), depth + 1)

        match expr.op:
            case "text":
                return expr.name
            case "parameter":
                return self._parameter(routine, int(expr.name), depth)
            case "list":
                return list(map(part, expr.parts))
            case "struct":
                return self._struct(closed, depth)
            case "field":
                owner = part(expr.parts[0])
                return owner.fields.get(field_name(expr.name)) if isinstance(owner, Record) else None
            case "await" | "closure" if len(expr.parts) == 1:
                return part(expr.parts[0])
            case "block":
                return self._block(closed, depth)
            case "macro":
                return self._macro(closed, list(map(part, expr.parts)), depth)
            case "path":
                return self._path(closed, depth)
            case "call" if expr.parts[0].op == "path":
                return self._call(closed, expr.parts[0], expr.parts[1:], depth)
            case "method":
                return self._method(closed, depth)
        return None

    def _struct(self, closed: Closed, depth: int) -> Record:
        expr, routine, scope = closed
        fields = {}
        for init in expr.parts:
            fields[field_name(init.name)] = self.value(Closed(init.parts[0], routine, scope), depth + 1)
        return Record("".join(expr.type.path[-1:]), fields)

    def _path(self, closed: Closed, depth: int) -> Value:
        """Return the value of a variable, or else of a constant."""
        path = closed.expr.type.path
        local = self._lookup(closed.scope, path[0]) if len(path) == 1 else None
        if local is None:
            return self._call(closed, closed.expr, (), depth)
        return self.value(local.value, depth + 1) if local.value else None

    def _lookup(self, scope: Local | None, name: str) -> Local | None:
        passed = 0
        while scope and scope.name != name:
            scope, passed = scope.outer, passed + 1
        self._world.budget.spend(passed // 16)
        return scope

    def _parameter(self, routine: Routine, position: int, depth: int) -> Value:
        call = self._callers.get(routine)
        if call is None:
            self.lacks_caller = routine
            return None
        arguments = call.expr.parts[1:] if call.expr.op == "call" else call.expr.parts  # a receiver is `self`
        if len(arguments) != len(routine.function.parameters):
            return None
        return self.value(call._replace(expr=arguments[position]), depth + 1)

    def _block(self, closed: Closed, depth: int) -> Value:
        expr, routine, scope = closed
        for statement in expr.parts[:-1]:
            self._steps += 1
            if self._may_return(statement):
                return None
            if statement.op == "let":
                pattern, value = statement.parts
                fixed = Closed(value, routine, scope) if pattern.op == "bind" else None
                for name in _names(pattern):
                    scope = Local(name, Unknown(), fixed, scope)
        return self.value(Closed(expr.parts[-1], routine, scope), depth + 1)

    def _may_return(self, statement: Expr) -> bool:
        todo = [statement]
        for expr in todo:
            todo += expr.parts
        self._world.budget.spend(len(todo) // 8)
        return any(expr.op == "return" for expr in todo)

    def _call(self, closed: Closed, callee: Expr, arguments: tuple[Expr, ...], depth: int) -> Value:
        _, routine, scope = closed
        path = callee.type.path
        given = [Closed(argument, routine, scope) for argument in arguments]
        meaning = self._world.names.resolve(routine.module, path, value=True)
        if isinstance(meaning, list):
            return self._run(meaning, given, depth)
        if not isinstance(meaning, External):
            owner = self._world.type(callee.owner, routine.module, self._world.scope_of(routine, {}))
            return self._run(self._world.methods(owner, path[-1]), given, depth)
        values = [self.value(argument, depth + 1) for argument in given]
        wraps = len(path) > 1 and path[-2] in language.WRAPPERS and path[-1] == "new"
        if len(values) == 1 and (wraps or path[-1] in _CONVERSIONS):
            return values[0]
        scope_types = self._world.scope_of(routine, {name: Unknown() for name in routine.generics})
        types = tuple(self._world.type(written, routine.module, scope_types) for written in callee.type.arguments)
        return Record("::".join(meaning.path[-2:]), {str(at): value for at, value in enumerate(values, 1)}, types)

    def _method(self, closed: Closed, depth: int) -> Value:
        expr, routine, scope = closed
        given = [Closed(part, routine, scope) for part in expr.parts]
        own = [one for one in self._world.by_name.get(expr.name, ()) if one.impl]
        if own and expr.name not in _UNCHANGING:
            return self._run(own, given, depth) if "_" in expr.name else None
        receiver = self.value(given[0], depth + 1)
        if expr.name in _UNCHANGING or (expr.name == "map" and _only_converts(expr.parts[-1])):
            return receiver
        if not isinstance(receiver, Record):
            return None
        if template := self._world.libraries.texts.get(f"{receiver.name}.{expr.name}"):
            texts = {name: value for name, value in receiver.fields.items() if isinstance(value, str)}
            return _PLACEHOLDER.sub(lambda field: texts.get(field_name(field[1]), HOLE), template)
        values = {str(at): self.value(argument, depth + 1) for at, argument in enumerate(given[1:], 1)}
        return Record(f".{expr.name}", {"0": receiver, **values})

    def _run(self, routines: list[Routine], arguments: list[Closed], depth: int) -> Value:
        """Return the result of a function of the repository, if `routines` is just one."""
        function = routines[0].function if len(routines) == 1 else None
        if function is None or function.body is None or len(function.parameters) != len(arguments):
            return None
        scope = None
        for (pattern, _), argument in zip(function.parameters, arguments, strict=True):
            for name in _names(pattern):
                scope = Local(name, Unknown(), argument if pattern.op == "bind" else None, scope)
        return self.value(Closed(function.body, routines[0], scope), depth + 1)

    def _macro(self, closed: Closed, values: list[Value], depth: int) -> Value:
        """Return the text of `concat!` or `format!`, with `HOLE` for each part that is not a constant."""
        expr, routine, scope = closed
        texts = [value if isinstance(value, str) else HOLE for value in values]
        if expr.name in ("concat", "concatcp"):
            return _bounded("".join(texts))
        if expr.name not in ("format", "formatcp") or not texts:
            return None
        named = {one.parts[0].type.path: one.parts[1] for one in expr.parts if one.op == "assign"}
        positional = iter(texts[1:])

        def fill(match: re.Match[str]) -> str:
            if match[1] is None:
                return match[0][0]
            text: Value = next(positional, HOLE) if not match[1] else None
            if match[1].isidentifier():
                name = Expr("path", type=expr.type._replace(path=(match[1],)))
                text = self.value(Closed(named.get(name.type.path, name), routine, scope), depth + 1)
            return text if isinstance(text, str) and not match[2] else HOLE

        return _bounded(_PLACEHOLDER.sub(fill, texts[0][:_TEXT_LENGTH]))


def _bounded(text: str) -> str | None:
    return text if len(text) < _TEXT_LENGTH else None


def _names(pattern: Expr) -> list[str]:
    """Return the variables that a pattern binds."""
    names = [pattern.name] if pattern.op in ("bind", "mut") else []
    for part in pattern.parts:
        names += _names(part)
    return names


def _only_converts(function: Expr) -> bool:
    """Return whether a function keeps its argument's value, as `String::from` and `|verb| verb.to_string()` do."""
    if function.op == "path":
        return function.type.path[-1] in (*_CONVERSIONS, *_UNCHANGING)
    if function.op != "closure" or len(function.parts) != 2:
        return False
    body = function.parts[1]
    same = body.op == "method" and list(body.parts[0].type.path) == _names(function.parts[0])
    return same and body.name in _UNCHANGING
