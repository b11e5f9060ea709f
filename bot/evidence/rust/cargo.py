"""Packages, their targets and their dependencies, from Cargo.toml and Cargo.lock."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from bot.base.limits import Unreadable
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree

Version: TypeAlias = tuple[int, ...]

_NOT_SHIPPED = re.compile(r"(?:^|/)(?:tests?|benches|fuzz|target|testdata|xtask)/")
_LOCKED = re.compile(r'name = "([^"]+)"\nversion = "([^"]+)"\n(?:source.*\n)?(?:checksum.*\n)?(dependencies = [^\]]*)?')
_DEPENDENCY = re.compile(r'"([\w-]+)')


@dataclass(frozen=True)
class Lock:
    versions: dict[str, Version]  # the newest of each crate
    locked: frozenset[str]  # the crates whose dependencies are known
    kube_users: frozenset[str]  # those that depend on a Kubernetes client, directly or not


@dataclass(frozen=True, eq=False)
class Package:
    name: str
    folder: str
    library: tuple[str, str] | None  # its name in code, and its root file
    binaries: dict[str, str]  # name to root file
    dependencies: dict[str, str]  # name in code to the package's own name, both with underscores
    lock: Lock
    features: frozenset[str]  # those that are on by default


def packages(tree: Tree) -> Iterator[Package]:
    """Yield each package of the repository that is not vendored."""
    locks: dict[str | None, Lock] = {}
    manifests = _manifests(tree)
    for folder, manifest in manifests.items():
        name = _table(manifest, "package").get("name")
        if not isinstance(name, str):
            continue
        declared = dict(_dependencies(manifest, _workspace_dependencies(folder, manifests)))
        lock_path = _nearest_lock_file(tree, folder)
        if lock_path not in locks:
            locks[lock_path] = _lock(tree, lock_path)
        lock = locks[lock_path]
        required = {package: version for package, version in declared.values() if version}
        library = _table(manifest, "lib")
        root = _inside(folder, library.get("path", "src/lib.rs"))
        yield Package(
            name=name,
            folder=folder,
            library=(crate_name(str(library.get("name", name))), root) if root in tree.entries else None,
            binaries={} if _NOT_SHIPPED.search(f"{folder}/") else _binaries(tree, folder, name, manifest),
            dependencies={alias: package for alias, (package, _) in declared.items()},
            lock=replace(lock, versions=required | lock.versions),
            features=_default_features(dict(_table(manifest, "features"))),
        )


def crate_name(name: str) -> str:
    return name.replace("-", "_")


def version_of(text: str) -> Version:
    """Return the first dotted number in the text, or an empty version."""
    found = re.search(r"\d{1,9}(?:\.\d{1,9})*", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def _manifests(tree: Tree) -> dict[str, dict[str, Any]]:
    """Return each parsed Cargo.toml, by its folder."""
    return {
        posixpath.dirname(path): _toml(tree, path)
        for path in tree.paths
        if posixpath.basename(path) == "Cargo.toml" and not VENDORED.search(path)
    }


def _workspace_dependencies(folder: str, manifests: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Return `[workspace.dependencies]` of the nearest workspace at or above the folder."""
    for ancestor in _ancestors(folder):
        if "workspace" in manifests.get(ancestor, ()):
            return _table(_table(manifests[ancestor], "workspace"), "dependencies")
    return {}


def _nearest_lock_file(tree: Tree, folder: str) -> str | None:
    for ancestor in _ancestors(folder):
        path = posixpath.join(ancestor, "Cargo.lock")
        if path in tree.entries:
            return path
    return None


def _binaries(tree: Tree, folder: str, package: str, manifest: dict[str, Any]) -> dict[str, str]:
    """Return each binary's root file by name: those that Cargo finds by itself, overridden by `[[bin]]`."""
    found = {package: _inside(folder, "src/main.rs")}
    below = _inside(folder, "src/bin")
    for path in tree.below(below):
        if match := re.fullmatch(r"/([^/]+)(?:/main)?\.rs", path[len(below) :]):
            found[match[1]] = path
    listed = manifest.get("bin")
    for target in listed if isinstance(listed, list) else ():
        if isinstance(target, dict) and isinstance(name := target.get("name"), str):
            path = _inside(folder, target["path"]) if "path" in target else found.get(name, found.get(package, ""))
            found = {other: root for other, root in found.items() if root != path} | {name: path}
    return {name: path for name, path in found.items() if path in tree.entries}


def _default_features(declared: dict[str, Any]) -> frozenset[str]:
    """Return the features that `default` turns on, directly or not. This consumes `declared`."""
    found = ["default"]
    for feature in found:
        brought = declared.pop(feature, None)
        if isinstance(brought, list):
            found += map(str, brought)
    return frozenset(found)


def _dependencies(manifest: dict[str, Any], shared: dict[str, Any]) -> Iterator[tuple[str, tuple[str, Version]]]:
    """Yield each dependency's name in code, with its package's name and the version asked for."""
    for section in (manifest, *_table(manifest, "target").values()):
        for name, spec in _table(section, "dependencies").items():
            if isinstance(spec, dict) and spec.get("workspace"):
                spec = shared.get(name, spec)
            spec = spec if isinstance(spec, dict) else {"version": spec}
            version = version_of(str(spec.get("version", spec.get("tag", ""))))
            yield crate_name(name), (crate_name(str(spec.get("package", name))), version)


def _lock(tree: Tree, path: str | None) -> Lock:
    """A lock file is thousands of lines in one fixed form, which a pattern reads far faster than a TOML parser."""
    versions: dict[str, Version] = {}
    dependents: dict[str, list[str]] = {}
    for name, version, dependencies in _LOCKED.findall(_text(tree, path) if path else ""):
        versions[crate_name(name)] = max(version_of(version), versions.get(crate_name(name), ()))
        for dependency in _DEPENDENCY.findall(dependencies):
            dependents.setdefault(dependency, []).append(name)
    users = ["kube", "kube-client", "kube-runtime"]
    for user in users:
        users += dependents.pop(user, ())
    return Lock(versions, frozenset(versions), frozenset(map(crate_name, users)))


def _toml(tree: Tree, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(_text(tree, path))
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}


def _text(tree: Tree, path: str) -> str:
    try:
        return tree.text(path)
    except Unreadable:
        return ""


def _table(parent: object, key: str) -> dict[str, Any]:
    found = parent.get(key) if isinstance(parent, dict) else None
    return found if isinstance(found, dict) else {}


def _inside(folder: str, path: object) -> str:
    return posixpath.normpath(posixpath.join(folder, str(path)))


def _ancestors(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = posixpath.dirname(folder)
    yield ""
