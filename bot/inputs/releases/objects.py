"""The objects that a release can refer to, and what Flux and Argo CD have in common."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.base.limits import Unreadable
from bot.inputs.helm.data import Map
from bot.inputs.helm.declared import Declared
from bot.inputs.helm.values import load_file
from bot.inputs.kustomize.files import Files
from bot.inputs.kustomize.nodes import Fields, Node, Word, at, text
from bot.inputs.kustomize.resources import Resource
from bot.model.rbac import Place

VARIABLE = re.compile(r"(?<!\$)\$\{[A-Za-z_]")


class Surroundings(NamedTuple):
    """`near` are the objects that are built with the release, and `all` those of the whole tree."""

    files: Files
    near: Sequence[Resource]
    all: Sequence[Resource]

    def find(self, kind: str, name: str, namespace: str, home: str) -> Resource | None:
        """An object with no namespace gets one when it is applied. Of several that fit, the nearest file's counts."""
        for resources in self.near, self.all:
            named = [one for one in resources if one.id.kind == kind and any(name == id.name for id in one.ids)]
            exact = [one for one in named if namespace_of(one.document) == namespace]
            loose = [one for one in named if not namespace or not namespace_of(one.document)]
            if fitting := exact or loose:
                return max(fitting, key=lambda one: len(posixpath.commonpath([home, one.document.place.path])))
        return None

    def values_file(self, path: str, declared: Declared) -> Map:
        declared.files.add(path)
        try:
            return load_file(path, self.files.tree.text(path))
        except Unreadable as problem:
            declared.unread.append(Unreadable(str(problem), problem.line, path))
            return Map()


def namespace_of(document: Node) -> str:
    return str(text(document, "metadata", "namespace"))


def place_of(node: Fields, *keys: str) -> Place:
    """Return the line of the deepest of these fields that is written."""
    for depth in range(len(keys), 0, -1):
        if isinstance(found := at(node, *keys[:depth]), Word | Fields):
            return found.place
    return node.place


def words_in(node: Node) -> Iterator[Word]:
    """Yield every key and scalar, at any depth."""
    todo = [node]
    for one in todo:
        if isinstance(one, Word):
            yield one
        elif isinstance(one, Fields):
            todo += [key for key in one if isinstance(key, Word)]
            todo += one.values()
        elif one:
            todo += one
