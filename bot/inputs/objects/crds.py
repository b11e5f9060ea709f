"""The kinds that a repository's own CustomResourceDefinitions declare."""

import re
from collections.abc import Iterator

from bot.base.limits import Unreadable
from bot.inputs.layout import is_fixture
from bot.model.kinds import Kind
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree, decode

# A CRD can be megabytes of schema, or a template that is not YAML yet. All that matters lies within a few
# columns of the margin, so it is picked out by pattern and the file is never parsed.
_DECLARATION = re.compile(r"""\nkind: *["']?CustomResourceDefinition\b""")
_SEPARATOR = re.compile(r"\n---")
_FIELD = re.compile(r"""\n {1,8}(group|kind|plural|scope): *["']?([A-Za-z0-9][\w.-]*)["']? *(?:#.*)?(?=\n|\Z)""")
_SUBRESOURCES = re.compile(r"\n( {1,8})(?:- )?subresources:(.*(?:\n\1 .*)*)")
_FLOW_NAMES = re.compile(r"\n +names: *\{([^{}]*)\}")
_LIKELY_CRD = re.compile(r"crd|\.\w+_\w+\.ya?ml$", re.IGNORECASE)  # controller-gen writes GROUP_PLURAL.yaml
_SPEC = re.compile(r"\nspec:")


def custom_kinds(tree: Tree) -> list[Kind]:
    """One for each group and kind. A CRD whose group or names come from a template action is left out."""
    kinds: dict[tuple[str, str], Kind] = {}
    for path in tree.paths:
        if not path.endswith((".yaml", ".yml")) or VENDORED.search(path):
            continue
        # Tests hold thousands of manifests. A caller that would have to fetch each is asked only for the likely ones.
        if is_fixture(path) and not _LIKELY_CRD.search(path) and tree.entries[path].blob not in tree.blobs:
            continue
        try:
            content = tree.read(path)
        except Unreadable:
            continue
        if b"CustomResourceDefinition" in content:
            for kind in _declared(decode(content)):
                kinds.setdefault((kind.group, kind.kind), kind)
    return list(kinds.values())


def _declared(text: str) -> Iterator[Kind]:
    for document in _SEPARATOR.split("\n" + text):
        spec = _SPEC.search(document)
        if not spec or not _DECLARATION.search(document):
            continue
        document = _FLOW_NAMES.sub(lambda names: "\n " + "\n ".join(map(str.strip, names[1].split(","))), document)
        fields: dict[str, str] = {}
        for key, value in _FIELD.findall(document, spec.end()):
            fields.setdefault(key, value)
        if {"group", "kind", "plural"} <= fields.keys():
            written = " ".join(block for _, block in _SUBRESOURCES.findall(document))
            subresources = tuple(name for name in ("scale", "status") if re.search(rf"\b{name}:", written))
            yield Kind(
                fields["group"], fields["kind"], fields["plural"], fields.get("scope") != "Cluster", subresources
            )
