"""Strings and struct fields whose values the source fixes. None in a result stands for one that it does not."""

import re
from collections.abc import Sequence
from itertools import islice, product

from bot.evidence.effects import RECEIVER
from bot.evidence.go import nodes as go
from bot.evidence.go.api_paths import HOLE, with_holes
from bot.evidence.go.flow import ANYTHING, Flow, Goal, Origin
from bot.evidence.go.libraries import general
from bot.evidence.go.packages import Named
from bot.evidence.go.resources import Resources
from bot.evidence.go.statics import LibraryMember, LibraryValue, argument

MOST = 64  # strings that one concatenation may give
_LONGEST = 512  # characters in each
_NESTING = 16
_SPRINTF = Named("fmt", "Sprintf")
_OF_THE_PACKAGE = ("GroupVersion", "GroupVersionKind", "GroupVersionResource", "GVK", "GVR")  # its variables' endings
# The fields of apimachinery's structs, for literals that give them by position.
_FIELD_ORDER = {
    "GroupVersionKind": ("Group", "Version", "Kind"),
    "GroupVersionResource": ("Group", "Version", "Resource"),
    "GroupVersion": ("Group", "Version"),
}


class Constants:
    """Constant propagation for one program, on top of its value flow."""

    def __init__(self, flow: Flow, resources: Resources) -> None:
        self.flow, self.statics, self.resources = flow, flow.statics, resources
        self._texts: dict[tuple[Origin, str], list[str | None]] = {}
        self._nesting = 0

    def texts(self, start: Origin, field: str = "") -> list[str | None]:
        """Return the strings that a value can be or hold, or that this field of it can."""
        key = start, field
        if key not in self._texts:
            self._texts[key] = [None]  # also what a cycle finds
            if self._nesting < _NESTING:
                self._nesting += 1
                found: list[str | None] = []
                for end in self.flow.origins(start):
                    found += self._field(end, field) if field else self._text(end)
                self._texts[key] = list(dict.fromkeys(found))
                self._nesting -= 1
        return self._texts[key]

    def _text(self, end: Origin) -> list[str | None]:
        """Return the strings that one origin can be."""
        expr = end.expr
        if isinstance(expr, go.Text):
            return [expr.value]
        if isinstance(expr, go.Sum):
            return self._concatenations(end, expr.parts)
        if isinstance(expr, go.Call):
            return self._text_of_result(end, expr)
        symbol = self.statics.workspace.symbol(expr, end.source)
        if isinstance(symbol, Named):
            if symbol.name == "GroupName":
                return [self.resources.group_of(symbol.package)]
            return [symbol.name if not symbol.package else general().constants.get(str(symbol))]
        if isinstance(expr, go.Select) and symbol is None:
            member = self.statics.member(self.statics.type_of(expr.operand, end.source), expr.name)
            return self.texts(end.at(expr.operand), expr.name) if isinstance(member, LibraryMember) else [None]
        return [None]

    def _text_of_result(self, end: Origin, call: go.Call) -> list[str | None]:
        if self.statics.workspace.symbol(call.callee, end.source) == _SPRINTF and (parts := _formatted(call)):
            return self._concatenations(end, parts)
        if isinstance(call.callee, go.Select) and call.callee.name == "String":
            # Of a group and version, only the group matters.
            return [group and f"{group}/" for group in self.texts(end.at(call.callee.operand), "Group")]
        return [None]

    def _concatenations(self, end: Origin, summands: Sequence[go.Expr]) -> list[str | None]:
        """Return each string that `a + b` can be. Past the limits, it is not known."""
        choices = [self.texts(end.at(part)) for part in summands]
        joined: list[str | None] = []
        for parts in islice(product(*choices), MOST + 1):
            joined.append(None if None in parts else "".join(map(str, parts)))
        if len(joined) > MOST or any(len(text or "") > _LONGEST for text in joined):
            return [None]
        return joined

    def paths(self, parts: Sequence[Origin], separator: str = "/") -> list[str]:
        """Return the strings that these values make when they are joined, with a hole for what is not known."""
        if self._nesting >= _NESTING or self.flow.steps <= 0:
            return [HOLE]
        self._nesting += 1
        choices = []
        for part in parts:
            self.flow.steps -= 1
            texts: list[str] = []
            for end in self.flow.origins(part):
                texts += self._with_holes(end)
            choices.append(dict.fromkeys(texts))
        self._nesting -= 1
        joined = [separator.join(choice) for choice in islice(product(*choices), MOST + 1)]
        return joined if len(joined) <= MOST and all(len(text) <= _LONGEST for text in joined) else [HOLE]

    def _with_holes(self, end: Origin) -> list[str]:
        expr = end.expr
        if isinstance(expr, go.Sum):
            return self.paths([end.at(part) for part in expr.parts], separator="")
        target = self.statics.target(expr, end.source) if isinstance(expr, go.Call) else None
        if isinstance(expr, go.Call) and isinstance(target, LibraryMember) and isinstance(target.owner, LibraryValue):
            name = f"{target.owner.package}.{target.name}"
            if name == "fmt.Sprintf":
                return [with_holes(text or HOLE) for text in self.texts(end.at(argument(expr, 0)))]
            if name == "path.Join":
                return self.paths([end.at(given) for given in expr.arguments])
        return [HOLE if text is None else text for text in self._text(end)]

    def _field(self, end: Origin, field: str) -> list[str | None]:
        """Return the strings that this field of one origin can be."""
        expr = end.expr
        if isinstance(expr, go.Literal):
            return self._field_of_literal(end, expr, field)
        symbol = self.statics.workspace.symbol(expr, end.source)
        if isinstance(symbol, Named) and symbol.name.endswith(_OF_THE_PACKAGE) and field == "Group":
            return [self.resources.group_of(symbol.package)]
        if isinstance(expr, go.Call):
            return self._field_of_result(end, expr, field)
        return [None]

    def _field_of_literal(self, end: Origin, literal: go.Literal, field: str) -> list[str | None]:
        struct = self.statics.type_of(literal, end.source)
        order = _FIELD_ORDER.get(struct.name, ()) if isinstance(struct, Named) else ()
        value = literal.field(field)
        if field in order[: len(literal.items)] and literal.items[0][0] is None:  # the items have no keys
            value = literal.items[order.index(field)][1]
        if value:
            texts = self.texts(end.at(value))
        elif order and literal.items:
            texts = [""]
        else:  # a field that is left out of any other struct may be filled by a decoder
            texts = [None]
        is_assigned_later = (struct, field) in self.flow.graph.writes
        return [*texts, None] if is_assigned_later else texts

    def _field_of_result(self, end: Origin, call: go.Call, field: str) -> list[str | None]:
        """Return a field of what one of apimachinery's builders gives, such as `version.WithKind("Job")`."""
        target = self.statics.target(call, end.source)
        if not isinstance(target, LibraryMember):
            return [None]
        if target.name == f"With{field}":
            return self.texts(end.at(argument(call, 0)))
        if target.is_method and target.name in ("WithKind", "WithResource", "WithVersion", "GroupVersion"):
            return self.texts(end.at(argument(call, RECEIVER)), field)
        if target.name == "ParseGroupVersion" and field == "Group":
            return [group_in(api_version) for api_version in self.texts(end.at(argument(call, 0)))]
        if target.name == "FromAPIVersionAndKind":
            if field == "Kind":
                return self.texts(end.at(argument(call, 1)))
            return [group_in(api_version) for api_version in self.texts(end.at(argument(call, 0)))]
        return [None]

    def pairs(self, start: Origin, field: str, goal: Goal = ANYTHING) -> list[tuple[str | None, str | None, bool]]:
        """Return each group with its kind or resource, and whether the two surely belong together."""
        found = []
        for end in self.flow.origins(start, goal):
            groups, names = self._field(end, "Group"), self._field(end, field)
            exact = end.exact and len(groups) == 1
            for group, name in product(groups, names):
                found.append((group, name or None, exact))
        return found


def _formatted(call: go.Call) -> list[go.Expr]:
    """Return the pieces that `fmt.Sprintf` joins. There are none unless its format is written out, with plain verbs."""
    template = argument(call, 0)
    if not isinstance(template, go.Text):
        return []
    between = re.split("%[sv]", template.value)
    if len(between) != len(call.arguments) or any("%" in text for text in between):
        return []
    pieces: list[go.Expr] = [go.Text(between[0])]
    for value, text in zip(call.arguments[1:], between[1:], strict=True):
        pieces += [value, go.Text(text)]
    return pieces


def group_in(api_version: str | None) -> str | None:
    """Return `apps` for `apps/v1`, and the empty core group for `v1`."""
    return api_version and api_version.rpartition("/")[0]
