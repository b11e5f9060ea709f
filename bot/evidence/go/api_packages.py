"""The API groups of Go packages outside the repository: from `vendor/`, a table, or what the repository installs."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

import yaml

from bot.base.limits import Unreadable
from bot.base.memo import memoized
from bot.evidence.go.generated import VERSION
from bot.model.kinds import builtin_kinds
from bot.trees.inputs import vendored_api_package
from bot.trees.tree import Tree

_VERSIONED = re.compile(rf"(.+)/{VERSION}")
_MAJOR = re.compile(r"/v\d+(?=/)")
_DOMAIN_FOLDER = re.compile(r".*/apis?/(?:.+/)?([\w-]+(?:\.[\w-]+)*\.[a-z]{2,})")
_GROUP = re.compile(
    r'^//\s*\+groupName="?([\w.-]+)|\bGroupName(?:\s+string)?\s*=\s*"([\w.-]+)"|GroupVersion\{\s*Group:\s*"([\w.-]+)"',
    re.MULTILINE,
)
_MARKED_PLURAL = re.compile(r'\+(?:kubebuilder:resource:(?:\S*,)?path|resourceName)="?([\w-]+)|^type (\w+) ', re.M)


@cache
def _table() -> dict[str, dict[str, str]]:
    table: dict[str, dict[str, str]] = yaml.load(
        (Path(__file__).with_name("data") / "api_packages.yaml").read_bytes(), yaml.CSafeLoader
    )
    return table


def irregular_plural(regular: str) -> str:
    """Return the resource of a well-known kind, given its regular plural."""
    return _table()["plurals"].get(regular, regular)


class ApiPackages:
    """What one tree shows of the packages that it imports and does not hold."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._vendored = tree, vendored_api_files(tree)
        self.group_of = cache(self._group_of)
        self.marked_plurals = cache(self._marked_plurals)
        self.groups_of_client = cache(self._groups_of_client)

    def _group_of(self, path: str) -> str | None:
        """Return the group of the package at this import path, if a vendored copy, the table or the path says."""
        versioned = _VERSIONED.fullmatch(path)
        if not versioned:
            return None
        if len(declared := set(self._vendored_groups(path))) == 1:
            return declared.pop()
        above = _MAJOR.sub("", versioned[1] + "/").rstrip("/")
        groups = _table()["groups"]
        for prefix in sorted(groups, key=len, reverse=True):
            if f"{above}/".startswith(f"{prefix}/"):
                return groups[prefix].replace("*", posixpath.basename(above))
        named = _DOMAIN_FOLDER.fullmatch(above)  # as code-generator lays packages out
        return named[1] if named else None

    def _vendored_groups(self, path: str) -> Iterator[str]:
        # A `GroupName` is often one folder up, where the versions share it.
        for folder in path, posixpath.dirname(path):
            found = []
            for text in self._vendored_texts(folder):
                found += ["".join(groups) for groups in _GROUP.findall(text)]
            yield from found
            if found:
                return

    def _marked_plurals(self, path: str) -> dict[str, str]:
        """Return, by kind, the resources that the markers of a vendored package name."""
        plurals = {}
        for text in self._vendored_texts(path):
            marked = ""
            for plural, kind in _MARKED_PLURAL.findall(text):
                if marked and kind:
                    plurals[kind] = marked
                marked = plural
        return plurals

    def _groups_of_client(self, package: str, word: str) -> frozenset[str]:
        """Return the groups of the project that a generated client comes from. `word` is the client's for one."""
        project = _project(package)
        project = _table()["clients"].get(project, project)
        found: set[str | None] = set()
        for prefix, group in _table()["groups"].items():
            if _project(prefix) == project:
                found.add(group.replace("*", word))
        found.update(self.group_of(path) for path in self._vendored if _project(path) == project)
        return frozenset(filter(None, found))

    def _vendored_texts(self, path: str) -> Iterator[str]:
        for file in self._vendored.get(path, ()):
            try:
                yield self._tree.text(file)
            except Unreadable:
                continue


@memoized
def vendored_api_files(tree: Tree) -> dict[str, list[str]]:
    """Return, by import path, the vendored files that may declare a group or a kind."""
    files: dict[str, list[str]] = {}
    for path in tree.paths:
        if package := vendored_api_package(path):
            files.setdefault(package, []).append(path)
    return files


def fitting_group(path: str, groups: Collection[str]) -> str | None:
    """Return the only one of these groups that the import path speaks of, as `gadgets.io` for `acme/gadgets/api/v1`.

    A word that many projects use for a group, such as `networking`, says nothing.
    """
    folder = posixpath.basename(posixpath.dirname(path))
    if folder in ("api", "apis") or folder in _common_words():
        words = set(re.split(r"[/.-]", path.lower())) | set(path.lower().split("/"))
        fitting = [group for group in groups if _fits(group, folder, words - _common_words())]
    else:
        fitting = [group for group in groups if group.partition(".")[0].replace("-", "") == folder.replace("-", "")]
    return fitting[0] if len(fitting) == 1 else None


def _fits(group: str, folder: str, words: set[str]) -> bool:
    labels = group.split(".")[:-1]
    return not words.isdisjoint(labels) and folder in ("api", "apis", *labels)


@cache
def _common_words() -> frozenset[str]:
    groups = [*(kind.group for kind in builtin_kinds()), *_table()["groups"].values()]
    return frozenset({"core", "k8s", "sigs", "github", *(group.partition(".")[0] for group in groups)})


def _project(path: str) -> str:
    """Return the part of an import path that names its repository."""
    return "/".join(
        path.split("/")[: 3 if path.startswith(("github.com/", "gitlab.com/", "k8s.io/autoscaler/")) else 2]
    )
