"""Finds the program that a build command names."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache

from bot.base.grouping import grouped
from bot.base.limits import Unreadable
from bot.evidence.builds.model import UNKNOWN
from bot.model.needs import Program, Site
from bot.trees.tree import Tree

TOP = "/repository"
"""Stands for the repository's absolute path, as in `$(CURDIR)`."""

_MAIN = re.compile(r"^func main\(\)", re.MULTILINE)


class Mains:
    def __init__(self, programs: Sequence[Program], tree: Tree) -> None:
        self._programs, self._tree = programs, tree
        self._left_out = cache(self._find_left_out)
        self._by_folder = {program.folder: program for program in programs if program.import_path}
        self._by_import = {program.import_path: program for program in programs if program.import_path}
        self._by_name = grouped(programs, lambda program: program.names[:1])

    def built_from(self, target: str, folder: str) -> list[Program]:
        """Return the Go programs that an argument of `go build` means, when it is run in `folder`."""
        if target.endswith("/..."):
            top = target.removesuffix("/...")
            below = f"{within(folder, top)}/".lstrip("/")
            return [
                program
                for program in self._by_folder.values()
                if f"{program.folder}/".startswith(below) or f"{program.import_path}/".startswith(f"{top}/")
            ]
        package = posixpath.dirname(target) if target.endswith(".go") else target.rstrip("/")
        if package.startswith(f"{UNKNOWN}/"):  # The build's own idea of where the repository or the module lies.
            package = package[2:]
        program = self._by_import.get(package) or self._by_folder.get(within(folder, package))
        return [program] if program else self._left_out(within(folder, package))

    def _find_left_out(self, folder: str) -> list[Program]:
        """Return a stand-in for a `main` package that was not read, as in `hack/`, so that no other is taken for it."""
        for path in self._tree.below(folder):
            if path.endswith(".go") and posixpath.dirname(path) == folder and self._has_main(path):
                name = posixpath.basename(folder)
                return [Program((name,), "Go", Site(path, 1, ""), folder=folder, import_path=name)]
        return []

    def _has_main(self, path: str) -> bool:
        try:
            return not path.endswith("_test.go") and bool(_MAIN.search(self._tree.text(path)))
        except Unreadable:
            return False

    def project(self, folder: str) -> str:
        """Return the name of the module that has programs in or below a folder."""
        for program in self._programs:
            if program.projects and f"{program.folder}/".startswith(f"{folder}/".lstrip("/")):
                return program.projects[0]
        return UNKNOWN

    def called(self, name: str) -> frozenset[str]:
        """Return the programs whose binary has this name unless a build gives it another."""
        return frozenset(program.entry.path for program in self._by_name.get((name,), ()))


def default_name(import_path: str) -> str:
    """Return what `go build` calls the binary: `widgets` for `example.com/widgets/v2`."""
    return re.sub(r"/v\d+$", "", import_path).rpartition("/")[2]


def within(folder: str, path: str) -> str:
    """Return the path from the repository's root, which is itself ""."""
    joined = posixpath.normpath(posixpath.join(TOP, folder, path))
    return joined[len(TOP) + 1 :] if f"{joined}/".startswith(f"{TOP}/") else joined


def upwards(folder: str) -> Iterator[str]:
    """Yield a folder of the repository, and each one above it."""
    while folder.strip("/"):
        yield folder
        folder = posixpath.dirname(folder)
    yield ""
