"""What the names of files and folders suggest about an install."""

import posixpath
import re

from bot.model.rbac import FormatTraits, InstallId
from bot.trees.inputs import MANIFEST
from bot.trees.tree import Tree

BUNDLE = FormatTraits("olm", packaged=False, assembled=False, templated=False)
OLDER_BUNDLE = FormatTraits("olm release", packaged=False, assembled=False, templated=False)
RELEASED = re.compile(r"\d+\.\d+\.\d+[^/]*$")  # A file named after a version is a whole install.
_FIXTURE = re.compile(r"(?:^|/)(?:tests?|testdata|test-data|e2e|e2e-tests?|fixtures?|__\w+__|\w+[-_]tests)/")
_PARTS_OF_AN_INSTALL = frozenset({"rbac", "roles", "manager", "crds", "crd"})
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml")


def is_fixture(root: str) -> bool:
    """Return whether the path is a test folder, or lies in one."""
    return bool(_FIXTURE.search(root + "/"))


def runs_this_source(install: InstallId) -> bool:
    """Return False for a fixture, which runs nothing, and for a release kept by its version, which runs older code."""
    if is_fixture(install.root) or install.format.foreign:
        return False
    if install.format in (BUNDLE, OLDER_BUNDLE):
        return install.format == BUNDLE
    is_release = not install.format.assembled and RELEASED.search(install.root) and MANIFEST.search(install.root)
    return not is_release


def manifest_root(tree: Tree, path: str) -> str:
    """Return the root of the install that a plain manifest belongs to: a folder above it, or the file itself.

    Kustomize's installs do not depend on this. The fingerprints of their posted comments do, so it must stay as it is.
    """
    folder, name = posixpath.split(path)
    if RELEASED.search(name) and not _FIXTURE.search(path):
        return path
    if fixture := _FIXTURE.search(folder + "/"):
        return folder if folder.count("/") > 1 else folder[: fixture.end() - 1]
    names = folder.split("/")
    if "config" in names:
        return "/".join(names[: names.index("config") + 1])
    while folder:
        parent, name = posixpath.split(folder)
        kustomized = any(posixpath.join(parent, file) in tree.entries for file in _KUSTOMIZATIONS)
        if not (kustomized or name in _PARTS_OF_AN_INSTALL):
            break
        folder = parent
    return folder
