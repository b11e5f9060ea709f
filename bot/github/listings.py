"""Every path of a commit, through the REST API. A tree that GitHub truncates is read a folder at a time."""

import pickle
import zlib
from typing import NamedTuple

from bot.github.cache import pack
from bot.github.errors import CannotReview
from bot.github.repository import Repository
from bot.trees.tree import Entry

TREE_REQUESTS = 500
_MOST_FOLDERS = 20 * TREE_REQUESTS  # one hash can stand for any number of them
_MOST_FILES = 2_000_000


class Listing(NamedTuple):
    sha: str
    entries: dict[str, Entry]
    executable: frozenset[str]
    submodules: dict[str, str]


class _Row(NamedTuple):
    path: str
    type: str
    mode: str
    sha: str
    size: int


class _Folder(NamedTuple):
    """A git tree. Its rows of the type `tree` are the folders that have to be read by themselves."""

    sha: str
    rows: list[_Row]


async def listing(repo: Repository, commit: str) -> Listing:
    """Return the commit's files. Each folder is cached by its hash, so a later commit costs only those it changes."""
    entries: dict[str, Entry] = {}
    hashes: list[str] = []
    executable, submodules = set(), {}
    todo, fetched = [("", commit)], 0
    while todo:
        prefix, sha = todo.pop()
        kept = repo.cache.get(f"tree {sha}")
        fetched += kept is None
        if fetched > TREE_REQUESTS or len(hashes) > _MOST_FOLDERS or len(entries) > _MOST_FILES:
            raise _too_many()
        folder: _Folder = pickle.loads(zlib.decompress(kept)) if kept else await _fetch(repo, sha)
        hashes.append(folder.sha)
        for row in folder.rows:
            path = prefix + row.path
            if row.type == "tree":
                todo.append((path + "/", row.sha))
            elif row.type == "commit":
                submodules[path] = row.sha
            else:
                entries[path] = Entry(row.sha, row.size, row.mode == "120000")
                if row.mode == "100755":
                    executable.add(path)
    return Listing(hashes[0], entries, frozenset(executable), submodules)


async def _fetch(repo: Repository, sha: str) -> _Folder:
    found = await repo.github.getitem(f"{repo.api}/git/trees/{sha}?recursive=1")
    rows = [row for row in found["tree"] if row["type"] != "tree"]
    if found["truncated"]:
        found = await repo.github.getitem(f"{repo.api}/git/trees/{sha}")
        rows = found["tree"]
    if found["truncated"]:
        raise _too_many()
    folder = _Folder(
        found["sha"], [_Row(row["path"], row["type"], row["mode"], row["sha"], row.get("size", 0)) for row in rows]
    )
    repo.cache.put(f"tree {sha}", pack(pickle.dumps(folder)))
    return folder


def _too_many() -> CannotReview:
    return CannotReview("the repository has more files than GitHub will list")
