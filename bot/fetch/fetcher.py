"""From the requests of one review to its answers, within the limits on number, size and time."""

import asyncio
import json
import re
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from yarl import URL

from bot.base import limits, semver
from bot.base.grouping import grouped
from bot.base.prose import code
from bot.fetch.failure import Failure
from bot.fetch.guard import Guard, shown
from bot.fetch.index import Listed, read_index
from bot.fetch.oci import DIGEST, Registry, has_digest
from bot.fetch.store import Store
from bot.fetch.web import Web, resolve, session
from bot.model.charts import Answer, ChartRequest, Fetched, NotFetched, not_listed

_EXACT = re.compile(r"v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?")
_AT_ONCE = 4


class _Found(NamedTuple):
    version: str
    digest: str
    archive: bytes


class Fetcher:
    def __init__(self, guard: Guard, store: Store) -> None:
        self.answers: dict[ChartRequest, Answer] = {}
        self._guard, self._store = guard, store
        self._seconds_left: float = limits.FETCH_SECONDS
        self._bytes_left = limits.FETCH_BYTES
        self._charts_left = limits.FETCH_CHARTS
        self._indexes: dict[tuple[str, str], list[Listed] | Failure] = {}  # by repository and chart

    async def fetch(self, requests: Sequence[ChartRequest]) -> None:
        """Add an answer for each request. The charts of one repository go in turn, and share its index."""
        for request in requests:
            if answer := self._without_network(request):
                self._answer(request, answer)
        left = [request for request in requests if request not in self.answers]
        if not left:
            return
        clock, room = asyncio.get_running_loop().time, asyncio.Semaphore(_AT_ONCE)
        deadline = clock() + self._seconds_left

        async def from_one_repository(web: Web, alike: list[ChartRequest]) -> None:
            async with room:
                for request in alike:
                    self._answer(request, await self._from_network(web, request, alike, deadline))

        async with session() as client:
            groups = grouped(left, lambda request: request.repository).values()
            await asyncio.gather(*(from_one_repository(Web(client, self._guard), alike) for alike in groups))
        self._seconds_left = deadline - clock()

    def _answer(self, request: ChartRequest, answer: Answer) -> None:
        if isinstance(answer, Fetched):
            self._bytes_left -= len(answer.archive)
            if self._bytes_left < 0:
                answer = NotFetched(f"the charts of one review are past the limit of {limits.FETCH_BYTES >> 20} MiB")
        self.answers[request] = answer

    def _without_network(self, request: ChartRequest) -> Answer | None:
        """Return a refusal, or the kept chart if the request can mean no other. The store never widens the guard."""
        try:
            address = _address(request)
            if not self._guard.lists(address):
                return not_listed(request)
            self._guard.check_host(address)
        except ValueError:
            return NotFetched("its address is not valid", tried=False)
        except Failure as failure:
            return NotFetched(str(failure), tried=False)
        self._charts_left -= 1
        if self._charts_left < 0:
            return NotFetched(f"one review asks for more than the limit of {limits.FETCH_CHARTS} charts")
        wanted = request.reference or request.version
        return self._kept(request) if _EXACT.fullmatch(wanted) or DIGEST.fullmatch(wanted) else None

    async def _from_network(
        self, web: Web, request: ChartRequest, alike: list[ChartRequest], deadline: float
    ) -> Answer:
        """Where the source is out of reach, a range means what it meant the last time."""
        try:
            async with asyncio.timeout_at(deadline):
                if _address(request).scheme == "oci":
                    found = await self._from_registry(web, _address(request), request.version, request.reference)
                else:
                    found = await self._from_index(web, request, {other.name for other in alike})
        except TimeoutError:
            reason = f"fetching took longer than the limit of {limits.FETCH_SECONDS} seconds"
            return self._kept(request) or NotFetched(reason, may_pass=True)
        except Failure as failure:
            kept = self._kept(request) if failure.may_pass else None
            return kept or NotFetched(str(failure), may_pass=failure.may_pass)
        self._store.put(found.digest, found.archive)
        self._store.put(_key(request), f"{found.digest} {found.version}".encode())
        return Fetched(found.version, found.archive)

    async def _from_registry(self, web: Web, address: URL, wanted: str, reference: str) -> _Found:
        registry = Registry(web, address)
        if not reference:
            reference = wanted if _EXACT.fullmatch(wanted) else _newest(wanted, await registry.versions(), address)
        digest = await registry.archive_digest(reference)
        archive = self._archive(digest) or await registry.archive(digest)
        if not has_digest(archive, digest):
            raise Failure(f"the archive from {shown(address)} does not match the manifest's digest")
        return _Found(reference, digest, archive)

    async def _from_index(self, web: Web, request: ChartRequest, names: set[str]) -> _Found:
        index = URL(request.repository) / "index.yaml"
        if (request.repository, request.name) not in self._indexes:
            await self._read_index(web, index, request.repository, names)
        versions = self._indexes[request.repository, request.name]
        if isinstance(versions, Failure):
            raise versions
        version = _newest(request.version, [listed.version for listed in versions], index)
        listed = next(listed for listed in versions if listed.version == version)
        url = resolve(index, listed.url)
        if url.scheme == "oci":
            self._guard.check(url)
            path, _, tag = url.path.partition(":")
            return await self._from_registry(web, url.with_path(path), version, tag)
        digest = f"sha256:{listed.digest.lower().removeprefix('sha256:')}"
        if not DIGEST.fullmatch(digest):
            raise Failure(f"{shown(index)} gives no digest for it, so it cannot be verified")
        self._guard.check(url)
        archive = self._archive(digest) or (await web.get(url, limits.FILE_BYTES)).body
        if not has_digest(archive, digest):
            raise Failure(f"{shown(url)} does not match the index's digest")
        return _Found(version, digest, archive)

    async def _read_index(self, web: Web, index: URL, repository: str, names: set[str]) -> None:
        failure, found = None, {}
        try:
            with tempfile.TemporaryFile() as file:
                await web.save(index, file, limits.FETCH_INDEX_BYTES)
                file.seek(0)
                found = await asyncio.to_thread(read_index, file, names)
        except ValueError as error:
            failure = Failure(f"{shown(index)} is no chart index: {error}")
        except Failure as error:
            failure = error
        for name in names:
            self._indexes[repository, name] = found.get(name) or failure or Failure(f"{shown(index)} does not list it")

    def _kept(self, request: ChartRequest) -> Fetched | None:
        digest, _, version = (self._store.get(_key(request)) or b"").decode(errors="replace").partition(" ")
        archive = self._archive(digest) if DIGEST.fullmatch(digest) else None
        return Fetched(version, archive) if archive else None

    def _archive(self, digest: str) -> bytes | None:
        kept = self._store.get(digest)
        return kept if kept and has_digest(kept, digest) else None


def _address(request: ChartRequest) -> URL:
    """Return what must be at or below a source: a classic repository, or the chart itself in a registry."""
    repository = URL(request.repository)
    return repository / request.name if repository.scheme == "oci" else repository


def _key(request: ChartRequest) -> str:
    return f"chart {json.dumps(request)}"


def _newest(wanted: str, versions: list[str], where: URL) -> str:
    version = semver.newest(wanted or "*", versions)
    if version is None:
        raise Failure(f"{shown(where)} has no version that fits {code((wanted or '*')[:200])}")
    return version
