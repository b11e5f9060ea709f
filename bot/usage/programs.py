"""Which program a container runs.

The setting `programs` decides first. Then the build files do: they say which image has which name, what it starts, and
which package each binary is built from. Where they are silent, a binary has the name that its language gives it.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from bot.base.conditions import Condition
from bot.evidence.builds import shell
from bot.evidence.builds.model import Image, image_name
from bot.evidence.source import Codebase
from bot.model import cluster
from bot.model.coverage import access
from bot.model.kinds import builtin_kinds
from bot.model.needs import Need, Program, Site
from bot.model.rbac import Container, Install, Workload, piece_of, starts_unknown
from bot.usage.requests import grant_of

_SCRIPT_GLUE = frozenset({"set", "echo", "sleep", "mkdir", "ulimit", "umask", "true"})


@dataclass(frozen=True, eq=False)
class Run:
    """A program in a container."""

    program: Program
    workload: Workload
    condition: Condition
    own: bool = True  # False for a well-known sidecar
    container: Container | None = None


class Choice(NamedTuple):
    """No program means that the code was not read. Several mean that nothing decides between them."""

    programs: Sequence[Program] = ()
    runs_more: bool = False  # a script around the program also runs code that was not read


def known_sidecar(container: Container, workload: Workload) -> Program | None:
    """Return a program that stands for a well-known image, with the needs that the table gives it."""
    for name, (purpose, grants) in cluster.SIDECARS.items():
        if image_name(container.image).endswith(name):
            site = Site(workload.place.path, workload.place.line, f"image: {container.image}")
            needs = (Need(grant.group, grant.resource, grant.verb, site, purpose, optional=True) for grant in grants)
            return Program((name,), "", site, tuple(needs))
    return None


def executable(container: Container) -> str:
    """Return the file that the container starts, or "" when it leaves that to the image's entry point."""
    first = "".join(container.command[:1])
    if first.startswith("<"):  # Users may supply a command. Its spelling alone tells a placeholder here.
        return ""
    # Arguments alone start a program where the image has no entry point, or only a launcher.
    if container.has_command or first.startswith(("/", "./")) or first in cluster.SHELLS | cluster.TOOLS:
        return _started(container.command)
    return ""


def assigned_programs(folder: str, container: Container, source: Codebase) -> list[Program]:
    """Return those in a folder that the settings name. A Cargo package can have several, so the command counts too."""
    found = [
        program
        for program in source.programs
        if folder in (program.folder, program.entry.path, posixpath.dirname(program.entry.path))
    ]
    return [program for program in found if executable(container) in program.names[:1]] or found


class ProgramFinder:
    """Finds the program of one container."""

    def __init__(self, container: Container, workload: Workload, install: Install, source: Codebase) -> None:
        self._container, self._workload, self._install = container, workload, install
        self._builds = source.builds
        self._programs = {program.entry.path: program for program in source.programs if program.names}
        self._in_images = list(chain.from_iterable(image.binaries.items() for image in self._builds.images))
        self._image = self._image_name()
        self._images = [image for image in self._builds.images if self._image in image.names]

    def choice(self) -> Choice:
        started = executable(self._container)
        if started in cluster.TOOLS or self._starts_a_tool():
            return Choice()
        if started in cluster.SHELLS:
            return self._in_script()
        return Choice(self._by_command(started) if started else self._by_image())

    def is_foreign(self) -> bool:
        """Return whether the image is another project's, and is given no script of this one that uses a client."""
        words = re.findall(r"\w+", " ".join(self._container.command))
        return not self._has_distinctive_image() and cluster.TOOLS.isdisjoint(words)

    def _starts_a_tool(self) -> bool:
        """Return whether it runs `kubectl`, or another language as a web UI does. Its Dockerfile may be in `ui/`."""
        if name := executable(self._container):
            return _is_interpreter(name) and not self._binaries_called(name)
        images = self._images or [image for image in self._builds.images if self._is_in_its_folder(image)]
        for image in images:
            name = _started_by_default(image)
            if image.binaries or not (_is_interpreter(name) or name in cluster.TOOLS):
                return False
        return bool(images)

    def _is_in_its_folder(self, image: Image) -> bool:
        folder = posixpath.basename(posixpath.dirname(image.path))
        return bool(folder) and f"-{self._image}".endswith(f"-{folder}")

    def _image_name(self) -> str:
        """Return the name that the image has once the Makefile's `kustomize edit set image` has run."""
        written = image_name(self._container.image)
        for alias in self._builds.aliases:
            is_here = _holds(alias.folder, self._workload.place.path)
            if is_here and alias.written == written and any(alias.built in it.names for it in self._builds.images):
                return alias.built
        return written

    def _in_script(self) -> Choice:
        names = [name for name in _script_names(self._container.command) if name not in _SCRIPT_GLUE]
        for name in names:
            if programs := self._by_binary(name):
                return Choice(programs, runs_more=len(set(names)) > 1)
        return Choice()

    def _by_command(self, name: str) -> list[Program]:
        if programs := self._by_binary(name):
            return programs
        # No build file that was read makes this binary. It may be a program under a new name, or another tool.
        is_traced = any(self._entry_of(image) for image in self._images or self._builds.images)
        if name.endswith(".sh") or (is_traced and name not in cluster.COMMON_NAMES) or self._binaries_called(name):
            return []
        named = self._named_by_image()
        return self._if_served(named or (self._clients(self._programs) if self._has_own_image() else []))

    def _by_binary(self, name: str) -> list[Program]:
        paths = _union(image.binaries.get(name, ()) for image in self._images) or self._binaries_called(name)
        programs = self._narrowed(self._clients(paths) or self._at(paths))
        if self._has_distinctive_image() or (name not in cluster.COMMON_NAMES and not self._is_in_subchart()):
            return programs
        return self._if_served(programs)

    def _binaries_called(self, name: str) -> set[str]:
        paths = _union(image.binaries.get(name, ()) for image in self._builds.images)
        if paths and name not in cluster.COMMON_NAMES:
            return paths  # In an image it may be a link to one binary that has all the commands.
        paths.update(binary.program for binary in self._builds.binaries if binary.name == name)
        return paths | {path for path, program in self._programs.items() if name in program.names}

    def _by_image(self) -> list[Program]:
        if self._container.image.startswith("ko://"):
            path = self._container.image.removeprefix("ko://")
            return [program for program in self._programs.values() if program.import_path == path]
        entries = _union(map(self._entry_of, self._images))
        programs = self._narrowed(self._at(entries) if entries else self._without_a_build())
        return programs if self._has_distinctive_image() else self._if_served(programs)

    def _without_a_build(self) -> list[Program]:
        """Return what the image may start, when no build file leads from its name to a program."""
        named = self._named_by_image()
        shipped = _union(map(self._entry_of, self._builds.images))
        if started := [program for program in named if program.entry.path in shipped]:
            return started
        if named and not self._is_named_after_a_project():
            return named
        if not named and not self._has_own_image():
            return []
        if not named and self._images and shipped and not self._is_named_after_a_project():
            # It has a Dockerfile of its own, so what the others start says nothing about it.
            entries = map(_started_by_default, self._images)
            return self._clients(_union(map(self._binaries_called, entries)))
        named_clients = [program for program in named if not program.inert]
        return (
            self._in_default_image()
            or named_clients
            or self._clients(shipped)
            or self._clients(self._programs)
            or named
        )

    def _in_default_image(self) -> list[Program]:
        """Return what the project's own image starts: the one that a plain `docker build` makes."""
        images = [image for image in self._builds.images if cluster.COMMON_NAMES.issuperset(image.names)]
        if self._is_named_after_a_project():
            images = [image for image in images if image.path in ("Dockerfile", "Containerfile")]
        return self._clients(_union(map(self._entry_of, images)))

    def _entry_of(self, image: Image) -> frozenset[str]:
        """Return the programs that the image starts for a container with no command."""
        words = (*image.entrypoint, *(self._container.command or image.default_arguments))
        name = _started(words)
        for started in _script_names(words) if name in cluster.SHELLS else [name]:
            if started in image.binaries:
                return image.binaries[started]
        return frozenset()

    def _named_by_image(self) -> list[Program]:
        """Return the programs whose binary is called as the image is, perhaps with a prefix on either."""
        exact, prefixed, alike = [], [], []
        for path, program in self._programs.items():
            names = [*program.names, *(binary.name for binary in self._builds.binaries if binary.program == path)]
            names += [name for name, paths in self._in_images if paths == {path}]
            if self._image in names:
                exact.append(program)
            elif any(self._image.removeprefix(f"{project}-") in names for project in program.projects):
                prefixed.append(program)
            elif any(_ends_alike(self._image, name) for name in names):
                alike.append(program)
        return exact or prefixed or alike

    def _is_named_after_a_project(self) -> bool:
        return any(self._is_named_after(program.projects) for program in self._programs.values())

    def _is_named_after(self, projects: Sequence[str]) -> bool:
        return any(_ends_alike(self._image, project.lower()) for project in projects)

    def _has_distinctive_image(self) -> bool:
        """Return whether the image's name is one that this repository builds, and that few others would."""
        if self._image in cluster.COMMON_NAMES:
            return False
        return bool(self._images or self._named_by_image()) or self._is_named_after_a_project()

    def _has_own_image(self) -> bool:
        """Return whether the image is built here, left to be filled in, or named after the chart or the module."""
        # An unknown registry or tag leaves the name known, so it matters which part of the image is the placeholder.
        is_supplied = starts_unknown(piece_of(self._container.image, self._image))
        is_stand_in = not self._image or self._image.startswith("$") or self._image in cluster.COMMON_NAMES
        is_the_charts = _ends_alike(self._image, posixpath.basename(self._install.root))
        return is_supplied or is_stand_in or is_the_charts or self._has_distinctive_image()

    def _narrowed(self, programs: list[Program]) -> list[Program]:
        """Where two builds share a name, keep the one that the image names, or whose subproject holds the workload."""
        if len(programs) < 2:
            return programs
        paths = {program.entry.path for program in programs}
        if self._image not in cluster.COMMON_NAMES:
            named = [program for program in self._named_by_image() if program.entry.path in paths]
            of_module = [program for program in programs if self._is_named_after(program.projects[:1])]
            if named or of_module:
                return named or of_module
        inside = set()
        for image in self._builds.images:
            folder = posixpath.dirname(image.path)
            if folder and _holds(folder, self._workload.place.path):
                inside.update(_union(image.binaries.values()))
        return self._at(paths & inside) or programs

    def _if_served(self, programs: list[Program]) -> list[Program]:
        """A name such as `manager` could be any project's, so the account must also serve one of these programs.

        Where the image may well be another project's, that takes a grant on a custom resource which the program uses.
        """
        is_built_here = self._images or self._has_distinctive_image() or executable(self._container)
        may_be_foreign = (
            self._is_in_subchart() or not self._has_own_image() or not (is_built_here or self._named_by_image())
        )
        ignored = {kind.group for kind in builtin_kinds()} if may_be_foreign else set()
        account = self._workload.account
        for program in programs:
            grants = {grant_of(need) for need in program.needs if need.group not in ignored}
            if account and any(access(self._install).covering(account._replace(namespace=None), it) for it in grants):
                return programs
        return []

    def _is_in_subchart(self) -> bool:
        return "/charts/" in "/" + self._workload.place.path.removeprefix(self._install.root)

    def _at(self, paths: Collection[str]) -> list[Program]:
        return [program for path, program in self._programs.items() if path in paths]

    def _clients(self, paths: Collection[str]) -> list[Program]:
        return [program for program in self._at(paths) if not program.inert]


def _started_by_default(image: Image) -> str:
    """Return the file that the image starts for a container with no command and no arguments."""
    return _started((*image.entrypoint, *image.default_arguments))


def _started(words: Sequence[str]) -> str:
    """Return the name of the file that a command starts, past any launcher with its options and variables."""
    for word in words:
        name = posixpath.basename(word)
        if name not in cluster.LAUNCHERS and not word.startswith("-") and "=" not in word:
            return name
    return ""


def _is_interpreter(name: str) -> bool:
    return name.rstrip("0123456789.") in cluster.INTERPRETERS


def _script_names(words: Sequence[str]) -> list[str]:
    """Return the name of each file that a shell is told to start."""
    after_shell = next(words[at + 1 :] for at, word in enumerate(words) if posixpath.basename(word) in cluster.SHELLS)
    script = next((word for word in after_shell if not word.startswith("-")), "")
    names = [_started(command.words) for command in shell.commands(script, {})]
    # What a substitution runs is not known.
    return [*names, "$("] if "$(" in script or "`" in script else names


def _union(groups: Iterable[Iterable[str]]) -> set[str]:
    return set[str]().union(*groups)


def _holds(folder: str, path: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def _ends_alike(image: str, name: str) -> bool:
    """As `acme-db-operator` and `db-operator`, or `db-operator` and `dboperator`."""
    short, long = sorted((image.replace("_", "-"), name.replace("_", "-")), key=len)
    alike = f"-{long}".endswith(f"-{short}") or long.replace("-", "") == short.replace("-", "")
    return bool(short) and short not in cluster.COMMON_NAMES and alike
