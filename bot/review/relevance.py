"""Whether a change can affect access, judged from the tree and the changed files, before anything else is fetched."""

import posixpath
import re
from collections.abc import Collection, Iterator

from bot.base.limits import Unreadable
from bot.evidence.languages import SOURCE
from bot.settings.file import SETTINGS_PATH
from bot.settings.policy import Settings
from bot.trees.inputs import KUSTOMIZATIONS, MANIFEST, chart_folders, inputs
from bot.trees.tree import Tree

_OBJECT = re.compile(r"""\b(?:kind|apiVersion)["']?\s*:""")
_RBAC = re.compile(r"rbac\.authorization|roleRef|verbs")
_BEARS_ON_ACCESS = re.compile(r"Role|[Ss]erviceAccount|[Cc]ontainers|ConfigMap|ServiceVersion|fluxcd\.io|argoproj\.io")
_WORKFLOWS = ".github/workflows/"


def changed_inputs(changed: Collection[str], tree: Tree) -> set[str]:
    """Return the changed files that a review could read. One that is too large counts: it is reported."""
    emptied = {path: tree.entries[path]._replace(size=0) for path in tree.entries.keys() & changed}
    return inputs(Tree({**tree.entries, **emptied}, tree.blobs), SOURCE, among=changed)


def counts_by_its_place(paths: Collection[str], tree: Tree, settings: Settings) -> bool:
    """Return whether any of the files counts whatever it holds: source, settings, or part of a chart or a link."""
    linked = {tree.resolve(path) for path, entry in tree.entries.items() if entry.link} - {None}
    holders = tuple(f"{folder}/".lstrip("/") for folder in (*chart_folders(tree), *linked))
    for path in paths:
        is_read_as_such = SOURCE.search(path) or path in (SETTINGS_PATH, *settings.values) or tree.entries[path].link
        is_kustomization = posixpath.basename(path) in KUSTOMIZATIONS
        if is_read_as_such or is_kustomization or not MANIFEST.search(path) or f"{path}/".startswith(holders):
            return True
    return False


def kustomizations_above(paths: Collection[str], tree: Tree) -> set[str]:
    """Return those that can list the files: kustomize loads none from outside a kustomization's folder."""
    found: set[str] = set()
    for path in paths:
        for folder in _folders_above(path):
            found.update(tree.entries.keys() & {posixpath.join(folder, name) for name in KUSTOMIZATIONS})
    return found


def counts_by_its_content(paths: Collection[str], tree: Tree) -> bool:
    """Return whether any of the manifests holds something that bears on access, or is named by a kustomization."""
    try:
        for path in paths:
            text = tree.text(path)
            if _RBAC.search(text) or (_OBJECT.search(text) and _BEARS_ON_ACCESS.search(text)):
                return True
            if any(posixpath.basename(path) in tree.text(above) for above in kustomizations_above([path], tree)):
                return True
    except Unreadable:
        return True
    return False


def may_be_values(paths: Collection[str], tree: Tree) -> list[str]:
    """Return the files that are neither an object nor a workflow. Argo CD can take a chart's values from anywhere."""
    return [path for path in paths if not path.startswith(_WORKFLOWS) and not _OBJECT.search(tree.text(path))]


def is_named_as_values(paths: Collection[str], tree: Tree) -> bool:
    """Return whether a manifest that is at hand lists values files, and names one of these."""
    names = [posixpath.basename(path).encode(errors="surrogateescape") for path in paths]
    for path, entry in tree.entries.items():
        if MANIFEST.search(path) and entry.blob in tree.blobs:
            content = tree.blobs[entry.blob]
            if re.search(rb"values?Files?", content) and any(name in content for name in names):
                return True
    return False


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = posixpath.dirname(path)
        yield path
