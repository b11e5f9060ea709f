"""Reads all the build files of a tree."""

import re
from collections.abc import Sequence
from contextlib import suppress

from bot.base.limits import PastLimit, Unreadable
from bot.evidence.builds import files
from bot.evidence.builds.dockerfile import Dockerfile
from bot.evidence.builds.mains import Mains
from bot.evidence.builds.model import Builds, ImageBuild
from bot.evidence.builds.recipes import read_makefile
from bot.evidence.builds.releasers import read_goreleaser, read_ko
from bot.evidence.builds.scripts import Scripts
from bot.model.needs import Program
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree

FILES_OF_A_KIND = 200

_RELEASERS = ((files.GORELEASER, read_goreleaser), (files.KO, read_ko))


def read_builds(tree: Tree, programs: Sequence[Program]) -> Builds:
    """Return what they build. A file that cannot be read, or is past a limit, decides nothing."""
    mains, builds, scripts = Mains(programs, tree), Builds(), Scripts(tree)
    paths = [path for path in tree.paths if files.has_telltale(path) and not path.endswith((".go", ".rs"))]
    paths = [path for path in paths if not VENDORED.search(path)]
    for path in _shallowest(paths, files.MAKEFILE):
        with suppress(Unreadable, PastLimit):
            read_makefile(tree, path, mains, builds, scripts)
    for pattern, read in _RELEASERS:
        for path in _shallowest(paths, pattern):
            with suppress(Unreadable, PastLimit):
                read(tree, path, mains, builds)
    builds.binaries = list(dict.fromkeys(builds.binaries))

    dockerfiles = _shallowest(paths, files.DOCKERFILE)
    called = [build for build in dict.fromkeys(builds.image_builds) if build.dockerfile in dockerfiles]
    called_whole = {build.dockerfile for build in called if not build.target}
    uncalled = [ImageBuild(path, ()) for path in dockerfiles if path not in called_whole]
    for build in [*called[:FILES_OF_A_KIND], *uncalled]:
        with suppress(Unreadable, PastLimit):
            builds.images.append(Dockerfile(tree, build, mains, builds.binaries, scripts).image())
    return builds


def _shallowest(paths: Sequence[str], pattern: re.Pattern[str]) -> list[str]:
    return sorted(filter(pattern.search, paths), key=lambda path: path.count("/"))[:FILES_OF_A_KIND]
