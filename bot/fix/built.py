"""The files with roles that a build writes. A fix edits their source, and only works out what they will then hold."""

import posixpath
import re
from collections.abc import Collection, Iterator
from itertools import chain, takewhile

from bot.base.limits import Unreadable
from bot.base.prose import code, series
from bot.fix.overwrites import Build, overwrites
from bot.inputs.layout import BUNDLE
from bot.inputs.markers import read_markers
from bot.model.rbac import Install
from bot.trees.tree import Tree

FROM_MARKERS = Build("controller-gen")
FROM_OTHER_MARKERS = Build("controller-gen rbac")  # the file is too far from the markers to be traced to them
_FROM_CONFIG = Build("operator-sdk generate bundle")
_KUBEBUILDERS_INSTALLER = "dist/install.yaml"
_HEADER_LINES = 40
_FIRST_KEY = re.compile(r"(?:apiVersion|kind|rules):|\s*- ")
_SAYS_GENERATED = re.compile(
    r"^\W*(?:(?:code |auto-?|automatically )generated\b|generated (?:by|from|with|file)\b)"
    r"|\bfile (?:is|was|has been) (?:auto-?|automatically )?generated\b|\bgenerated\b.*\bdo not (?:edit|modify)\b",
    re.IGNORECASE,
)


def built_files(tree: Tree, installs: Collection[Install]) -> dict[str, Build]:
    """Return how each is built, by its path."""
    written = overwrites(tree)
    marked = _marked_files(installs)
    found: dict[str, Build] = {}
    for install in installs:
        for path in {held.rule.path for held in install.permissions} - found.keys():
            if build := written.files.get(path) or _declared(tree, path):
                found[path] = build
            elif install.format == BUNDLE:
                found[path] = _FROM_CONFIG
            elif marked and f"/{path}".endswith(f"/{_KUBEBUILDERS_INSTALLER}"):
                found[path] = Build("make build-installer")
    found = dict.fromkeys(_outputs(tree, written.generated_roles) - marked, FROM_OTHER_MARKERS) | found
    # controller-gen writes nothing but roles. Any other file that agrees with the markers is a copy.
    only_roles = marked.difference(_with_other_objects(installs))
    candidates = {path for path in only_roles if path not in found or not found[path].sources}
    folders = written.generated_roles | {"config/rbac"}
    in_its_folders = {path for path in candidates if posixpath.dirname(path) in folders}
    return found | dict.fromkeys(in_its_folders or candidates, FROM_MARKERS)


def how_built(build: Build) -> str:
    """Return a clause such as "`Makefile` writes it from `config/default`"."""
    if build == FROM_MARKERS:
        return "controller-gen writes it from the `+kubebuilder:rbac` markers"
    sources = f" from {series(map(code, build.sources), most=4)}" if build.sources else ""
    return f"{code(build.by)} writes it{sources}" if build.by else f"its header says that it is generated{sources}"


def _outputs(tree: Tree, folders: Collection[str]) -> set[str]:
    """Return the files that controller-gen writes into these folders. With no markers, it writes none."""
    return {posixpath.join(folder, "role.yaml") for folder in folders} if read_markers(tree) else set()


def _marked_files(installs: Collection[Install]) -> set[str]:
    permissions = chain.from_iterable(install.permissions for install in installs)
    return {held.rule.path for held in permissions if held.marker}


def _with_other_objects(installs: Collection[Install]) -> Iterator[str]:
    for install in installs:
        yield from (binding.place.path for binding in install.bindings)
        yield from (workload.place.path for workload in install.workloads)


def _declared(tree: Tree, path: str) -> Build | None:
    """Return what the lines above the file's first object say, if they say that it is generated."""
    try:
        lines = tree.text(path).split("\n", _HEADER_LINES)[:_HEADER_LINES]
    except Unreadable:
        return None
    header = list(takewhile(lambda line: not _FIRST_KEY.match(line), lines))
    if not any(map(_SAYS_GENERATED.search, header)):
        return None
    words = (word.removeprefix("./").rstrip("./") for word in re.findall(r"[\w./-]+", " ".join(header)))
    named = [word for word in words if word in tree.entries or ("/" in word and tree.below(word))]
    return Build(sources=tuple(dict.fromkeys(word for word in named if word != path)))
