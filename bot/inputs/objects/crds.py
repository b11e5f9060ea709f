"""The kinds that a repository's own CustomResourceDefinitions declare."""

import re
from collections.abc import Iterator

import yaml

from bot.base import limits
from bot.base.limits import Unreadable
from bot.inputs.layout import is_fixture
from bot.inputs.yaml.nodes import compose, pairs
from bot.model.kinds import Kind
from bot.model.needs import ParseCache
from bot.model.results import reused
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree, decode

# A CRD can be megabytes of schema, or a template that is not YAML yet. All that matters lies within a few
# columns of the margin, so it is picked out by pattern. Only JSON and flow style are parsed.
_DECLARATION = re.compile(r"""\nkind: *["']?CustomResourceDefinition\b""")
_SEPARATOR = re.compile(r"\n---")
_FIELD = re.compile(r"""\n {1,8}(group|kind|plural|scope): *["']?([A-Za-z0-9][\w.-]*)["']? *(?:#.*)?(?=\n|\Z)""")
_SUBRESOURCES = re.compile(r"\n( {1,8})(?:- )?subresources:(.*(?:\n\1 .*)*)")
_FLOW_NAMES = re.compile(r"\n +names: *\{([^{}]*)\}")
_LIKELY_CRD = re.compile(r"crd|\.\w+_\w+\.ya?ml$", re.IGNORECASE)  # controller-gen writes GROUP_PLURAL.yaml
_FLOW_DOCUMENT = re.compile(r"\s*\{(?!\{)")
_FLOW_SPEC = re.compile(r"\nspec: *\{(?!\{)")
_FLOW_DECLARATION = re.compile(r"""\bkind["']?\s*:\s*["']?CustomResourceDefinition\b""")
_SPEC = re.compile(r"\nspec:")


def custom_kinds(tree: Tree, cache: ParseCache | None = None) -> list[Kind]:
    """One for each group and kind. A CRD whose group or names come from a template action is left out."""
    paths = []
    for path in tree.paths:
        is_manifest = path.endswith((".yaml", ".yml")) or (path.endswith(".json") and _LIKELY_CRD.search(path))
        if not is_manifest or VENDORED.search(path):
            continue
        # Tests hold thousands of manifests. A caller that would have to fetch each is asked only for the likely ones.
        if is_fixture(path) and not _LIKELY_CRD.search(path) and tree.entries[path].blob not in tree.blobs:
            continue
        if tree.entries[path].size <= limits.FILE_BYTES:
            paths.append(path)
    return reused(cache, "kinds", tree.fingerprint(paths), (), lambda: _kinds_in(tree, paths))


def _kinds_in(tree: Tree, paths: list[str]) -> list[Kind]:
    kinds: dict[tuple[str, str], Kind] = {}
    searched: set[str] = set()  # A chart's CRDs are often copies of those in `config/`.
    for path in paths:
        entry = tree.entries[path]
        if entry.blob in searched and not entry.link:
            continue
        searched.add(entry.blob)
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
        if _FLOW_DOCUMENT.match(document) or _FLOW_SPEC.search(document):
            yield from _parsed(document)
            continue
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


def _parsed(document: str) -> Iterator[Kind]:
    if not _FLOW_DECLARATION.search(document):
        return
    try:
        roots = compose(document.replace("\t", " "))
    except Unreadable:
        return
    for root in roots:
        spec = _at(root, "spec")
        group, kind, plural = _word(spec, "group"), _word(spec, "names", "kind"), _word(spec, "names", "plural")
        if _word(root, "kind") == "CustomResourceDefinition" and group and kind and plural:
            yield Kind(group, kind, plural, _word(spec, "scope") != "Cluster", _subresources(spec))


def _subresources(spec: yaml.Node | None) -> tuple[str, ...]:
    versions = _at(spec, "versions")
    holders = [spec, *versions.value] if isinstance(versions, yaml.SequenceNode) else [spec]
    return tuple(name for name in ("scale", "status") if any(_at(one, "subresources", name) for one in holders))


def _at(node: yaml.Node | None, *keys: str) -> yaml.Node | None:
    for key in keys:
        pair = pairs(node).get(key) if isinstance(node, yaml.MappingNode) else None
        node = pair[1] if pair else None
    return node


def _word(node: yaml.Node | None, *keys: str) -> str:
    found = _at(node, *keys)
    return found.value if isinstance(found, yaml.ScalarNode) else ""
