"""Printing a report, and showing progress while it is made."""

import json
import os
import shutil
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count

from bot.base.limits import Unreadable
from bot.model.rbac import Place
from bot.report.filenames import FileNames
from bot.report.page import Block
from bot.report.terminal import Terminal
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree

_SLOW_SECONDS = 1.0


def write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def show_data(data: object) -> None:
    write(json.dumps(data, indent=2 if sys.stdout.isatty() else None) + "\n")


def show(blocks: Iterable[Block], form: str, tree: Tree) -> None:
    @cache
    def lines(path: str) -> list[str]:
        try:
            return tree.text(path).split("\n")
        except Unreadable:
            return []

    def source_line(place: Place) -> str:
        return "".join(lines(place.path)[place.line - 1 : place.line])

    if form == "markdown":
        from bot.report import markdown

        write(markdown.render(blocks, markdown.NO_LINKS, budget=None))
        return
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = max(min(shutil.get_terminal_size((120, 24)).columns, 160), 60)
    names = FileNames(path for path in tree.paths if not VENDORED.search(path))  # A terminal has no links.
    write(Terminal(source_line, width, colour, names).render(blocks))


@contextmanager
def progress() -> Iterator[list[str]]:
    """Yields a list of steps. On a terminal, once the work is slow, the last one is shown with the time so far."""
    steps, done = ["Reading files"], threading.Event()

    def spin() -> None:
        if done.wait(_SLOW_SECONDS):
            return
        for tick in count(10):
            line = f"{'⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'[tick % 10]} {tick // 10} s  {steps[-1]}"
            print(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr, flush=True)
            if done.wait(0.1):
                break
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    spinner = threading.Thread(target=spin if sys.stderr.isatty() else None)
    spinner.start()
    try:
        yield steps
    finally:
        done.set()
        spinner.join()
