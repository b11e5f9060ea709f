"""Reads the source in a second process, while the first reads the charts."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, BinaryIO, NoReturn

from bot.evidence.languages import languages_of
from bot.review.affected import changes_source
from bot.review.revision import Options
from bot.trees.git import Repository
from bot.trees.tree import Tree

if TYPE_CHECKING:
    from bot.evidence.source import Codebase


@contextmanager
def reading_ahead(base: Tree, head: Tree, options: Options, repository: Repository) -> Iterator[Options]:
    """Yield options that bring the source, if both sides have the same. Else the review shares its parsing itself."""
    changed = base.differences(head)
    if not options.evidence or not changed or changes_source(changed) or not languages_of(head):
        yield options
        return
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as answers:
        with open(write_end, "wb") as answer:
            child = os.fork()
            if not child:
                answers.close()
                repository.forget_reader()
                _answer(head, options, answer)
        try:
            yield replace(options, source=cache(lambda: _received(answers, head)))
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _answer(tree: Tree, options: Options, answer: BinaryIO) -> NoReturn:
    """Write nothing if the source cannot be read. The first process then tries, and reports the cause."""
    try:
        from bot.evidence.source import read_source
        from bot.model.packing import pickled

        source = read_source(tree, {}, options.settings.programs)
        answer.write(pickled(replace(source, tree=Tree())))
        answer.close()
    finally:
        os._exit(0)


def _received(answers: BinaryIO, tree: Tree) -> "Codebase | None":
    import pickle

    from bot.model.packing import unpickled

    try:
        source: Codebase = unpickled(answers.read())
    except (EOFError, pickle.UnpicklingError):  # The other process failed, or was killed.
        return None
    return replace(source, tree=tree)
