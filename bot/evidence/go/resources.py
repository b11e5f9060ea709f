"""From a Go type, or the words of a generated client, to an API group and resource."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from bot.evidence.go import nodes as go
from bot.evidence.go.generated import VERSION, plural
from bot.evidence.go.libraries import general
from bot.evidence.go.packages import Global, Named, Package, SourceFile
from bot.evidence.go.statics import Statics, Type, TypeLiteral
from bot.model.kinds import Kind, builtin_kinds

_BUILTIN = re.compile(rf"k8s\.io/(?:api|client-go/applyconfigurations|kubernetes/pkg/apis)/(\w+)(?:/{VERSION})?")
_VERSIONED = re.compile(rf"(?:.*/)?([\w.-]+)/{VERSION}")
_METADATA = "k8s.io/apimachinery/pkg/apis/meta/v1"


class Resource(NamedTuple):
    """A part that is None is not known. Unless it is `exact`, a request for it is never reported as missing."""

    group: str | None = None
    name: str | None = None
    exact: bool = True
    custom: bool = False  # only known not to be built in
    gates: frozenset[str] = frozenset()  # behind which the object is made


class Resources:
    def __init__(self, statics: Statics, kinds: Sequence[Kind]) -> None:
        self.statics = statics
        self._by_kind = {(kind.group, kind.kind): kind for kind in kinds}
        self._by_word: dict[str, list[Kind]] = {}
        for kind in kinds:
            self._learn(kind)
        self._builtin = sorted({kind.group for kind in builtin_kinds()})
        self.group_of = cache(self._group_of)
        self.of_type = cache(self._of_type)
        self._learnt: set[Package] = set()

    def _learn(self, kind: Kind) -> None:
        for word in {kind.resource, plural(kind.kind)}:
            self._by_word.setdefault(word, []).append(kind)

    def learn(self, packages: Sequence[Package]) -> None:
        """Adds the kinds that these packages declare."""
        for package in (package for package in packages if package not in self._learnt):
            self._learnt.add(package)
            for name in package.types if re.search(rf"/{VERSION}$", package.path) else ():
                found = self.of_type(Named(package.path, name))
                if found and found.group and found.name and (found.group, name) not in self._by_kind:
                    self._learn(Kind(found.group, name, found.name, True))

    def _group_of(self, path: str) -> str | None:
        if found := _BUILTIN.fullmatch(path):
            return self._builtin_group(found[1])
        if package := self.statics.workspace.package(path):
            return next((group for source in package.sources for group in self._declared_groups(source)), None)
        word = found[1] if (found := _VERSIONED.fullmatch(path)) else ""
        prefix = max(
            (prefix for prefix in general().groups if f"{path}/".startswith(f"{prefix}/")), key=len, default=""
        )
        return general().groups[prefix].replace("*", word) if prefix and word else None

    def _builtin_group(self, word: str) -> str | None:
        return next((group for group in self._builtin if _is_word_for(word, group)), None)

    def _declared_groups(self, source: SourceFile) -> Iterator[str]:
        for literal in source.file.functions[0].body.literals if source.file.functions else ():
            whole = self.statics.type_of(literal, source)
            is_version = isinstance(whole, Named) and whole.name == "GroupVersion"
            if is_version and (group := self._constant(literal.field("Group"), source)):
                yield group
        if source.file.group is not None:
            yield source.file.group

    def _constant(self, expr: go.Expr | None, source: SourceFile) -> str | None:
        for _ in range(8):
            symbol = self.statics.workspace.symbol(expr, source) if expr else None
            if isinstance(symbol, Global):
                expr, source = symbol.variable.initial, symbol.source
        return expr.value if isinstance(expr, go.Text) else None

    def _of_type(self, whole: Type) -> Resource | None:
        """None for a type that does not say what its values are, such as an interface or `Unstructured`."""
        if not isinstance(whole, Named) or whole.package == _METADATA:
            return None
        kind, group = whole.name.removesuffix("ApplyConfiguration"), self.group_of(whole.package)
        if self.statics.declaration(whole):
            if not self._is_object(whole):
                return None
            kind = kind.removesuffix("List") if self._has_items(whole) else kind
        elif not _VERSIONED.fullmatch(whole.package):
            return None
        elif (group, kind) not in self._by_kind:
            kind = kind.removesuffix("List")
        declared = self.statics.declaration(Named(whole.package, kind))
        if group is None and declared:
            namesakes = {known.group for known in self._by_word.get(plural(kind), ())} - set(self._builtin)
            group = namesakes.pop() if len(namesakes) == 1 else None
        return self.of_kind(group, kind, declared[0].plural if declared else None, custom=True)

    def _is_object(self, whole: Named) -> bool:
        """A wrapper that embeds an object is not one: its values decide."""
        direct = [part for part, through in self.statics.embedded(whole) if len(through) == 1]
        return Named(_METADATA, "TypeMeta") in direct

    def _has_items(self, whole: Named) -> bool:
        shape = self.statics.underlying(whole)
        return isinstance(shape, TypeLiteral) and isinstance(shape.node, go.StructType) and "Items" in shape.node.fields

    def of_kind(self, group: str | None, kind: str, marked: str | None = None, custom: bool = False) -> Resource:
        if group is not None and (known := self._by_kind.get((group, kind))):
            return Resource(group, known.resource)
        if group in self._builtin:
            return Resource(group)
        guess = general().plurals.get(plural(kind), plural(kind))
        if group is None:
            return Resource(None, marked or guess, False, custom)
        # A plural that is only guessed is rarely wrong unless the kind ends in s.
        return Resource(group, marked or guess, exact=bool(marked) or not kind.endswith("s"))

    def of_client(self, word: str, resource: str) -> Resource:
        """As for `AppsV1().Deployments()`, whose word is `apps`."""
        named = self._by_word.get(resource, [])
        fitting = [kind for kind in named if _is_word_for(word, kind.group)]
        fitting = fitting or [kind for kind in named if kind.group not in self._builtin]
        if len({kind.group for kind in fitting}) == 1:
            return Resource(fitting[0].group, fitting[0].resource, _is_word_for(word, fitting[0].group))
        return Resource(None, general().plurals.get(resource, resource), False, self._builtin_group(word) is None)

    def of_word(self, word: str, resource: str) -> Resource:
        """As `of_client`, for a resource that is spelt out and a word that may be empty."""
        named = self._by_word.get(resource, [])
        if not word and len(named) == 1:
            return Resource(named[0].group, resource, False)
        return self.of_client(word, resource) if word else Resource(None, resource, False)


def _is_word_for(word: str, group: str) -> bool:
    if word == "internal" or word == "apiserverinternal":
        return group.startswith("internal.")
    squashed = re.sub(r"[.-]", "", word)
    return squashed in (re.sub("-", "", group.partition(".")[0]) or "core", re.sub(r"[.-]", "", group))
