"""The commands of the repository's shell scripts, where a recipe or a `RUN` starts one."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from bot.base.grouping import grouped
from bot.base.limits import Unreadable
from bot.evidence.builds import shell
from bot.evidence.builds.mains import TOP
from bot.evidence.builds.model import UNKNOWN
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree

SCRIPT_CHARACTERS = 300_000  # of all the scripts that a repository's builds start

_DEPTH = 3
_SOURCES = ("source", ".")
_ONLY_NAMES_FILES = frozenset({"echo", "printf", "chmod", "cp", "mv", "rm", "cat", "test", "[", "[[", "shellcheck"})
_BUILDS = re.compile(r"\b(?:build|install)\b|\.sh\b")


class Scripts:
    """The scripts of one tree. Once they have taken their limit, no more are followed."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        paths = [path for path in tree.paths if path.endswith(".sh") and not VENDORED.search(path)]
        self._by_name = grouped(paths, posixpath.basename)
        self._left = SCRIPT_CHARACTERS

    def commands(self, line: str, variables: Mapping[str, str]) -> Iterator[shell.Command]:
        """Yield each command of a line, and after one that starts a script, the commands of that script."""
        for command in shell.commands(line, variables):
            yield command
            yield from self._started_by(command, within=())

    def _started_by(self, command: shell.Command, within: tuple[str, ...]) -> Iterator[shell.Command]:
        """A script may also be the argument of a shell, or of another script that runs it in a container."""
        if command.words[0] in _ONLY_NAMES_FILES or len(within) == _DEPTH:
            return
        for index, word in enumerate(command.words):
            text = "" if word in within else self._text(word)
            is_sourced = command.words[0] in _SOURCES
            if not text or not (is_sourced or _BUILDS.search(text)):
                continue
            variables = command.variables if is_sourced else _environment(command, index)
            for inner in shell.script_commands(text, variables):
                inner = inner._replace(folder=posixpath.join(command.folder, inner.folder))
                yield inner
                yield from self._started_by(inner, (*within, word))

    def _text(self, word: str) -> str:
        """Return the only script whose path ends as this word does, or nothing."""
        tail = posixpath.normpath(word.rpartition(UNKNOWN)[2].removeprefix(TOP)).lstrip("./")
        paths = [path for path in self._by_name.get(posixpath.basename(word), ()) if f"/{path}".endswith(f"/{tail}")]
        paths = [tail] if tail in paths else paths
        if len(paths) != 1 or self._left <= 0:
            return ""
        try:
            text = self._tree.text(paths[0])
        except Unreadable:
            return ""
        self._left -= len(text)
        return text


def _environment(command: shell.Command, index: int) -> dict[str, str]:
    """Return the variables of the script that is this word. In a function `$1` is another, so it is not known."""
    variables = dict(command.variables)
    for word in command.words[:index]:
        name, is_setting, value = word.partition("=")
        if is_setting:
            variables[name] = value
    variables.update((str(position), UNKNOWN) for position in range(1, len(command.words) - index))
    return variables
