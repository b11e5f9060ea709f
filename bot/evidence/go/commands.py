"""Whether a command that the code starts can use the account."""

import posixpath
from collections.abc import Sequence

from bot.base.limits import Unreadable
from bot.evidence.go.libraries import general
from bot.model import cluster
from bot.model.rbac import Place
from bot.model.scripts import Launch, Origin, Script
from bot.trees.tree import Tree


def is_harmless(program: str | None, arguments: Sequence[Sequence[str | None]], tree: Tree) -> bool:
    """Return whether a command sends no request. Each argument is given as the strings that it can be.

    A shell is harmless if its script is a constant, or a file of the repository, and runs only harmless commands.
    """
    name = posixpath.basename(program or "")
    if name in cluster.SHELLS and arguments:
        if list(arguments[0]) == ["-c"] and len(arguments) > 1:
            return all(text is not None and "\\" not in text and _sends_nothing(text) for text in arguments[1])
        return all(_is_harmless_file(path, tree) for path in arguments[0])
    return name in general().harmless_commands or _is_harmless_file(program, tree)


def _is_harmless_file(path: str | None, tree: Tree) -> bool:
    """The image may hold a script in another folder, so each file of that name counts."""
    name = posixpath.basename(path or "")
    if not name.endswith(".sh"):
        return False
    try:
        scripts = [tree.text(found) for found in tree.paths if f"/{found}".endswith(f"/{name}")]
    except Unreadable:
        return False
    return bool(scripts) and all(map(_sends_nothing, scripts))


def _sends_nothing(script: str) -> bool:
    from bot.evidence.kubectl.calls import find_calls  # which loads the shell's grammar

    line = tuple(Script(word, (Origin(0, Place("", 1)),)) for word in ("sh", "-c", script))
    found = find_calls(Launch(command_lines=(line,)), "", ())
    return found.complete and not found.calls
