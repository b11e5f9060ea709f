"""The fields of a kustomization, as kustomize decodes them."""

from bot.inputs.kustomize.files import Files
from bot.inputs.kustomize.nodes import Fields, Node, Word, fault
from bot.model.rbac import Place

_LISTS = ("resources", "bases", "components", "patches", "patchesStrategicMerge", "patchesJson6902", "replacements")
_OTHERS = (
    *("apiVersion", "kind", "metadata", "openapi", "crds", "configurations", "buildMetadata", "sortOptions", "vars"),
    *("namePrefix", "nameSuffix", "namespace", "commonLabels", "labels", "commonAnnotations", "replicas"),
    *("images", "imageTags", "configMapGenerator", "secretGenerator", "generatorOptions", "generators"),
    *("helmGlobals", "helmCharts", "helmChartInflationGenerator", "transformers", "validators"),
)
_KNOWN = frozenset(key.lower() for key in (*_LISTS, *_OTHERS))
_SPELLINGS = {
    key.lower(): key
    for key in (
        *("labelSelector", "annotationSelector", "allowNameChange", "allowKindChange", "fieldPath", "fieldPaths"),
        *("sourceValue", "newName", "newTag", "tagSuffix", "includeSelectors", "includeTemplates"),
        "disableNameSuffixHash",
    )
}


def read_fields(files: Files, path: str) -> Fields:
    """Go's JSON decoder reads a kustomization, and it takes a key in any letter case."""
    document = next(iter(files.documents(path)), Fields(Place(path, 1)))
    if not isinstance(document, Fields):
        raise fault("a kustomization must be a mapping", Place(path, 1))
    fields = Fields(document.place, [(_lower(key), value) for key, value in document.items()])
    for key in _LISTS:
        value = fields.get(key.lower())
        if isinstance(value, Word | Fields):
            raise fault(f"`{key}` must be a list", value.place)
    return fields


def folded(node: Node, depth: int = 5) -> Node:
    """Return an entry with its keys, in whatever case they are written, as kustomize's documentation spells them."""
    if isinstance(node, list) and depth:
        return [folded(entry, depth - 1) for entry in node]
    if not isinstance(node, Fields) or not depth:
        return node
    found = Fields(node.place)
    for key, value in node.items():
        found[_SPELLINGS.get(key.lower(), key.lower())] = value if key == "pairs" else folded(value, depth - 1)
    return found


def unknown_fields(fields: Fields) -> list[Word]:
    """Return the keys that kustomize refuses: misspelt ones, or those of a newer version."""
    return [key for key in fields if isinstance(key, Word) and key not in _KNOWN]


def _lower(key: str) -> str:
    return key.renamed(key.lower()) if isinstance(key, Word) else key.lower()
