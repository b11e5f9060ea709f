"""Trees read through the REST API. The git tree is the truth, and a tarball is only a fast way to its blobs.

What a tarball brings costs one request, so all of it that a review may read is kept. What `.gitattributes` keeps out of
it costs a request for each file, and is fetched only once an analysis has asked for it.
"""

import asyncio
import base64
import gzip
import pickle
import tarfile
import tempfile
import zlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import IO, NamedTuple

from bot.evidence.languages import SOURCE
from bot.github.cache import Blobs, pack
from bot.github.errors import CannotReview
from bot.github.listings import listing
from bot.github.repository import Repository
from bot.inputs.layout import is_fixture
from bot.settings.policy import Settings
from bot.trees.inputs import MANIFEST, inputs, large_manifests
from bot.trees.tree import Entry, Tree, blob_hash

INPUT_BYTES = 256 * 2**20
TARBALL_BYTES = 256 * 2**20
_BROKEN_ARCHIVE = (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile)
_FEW_BLOBS = 12
_PARALLEL_BLOBS = 6
_ROUNDS = 8


class _Whole(NamedTuple):
    """A tree that an analysis is given, with the files that it may ask for."""

    commit: str
    tree: Tree
    wanted: list[str]
    ignored: list[str]


class Trees:
    """The trees of one job. They share their blobs. Analyse them through `repo`, which fetches what they lack."""

    def __init__(self, repo: Repository) -> None:
        self.repo = replace(repo, supply=self._supply)
        self._blobs = Blobs()
        self._sizes: dict[str, int] = {}  # of the blobs that are held
        self._wholes: list[_Whole] = []
        self._outlines: dict[str, Tree] = {}  # by commit
        self._entries: dict[tuple[str, Entry], tuple[str, Entry]] = {}
        self._rounds = 0

    async def outline(self, commit: str) -> Tree:
        """Return the tree with the content of its links, and of no file yet."""
        if commit not in self._outlines:
            found = await listing(self.repo, commit)
            tree = Tree(self._shared(found.entries), self._blobs, found.submodules)
            await self.load(commit, tree, [path for path, entry in tree.entries.items() if entry.link])
            self._outlines[commit] = tree
        return self._outlines[commit]

    def _shared(self, entries: dict[str, Entry]) -> dict[str, Entry]:
        """Return the entries, with the very objects of another tree where they are equal. Pickle writes those once."""
        return dict(self._entries.setdefault(item, item) for item in entries.items())

    async def whole(self, commit: str, settings: Settings) -> Tree:
        """Return the tree for an analysis, with as much of what that may read as is cheap to get."""
        tree = await self.outline(commit)
        whole = await asyncio.to_thread(_whole, commit, tree, settings)
        self._wholes.append(whole)
        outside_tests = [path for path in whole.wanted if not is_fixture(path)]
        # The other side's files need room too.
        for paths in [*whole.wanted, *whole.ignored], whole.wanted, outside_tests:
            if self._total(_sizes(tree, paths)) <= INPUT_BYTES // 2:
                missing = await self._cheaply(commit, _sizes(tree, paths))
                if len(missing) <= _FEW_BLOBS:
                    await self._one_by_one(missing)
                break
        return tree

    async def load(self, commit: str, tree: Tree, paths: Iterable[str]) -> None:
        """Get these files' content, whatever it takes."""
        sizes = _sizes(tree, paths)
        if self._total(sizes) > INPUT_BYTES:
            limit = f"the limit of {INPUT_BYTES >> 20} MiB"
            raise CannotReview(
                f"its charts, manifests and source exceed {limit}; `ignore` in the settings can lift that"
            )
        await self._one_by_one(await self._cheaply(commit, sizes))

    async def _supply(self, missed: Collection[str]) -> bool:
        """Fetch the blobs that an analysis asked for in vain. Return whether it is worth running again."""
        held = len(self._sizes)
        self._rounds += 1
        for commit, tree, wanted, ignored in self._wholes:
            await self.load(commit, tree, self._asked_for(tree, wanted, missed))
            # A search through the ignored manifests is not worth a request for each. A chart's few own files are.
            asked = self._asked_for(tree, ignored, missed)
            if len(asked) > _FEW_BLOBS:
                asked = [path for path in asked if not MANIFEST.search(path)]
            # One that is left out is reported as unread.
            large = [path for path in large_manifests(tree) if tree.entries[path].blob in missed]
            for paths in asked, *([path] for path in large):
                if self._total(_sizes(tree, paths)) <= INPUT_BYTES:
                    await self.load(commit, tree, paths)
        return len(self._sizes) > held

    def _asked_for(self, tree: Tree, paths: list[str], missed: Collection[str]) -> list[str]:
        """Each round runs the analysis again. Source is read import by import, so all of it comes at once."""
        asked = [path for path in paths if tree.entries[path].blob in missed]
        if asked and self._rounds >= _ROUNDS:
            return paths
        if any(SOURCE.search(path) for path in asked):
            asked += [path for path in paths if SOURCE.search(path)]
        return asked

    def _total(self, more: Mapping[str, int]) -> int:
        return sum((self._sizes | dict(more)).values())

    async def _cheaply(self, commit: str, sizes: Mapping[str, int]) -> dict[str, int]:
        """Get blobs from the cache and, if many are missing, from a tarball. Return those that are still missing."""
        for blob, size in sizes.items():
            if blob not in self._sizes and (packed := self.repo.cache.get(blob)):
                self._keep(blob, size, packed)
        missing = {blob: size for blob, size in sizes.items() if blob not in self._sizes}
        kept = self.repo.cache.get("not in tarballs")
        hidden: set[str] = pickle.loads(zlib.decompress(kept)) if kept else set()
        if len(missing.keys() - hidden) <= _FEW_BLOBS:
            return missing
        with tempfile.TemporaryFile() as file:
            if await self.repo.github.download(f"{self.repo.api}/tarball/{commit}", file, TARBALL_BYTES):
                for blob, packed in (await asyncio.to_thread(_unpack, file, missing)).items():
                    self._keep(blob, missing.pop(blob), packed)
                self.repo.cache.put("not in tarballs", pack(pickle.dumps(hidden | missing.keys())))
        return missing

    async def _one_by_one(self, sizes: Mapping[str, int]) -> None:
        blobs = sorted(sizes)
        for start in range(0, len(blobs), _PARALLEL_BLOBS):
            await asyncio.gather(*(self._fetch(blob, sizes[blob]) for blob in blobs[start : start + _PARALLEL_BLOBS]))

    async def _fetch(self, blob: str, size: int) -> None:
        found = await self.repo.github.getitem(f"{self.repo.api}/git/blobs/{blob}")
        self._keep(blob, size, pack(base64.b64decode(found["content"])))

    def _keep(self, blob: str, size: int, packed: bytes) -> None:
        self._sizes[blob], self._blobs.packed[blob] = size, packed
        self.repo.cache.put(blob, packed)


def _whole(commit: str, tree: Tree, settings: Settings) -> _Whole:
    whole = _Whole(commit, tree, [], [])
    for path in inputs(tree, SOURCE):
        (whole.ignored if settings.ignores(path) else whole.wanted).append(path)
    return whole


def _sizes(tree: Tree, paths: Iterable[str]) -> dict[str, int]:
    return {tree.entries[path].blob: tree.entries[path].size for path in paths}


def _unpack(file: IO[bytes], wanted: Mapping[str, int]) -> dict[str, bytes]:
    """The wanted blobs, known by their hash alone: `.gitattributes` can hide or rewrite any file in a tarball."""
    found, sizes = {}, set(wanted.values())
    file.seek(0)
    with suppress(*_BROKEN_ARCHIVE), tarfile.open(fileobj=file, mode="r:gz") as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep the header of every file.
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
