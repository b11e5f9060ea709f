"""What GoReleaser's and ko's files build."""

import posixpath
import re
from collections.abc import Iterable

import yaml

from bot.evidence.builds.mains import Mains, default_name, within
from bot.evidence.builds.model import UNKNOWN, Binary, Builds, Image, ImageBuild, image_name
from bot.inputs.yaml.nodes import compose, pairs
from bot.model.needs import Program
from bot.trees.tree import Tree

_PROJECT_NAME = re.compile(r"\{\{-?\s*\.ProjectName\s*-?\}\}")
_TEMPLATE = re.compile(r"\{\{[^{}]*\}\}")


def ko_image(program: Program, path: str, repositories: Iterable[str] = ()) -> Image:
    """ko names the binary after its package. The image is too, unless it is pushed `bare` to these repositories."""
    binary = default_name(program.import_path)
    names = tuple(image_name(repository) for repository in repositories if repository)
    return Image(names or (binary,), path, {binary: frozenset({program.entry.path})}, (f"/ko-app/{binary}",))


def read_ko(tree: Tree, path: str, mains: Mains, builds: Builds) -> None:
    for build in _entries(_document(tree, path), "builds"):
        builds.images += [ko_image(program, path) for program in _built(build, posixpath.dirname(path), mains)]


def read_goreleaser(tree: Tree, path: str, mains: Mains, builds: Builds) -> None:
    document = _document(tree, path)
    folder = posixpath.dirname(path)
    if posixpath.basename(folder) == ".config":
        folder = posixpath.dirname(folder)
    project = _text(document, "project_name") or mains.project(folder)

    def filled(template: str) -> str:
        return _TEMPLATE.sub(UNKNOWN, _PROJECT_NAME.sub(lambda _: project, template))

    by_id: dict[str, list[Program]] = {}
    for build in _entries(document, "builds") or [None]:
        programs = by_id[_text(build, "id") or project] = _built(build, folder, mains)
        name = posixpath.basename(filled(_text(build, "binary")) or project)
        builds.binaries += [Binary(name, program.entry.path, folder) for program in programs]
    for docker in [*_entries(document, "dockers"), *_entries(document, "dockers_v2")]:
        names = tuple(image_name(filled(image)) for image in _texts(docker, "image_templates", "images"))
        builds.image_builds.append(
            ImageBuild(within(folder, _text(docker, "dockerfile") or "Dockerfile"), names, folder)
        )
    for ko in _entries(document, "kos"):
        inherited = by_id.get(_text(ko, "build") or _text(ko, "id") or project, [])
        is_bare = _text(ko, "bare").lower() == "true"
        repositories = [filled(name) for name in _texts(ko, "repository", "repositories") if is_bare]
        for program in _built(ko, folder, mains) if _text(ko, "main") else inherited:
            builds.images.append(ko_image(program, path, repositories))


def _built(build: yaml.Node | None, folder: str, mains: Mains) -> list[Program]:
    return mains.built_from(
        _text(build, "main") or ".", within(folder, _text(build, "dir") or _text(build, "working_dir"))
    )


def _document(tree: Tree, path: str) -> yaml.Node | None:
    return next(iter(compose(tree.text(path))), None)


def _entries(node: yaml.Node | None, key: str) -> list[yaml.Node | None]:
    """Return the list under a key. A single value stands for a list of one."""
    if not isinstance(node, yaml.MappingNode) or key not in (fields := pairs(node)):
        return []
    value = fields[key][1]
    return list(value.value) if isinstance(value, yaml.SequenceNode) else [value]


def _texts(node: yaml.Node | None, *keys: str) -> list[str]:
    found: list[str] = []
    for key in keys:
        found += [entry.value for entry in _entries(node, key) if isinstance(entry, yaml.ScalarNode)]
    return found


def _text(node: yaml.Node | None, key: str) -> str:
    return "".join(_texts(node, key)[:1])
