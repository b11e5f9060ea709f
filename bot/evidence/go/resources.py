"""From a Go type, or the words of a generated client, to an API group and resource."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from bot.evidence.go import nodes as go
from bot.evidence.go.api_packages import ApiPackages, fitting_group, irregular_plural
from bot.evidence.go.generated import VERSION, Handle
from bot.evidence.go.packages import Global, Named, Package, SourceFile
from bot.evidence.go.statics import Statics, Type, TypeLiteral
from bot.model.gates import FALSE, TRUE, Value
from bot.model.kinds import Kind, builtin_kinds, default_plural

_BUILTIN = re.compile(rf"k8s\.io/(?:api|client-go/applyconfigurations|kubernetes/pkg/apis)/(\w+)(?:/{VERSION})?")
_VERSIONED = re.compile(rf"(?:.*/)?([\w.-]+)/{VERSION}")
_METADATA = "k8s.io/apimachinery/pkg/apis/meta/v1"


class Resource(NamedTuple):
    """A part that is None is not known. Unless it is `exact`, a request for it is never reported as missing."""

    group: str | None = None
    name: str | None = None
    exact: bool = True
    custom: bool = False  # only known not to be built in
    gate: Value = TRUE  # behind which the object is made
    elsewhere: Value = FALSE  # as in `Need`


def below(resource: Resource, subresource: str | None) -> Resource:
    """Return a subresource of it. One that is not known is `*`."""
    if subresource is None:
        subresource = "*"
    return resource._replace(name=f"{resource.name or '*'}/{subresource}") if subresource else resource


class Resources:
    """The kinds that one module knows. `group_of` and `of_type` are the cached forms of `_group_of` and `_of_type`."""

    def __init__(self, statics: Statics, kinds: Sequence[Kind], claimed: Mapping[str, Collection[str]]) -> None:
        """`claimed` holds the custom groups that markers give each resource."""
        self.statics, self._claimed = statics, claimed
        self._foreign = ApiPackages(statics.workspace.tree)
        self._own: set[tuple[str, str]] = set()  # each group and resource that the repository has a type for
        self._by_kind = {(kind.group, kind.kind): kind for kind in kinds}
        self._by_word: dict[str, list[Kind]] = {}
        for kind in kinds:
            self._learn(kind)
        self._builtin = sorted({kind.group for kind in builtin_kinds()})
        self.group_of = cache(self._group_of)
        self.of_type = cache(self._of_type)
        self._learnt: set[Package] = set()

    def _learn(self, kind: Kind) -> None:
        for word in {kind.resource, default_plural(kind.kind)}:
            self._by_word.setdefault(word, []).append(kind)

    def learn(self, packages: Sequence[Package]) -> None:
        """Add the kinds that these packages declare."""
        for package in packages:
            if package in self._learnt or not re.search(rf"/{VERSION}$", package.path):
                continue
            self._learnt.add(package)
            for name in package.types:
                found = self.of_type(Named(package.path, name))
                if not (found and found.group and found.name):
                    continue
                self._own.add((found.group, found.name))
                if (found.group, name) not in self._by_kind:
                    self._learn(Kind(found.group, name, found.name, True))

    def _group_of(self, path: str) -> str | None:
        """Return the API group of the types in the package at this import path, if it is known."""
        if found := _BUILTIN.fullmatch(path):
            return self._builtin_group(found[1])
        if package := self.statics.workspace.package(path):
            return next(self._declared_groups(package), None)
        return self._foreign.group_of(path)

    def _builtin_group(self, word: str) -> str | None:
        return next((group for group in self._builtin if _is_word_for(word, group)), None)

    def _declared_groups(self, package: Package) -> Iterator[str]:
        """Yield the groups that a package names, in a `GroupVersion` variable or in a marker."""
        for source in package.sources:
            literals = source.file.functions[0].body.literals if source.file.functions else []
            for literal in literals:
                type_ = self.statics.type_of(literal, source)
                is_version = isinstance(type_, Named) and type_.name == "GroupVersion"
                if is_version and (group := self._constant(literal.field("Group"), source)):
                    yield group
            if source.file.group is not None:
                yield source.file.group

    def _constant(self, expr: go.Expr | None, source: SourceFile) -> str | None:
        """Return the string that an expression is, through a short chain of packages' constants."""
        for _ in range(8):
            symbol = self.statics.workspace.symbol(expr, source) if expr else None
            if isinstance(symbol, Global):
                expr, source = symbol.variable.initial, symbol.source
        return expr.value if isinstance(expr, go.Text) else None

    def _of_type(self, type_: Type) -> Resource | None:
        """Return a type's resource. None if it does not say what its values are, as an interface or `Unstructured`."""
        if not isinstance(type_, Named) or type_.package == _METADATA:
            return None
        kind, group = type_.name.removesuffix("ApplyConfiguration"), self.group_of(type_.package)
        if self.statics.declaration(type_):
            if not self._is_object(type_):
                return None
            kind = kind.removesuffix("List") if self._has_items(type_) else kind
        elif not _VERSIONED.fullmatch(type_.package):
            return None
        elif (group, kind) not in self._by_kind:
            kind = kind.removesuffix("List")
        declared = self.statics.declaration(Named(type_.package, kind))
        if not declared:
            return self._of_foreign_type(type_.package, group, kind)
        if group is None:
            namesakes = {known.group for known in self._by_word.get(default_plural(kind), ())} - set(self._builtin)
            group = namesakes.pop() if len(namesakes) == 1 else None
        return self.of_kind(group, kind, declared[0].plural, custom=True)

    def _of_foreign_type(self, path: str, group: str | None, kind: str) -> Resource:
        """Return the resource of a type from another module, whose group may have to be found among its namesakes."""
        if group in self._builtin and kind and (group, kind) not in self._by_kind:
            return Resource(group, default_plural(kind), exact=False)  # of a Kubernetes that is newer than the table
        marked = self._foreign.marked_plurals(path).get(kind)
        if group is None:
            group = self._namesake_group(path, marked or default_plural(kind))
        if group and not marked and group in self._claimed.get(kind.lower(), ()) and kind.endswith("s"):
            marked = kind.lower()
        return self.of_kind(group, kind, marked, custom=True)

    def _namesake_group(self, path: str, resource: str) -> str | None:
        """Return the group in which the repository's CRDs or markers have this resource of another module."""
        defined = {kind.group for kind in self._by_word.get(resource, ())} - set(self._builtin)
        defined -= {group for group, name in self._own if name == resource}
        claimed = set(self._claimed.get(resource, ())) - {group for group, _ in self._own}
        if fitting := fitting_group(path, defined | claimed):
            return fitting
        return next(iter(defined)) if len(defined) == 1 and claimed <= defined else None

    def _is_object(self, type_: Named) -> bool:
        """Return whether a type embeds `TypeMeta` itself. A wrapper around an object does not: its values decide."""
        direct = [part for part, through in self.statics.embedded(type_) if len(through) == 1]
        return Named(_METADATA, "TypeMeta") in direct

    def _has_items(self, type_: Named) -> bool:
        shape = self.statics.underlying(type_)
        return isinstance(shape, TypeLiteral) and isinstance(shape.node, go.StructType) and "Items" in shape.node.fields

    def is_served(self, resource: Resource) -> bool:
        """Return whether Kubernetes, a CRD or the repository's own API is known to have this resource."""
        return any(kind.group == resource.group for kind in self._by_word.get(resource.name or "", ()))

    def of_kind(self, group: str | None, kind: str, marked: str | None = None, custom: bool = False) -> Resource:
        """Return the resource of a kind. `marked` is the plural that a marker on its type gives."""
        if group is not None and (known := self._by_kind.get((group, kind))):
            return Resource(group, known.resource)
        if group in self._builtin:
            return Resource(group)
        guess = irregular_plural(default_plural(kind))
        if group is None:
            return Resource(None, marked or guess, False, custom)
        # A plural that is only guessed is rarely wrong unless the kind ends in s.
        return Resource(group, marked or guess, exact=bool(marked) or not kind.endswith("s"))

    def of_client(self, client: Handle) -> Resource:
        """Return the resource of a generated client such as `AppsV1().Deployments()`, whose word is `apps`."""
        word, resource = client.group, client.resource
        named = self._by_word.get(resource, [])
        if group := self._group_of_foreign_client(client):
            known = [kind.resource for kind in named if kind.group == group]
            return Resource(group, known[0] if known else irregular_plural(resource))
        fitting = [kind for kind in named if _is_word_for(word, kind.group)]
        fitting = fitting or [kind for kind in named if kind.group not in self._builtin]
        if len({kind.group for kind in fitting}) == 1:
            return Resource(fitting[0].group, fitting[0].resource, _is_word_for(word, fitting[0].group))
        return Resource(None, irregular_plural(resource), False, self._builtin_group(word) is None)

    def _group_of_foreign_client(self, client: Handle) -> str | None:
        """Return the group that a client of another project means by its word: one of that project's, or a marker's."""
        if not client.package or client.package.startswith("k8s.io/client-go/"):
            return None
        groups = self._foreign.groups_of_client(client.package, client.group)
        fitting = [group for group in groups if _is_word_for(client.group, group)]
        if client.group in ("api", "apis"):  # the folder of a project's main group, as the Gateway API has it
            fitting = list(groups)
        if len(fitting) == 1:
            return fitting[0]
        return fitting_group(f"{client.package}/{client.group}/v1", self._claimed.get(client.resource, ()))

    def of_word(self, word: str, resource: str) -> Resource:
        """Return the same as `of_client`, for a resource that is spelt out and a word that may be empty."""
        named = self._by_word.get(resource, [])
        if not word and len(named) == 1:
            return Resource(named[0].group, resource, False)
        return self.of_client(Handle("typed", word, resource)) if word else Resource(None, resource, False)


def _is_word_for(word: str, group: str) -> bool:
    """Return whether generated code may call a group by this word, as `rbac` for `rbac.authorization.k8s.io`."""
    if word == "internal" or word == "apiserverinternal":
        return group.startswith("internal.")
    squashed = re.sub(r"[.-]", "", word)
    return squashed in (re.sub("-", "", group.partition(".")[0]) or "core", re.sub(r"[.-]", "", group))
