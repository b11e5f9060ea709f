"""Binaries and images. A program is named by the path of the file that has its `main`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

UNKNOWN = "*"


class Binary(NamedTuple):
    name: str
    program: str
    folder: str  # of the build file


class ImageBuild(NamedTuple):
    """A call of `docker build`, or its like."""

    dockerfile: str
    names: tuple[str, ...]
    context: str | None = None
    target: str = ""
    arguments: tuple[tuple[str, str], ...] = ()


class Alias(NamedTuple):
    """`kustomize edit set image WRITTEN=BUILT`, run in `folder`."""

    written: str
    built: str
    folder: str


@dataclass(frozen=True)
class Image:
    names: tuple[str, ...]  # without registry, folders and tag; none where no build file tags it
    path: str  # the file that describes it
    binaries: Mapping[str, frozenset[str]]  # by file name, the programs that it may be
    entrypoint: tuple[str, ...] = ()
    default_arguments: tuple[str, ...] = ()  # `CMD`


@dataclass
class Builds:
    binaries: list[Binary] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    aliases: list[Alias] = field(default_factory=list)
    image_builds: list[ImageBuild] = field(default_factory=list)


def image_name(reference: str) -> str:
    """Return an image without its registry, folders, tag and digest."""
    return reference.partition("@")[0].rpartition("/")[2].partition(":")[0]
