"""A tree read from the disk."""

import os
import re
import stat
from collections import ChainMap
from collections.abc import Iterable, Iterator
from pathlib import Path

from bot.trees.inputs import inputs, large_manifests
from bot.trees.tree import Entry, Tree, blob_hash


def read_folder(
    root: Path, source: re.Pattern[str], paths: Iterable[str] | None = None, rest: Tree | None = None
) -> Tree:
    """The folder's files, or these among them. A link is recorded as a link and never followed.

    Only manifests, charts and the paths that `source` finds have their content read. `rest` has the files that
    belong there and are kept off the disk.
    """
    rest = rest or Tree()
    entries = dict(rest.entries)
    blobs: dict[str, bytes] = {}

    def store(path: str, content: bytes, link: bool) -> None:
        entries[path] = Entry(blob_hash(content), len(content), link)
        blobs[entries[path].blob] = content

    for path in _walk(root, "") if paths is None else paths:
        try:
            status = os.lstat(root / path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        if stat.S_ISLNK(status.st_mode):
            store(path, os.fsencode(os.readlink(root / path)), True)
        elif stat.S_ISREG(status.st_mode):
            entries[path] = Entry(f"{status.st_size} bytes, not read", status.st_size)
    all_blobs = ChainMap(blobs, rest.blobs)  # type: ignore[arg-type]
    outline = Tree(entries, all_blobs)
    for path in (*inputs(outline, source), *large_manifests(outline)):
        if path not in rest.entries and not entries[path].link and os.access(root / path, os.R_OK):
            store(path, (root / path).read_bytes(), False)
    return Tree(entries, all_blobs, rest.submodules)


def _walk(folder: Path, prefix: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if not entry.is_dir(follow_symlinks=False):
            yield prefix + entry.name
        elif entry.name not in (".git", ".venv", "node_modules"):
            yield from _walk(Path(entry.path), f"{prefix}{entry.name}/")
