"""The steps that touch every object: namespace, prefix and suffix, labels and annotations, images."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from bot.inputs.kustomize.nodes import Fields, Node, Word, text, updated, word, words
from bot.inputs.kustomize.resources import Resource
from bot.inputs.kustomize.selectors import matches
from bot.inputs.kustomize.state import FieldSpec, State, field_spec
from bot.inputs.yaml.documents import BINDINGS
from bot.model.rbac import Place

NAME = field_spec("metadata/name")
_NAMESPACE = field_spec("metadata/namespace", create=True)
_NEVER_RENAMED = ("CustomResourceDefinition", "APIService", "Namespace")
_WITH_A_TEMPLATE = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job")
_POD_SPECS = (("spec",), ("spec", "template", "spec"), ("spec", "jobTemplate", "spec", "template", "spec"))
_IMAGE = re.compile(r"(?P<name>(?:[^/]+/)?[^:@]*)(?::(?P<tag>[^@]*))?(?:@(?P<digest>.*))?", re.DOTALL)


def change_fields(resource: Resource, specs: Iterable[FieldSpec], change: Callable[[Node], Node]) -> Resource:
    """Return the object with `change` applied to each of its fields that the specs name."""
    document: Node = resource.document
    for spec in specs:
        if spec.fits(resource.id):
            document = updated(document, spec.path, change, resource.document.place if spec.create else None)
    return resource.edited(document)


@dataclass(frozen=True)
class Namespace:
    name: Word
    specs: Sequence[FieldSpec] | None = None  # None for kustomize's own, with those that were configured
    unset_only: bool = False
    subjects: str = "defaultOnly"  # Other subjects follow their account, if the build has it.

    def apply(self, state: State) -> None:
        specs = self.specs
        if specs is None:
            specs = [field_spec("metadata/name", "Namespace"), *state.configured("namespace")]
        state.change_each(lambda resource: self._moved(resource, specs), 1 + len(specs))

    def _moved(self, resource: Resource, specs: Sequence[FieldSpec]) -> Resource:
        is_binding = resource.id.kind in BINDINGS
        own_fields = [_NAMESPACE.path, *([("subjects", "namespace"), ("subjects",)] if is_binding else [])]
        specs = [spec for spec in specs if spec.path not in own_fields]
        if resource.id.namespace:
            specs.append(_NAMESPACE)
        resource = change_fields(resource.remembered(), specs, self._set)
        return change_fields(resource, [field_spec("subjects")], self._subjects) if is_binding else resource

    def _set(self, old: Node) -> Node:
        if isinstance(old, Fields | list) or (old and self.unset_only):
            return old
        return Word(self.name, self.name.place, old.written if old else None)

    def _subjects(self, subjects: Node) -> Node:
        if not isinstance(subjects, list) or self.subjects == "none":
            return subjects
        key, wanted = ("kind", "ServiceAccount") if self.subjects == "allServiceAccounts" else ("name", "default")
        return [
            updated(subject, ["namespace"], self._set, self.name.place) if text(subject, key) == wanted else subject
            for subject in subjects
        ]


@dataclass(frozen=True)
class Affix:
    prefix: str = ""
    suffix: str = ""
    specs: Sequence[FieldSpec] | None = None

    def apply(self, state: State) -> None:
        specs = self.specs
        if specs is None:
            specs = list(dict.fromkeys([NAME, *state.configured("namePrefix" if self.prefix else "nameSuffix")]))
        cost = len(specs) + len(self.prefix + self.suffix) // 64
        state.change_each(lambda resource: self._renamed(resource, specs), cost)

    def _renamed(self, resource: Resource, specs: Sequence[FieldSpec]) -> Resource:
        if resource.original.kind in _NEVER_RENAMED:
            return resource
        specs = [spec for spec in specs if spec.fits(resource.original)]
        if any(spec.path == NAME.path for spec in specs):
            prefixes = (*resource.prefixes, self.prefix) if self.prefix else resource.prefixes
            suffixes = (*resource.suffixes, self.suffix) if self.suffix else resource.suffixes
            resource = replace(resource.remembered(), prefixes=prefixes, suffixes=suffixes)
        return change_fields(resource, specs, self._add)

    def _add(self, name: Node) -> Node:
        return name.renamed(self.prefix + name + self.suffix) if isinstance(name, Word) else name


@dataclass(frozen=True)
class Metadata:
    """Adds labels or annotations. A label can aggregate a role, and both can be what a later patch selects."""

    pairs: Fields
    specs: Sequence[FieldSpec]
    configured: str = ""  # the key under which `configurations` add more specs

    def apply(self, state: State) -> None:
        specs = [*self.specs, *state.configured(self.configured)]
        state.change_each(lambda resource: change_fields(resource, specs, self._add), 1 + len(self.pairs) // 8)

    def _add(self, old: Node) -> Node:
        kept = old.items() if isinstance(old, Fields) else ()
        return Fields(self.pairs.place, [*kept, *self.pairs.items()])


def metadata_specs(field: str, templates: bool, selectors: bool = False) -> list[FieldSpec]:
    """Return where `labels` or `annotations` go, as far as objects that bear on access have them."""
    specs = [field_spec(f"metadata/{field}", create=True)]
    if templates:
        specs += [field_spec(f"spec/template/metadata/{field}", kind, create=True) for kind in _WITH_A_TEMPLATE]
        specs.append(field_spec(f"spec/jobTemplate/spec/template/metadata/{field}", "CronJob", create=True))
    if selectors:
        specs += [field_spec("spec/selector/matchLabels", kind, create=True) for kind in _WITH_A_TEMPLATE[:4]]
    return specs


@dataclass(frozen=True)
class Image:
    entry: Fields

    def apply(self, state: State) -> None:
        specs = []
        for pod in _POD_SPECS:
            specs += [FieldSpec((*pod, key, "image")) for key in ("containers", "initContainers")]
        state.change_each(lambda one: change_fields(one, specs, self._changed) if one.is_workload else one)

    def _changed(self, image: Node) -> Node:
        parts = _IMAGE.fullmatch(image) if isinstance(image, Word) else None
        pattern = word(self.entry, "name")
        if not (isinstance(image, Word) and parts and pattern):
            return image
        if not any(matches(pattern, form) for form in (parts["name"], image.partition("@")[0], image)):
            return image
        tag, digest = text(self.entry, "newTag"), text(self.entry, "digest")
        if not tag and not digest:
            suffix = text(self.entry, "tagSuffix")
            tag, digest = (parts["tag"] or "") + suffix, "" if suffix else parts["digest"] or ""
        name = text(self.entry, "newName") or parts["name"]
        return image.renamed(name + (tag and f":{tag}") + (digest and f"@{digest}"))


@dataclass(frozen=True)
class Generator:
    """Makes a ConfigMap or a Secret. A role can name one, and a replacement can read it."""

    kind: str
    entry: Fields
    hashed: bool
    env_files: Sequence[str] = ()

    def apply(self, state: State) -> None:
        place = self.entry.place
        metadata = Fields(place, [(key, self.entry.get(key)) for key in ("name", "namespace")])
        head: list[tuple[str, Node]] = [("apiVersion", Word("v1", place)), ("kind", Word(self.kind, place))]
        data = self._data(state)
        made = replace(Resource.of(Fields(place, [*head, ("metadata", metadata), ("data", data)])), hashed=self.hashed)
        behavior = text(self.entry, "behavior")
        if behavior not in ("merge", "replace") or not any(made.id in one.ids for one in state.resources):
            state.budget.spend(len(state.resources))
            state.resources.append(made)
            return

        def change(resource: Resource) -> Resource:
            if made.id not in resource.ids:
                return resource
            old = resource.document.get("data")
            kept = old.items() if isinstance(old, Fields) and behavior == "merge" else ()
            document = resource.document.with_field("data", Fields(place, [*kept, *data.items()]))
            return replace(resource, document=document, hashed=resource.hashed and self.hashed)

        state.change_each(change)

    def _data(self, state: State) -> Fields:
        lines = []
        for path in self.env_files:
            if state.files.is_available(path):
                numbered = enumerate(state.files.text(path).split("\n"), 1)
                lines += [Word(line.lstrip(), Place(path, number)) for number, line in numbered]
        for literal in words(self.entry, "literals"):
            key, _, value = literal.partition("=")
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            lines.append(literal.renamed(f"{key}={value[1:-1]}") if is_quoted else literal)
        state.budget.spend(len(lines))
        data = Fields(self.entry.place)
        for line in lines:
            key, equals, value = line.partition("=")
            if equals and not key.startswith("#"):
                data[key] = Word(value, line.place, value)
        return data
