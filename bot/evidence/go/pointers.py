"""What a function can do to a variable whose address it is given."""

from collections.abc import Iterator

from bot.evidence.go import nodes as go
from bot.evidence.go.packages import Func, Named, SourceFile
from bot.evidence.go.statics import Statics

_DEPTH = 4  # functions through which one pointer is followed
_ONLY_READ = ("len", "cap", "append")


def stored_through(
    call: go.Call, position: int, source: SourceFile, statics: Statics, depth: int = 0
) -> list[tuple[go.Expr, SourceFile]] | None:
    """Return what a call may store through the pointer that is this argument. None if that cannot be seen."""
    target = statics.target(call, source)
    if isinstance(target, Named) and not target.package and target.name in _ONLY_READ:
        return []
    if not isinstance(target, list) or depth == _DEPTH:
        return None
    stored = []
    for func in target:
        function = func.function
        if function.variadic or position >= len(function.parameters):
            return None
        index = function.parameters[position]
        if any(_is(value, index) for value in _kept_values(func)):
            return None
        stored += [(value, func.source) for value in func.source.file.variables[index].values]
        for inner, place in _passed_to(func, index):
            further = stored_through(inner, place, func.source, statics, depth + 1)
            if further is None:
                return None
            stored += further
    return stored


def _passed_to(func: Func, index: int) -> Iterator[tuple[go.Call, int]]:
    for call in func.function.body.calls:
        for position, given in enumerate(call.arguments):
            if _is(given, index):
                yield call, position


def _kept_values(func: Func) -> Iterator[go.Expr]:
    """Yield each value that the function stores or returns, and so may outlive the call."""
    body = func.function.body
    yield from (assignment.value for assignment in body.assignments)
    for literal in body.literals:
        yield from (value for _, value in literal.items)
    for function in func.source.file.functions:
        if function.body is body:
            for values in function.returns:
                yield from values
    for variable in func.source.file.variables:
        yield from variable.values


def _is(expr: go.Expr, index: int) -> bool:
    operand = expr.operand if isinstance(expr, go.Cast) else expr
    return isinstance(operand, go.Local) and operand.index == index
