"""Finds the calls, literals and names by which a program sets up its command line."""

import re
from collections.abc import Iterator

from bot.evidence.go import nodes as go
from bot.evidence.go.constants import Constants
from bot.evidence.go.flow import Origin
from bot.evidence.go.generated import Handle
from bot.evidence.go.packages import Named
from bot.evidence.go.statics import LibraryMember, innermost

KINGPIN = re.compile(r".*/kingpin(?:[./]v\d)?$")
URFAVE = re.compile(r"(?:github\.com|gopkg\.in)/urfave/cli(?:[./]v\d)?$")


class Lookups:
    def __init__(self, constants: Constants) -> None:
        self._constants, self._statics, self._graph = constants, constants.statics, constants.flow.graph

    def calls_named(self, *names: str) -> Iterator[tuple[Origin, go.Call, LibraryMember]]:
        for func, summary, _ in self._graph.bodies_calling(names.__contains__):
            for call, target in summary.library_calls:
                if target.name in names:
                    yield Origin(call, func.source), call, target

    def literals(self, package: re.Pattern[str]) -> Iterator[tuple[Origin, go.Literal]]:
        """Yield each literal of a library's type, or of a container of one."""
        importers = {it for it in self._graph.sources() if any(package.match(path) for _, path in it.file.imports)}
        for func, _, _ in self._graph.bodies():
            if func.source not in importers:
                continue
            for literal in func.function.body.literals:
                type_ = innermost(self._statics.type_of(literal, func.source))
                if isinstance(type_, Named) and package.match(type_.package):
                    yield Origin(literal, func.source), literal

    def names(self, here: Origin, literal: go.Literal, *fields: str) -> tuple[str, ...]:
        """Return the strings in these fields. urfave/cli v1 writes several as one, with commas."""
        names: list[str] = []
        for field in fields:
            value = literal.field(field)
            for part in value.arguments if isinstance(value, go.Call) and field == "Sources" else filter(None, [value]):
                for text in self._constants.texts(here.at(part)):
                    names += filter(None, map(str.strip, (text or "").split(",")))
        return tuple(names)

    def text(self, here: Origin) -> str | None:
        texts = self._constants.texts(here)
        return texts[0] if len(texts) == 1 else None


def package_of(target: LibraryMember) -> str:
    return "" if isinstance(target.owner, Handle) else target.owner.package


def chain_of(expr: go.Expr) -> Iterator[tuple[str, go.Call]]:
    """Yield each method of `a.B().C()` with its call, the last first."""
    while isinstance(expr, go.Call) and isinstance(expr.callee, go.Select):
        yield expr.callee.name, expr
        expr = expr.callee.operand
