"""Strategic-merge patches. Mappings merge, and a list is replaced unless Kubernetes' schema gives its entries a key."""

from collections.abc import Mapping

from bot.base.prose import code
from bot.inputs.kustomize.nodes import Fields, Node, fault, text, word

# A role's `rules` and a binding's `subjects` have no key, so a patch replaces all of them.
_KEYS = {
    "containers": "name",
    "initContainers": "name",
    "ephemeralContainers": "name",
    "env": "name",
    "volumes": "name",
    "volumeMounts": "mountPath",
    "ports": "containerPort",
    "imagePullSecrets": "name",
    "secrets": "name",
}
_GROUPS_WITH_A_SCHEMA = ("", "apps", "batch")


def merged(document: Fields, patch: Fields, group: str) -> Node:
    """Return the patched document, or None if the patch deletes it."""
    return _merge(document, patch, "", _KEYS if group in _GROUPS_WITH_A_SCHEMA else {})


def _merge(old: Node, patch: Node, field: str, keys: Mapping[str, str]) -> Node:
    if isinstance(patch, Fields):
        return _merge_mapping(old, patch, keys)
    if isinstance(patch, list) and field in keys:
        return _merge_list(old if isinstance(old, list) else [], patch, keys[field], keys)
    return patch


def _directive(patch: Node) -> str:
    directive = word(patch, "$patch")
    if directive and directive not in ("merge", "replace", "delete"):
        raise fault(f"`$patch` cannot be {code(directive)}; write `merge`, `replace` or `delete`", directive.place)
    return directive or "merge"


def _merge_mapping(old: Node, patch: Fields, keys: Mapping[str, str]) -> Node:
    directive = _directive(patch)
    if directive == "delete":
        return None
    result = Fields(old.place, old.items()) if isinstance(old, Fields) and directive == "merge" else Fields(patch.place)
    for field, value in patch.items():
        if field == "$patch":
            continue
        new = _merge(result.get(field), value, field, keys)
        if new is None:
            result.pop(field, None)
        else:
            result[field] = new
    return result


def _is_only_a_directive(entry: Node) -> bool:
    return isinstance(entry, Fields) and list(entry) == ["$patch"]


def _merge_list(old: list[Node], patch: list[Node], key: str, keys: Mapping[str, str]) -> Node:
    """The patch's entries come first, and then those that it does not name."""
    directive = _directive(next(filter(_is_only_a_directive, patch), None))
    if directive == "delete":
        return None
    left = [] if directive == "replace" else old
    by_key = {text(entry, key): entry for entry in left}
    result = []
    for entry in patch:
        if isinstance(entry, Fields) and not _is_only_a_directive(entry):
            result.append(_merge_mapping(by_key.get(text(entry, key)), entry, keys))
    named = {text(entry, key) for entry in patch} - {""}
    result += [entry for entry in left if text(entry, key) not in named]
    return [entry for entry in result if entry is not None]
