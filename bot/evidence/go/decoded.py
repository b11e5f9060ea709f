"""The structs that a library may fill. A decoder needs no tags for that, and leaves no write in the source."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from bot.evidence.go import nodes as go
from bot.evidence.go.generated import Handle
from bot.evidence.go.lookups import package_of
from bot.evidence.go.reach import CallGraph
from bot.evidence.go.statics import Field, LibraryMember, Type, TypeLiteral, innermost


class Decoded:
    def __init__(self, graph: CallGraph) -> None:
        self._graph, self._statics = graph, graph.statics

    def is_from_file(self, field: Field) -> bool:
        """Return whether a field is a setting of a configuration file. What the source gives it is only a default."""
        return field.struct in self._from_files

    def is_written_out(self, field: Field) -> bool:
        """Return whether the code gives a field its value: itself, or by leaving it out of a plain struct's literal."""
        struct, writes = field.struct, self._graph.writes
        if (struct.identity, field.name) in writes:
            return True
        if struct.tagged or field.name in writes:
            return False
        written = chain.from_iterable(writes.get((struct.identity, name), ()) for name in struct.fields)
        return any(not write.is_assignment for write in written) and struct not in self._given_to_libraries

    @cached_property
    def _given_to_libraries(self) -> set[go.Expr]:
        given: list[Type | None] = []
        for _, summary, _ in self._graph.bodies():
            given += summary.structs_given
        return self._structs_in(given)

    @cached_property
    def _from_files(self) -> set[go.Expr]:
        """Return the structs that are decoded by a function which reads a file, and the kinds of such files."""
        given: list[Type | None] = []
        for func, summary, _ in self._graph.bodies_calling(_decodes):
            if not any(_reads_file(target) for _, target in summary.library_calls):
                continue
            for call, target in summary.library_calls:
                if _decodes(target.name) and not isinstance(target.owner, Handle):
                    given += [self._statics.type_of(argument, func.source) for argument in call.arguments]
        return self._structs_in([*given, *self._configuration_kinds()])

    def _configuration_kinds(self) -> Iterator[Type]:
        """Yield the types that have a kind and no metadata. No API serves those: they are written in files."""
        for name in self._graph.types:
            shape = self._statics.underlying(name)
            if isinstance(shape, TypeLiteral) and isinstance(shape.node, go.StructType):
                fields = shape.node.fields
                if "TypeMeta" in shape.node.embedded and fields.keys().isdisjoint(("ObjectMeta", "ListMeta", "Items")):
                    yield name

    def _structs_in(self, types: list[Type | None]) -> set[go.Expr]:
        found: set[go.Expr] = set()
        for type_ in types:
            shape = self._statics.underlying(innermost(type_))
            if isinstance(shape, TypeLiteral) and isinstance(shape.node, go.StructType) and shape.node not in found:
                found.add(shape.node)
                types += [self._statics.type_of(written, shape.source) for written in shape.node.fields.values()]
        return found


def _decodes(name: str) -> bool:
    return name.startswith(("Unmarshal", "Decode"))


def _reads_file(target: LibraryMember) -> bool:
    package = package_of(target)
    is_opened = package in ("os", "io/ioutil") and target.name in ("ReadFile", "Open")
    return is_opened or package == "github.com/spf13/viper"
