"""Writing a fix to the disk, all of it or none. This is the only part of a fix that touches the disk."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from bot.base.prose import code
from bot.fix.template import Unsafe
from bot.trees.tree import Tree


def write_files(root: Path, tree: Tree, files: Mapping[str, bytes | None]) -> None:
    """`tree` is what the fix was planned on. Every file is staged beside its place before any is replaced."""
    root = root.resolve()
    for path in files:
        _check(root, path, tree.read(path) if path in tree.entries else None)
    with ExitStack() as folders, ExitStack() as undo:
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
            if new.exists():
                os.replace(new, target)
            else:
                target.unlink()
            if old.exists():
                undo.callback(os.replace, old, target)
            else:
                undo.callback(target.unlink)
        undo.pop_all()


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
