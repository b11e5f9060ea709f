"""Which files a review can read, judged from their names alone."""

import posixpath
import re
from collections.abc import Collection
from itertools import product

from bot.base import limits
from bot.base.memo import memoized
from bot.trees.tree import Tree

MANIFEST = re.compile(r"\.(?:ya?ml|json)$", re.IGNORECASE)
GENERATORS = {
    **dict.fromkeys((".jsonnet", ".libsonnet"), "jsonnet"),
    **dict.fromkeys((".j2", ".jinja", ".jinja2"), "a Jinja template"),
    ".envsubst": "an envsubst template",
    ".cue": "CUE",
    ".tf": "Terraform",
}
"""Other languages that manifests are made from, by how a file's name ends."""
TEMPLATE = re.compile(
    rf"(?:{'|'.join(map(re.escape, GENERATORS))}|\.(?:tmpl|tpl|gotmpl|template)|\.(?:ya?ml|json)\.(?:in|env|dist))$",
    re.IGNORECASE,
)
KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_KUSTOMIZE_INPUT = (".patch", ".env", ".properties", "/Kustomization")
VENDORED = re.compile(r"(?:^|/)(?:vendor|node_modules|\.git)/")
_API_VERSION = re.compile(r"v\d+(?:(?:alpha|beta)\d+)?")
# Kubernetes' own kinds are known, and these others are versioned but declare none.
_NO_KINDS = re.compile(
    r"^(?:k8s\.io/(?:api|apimachinery|apiserver|client-go)/|google\.)"
    r"|/(?:typed|informers|listers)/|\.pb\.go$|/zz_generated\.deepcopy"
)
CHART_FILE = re.compile(r"Chart(?:[.-][\w.-]+)?\.ya?ml(?:\.\w+)?")


@memoized
def manifests(tree: Tree) -> list[str]:
    """The YAML and JSON files outside vendored folders."""
    return [path for path in tree.paths if MANIFEST.search(path) and not VENDORED.search(path)]


def chart_folders(tree: Tree) -> set[str]:
    """Every chart, subcharts included. A chart whose Chart.yaml is generated has templates and values."""
    folders = set()
    for path in tree.paths:
        if "Chart" not in path and "values.yaml" not in path:
            continue
        folder, name = posixpath.split(path)
        if name == "Chart.yaml":
            folders.add(folder)
        elif name == "values.yaml" or CHART_FILE.fullmatch(name):
            templates = posixpath.join(folder, "templates")
            if tree.below(templates) or templates in tree.entries:
                folders.add(folder)
    return {folder for folder in folders if not VENDORED.search(folder + "/")}


def vendored_api_package(path: str) -> str | None:
    """Return the import path of a vendored Go file that may declare an API group or a kind."""
    _, in_vendor, below = f"/{path}".rpartition("/vendor/")
    if not in_vendor or not below.endswith(".go") or _NO_KINDS.search(below):
        return None
    package, name = posixpath.split(below)
    names_group = name in ("register.go", "doc.go") and "/api" in package
    return package if names_group or _API_VERSION.fullmatch(posixpath.basename(package)) else None


def inputs(tree: Tree, source: re.Pattern[str], among: Collection[str] | None = None) -> set[str]:
    """The paths, of all or `among` these, whose content a review may ask for. `source` finds those of programs.

    The tree must already hold the content of its links.
    """
    paths = set()
    candidates = tree.paths if among is None else tree.entries.keys() & among
    for path in candidates:
        is_read = MANIFEST.search(path) or source.search(path) or TEMPLATE.search(path)
        if is_read and (not VENDORED.search(path) or vendored_api_package(path)):
            paths.add(path)
        if f"/{path}".endswith(_KUSTOMIZE_INPUT) and _is_near_kustomization(tree, path):
            paths.add(path)
    for path, entry in tree.entries.items():
        if entry.link:
            paths.add(path)
            if real := tree.resolve(path):
                paths.update([real] if real in tree.entries else tree.below(real))
    for folder in chart_folders(tree):
        paths.update(tree.below(folder))
    return {path for path in paths.intersection(candidates) if tree.entries[path].size <= limits.FILE_BYTES}


def _is_near_kustomization(tree: Tree, path: str) -> bool:
    """Return whether the file's folder, or the one above it, has one."""
    folder = posixpath.dirname(path)
    places = product((folder, posixpath.dirname(folder)), KUSTOMIZATIONS)
    return any(posixpath.join(*place) in tree.entries for place in places)


def large_manifests(tree: Tree) -> list[str]:
    """The manifests that are too large to read and can still be searched for RBAC, the smallest first."""
    large = [path for path, entry in tree.entries.items() if limits.FILE_BYTES < entry.size <= limits.SEARCHED_BYTES]
    wanted = [path for path in large if MANIFEST.search(path) and not VENDORED.search(path)]
    return sorted(wanted, key=lambda path: tree.entries[path].size)
