"""Trees read through the REST API. The git tree is the truth, and a tarball is only a fast way to its blobs."""

import asyncio
import base64
import pickle
import tarfile
import tempfile
import zlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import IO, NamedTuple

from bot.evidence.languages import SOURCE
from bot.github.cache import Blobs, pack
from bot.github.errors import CannotReview
from bot.github.repository import Json, Repository
from bot.trees.inputs import inputs, large_manifests
from bot.trees.tree import Entry, Tree, blob_hash

INPUT_BYTES = 256 * 2**20
TARBALL_BYTES = 256 * 2**20
TREE_REQUESTS = 500
_BLOBS_BEFORE_TARBALL = 12
_PARALLEL_BLOBS = 6


class Listing(NamedTuple):
    sha: str
    entries: dict[str, Entry]
    executable: frozenset[str]
    submodules: dict[str, str]


class Trees:
    """The trees of one job. They share their blobs."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._blobs = Blobs()
        self._sizes: dict[str, int] = {}

    async def listing(self, commit: str) -> Listing:
        if kept := self._repo.cache.get(f"tree {commit}"):
            listing: Listing = pickle.loads(zlib.decompress(kept))
            return listing
        sha, rows = await self._rows(commit)
        entries, submodules = {}, {}
        for path, row in rows.items():
            if row["type"] == "commit":
                submodules[path] = row["sha"]
            else:
                entries[path] = Entry(row["sha"], row.get("size", 0), row["mode"] == "120000")
        executable = frozenset(path for path, row in rows.items() if row["mode"] == "100755")
        listing = Listing(sha, entries, executable, submodules)
        self._repo.cache.put(f"tree {commit}", pack(pickle.dumps(listing)))
        return listing

    async def outline(self, commit: str) -> Tree:
        """The tree with the content of its links, and of no file yet."""
        listing = await self.listing(commit)
        tree = Tree(listing.entries, self._blobs, listing.submodules)
        await self.load(commit, tree, [path for path, entry in tree.entries.items() if entry.link])
        return tree

    async def whole(self, commit: str) -> Tree:
        """The tree with all that a review may read."""
        tree = await self.outline(commit)
        await self.load(commit, tree, await asyncio.to_thread(inputs, tree, SOURCE))
        for path in large_manifests(tree):
            blob, size, _ = tree.entries[path]
            # The other side's files need room too. One that is left out is reported as unread.
            if blob in self._sizes or sum(self._sizes.values()) + size <= INPUT_BYTES // 2:
                await self.load(commit, tree, [path])
        return tree

    async def load(self, commit: str, tree: Tree, paths: Iterable[str]) -> None:
        """Get these files' content: from the cache, then from a tarball if many are missing, then blob by blob."""
        wanted = {tree.entries[path].blob: tree.entries[path].size for path in paths}
        self._sizes |= wanted
        if sum(self._sizes.values()) > INPUT_BYTES:
            raise CannotReview(f"its charts, manifests and source exceed the limit of {INPUT_BYTES >> 20} MiB")
        held = self._blobs.packed
        for blob in wanted:
            if packed := self._repo.cache.get(blob):
                held[blob] = packed
        missing = {blob: size for blob, size in wanted.items() if blob not in held}
        if len(missing) > _BLOBS_BEFORE_TARBALL:
            await self._fetch_from_tarball(commit, missing)
        rest = sorted(wanted.keys() - held.keys())
        for start in range(0, len(rest), _PARALLEL_BLOBS):
            await asyncio.gather(*map(self._fetch, rest[start : start + _PARALLEL_BLOBS]))

    async def _fetch_from_tarball(self, commit: str, sizes: Mapping[str, int]) -> None:
        with tempfile.TemporaryFile() as file:
            if await self._repo.github.download(f"{self._repo.api}/tarball/{commit}", file, TARBALL_BYTES):
                found = await asyncio.to_thread(_unpack, file, sizes)
                for blob, packed in found.items():
                    self._keep(blob, packed)

    async def _fetch(self, blob: str) -> None:
        found = await self._repo.github.getitem(f"{self._repo.api}/git/blobs/{blob}")
        self._keep(blob, pack(base64.b64decode(found["content"])))

    def _keep(self, blob: str, packed: bytes) -> None:
        self._blobs.packed[blob] = packed
        self._repo.cache.put(blob, packed)

    async def _rows(self, commit: str) -> tuple[str, dict[str, Json]]:
        """The root's hash, and every file and submodule by its path. A truncated tree is read a folder at a time."""
        files: dict[str, Json] = {}
        todo, root = [("", commit)], ""
        for _ in range(TREE_REQUESTS):
            prefix, sha = todo.pop()
            found = await self._repo.github.getitem(f"{self._repo.api}/git/trees/{sha}?recursive=1")
            root = root or found["sha"]
            if found["truncated"]:
                found = await self._repo.github.getitem(f"{self._repo.api}/git/trees/{sha}")
                if found["truncated"]:
                    break
                todo += [(f"{prefix}{row['path']}/", row["sha"]) for row in found["tree"] if row["type"] == "tree"]
            files |= {prefix + row["path"]: row for row in found["tree"] if row["type"] != "tree"}
            if not todo:
                return root, files
        raise CannotReview("the repository has more files than GitHub will list")


def matters(changed: Collection[str], tree: Tree) -> bool:
    """Whether a review of this outline could read a changed file. One that is too large counts: it is reported."""
    without_sizes = Tree({path: entry._replace(size=0) for path, entry in tree.entries.items()}, tree.blobs)
    return not inputs(without_sizes, SOURCE).isdisjoint(changed)


def _unpack(file: IO[bytes], wanted: Mapping[str, int]) -> dict[str, bytes]:
    """The wanted blobs, known by their hash alone: `.gitattributes` can hide or rewrite any file in a tarball."""
    found, sizes = {}, set(wanted.values())
    file.seek(0)
    with suppress(tarfile.TarError, EOFError, zlib.error), tarfile.open(fileobj=file, mode="r|gz") as archive:
        for member in archive:
            if member.offset_data + member.size > 8 * TARBALL_BYTES:
                break
            if member.issym():
                content = member.linkname.encode(errors="surrogateescape")
            elif member.isfile() and member.size in sizes and (reader := archive.extractfile(member)):
                content = reader.read()
            else:
                continue
            if (blob := blob_hash(content)) in wanted:
                found[blob] = pack(content)
    return found
