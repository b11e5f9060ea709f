"""The languages whose programs are read. A new one is one module and one line in `LANGUAGES`."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module

from bot.evidence.builds import files
from bot.model.kinds import Kind
from bot.model.needs import ParseCache, Program
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree


@dataclass(frozen=True)
class Language:
    name: str
    build_files: tuple[str, ...]  # a repository has the language if it has a file of one of these names
    sources: str  # a regular expression that finds the other paths that the reader asks for
    load: str  # the module that has `programs(tree, kinds, cache, stand_ins)`

    def programs(
        self, tree: Tree, kinds: Sequence[Kind], cache: ParseCache, stand_ins: Mapping[str, Program]
    ) -> list[Program]:
        """Return the tree's programs in this language. Only now is the reader imported, with its grammar."""
        return list(import_module(self.load).programs(tree, kinds, cache, stand_ins))


LANGUAGES = (
    Language("Rust", ("Cargo.toml",), r"\.rs$|(?:^|/)Cargo\.lock$", "bot.evidence.rust.programs"),
    Language("Go", ("go.mod",), r"\.go$(?<!_test\.go)|\.sh$", "bot.evidence.go.programs"),
)

ANY_LANGUAGE = " or ".join(language.name for language in LANGUAGES)
"""As in "Rust or Go"."""

BUILD_FILES: tuple[str, ...] = sum((language.build_files for language in LANGUAGES), ())

_BUILD_FILE = "(?:^|/)(?:{})$".format("|".join(map(re.escape, BUILD_FILES)))

SOURCE = re.compile("|".join([*(language.sources for language in LANGUAGES), _BUILD_FILE, files.ANY]))
"""Finds the paths whose content any reader may ask for."""


def languages_of(tree: Tree) -> list[Language]:
    """Return the languages that have a build file in the tree, outside vendored folders."""
    names = set()
    for path in tree.paths:
        if path.endswith(BUILD_FILES) and not VENDORED.search(path):
            names.add(posixpath.basename(path))
    return [language for language in LANGUAGES if not names.isdisjoint(language.build_files)]
