"""Which resources a value can stand for."""

from collections.abc import Iterator

from bot.evidence.go import nodes as go
from bot.evidence.go.constants import Constants, group_in
from bot.evidence.go.flow import Goal, Origin
from bot.evidence.go.gates import Gates
from bot.evidence.go.packages import Named
from bot.evidence.go.resources import Resource
from bot.evidence.go.statics import LibraryMember, Type, argument, innermost

UNKNOWN = Resource()


class Objects:
    def __init__(self, constants: Constants, gates: Gates) -> None:
        self._gates = gates
        self.constants, self.flow, self.resources = constants, constants.flow, constants.resources
        self.statics = self.flow.statics
        self._goal = Goal(self._says_its_kind, ("gvk", "kind"))

    def _says_its_kind(self, whole: Type) -> bool:
        return self.resources.of_type(whole) is not None

    def of(self, start: Origin) -> list[Resource]:
        found = []
        for end in self.flow.origins(start, self._goal):
            gates = self._gates.of(end.expr, end.source)
            found += [it._replace(gates=gates) if it.name else it for it in self._at(end, start)]
        return merged(found)

    def is_typed(self, start: Origin) -> bool:
        """False where the object may be an `Unstructured`."""
        ends = self.flow.origins(start, self._goal)
        return all((whole := self._type(end)) and self._says_its_kind(whole) for end in ends)

    def is_unstructured(self, start: Origin) -> bool:
        whole = self._type(start)
        return isinstance(whole, Named) and whole.name.startswith("Unstructured")

    def _type(self, end: Origin) -> Type | None:
        return innermost(self.statics.type_of(end.expr, end.source))

    def _at(self, end: Origin, start: Origin) -> Iterator[Resource]:
        expr, whole = end.expr, self._type(end)
        target = self.statics.target(expr, end.source) if isinstance(expr, go.Call) else None
        sets = (
            {name: at for row in target.rows for name, at in row.sets.items()}
            if isinstance(target, LibraryMember)
            else {}
        )
        if whole and (typed := self.resources.of_type(whole)):
            yield typed._replace(exact=typed.exact and end.exact)
        elif isinstance(expr, go.Call) and "gvk" in sets:
            for group, kind, exact in self.constants.pairs(end.at(argument(expr, int(sets["gvk"]))), "Kind"):
                yield self._of_kind(group, kind, exact)
        elif isinstance(expr, go.Call) and "kind" in sets:
            versions = self.settings(start, "apiVersion")
            groups = [group_in(text) for version in versions for text in self._texts(version)]
            yield from self._crossed(groups, self.constants.texts(end.at(argument(expr, int(sets["kind"])))), end)
        elif isinstance(expr, go.Literal):
            yield from self._described(end, expr)
        else:
            yield UNKNOWN

    def _described(self, end: Origin, literal: go.Literal) -> Iterator[Resource]:
        """An `Unstructured` or `PartialObjectMetadata` whose literal names its kind, or holds a converted object."""
        for holder, version, kind in (("Object", "apiVersion", "kind"), ("TypeMeta", "APIVersion", "Kind")):
            if isinstance(inner := literal.field(holder), go.Literal):
                groups = list(map(group_in, self.constants.texts(end.at(inner.field(version)))))
                yield from self._crossed(groups, self.constants.texts(end.at(inner.field(kind))), end)
                return
        content = literal.field("Object")
        ends = self.flow.origins(end.at(content), self._goal) if content else [end]
        for whole in map(self._type, ends):
            typed = self.resources.of_type(whole) if whole else None
            yield typed._replace(exact=typed.exact and end.exact and len(ends) == 1) if typed else UNKNOWN

    def _crossed(self, groups: list[str | None], kinds: list[str | None], end: Origin) -> Iterator[Resource]:
        return (self._of_kind(group, kind, end.exact and len(groups) == 1) for group in groups for kind in kinds)

    def _of_kind(self, group: str | None, kind: str | None, exact: bool) -> Resource:
        if not kind:
            return Resource(group or None)
        found = self.resources.of_kind(group, kind.removesuffix("List"))
        return found._replace(exact=found.exact and exact)

    def _texts(self, setting: Origin | str | None) -> list[str | None]:
        return self.constants.texts(setting) if isinstance(setting, Origin) else [setting]

    def settings(self, start: Origin, name: str) -> list[Origin | str | None]:
        """What the library calls that made a value set this to: an argument or a word. None where none did."""
        found: list[Origin | str | None] = []
        for end in self.flow.origins(start, Goal(sets=(name,))):
            call = end.expr.call if isinstance(end.expr, go.Result) else end.expr
            target = self.statics.target(call, end.source) if isinstance(call, go.Call) else None
            values = (
                [row.sets[name] for row in target.rows if name in row.sets] if isinstance(target, LibraryMember) else []
            )
            if values and isinstance(call, go.Call):
                found.append(values[0] if isinstance(values[0], str) else end.at(argument(call, values[0])))
            else:
                found.append(None)
        return found

    def words(self, start: Origin, name: str) -> list[str | None]:
        return list(dict.fromkeys(text for setting in self.settings(start, name) for text in self._texts(setting)))

    def of_gvr(self, start: Origin | str | None) -> list[Resource]:
        pairs = self.constants.pairs(start, "Resource") if isinstance(start, Origin) else [(None, None, False)]
        return [Resource(group if name else group or None, name, exact) for group, name, exact in pairs]


def merged(resources: list[Resource]) -> list[Resource]:
    """Each once, and exact if any way to it is."""
    exact = {resource for resource in resources if resource.exact}
    return list(dict.fromkeys(it._replace(exact=True) if it._replace(exact=True) in exact else it for it in resources))
