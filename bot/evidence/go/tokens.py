"""Whether the account's token leaves the code that reads it.

A program may name the token's file only to mount it in another pod, to see that it exists, or to decode its claims.
None of that is a request. The token is followed through variables and through functions that only reshape it. Anything
else that is given it, or its path, may show it to a server.
"""

import re
from collections.abc import Iterator

from bot.evidence.effects import RECEIVER
from bot.evidence.go import nodes as go
from bot.evidence.go.generated import VERSION
from bot.evidence.go.packages import Func, Global, Named, SourceFile
from bot.evidence.go.statics import LibraryMember, Statics, argument

TOKEN = re.compile(r"kubernetes\.io/serviceaccount(?:/token|/?$)")

_OTHER_FILE = re.compile(r"/?(?:namespace|ca\.crt)")
_RESHAPES = re.compile(
    r"(?:os|io/ioutil)\.ReadFile|os\.L?[Ss]tat|(?:strings|bytes|path|path/filepath)\.\w+|fmt\.Sprint\w*"
    r"|encoding/base64\.Decode\w*"
)
_DECODES = re.compile(r"encoding/json\.Unmarshal|github\.com/golang-jwt/.*\.Parse\w*")
_API_TYPES = re.compile(rf"/apis?/(?:.+/)?{VERSION}$")


def is_only_compared(field: go.Span, source: SourceFile) -> bool:
    """Return whether the field that is read here stands in a test, as in `if config.BearerToken != ""`."""
    tests = [branch.test for branch in source.file.branches if branch.line == field.line]
    for test in tests:
        if isinstance(test, go.Logic):
            tests += test.parts
        elif isinstance(test, go.Not):
            tests.append(test.operand)
        elif isinstance(test, go.Comparison) and getattr(test.left, "span", None) == field:
            return True
    return False


class TokenUse:
    """Follows the token within the functions of one program."""

    def __init__(self, statics: Statics) -> None:
        self._statics = statics
        self._holds: dict[tuple[go.Expr, SourceFile], bool] = {}

    def leaves(self, func: Func) -> bool:
        """Return whether this function passes the token, or its path, to anything that could send it."""
        body, source = func.function.body, func.source
        spells_it = any(TOKEN.search(text) for text, _ in body.texts)
        if not spells_it and not any(self._is_in(name, source) for name, _ in body.mentions):
            return False
        return any(self._is_in(value, source) for value in self._passed_on(func))

    def _passed_on(self, func: Func) -> Iterator[go.Expr | None]:
        """Yield each value that the function gives to code other than its own."""
        body, source = func.function.body, func.source
        for call in body.calls:
            if not self._reshapes(call, source) and not _DECODES.fullmatch(self._callee(call, source)):
                yield from (*call.arguments, argument(call, RECEIVER))
        for target, value, _ in body.assignments:
            if not (isinstance(target, go.Select) and self._is_api_type(target.operand, source)):
                yield value
        for literal in body.literals:
            if not self._is_api_type(literal, source):
                yield from (value for _, value in literal.items)
        for function in source.file.functions:
            if function.body is body:
                for values in function.returns:
                    yield from values
                for index in function.parameters:  # filled through a pointer
                    yield from source.file.variables[index].values

    def _is_in(self, expr: go.Expr | None, source: SourceFile) -> bool:
        """Return whether a value is made from the token or its path."""
        if expr is None:
            return False
        if (expr, source) not in self._holds:
            self._holds[expr, source] = False  # what a cycle finds
            self._holds[expr, source] = self._find(expr, source)
        return self._holds[expr, source]

    def _find(self, expr: go.Expr, source: SourceFile) -> bool:
        if isinstance(expr, go.Text):
            return bool(TOKEN.search(expr.value))
        if isinstance(symbol := self._statics.workspace.symbol(expr, source), Global):
            return any(self._is_in(value, symbol.source) for value in symbol.variable.values)
        parts = self._parts(expr, source)
        if parts and isinstance(parts[-1], go.Text) and _OTHER_FILE.fullmatch(parts[-1].value):
            return False
        return any(self._is_in(part, source) for part in parts)

    def _parts(self, expr: go.Expr, source: SourceFile) -> tuple[go.Expr, ...]:
        """Return the values that an expression is made from."""
        match expr:
            case go.Local():
                # Each by itself: one of them may be the name of another file.
                return (*source.file.variables[expr.index].values, go.Expr())
            case go.Sum():
                return expr.parts
            case go.Index() | go.Cast():
                return (expr.operand,)
            case go.Result() if self._callee(expr.call, source).startswith(("strings.", "bytes.")):
                return (expr.call,)  # of the other functions, a later result is an error
            case go.Call() if self._reshapes(expr, source):
                is_measure = self._callee(expr, source) in (".len", "os.Stat", "os.Lstat")
                return () if is_measure else expr.arguments
        return ()

    def _reshapes(self, call: go.Call, source: SourceFile) -> bool:
        name = self._callee(call, source)
        return name in (".", ".string", ".len") or bool(_RESHAPES.fullmatch(name))

    def _callee(self, call: go.Call, source: SourceFile) -> str:
        """Return `package.Name` for a library's function or method. The language's own have no package."""
        target = self._statics.target(call, source)
        if isinstance(target, LibraryMember):
            return f"{getattr(target.owner, 'package', '?')}.{target.name}"
        return str(target) if isinstance(target, Named) else ""

    def _is_api_type(self, expr: go.Expr, source: SourceFile) -> bool:
        """Return whether a value is part of a Kubernetes object, where a path is one in another pod."""
        type_ = self._statics.type_of(expr, source)
        return isinstance(type_, Named) and bool(_API_TYPES.search(type_.package))
