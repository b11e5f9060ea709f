"""What decides a test of an error. Most are data, but one may tell of the cluster, a file or a flag's text."""

from collections.abc import Callable
from functools import cache
from typing import Protocol

from bot.evidence.go import nodes as go
from bot.evidence.go import texts
from bot.evidence.go.branches import is_refusal_test
from bot.evidence.go.flow import Origin
from bot.evidence.go.lookups import package_of
from bot.evidence.go.packages import Func, Named, SourceFile
from bot.evidence.go.sources import ClusterValues, call_behind
from bot.evidence.go.statics import LibraryMember, Statics, argument
from bot.model.gates import (
    DATA,
    SOME_CLUSTERS,
    Deciders,
    Open,
    Operation,
    Value,
)

ERROR = Named("", "error")


class Tracer(Protocol):
    deciders: Deciders

    def value(self, here: Origin) -> Value: ...
    def unknown(self, source: SourceFile, span: go.Span) -> Open: ...


class ErrorTests:
    """`around` gives the declared function that holds an offset."""

    def __init__(
        self, statics: Statics, cluster: ClusterValues, tracer: Tracer, around: Callable[[SourceFile, int], Func]
    ) -> None:
        self._statics, self._cluster, self._tracer, self._around = statics, cluster, tracer, around
        self.is_about_cluster = cache(self._find_is_about_cluster)

    def outcome(self, tested: Origin, offset: int) -> Value | None:
        """Return the outcome of a test of an error. None if the value is not known to be one."""
        type_ = self._statics.type_of(tested.expr, tested.source)
        if type_ == ERROR and (passed := _passed_for(tested)):  # to a helper such as `isAbsent(err)`
            return self.outcome(*passed) or DATA
        call = call_behind(tested, offset)
        target = self._statics.target(call, tested.source) if call else None
        if type_ != ERROR and (call is None or isinstance(target, list | Named) or isinstance(type_, Named)):
            return None
        if call is None:
            return DATA
        if self.is_about_cluster(call, tested.source):
            return SOME_CLUSTERS
        if not isinstance(target, LibraryMember):
            return DATA
        if package_of(target) == "os":  # such as whether a file is mounted
            return self._tracer.unknown(tested.source, call.span)
        parses = texts.PARSES.get(f"{package_of(target)}.{target.name}")
        if parses and self._tracer.deciders.is_told(text := self._tracer.value(tested.at(argument(call, 0)))):
            return Operation(parses, [text])
        return DATA

    def is_test(self, here: Origin) -> bool:
        """Return whether a test asks about nothing but errors."""
        test = here.expr
        if isinstance(test, go.Not):
            return self.is_test(here.at(test.operand))
        if isinstance(test, go.Logic):
            return all(self.is_test(here.at(part)) for part in test.parts)
        if isinstance(test, go.Comparison):
            return go.is_nil(test.right) and self.outcome(here.at(test.left), test.start) is not None
        target = self._statics.target(test, here.source) if isinstance(test, go.Call) else None
        return isinstance(target, LibraryMember) and package_of(target).endswith("errors")

    def _find_is_about_cluster(self, call: go.Call, source: SourceFile) -> bool:
        refusals = self._cluster.refusals(self._around(source, call.span.start))
        return call.span in refusals or self._cluster.asks_cluster(call, source)


def is_another_error(tests: list[go.Expr]) -> bool:
    """Return whether these tests together ask for an error that is no refusal, which any cluster may give."""
    parts: list[go.Expr] = []
    for test in tests:
        parts += test.parts if isinstance(test, go.Logic) and test.operator == "&&" else [test]
    failed = [it.left for it in parts if isinstance(it, go.Comparison) and it.operator == "!=" and go.is_nil(it.right)]
    for part in parts:
        denied = part.operand if isinstance(part, go.Not) else None
        if isinstance(denied, go.Call) and is_refusal_test(denied) and denied.arguments[0] in failed:
            return True
    return False


def _passed_for(parameter: Origin) -> tuple[Origin, int] | None:
    """Return the argument that a parameter has in the call that is being traced, and that call's offset."""
    expr, file = parameter.expr, parameter.source.file
    variable = file.variables[expr.index] if isinstance(expr, go.Local) else None
    if variable is None or variable.function is None or variable.values or not parameter.stack:
        return None
    function, (call, source, _) = parameter.stack[-1]
    given = argument(call, variable.position) if function is file.functions[variable.function] else None
    return (Origin(given, source, True, parameter.stack[:-1]), call.span.start) if given else None
