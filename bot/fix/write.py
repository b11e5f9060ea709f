"""Writing a fix to the disk, all of it or none. This is the only part of a fix that touches the disk."""

import os
import shutil
import signal
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bot.base.prose import code
from bot.fix.template import Unsafe
from bot.trees.tree import Tree

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def write_files(root: Path, tree: Tree, files: Mapping[str, bytes | None]) -> None:
    """`tree` is what the fix was planned on. Every file is staged beside its place before any is replaced.

    An error or a signal to stop, such as Ctrl-C, puts the old files back before it takes its course.
    """
    root = root.resolve()
    for path in files:
        _check(root, path, tree.read(path) if path in tree.entries else None)
    with _signals_held() as interruptions, ExitStack() as folders, ExitStack() as undo:
        staged = []
        for path, content in files.items():
            target = root / path
            folder = Path(folders.enter_context(tempfile.TemporaryDirectory(prefix=".rbac-bot-", dir=target.parent)))
            if content is not None:
                (folder / "new").write_bytes(content)
            if target.exists():
                shutil.copy2(target, folder / "old")
                if content is not None:
                    shutil.copymode(target, folder / "new")
            staged.append((target, folder / "old", folder / "new"))
        for target, old, new in staged:
            undo.callback(_put_back, target, old, new)
            if new.exists():
                os.replace(new, target)
            else:
                target.unlink()
        if not interruptions:
            undo.pop_all()


def _put_back(target: Path, old: Path, new: Path) -> None:
    if new.exists():  # It never took the target's place.
        return
    if old.exists():
        os.replace(old, target)
    else:
        target.unlink()


@contextmanager
def _signals_held() -> Iterator[list[int]]:
    """Yield the list of the signals to stop that arrive in the block. The first takes effect after it.

    A signal mask would not do: another thread would take the signal, and Python would still raise it in this one.
    """
    arrived: list[int] = []
    heeded = [number for number in _STOP_SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    handlers = {number: signal.signal(number, lambda received, _: arrived.append(received)) for number in heeded}
    try:
        yield arrived
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if arrived:
            signal.raise_signal(arrived[0])


def _check(root: Path, path: str, planned_on: bytes | None) -> None:
    target = root / path
    if target.resolve() != target or not target.is_relative_to(root):
        raise Unsafe(f"{code(path)} is a link, or lies behind one")
    if planned_on is None and target.exists():
        raise Unsafe(f"{code(path)} exists already, though git ignores it")
    if planned_on is not None and (not target.is_file() or target.read_bytes() != planned_on):
        raise Unsafe(f"{code(path)} has changed since it was read")
    if planned_on is not None and not os.access(target, os.W_OK):
        raise Unsafe(f"{code(path)} is read-only")
