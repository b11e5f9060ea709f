"""The last steps of a build: references follow the objects that were renamed or moved, and `vars` are filled in."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.base.prose import code
from bot.inputs.kustomize.nodes import Fields, Node, Word, at, fault, mappings, text, updated, word
from bot.inputs.kustomize.replacements import look_up
from bot.inputs.kustomize.resources import Resource
from bot.inputs.kustomize.selectors import equals_id
from bot.inputs.kustomize.state import FieldSpec, State, field_spec, field_specs
from bot.inputs.kustomize.transformers import change_fields

HASH = "-<hash>"
"""Stands for the hash that ends a generated name. It changes with the content, and the access does not."""

_RBAC = "rbac.authorization.k8s.io"
_VARIABLE = re.compile(r"\$\$|\$\(([^()]*+)\)")


class _Reference(NamedTuple):
    field: FieldSpec
    target: FieldSpec  # the kind that it names; the path is empty


def _built_in() -> Iterator[_Reference]:
    account = FieldSpec((), "ServiceAccount", version="v1")
    for kind in "RoleBinding", "ClusterRoleBinding":
        yield _Reference(field_spec("subjects", kind, _RBAC), account)
        yield _Reference(field_spec("roleRef/name", kind, _RBAC), FieldSpec((), "ClusterRole", _RBAC))
    yield _Reference(field_spec("roleRef/name", "RoleBinding", _RBAC), FieldSpec((), "Role", _RBAC))
    for named in "ConfigMap", "Secret", "PersistentVolume":
        for kind in ("ClusterRole",) if named == "PersistentVolume" else ("Role", "ClusterRole"):
            yield _Reference(field_spec("rules/resourceNames", kind), FieldSpec((), named, version="v1"))
    for kind, pod in _PODS.items():
        yield _Reference(field_spec(f"{pod}/serviceAccountName", kind), account)
        for volume in "volumes", "volumes/projected/sources":
            yield _Reference(
                field_spec(f"{pod}/{volume}/configMap/name", kind), FieldSpec((), "ConfigMap", version="v1")
            )


_PODS = {
    "Pod": "spec",
    "CronJob": "spec/jobTemplate/spec/template/spec",
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicationController", "Job"), "spec/template/spec"),
}
_BUILT_IN = tuple(_built_in())


def follow_references(state: State) -> None:
    """Add the hashes of generated names, and point each reference at the present name of what it meant."""
    state.change_each(_with_hash)
    references = dict.fromkeys([*_BUILT_IN, *_configured(state)])
    by_earlier_name: dict[str, list[Resource]] = {}
    for resource in state.resources:
        for name in {one.name for one in resource.earlier}:
            by_earlier_name.setdefault(name, []).append(resource)
    if not by_earlier_name:
        return
    follower = _Follower(state, by_earlier_name)
    by_kind = grouped(references, lambda reference: reference.field.kind)

    def change(resource: Resource) -> Resource:
        document: Node = resource.document
        for reference in [*by_kind.get(resource.original.kind, ()), *by_kind.get("", ())]:
            if reference.field.fits(resource.original):
                document = updated(document, reference.field.path, partial(follower.follow, resource, reference))
        return resource.edited(document)

    state.change_each(change, 1 + len(references) // 32)


def _with_hash(resource: Resource) -> Resource:
    name = word(resource.document, "metadata", "name")
    if not (resource.hashed and name):
        return resource
    return resource.remembered().edited(
        updated(resource.document, ["metadata", "name"], lambda _: name.renamed(name + HASH))
    )


def _configured(state: State) -> Iterator[_Reference]:
    for documents in state.configurations.values():
        for entry in mappings(documents[0] if documents else None, "nameReference"):
            target = FieldSpec((), text(entry, "kind"), text(entry, "group"), text(entry, "version"))
            yield from (_Reference(spec, target) for spec in field_specs(entry, "fieldSpecs"))


class _Follower:
    def __init__(self, state: State, by_earlier_name: dict[str, list[Resource]]) -> None:
        self._budget = state.budget
        self._by_earlier_name = by_earlier_name
        self._first_namespaces = grouped(state.resources, lambda resource: resource.original.namespace)

    def follow(self, referrer: Resource, reference: _Reference, node: Node, in_list: bool = False) -> Node:
        """Return a name, a mapping with a name and a namespace, or a list of those, as it reads after the build."""
        if isinstance(node, list) and not in_list:
            entries = [self.follow(referrer, reference, entry, in_list=True) for entry in node]
            return node if all(new is old for new, old in zip(entries, node, strict=True)) else entries
        name = word(node, "name") if isinstance(node, Fields) else word(node)
        if name is None:
            return node
        meant = self._meant(referrer, reference, name, at(node, "namespace"))
        if meant is None:
            return node
        if not isinstance(node, Fields):
            return name.renamed(meant.id.name)
        node = node.with_field("name", name.renamed(meant.id.name))
        if namespace := word(meant.document, "metadata", "namespace"):
            old = word(node, "namespace")
            node = node.with_field("namespace", Word(namespace, namespace.place, old.written if old else None))
        return node

    def _meant(self, referrer: Resource, reference: _Reference, name: Word, namespace: Node) -> Resource | None:
        namesakes = self._by_earlier_name.get(name, [])
        self._budget.spend(1 + len(namesakes))
        kinds = [reference.target]
        if reference.field.path[-2:] == ("roleRef", "name"):
            role = referrer.document.get("roleRef")
            kinds.append(FieldSpec((), text(role, "kind"), text(role, "apiGroup")))
        found = [one for one in namesakes if _was_each(one, kinds) and _can_name(referrer, one)]
        if isinstance(namespace, Word):
            was_there = any(_can_see(referrer, one) for one in self._first_namespaces.get(namespace, ()))
            found = [one for one in found if (one.original if was_there else one.id).namespace == namespace]
        found = _nearest(found, referrer)
        is_mapping = reference.field.path[-1] == "subjects"
        if len({(one.id.name, is_mapping and one.id.namespace) for one in found}) > 1:
            raise fault(f"{code(name)} may mean {len(found)} objects of this build", name.place)
        return found[0] if found else None


def _was_each(resource: Resource, kinds: list[FieldSpec]) -> bool:
    return all(any(map(kind.fits, resource.earlier)) for kind in kinds)


def _can_see(referrer: Resource, other: Resource) -> bool:
    """An object sees its own namespace, and a RoleBinding also those that its subjects name."""
    if not referrer.id.namespace or other.id.namespace in ("", referrer.id.namespace):
        return True
    subjects = mappings(referrer.document, "subjects") if referrer.id.kind == "RoleBinding" else []
    namespace = text(other.document, "metadata", "namespace")
    return any(text(one, "kind") == "ServiceAccount" and at(one, "namespace") == namespace for one in subjects)


def _can_name(referrer: Resource, other: Resource) -> bool:
    is_near = not referrer.id.namespace or other.id.namespace in ("", referrer.id.namespace)
    return is_near or (other.id.kind == "ServiceAccount" and _can_see(referrer, other))


def _nearest(namesakes: list[Resource], referrer: Resource) -> list[Resource]:
    """Of a base that is built twice, a reference means its own copy."""
    for allow_none in True, False:
        if len(namesakes) > 1:
            namesakes = [one for one in namesakes if _same_affixes(one, referrer, allow_none)]
    return namesakes


def _same_affixes(one: Resource, other: Resource, allow_none: bool) -> bool:
    """Return whether the two came through the same overlays, as far as their prefixes and suffixes tell."""
    for mine, theirs in (one.prefixes, other.prefixes), (one.suffixes, other.suffixes):
        shared = min(len(mine), len(theirs))
        agree = mine[-shared:] == theirs[-shared:] if shared else allow_none or mine == theirs
        if not agree:
            return False
    return True


def fill_variables(state: State) -> None:
    """Replace each `$(NAME)` of `vars`, in containers, labels and the fields that `configurations` add."""
    if not state.variables:
        return
    values = _variable_values(state)
    specs = [field_spec("metadata/labels"), *state.configured("varReference")]
    for kind, pod in _PODS.items():
        for field in "args", "command", "env/value":
            specs += [field_spec(f"{pod}/{key}/{field}", kind) for key in ("containers", "initContainers")]

    def value_of(found: re.Match[str]) -> str:
        value = "$" if found[0] == "$$" else values.get(found[1], found[0])
        state.budget.spend(1 + len(value) // 16)
        return value

    def fill_word(node: Node) -> Node:
        return node.renamed(_VARIABLE.sub(value_of, node)) if isinstance(node, Word) else node

    def fill(node: Node) -> Node:
        if isinstance(node, Fields):
            return Fields(node.place, [(key, fill_word(value)) for key, value in node.items()])
        return [fill_word(entry) for entry in node] if isinstance(node, list) else fill_word(node)

    state.change_each(lambda resource: change_fields(resource, specs, fill), 1 + len(specs) // 32)


def _variable_values(state: State) -> dict[str, str]:
    values: dict[str, str] = {}
    for variable in state.variables:
        state.budget.spend(len(state.resources))
        source = variable.get("objref")
        path = text(variable, "fieldref", "fieldPath") or text(variable, "fieldref", "fieldpath") or "metadata.name"
        for resource in state.resources:
            if any(equals_id(source, one) for one in resource.ids):
                value = look_up(resource.document, re.sub(r"\[(\d+)\]", r".\1", path), variable.place)
                if isinstance(value, Word):
                    values.setdefault(text(variable, "name"), value)
    return values
