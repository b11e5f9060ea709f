"""The resource and patch files of a tree. Each is parsed once, however many overlays use it."""

import posixpath
import re
from typing import NamedTuple

from bot.base.limits import Unreadable
from bot.inputs.context import Values
from bot.inputs.kustomize.nodes import Fields, Node, Word, fault, items, parse, parse_inline, text
from bot.inputs.kustomize.resources import Resource
from bot.inputs.large import manifest_text
from bot.inputs.objects.read import Reader
from bot.inputs.yaml.documents import RBAC_WORDS, SEPARATOR, WORKLOADS, without_schemas
from bot.model.rbac import Place
from bot.trees.inputs import MANIFEST
from bot.trees.tree import Tree, decode

_KIND = re.compile(r"""^["']?kind["']?[ \t]*:[ \t]*["']?(\w+)""", re.MULTILINE)
_RBAC_GROUP = re.compile(r"""^apiVersion: *["']?rbac\.authorization\.k8s\.io/""", re.MULTILINE)
_ABOUT_ACCESS = re.compile(rb"Role|verbs|roleRef|ServiceAccount|rbac\.authorization|\x00")  # The last is UTF-16.


class Manifest(NamedTuple):
    """A resource file. A document that cannot be read costs the others nothing."""

    resources: list[Resource]
    unread: list[Unreadable]  # of the documents that look like RBAC
    lost_workloads: list[Unreadable]


class Files:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.values: Values | None = None  # without them, no chart is rendered
        self._unpacked: dict[str, bytes] = {}
        self._texts: dict[str, str] = {}
        self._manifests: dict[str, Manifest] = {}
        self._documents: dict[str | tuple[Place, str], list[Node]] = {}
        self._about_access: dict[str, bool] = {}

    def locate(self, folder: str, entry: str) -> str | None:
        """Return the path that an entry of the kustomization in `folder` names. None if it leaves the tree."""
        return None if entry.startswith("/") else self.tree.resolve(posixpath.join(folder, entry))

    def is_about_access(self, path: str) -> bool:
        """Return whether the file has a word that every role, binding or account has, or cannot be read."""
        if path not in self._about_access:
            try:
                self._about_access[path] = bool(_ABOUT_ACCESS.search(self.tree.read(path)))
            except Unreadable:
                self._about_access[path] = path in self.tree.entries
        return self._about_access[path]

    def is_available(self, path: str) -> bool:
        return path in self.tree.entries and self.tree.entries[path].blob in self.tree.blobs

    def adopt(self, unpacked: dict[str, bytes]) -> None:
        """Take in the files of a fetched chart, whose comments are looked up here."""
        self._unpacked |= unpacked

    def text(self, path: str) -> str:
        if path not in self._texts:
            content = decode(self._unpacked[path]) if path in self._unpacked else self.tree.text(path)
            self._texts[path] = without_schemas(content)
        return self._texts[path]

    def documents(self, path: str) -> list[Node]:
        """Return the documents of a patch or a configuration. Raises `Unreadable`."""
        if path not in self._documents:
            try:
                content = self.text(path)
            except Unreadable as problem:
                raise self._refusal(path, problem) from None
            self._documents[path] = parse(path, content)
        return self._documents[path]

    def inline(self, scalar: Word) -> list[Node]:
        key = scalar.place, str(scalar)
        if key not in self._documents:
            self._documents[key] = parse_inline(scalar)
        return self._documents[key]

    def manifest(self, path: str) -> Manifest:
        if path not in self._manifests:
            self._manifests[path] = found = Manifest([], [], [])
            reader = Reader(self.text, None)
            try:
                content = without_schemas(manifest_text(self.tree, path, reader))
                found.lost_workloads.extend(fault("it is too large", load.place) for load in reader.workloads)
            except Unreadable as problem:
                found.unread.append(self._refusal(path, problem))
                return found
            line = 1
            for part in SEPARATOR.split(content):
                _read_document(found, part, Place(path, line))
                line += part.count("\n")
        return self._manifests[path]

    def _refusal(self, path: str, problem: Unreadable) -> Unreadable:
        """Files are loaded by their names, before any kustomization is read."""
        is_misnamed = path in self.tree.entries and not (self.is_available(path) or MANIFEST.search(path))
        reason = "a kustomization lists it, but it is not read under this name; end the name in `.yaml` or `.json`"
        return fault(reason if is_misnamed else str(problem), Place(path, 1))


def _read_document(manifest: Manifest, content: str, start: Place) -> None:
    kinds = _KIND.findall(content)
    if kinds == ["CustomResourceDefinition"]:  # They are large, and nothing that decides access refers to one.
        return
    try:
        documents = objects(parse(start.path, content, start.line))
    except Unreadable as problem:
        if RBAC_WORDS.search(content):
            manifest.unread.append(problem)
        elif not WORKLOADS.isdisjoint(kinds):
            manifest.lost_workloads.append(problem)
        return
    for document in documents:
        if text(document, "kind"):
            manifest.resources.append(Resource.of(document))
        elif _RBAC_GROUP.search(content):
            manifest.unread.append(fault("this document has no `kind`", document.place))


def objects(documents: list[Node]) -> list[Fields]:
    """Return the mappings among the documents, with each `List` replaced by its items."""
    found: list[Fields] = []
    for document in documents:
        if isinstance(document, Fields) and text(document, "kind").endswith("List") and "items" in document:
            found += objects(items(document, "items"))
        elif isinstance(document, Fields):
            found.append(document)
    return found
