"""A large YAML or JSON file is searched before it is parsed. Most are schemas or data, which only mention RBAC."""

import re

from bot.base import limits
from bot.base.limits import Unreadable
from bot.inputs.objects.read import Reader
from bot.trees.tree import Tree, decode

_LARGE = 2**18
_VERSION = r"""apiVersion["']?\s*+:\s*+["']?"""
_RBAC = re.compile(
    rf"{_VERSION}(?:rbac\.authorization\.k8s\.io|authorization\.openshift\.io)/"
    r"""|\nkind: *["']?(?:(?:Cluster)?Role(?:Binding)?|ClusterServiceVersion)\b"""
    rf"""|{_VERSION}operators\.coreos\.com/v1alpha1"""
)
_ACCOUNT_OR_WORKLOAD = re.compile(rf"{_VERSION}(?:v1\b|apps/|batch/)")
_ACCOUNT_USE = re.compile(r"""serviceAccountName["']?: *["']?\w""")


def manifest_text(tree: Tree, path: str, reader: Reader) -> str:
    """Return the file's text, or "" for a large one with no object to read. Raises `Unreadable` as the tree does."""
    text = decode(tree.read(path, limits.SEARCHED_BYTES))
    if len(text) < _LARGE:
        return text
    if _RBAC.search("\n" + text):
        return tree.text(path)
    try:
        return tree.text(path) if _ACCOUNT_OR_WORKLOAD.search(text) else ""
    except Unreadable as problem:
        if _ACCOUNT_USE.search(text):
            reader.lose_workload(path, problem)
        return ""
