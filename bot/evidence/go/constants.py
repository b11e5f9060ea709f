"""Strings and struct fields whose values the source fixes. None in a result stands for one that it does not."""

from itertools import islice, product

from bot.evidence.go import nodes as go
from bot.evidence.go.flow import ANYTHING, Flow, Goal, Origin
from bot.evidence.go.libraries import RECEIVER, general
from bot.evidence.go.packages import Named
from bot.evidence.go.resources import Resources
from bot.evidence.go.statics import LibraryMember, argument

MOST = 64
_LONGEST = 512
_NESTING = 16
_ORDER = {
    "GroupVersionKind": ("Group", "Version", "Kind"),
    "GroupVersionResource": ("Group", "Version", "Resource"),
    "GroupVersion": ("Group", "Version"),
}


class Constants:
    def __init__(self, flow: Flow, resources: Resources) -> None:
        self.flow, self.statics, self.resources = flow, flow.statics, resources
        self._texts: dict[tuple[Origin, str], list[str | None]] = {}
        self._nesting = 0

    def texts(self, start: Origin, field: str = "") -> list[str | None]:
        """The strings that a value can be or hold, or that this field of it can."""
        key = start, field
        if key not in self._texts:
            self._texts[key] = [None]
            if self._nesting < _NESTING:
                self._nesting += 1
                origins = self.flow.origins(start)
                found = [text for end in origins for text in (self._field(end, field) if field else self._text(end))]
                self._texts[key] = list(dict.fromkeys(found))
                self._nesting -= 1
        return self._texts[key]

    def _text(self, end: Origin) -> list[str | None]:
        expr = end.expr
        if isinstance(expr, go.Text):
            return [expr.value]
        if isinstance(expr, go.Sum):
            choices = list(islice(product(*(self.texts(end.at(part)) for part in expr.parts)), MOST + 1))
            joined = [None if None in parts else "".join(map(str, parts)) for parts in choices]
            return joined if len(joined) <= MOST and all(len(it or "") <= _LONGEST for it in joined) else [None]
        symbol = self.statics.workspace.symbol(expr, end.source)
        if isinstance(symbol, Named):
            if symbol.name == "GroupName":
                return [self.resources.group_of(symbol.package)]
            return [symbol.name if not symbol.package else general().constants.get(str(symbol))]
        if isinstance(expr, go.Select) and symbol is None:
            is_outside = isinstance(
                self.statics.member(self.statics.type_of(expr.operand, end.source), expr.name), LibraryMember
            )
            return self.texts(end.at(expr.operand), expr.name) if is_outside else [None]
        if isinstance(expr, go.Call) and isinstance(expr.callee, go.Select) and expr.callee.name == "String":
            # Of a group and version, only the group matters.
            return [group and f"{group}/" for group in self.texts(end.at(expr.callee.operand), "Group")]
        return [None]

    def _field(self, end: Origin, field: str) -> list[str | None]:
        expr = end.expr
        whole = self.statics.type_of(expr, end.source)
        if isinstance(expr, go.Literal):
            value, order = expr.field(field), _ORDER.get(whole.name, ()) if isinstance(whole, Named) else ()
            if field in order[: len(expr.items)] and expr.items[0][0] is None:
                value = expr.items[order.index(field)][1]
            later = [None] if (whole, field) in self.flow.graph.writes else []
            # A field that is left out of any other struct may be filled by a decoder.
            return [*(self.texts(end.at(value)) if value else ["" if order and expr.items else None]), *later]
        symbol = self.statics.workspace.symbol(expr, end.source)
        if isinstance(symbol, Named) and symbol.name.endswith("GroupVersion") and field == "Group":
            return [self.resources.group_of(symbol.package)]
        if isinstance(expr, go.Call) and isinstance(target := self.statics.target(expr, end.source), LibraryMember):
            if target.name == f"With{field}":
                return self.texts(end.at(argument(expr, 0)))
            if target.is_method and target.name in ("WithKind", "WithResource", "WithVersion", "GroupVersion"):
                return self.texts(end.at(argument(expr, RECEIVER)), field)
            if target.name == "FromAPIVersionAndKind":
                given = self.texts(end.at(argument(expr, int(field == "Kind"))))
                return given if field == "Kind" else list(map(group_in, given))
        return [None]

    def pairs(self, start: Origin, field: str, goal: Goal = ANYTHING) -> list[tuple[str | None, str | None, bool]]:
        """Each group with its kind or resource, and whether the two surely belong together."""
        found = []
        for end in self.flow.origins(start, goal):
            groups, names = self._field(end, "Group"), self._field(end, field)
            exact = end.exact and len(groups) == 1
            found += [(group, name or None, exact) for group in groups for name in names]
        return found


def group_in(api_version: str | None) -> str | None:
    return api_version and api_version.rpartition("/")[0]
