"""The files that a repository's Makefiles and shell scripts write anew, and what from.

Only a command that replaces a whole file counts: a redirection, `tee`, `cp`, `mv`, `-o` and `helmify`. One that edits a
file in place, such as `sed -i` or `>>`, keeps what a person wrote there.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.base.limits import PastLimit, Unreadable
from bot.evidence.builds import files, shell
from bot.evidence.builds.mains import upwards, within
from bot.evidence.builds.makefile import Makefile
from bot.evidence.builds.model import UNKNOWN
from bot.evidence.builds.read import FILES_OF_A_KIND
from bot.inputs.layout import is_fixture
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree

_SCRIPT = re.compile(r"\.sh$")
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_PIPE, _JOINT = re.compile(r"(?<!\|)\|(?!\|)\s*"), "\0"  # With a word in its place, a pipeline is one command.
_REDIRECTION = re.compile(r"1?(>>?)(.*)")
_RBAC_OUTPUT = re.compile(r"output:rbac:(?:dir|artifacts:config)=(.+)")


class Build(NamedTuple):
    """How a file comes to be. Either part may not be known."""

    by: str = ""  # the Makefile, the script or the tool
    sources: tuple[str, ...] = ()  # files and folders of the repository


class _Write(NamedTuple):
    target: str  # a path of the tree, or else the word that names a temporary file
    inputs: list[str]
    replaces: bool = True


class Overwrites(NamedTuple):
    files: dict[str, Build]
    generated_roles: set[str]  # the folders into which controller-gen is told to write


def overwrites(tree: Tree) -> Overwrites:
    found = Overwrites({}, set())
    for builder, commands in _builders(tree):
        writes: list[_Write] = []
        for command in commands:
            paths = _Paths(tree, builder, command.folder)
            writes += _writes(command.words, paths)
            found.generated_roles.update(_role_folders(command.words, paths))
        by_target = grouped(writes, lambda write: write.target)
        for target, its_writes in by_target.items():
            if target in tree.entries and any(write.replaces for write in its_writes):
                sources = _sources(target, by_target, tree)
                if target not in sources:  # Otherwise it is edited by way of a temporary file.
                    found.files.setdefault(target, Build(builder, sources))
    return found


def _builders(tree: Tree) -> Iterator[tuple[str, list[shell.Command]]]:
    """Yield each Makefile and script with its commands. One that cannot be read, or is past a limit, says nothing."""
    for pattern in files.MAKEFILE, _SCRIPT:
        paths = [path for path in filter(pattern.search, tree.paths) if not (VENDORED.search(path) or is_fixture(path))]
        for path in sorted(paths, key=lambda path: path.count("/"))[:FILES_OF_A_KIND]:
            with suppress(Unreadable, PastLimit):
                scripts = [tree.text(path)] if pattern is _SCRIPT else dict.fromkeys(Makefile(tree, path).scripts())
                commands: list[shell.Command] = []
                for script in scripts:
                    text = _COMMENT_LINE.sub("", script).replace("\\\n", " ")
                    commands += shell.commands(_PIPE.sub(f" {_JOINT} ", text), {})
                yield path, commands


class _Paths:
    """Finds what the words of one command name in the tree."""

    def __init__(self, tree: Tree, builder: str, folder: str) -> None:
        self.tree, self._home, self._folder = tree, posixpath.dirname(builder), folder
        self._is_script = bool(_SCRIPT.search(builder))

    def find(self, word: str) -> str:
        """Return the file or folder that the word names, or else the word."""
        return next((path for path in self._readings(word) if self.exists(path)), word)

    def expand(self, word: str) -> list[str]:
        """Return the files that a pattern such as `config/rbac/*.yaml` names, or else what `find` does."""
        folder, name = posixpath.split(word)
        if not folder or "*" not in name:
            return [self.find(word)]
        folder = self.find(folder)
        inside = [path for path in self.tree.below(folder) if posixpath.dirname(path) == folder]
        return [path for path in inside if fnmatchcase(posixpath.basename(path), name)]

    def exists(self, path: str) -> bool:
        return path in self.tree.entries or self.is_folder(path)

    def is_folder(self, path: str) -> bool:
        return bool(path and self.tree.below(path))

    def _readings(self, word: str) -> list[str]:
        """A script may be run from any folder above it, and an unknown start of a path may stand for any of those."""
        path = posixpath.join(self._folder, word)
        _, unknown_start, path = path.rpartition(f"{UNKNOWN}/")
        homes = list(upwards(self._home))[::-1] if self._is_script or unknown_start else [self._home]
        return [within(home, path) for home in homes] if word else []


def _pipeline(words: Sequence[str]) -> tuple[list[list[str]], dict[str, bool]]:
    """Return the commands of a pipeline, and the files that get its output, each with whether it is replaced."""
    stages: list[list[str]] = [[]]
    targets: dict[str, bool] = {}
    rest = iter(words)
    for word in rest:
        if redirection := _REDIRECTION.fullmatch(word):
            targets[redirection[2] or next(rest, "")] = redirection[1] == ">"
        elif word == _JOINT:
            stages.append([])
        elif word in ("-o", "--output") and "build" in stages[-1]:
            targets[next(rest, "")] = True
        else:
            stages[-1].append(word)
    targets.pop("/dev/null", None)
    return list(filter(None, stages)), targets


def _writes(words: Sequence[str], paths: _Paths) -> Iterator[_Write]:
    """Yield what one pipeline writes. Every other word of it may be an input."""
    stages, targets = _pipeline(words)
    inputs: list[str] = []
    for tool, *arguments in stages:
        operands = [word for word in arguments if not word.startswith("-")]
        tool = posixpath.basename(tool)
        if tool in ("cp", "mv") and len(operands) > 1:
            yield from _copies(operands[:-1], paths.find(operands[-1]), paths)
        elif tool == "tee":
            targets.update(dict.fromkeys(operands, "-a" not in arguments))
        elif tool.startswith("helmify"):
            templates = paths.find(posixpath.join(operands[-1] if operands else "chart", "templates"))
            targets.update(dict.fromkeys(paths.tree.below(templates), True))
        elif tool not in ("echo", "printf"):
            inputs += _read_by(operands)
    for target, replaces in targets.items():
        yield _Write(paths.find(target), [paths.find(word) for word in inputs], replaces)


def _read_by(operands: Sequence[str]) -> list[str]:
    """To `kustomize build` and `helm template`, a dot is a folder. To `yq` it is not."""
    if renders := [index for index, word in enumerate(operands) if word in ("build", "template")]:
        return list(operands[renders[0] + 1 :])
    return [word for word in operands if word != "."]


def _copies(words: Sequence[str], destination: str, paths: _Paths) -> Iterator[_Write]:
    for word in words:
        for source in paths.expand(word):
            into_folder = paths.is_folder(destination)
            target = posixpath.join(destination, posixpath.basename(source)) if into_folder else destination
            is_backup = posixpath.basename(source).startswith(f"{posixpath.basename(target)}.")
            if paths.exists(source) or not is_backup:
                yield _Write(target, [source])


def _role_folders(words: Sequence[str], paths: _Paths) -> Iterator[str]:
    """Yield the folder in which a call of controller-gen puts its role."""
    if any(word.startswith("rbac:") and "roleName=" in word for word in words):
        told = [output[1] for word in words if (output := _RBAC_OUTPUT.fullmatch(word))]
        yield paths.find(told[-1] if told else "config/rbac")


def _sources(target: str, writes: dict[str, list[_Write]], tree: Tree) -> tuple[str, ...]:
    """Return the files and folders of the tree that go into the target, through any temporary files."""
    sources: dict[str, None] = {}
    todo, seen = [target], {target}
    for current in todo:
        for write in writes[current]:
            for path in write.inputs:
                if path in tree.entries or (path and tree.below(path)):
                    sources[path] = None
                elif path in writes and path not in seen:
                    seen.add(path)
                    todo.append(path)
    return tuple(sources)
