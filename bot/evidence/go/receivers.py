"""Which of an interface's implementations one call can reach.

The call graph lets every type that has the methods answer each call. Two controllers of one binary may have an adapter
each behind the same interface, and a method that only the first calls is then never run for the second.
"""

from bot.evidence.effects import RECEIVER
from bot.evidence.go import nodes as go
from bot.evidence.go.flow import Flow, Goal, Origin
from bot.evidence.go.packages import Named, SourceFile
from bot.evidence.go.statics import AbstractMethod, Type, TypeLiteral, argument, innermost

_DEPTH = 2  # of values that come from an interface's method themselves


class Receivers:
    def __init__(self, flow: Flow) -> None:
        self._flow, self._statics = flow, flow.statics
        self._goal = Goal(self._is_struct)

    def may_call(self, call: go.Call, source: SourceFile, function: go.Function, depth: int = 0) -> bool:
        """Return False only if the call's receiver was followed to its ends, and none has this method."""
        method = self._statics.target(call, source)
        if not isinstance(method, AbstractMethod) or depth > _DEPTH:
            return True
        if len(self._flow.graph.implementers.get(method, ())) < 2:
            return True
        for end in self._flow.origins(Origin(call, source).at(argument(call, RECEIVER)), self._goal):
            member = self._statics.member(innermost(self._statics.type_of(end.expr, end.source)), method.name)
            if isinstance(member, list) and all(func.function is not function for func in member):
                continue
            if all(self.may_call(by.call, by.source, entered, depth + 1) for entered, by in end.stack):
                return True
        return False

    def _is_struct(self, type_: Type) -> bool:
        shape = self._statics.underlying(type_)
        return isinstance(type_, Named) and isinstance(shape, TypeLiteral) and isinstance(shape.node, go.StructType)
