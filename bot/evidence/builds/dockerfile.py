"""What an image starts, and which program each of its binaries is.

Binaries are followed by file name, from the `go build` that writes one through each `COPY`, `cp`, `mv` and `ln`.
"""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from bot.base.limits import PastLimit
from bot.evidence.builds import shell
from bot.evidence.builds.mains import Mains, upwards, within
from bot.evidence.builds.model import UNKNOWN, Binary, Image, ImageBuild
from bot.evidence.builds.recipes import go_outputs, go_targets
from bot.evidence.builds.scripts import Scripts
from bot.model.needs import Program
from bot.trees.tree import Tree

WORDS = 10_000

_HEREDOC = re.compile(r"""<<-?["']?(\w+)""")
_OPTION = re.compile(r"--([\w-]+)(?:=(\S*))?\s+")
_SETTING = re.compile(r"""(\w+)=("[^"]*"|'[^']*'|\S*)""")


@dataclass
class _Stage:
    folder: str = "/"
    variables: dict[str, str] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # by path in the image, what the context copied there
    binaries: dict[str, frozenset[str]] = field(default_factory=dict)
    entrypoint: tuple[str, ...] = ()
    default_arguments: tuple[str, ...] = ()


class Dockerfile:
    """`prebuilt` are the binaries of Makefiles and GoReleaser, which a `COPY` or a `RUN make` can bring in."""

    def __init__(
        self, tree: Tree, build: ImageBuild, mains: Mains, prebuilt: Sequence[Binary], scripts: Scripts
    ) -> None:
        self._scripts = scripts
        self._tree, self._build, self._mains, self._prebuilt = tree, build, mains, prebuilt
        text = shell.logical_lines(tree.text(build.dockerfile))
        if len(text.split()) > WORDS:
            raise PastLimit(f"it has more than the limit of {WORDS:,} words")
        self._instructions = list(_instructions(text))
        self._context = self._likeliest_context() if build.context is None else build.context
        self._stages: dict[str, _Stage] = {}
        self._before_from = self._stage = _Stage()
        self._count = 0

    def image(self) -> Image:
        for keyword, options, rest in self._instructions:
            self._follow(keyword, options, rest)
        stage = self._stages.get(self._build.target.lower(), self._stage)
        # A binary may also come in with a whole folder.
        for word in (*stage.entrypoint, *stage.default_arguments):
            name = posixpath.basename(word)
            if name not in stage.binaries and (programs := self._made_outside(name)):
                stage.binaries[name] = programs
        names = tuple(name for name in self._build.names if UNKNOWN not in name)
        return Image(names, self._build.dockerfile, stage.binaries, stage.entrypoint, stage.default_arguments)

    def _likeliest_context(self) -> str:
        """Return the folder, at or above the Dockerfile, that holds most files that it names, or its module's."""
        sources = []
        for keyword, options, rest in self._instructions:
            if keyword in ("COPY", "ADD") and "from" not in options:
                sources += _words(rest)[:-1]
            elif keyword == "RUN":
                sources += [word for word in _words(rest) if word.endswith(".go")]

        def held(folder: str) -> tuple[int, bool]:
            paths = [within(folder, source.lstrip("/")) for source in sources]
            present = [path for path in paths if not path or path in self._tree.entries or self._tree.below(path)]
            return len(present), within(folder, "go.mod") in self._tree.entries

        return max(upwards(posixpath.dirname(self._build.dockerfile)), key=held)

    def _follow(self, keyword: str, options: dict[str, str], rest: str) -> None:
        stage = self._stage
        filled = shell.expanded(rest, stage.variables)
        if keyword == "FROM":
            self._begin(shell.expanded(rest, self._before_from.variables).lower().split())
        elif keyword in ("ARG", "ENV"):
            self._set(keyword, filled)
        elif keyword == "WORKDIR":
            stage.folder = self._absolute(filled.strip("\"'"))
        elif keyword in ("COPY", "ADD") and len(words := _words(filled)) > 1:
            self._copy(words[:-1], words[-1], options.get("from"))
        elif keyword == "RUN":
            line = " ".join(_words(rest)) if rest.startswith("[") else rest
            for command in self._scripts.commands(line, stage.variables):
                self._run(command)
        elif keyword == "ENTRYPOINT":
            stage.entrypoint = _started(filled)
        elif keyword == "CMD":
            stage.default_arguments = _started(filled)

    def _begin(self, words: list[str]) -> None:
        base = self._stages.get("".join(words[:1]), _Stage())
        self._stage = replace(
            base, variables=dict(base.variables), sources=dict(base.sources), binaries=dict(base.binaries)
        )
        self._stages[str(self._count)] = self._stage
        self._count += 1
        if len(words) == 3:
            self._stages[words[2]] = self._stage

    def _set(self, keyword: str, text: str) -> None:
        given = {name: value.strip("\"'") for name, value in _SETTING.findall(text)}
        name, _, value = text.partition(" ")
        if "=" not in name:
            given = {name: value.strip() if keyword == "ENV" else self._before_from.variables.get(name, UNKNOWN)}
        if keyword == "ARG":
            given.update((name, value) for name, value in self._build.arguments if name in given)
        self._stage.variables.update(given)

    def _absolute(self, *path: str) -> str:
        return posixpath.normpath(posixpath.join(self._stage.folder, *path))

    def _copy(self, sources: Sequence[str], destination: str, origin: str | None) -> None:
        if origin is None:
            for source in sources:
                path = within(self._context, source.lstrip("/"))
                is_file_into_folder = path.endswith(".go") and not destination.endswith(".go")
                place = self._absolute(destination, posixpath.basename(path) if is_file_into_folder else "")
                self._stage.sources[place] = path
            self._bring(sources, destination, {})
        elif earlier := self._stages.get(origin.lower()):
            self._bring(sources, destination, dict(earlier.binaries))

    def _bring(self, sources: Sequence[str], destination: str, built: dict[str, frozenset[str]]) -> None:
        """Note the binaries among `sources`. The destination may be a folder or a new name, so both names count."""
        for source in sources:
            name = posixpath.basename(source)
            programs = _matching(name, built) or self._made_outside(name)
            if not programs:
                self._stage.binaries.update(built if name in ("", ".", UNKNOWN) else {})
                continue
            self._stage.binaries[name] = programs
            if len(sources) == 1 and not destination.endswith(("/", ".")):
                self._stage.binaries[posixpath.basename(destination)] = programs

    def _made_outside(self, name: str) -> frozenset[str]:
        """Return the programs that the nearest build file gives this name, or else those that have it by default."""
        if not name.strip(f"{UNKNOWN}._-"):
            return frozenset()
        makers = [binary for binary in self._prebuilt if _alike(name, binary.name)]
        for folder in (*upwards(posixpath.dirname(self._build.dockerfile)), self._context):
            if near := frozenset(binary.program for binary in makers if binary.folder == folder):
                return near
        return self._mains.called(name)

    def _run(self, command: shell.Command) -> None:
        if call := shell.go_build(command):
            programs: dict[str, Program] = {}
            for target in go_targets(call):
                found = self._built_from(target, posixpath.join(command.folder, call.last("C")))
                programs.update((program.entry.path, program) for program in found)
            for name, program in go_outputs(call, list(programs.values())):
                self._stage.binaries[name] = frozenset({program})
        elif command.words[0] in ("cp", "mv", "ln"):
            paths = [word for word in command.words[1:] if not word.startswith("-")]
            self._bring(paths[:-1], "".join(paths[-1:]), dict(self._stage.binaries))

    def _built_from(self, target: str, folder: str) -> list[Program]:
        """Trace the target back through the `COPY` that put it there. Without one, the context is mounted."""
        path = self._absolute(folder, target)
        for place, source in reversed(self._stage.sources.items()):
            if f"{path}/".startswith(f"{place.rstrip('/')}/"):
                original = within(source, path[len(place) :].lstrip("/"))
            elif posixpath.dirname(place) == path and source.endswith(".go"):
                original = source
            else:
                continue
            if found := self._mains.built_from(f"./{original}", ""):
                return found
        return self._mains.built_from(target, within(self._context, folder))


def _instructions(text: str) -> Iterator[tuple[str, dict[str, str], str]]:
    """Yield each instruction's keyword, its leading options and the rest, with any here-document."""
    lines = iter(text.split("\n"))
    for line in lines:
        if len(words := line.split(None, 1)) < 2:
            continue
        options, at = {}, 0
        while option := _OPTION.match(words[1], at):
            options[option[1]], at = option[2] or "", option.end()
        rest = [words[1][at:].strip()]
        if heredoc := _HEREDOC.search(rest[0]):
            for inner in lines:
                if inner.strip() == heredoc[1]:
                    break
                rest.append(inner)
        yield words[0].upper(), options, "\n".join(rest)


def _json_form(text: str) -> list[str] | None:
    if not text.startswith("[") or text.count("[") > 20:
        return None
    try:
        return [str(word) for word in json.loads(text)]
    except ValueError:
        return None


def _words(text: str) -> list[str]:
    return _json_form(text) or [word.strip("\"'") for word in text.split()]


def _started(text: str) -> tuple[str, ...]:
    """Return the words of an `ENTRYPOINT` or a `CMD`. Plain text is handed to a shell."""
    words = _json_form(text)
    return ("/bin/sh", "-c", text) if words is None else tuple(filter(None, words))


def _matching(name: str, binaries: dict[str, frozenset[str]]) -> frozenset[str]:
    if name in binaries:
        return binaries[name]
    return frozenset().union(*(programs for built, programs in binaries.items() if _alike(name, built)))


def _alike(one: str, other: str) -> bool:
    """Return whether two file names can be the same, as `manager_*` and `manager_amd64`. A bare `*` says nothing."""
    if not one.strip(f"{UNKNOWN}._-") or not other.strip(f"{UNKNOWN}._-"):
        return False
    return (
        one == other or (UNKNOWN in one and fnmatchcase(other, one)) or (UNKNOWN in other and fnmatchcase(one, other))
    )
