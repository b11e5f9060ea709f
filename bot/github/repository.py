"""One repository, as one installation or one Actions job sees it."""

import asyncio
import pickle
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar, cast

from gidgethub import BadRequest

from bot.base.prose import code
from bot.fetch.guard import Host
from bot.github.cache import Cache
from bot.github.client import Client, web_url
from bot.github.errors import CannotReview
from bot.github.results import Outcome, call_with_cache
from bot.report.markdown import Links

T = TypeVar("T")
Json: TypeAlias = dict[str, Any]
Runner: TypeAlias = Callable[..., Awaitable[Any]]
"""Calls a function with arguments, away from the event loop."""


@dataclass(frozen=True)
class Pull:
    number: int
    head: str
    branch: str  # the one that it targets
    open: bool
    head_branch: str | None  # None for a fork, deleted or not
    author: int = 0


@dataclass(frozen=True)
class Repository:
    github: Client
    name: str  # owner/name
    login: str  # the author of our own comments
    cache: Cache
    run: Runner
    signing_key: bytes = field(default=b"", repr=False)  # for acceptances; an Actions job has none
    supply: Callable[[Collection[str]], Awaitable[bool]] | None = None  # fetches blobs, and says whether it got any
    chart_hosts: tuple[Host, ...] | None = None  # the only ones that the server fetches from
    attempt: int = 0  # how often this work was put off before

    @property
    def api(self) -> str:
        return f"/repos/{self.name}"

    def links(self, head: str, base: str) -> Links:
        blobs = f"{web_url(self.github.base_url)}/{self.name}/blob"
        return Links(f"{blobs}/{head}/", f"{blobs}/{base}/")

    async def pull(self, number: int) -> Pull:
        found = await self.github.getitem(f"{self.api}/pulls/{number}")
        head, base = found["head"], found["base"]
        ours = head["repo"] and head["repo"]["id"] == base["repo"]["id"]
        author = (found.get("user") or {}).get("id", 0)
        return Pull(number, head["sha"], base["ref"], found["state"] == "open", head["ref"] if ours else None, author)

    async def tip(self, branch: str) -> str | None:
        try:
            found = await self.github.getitem(self.api + "/git/ref/heads{/branch*}", {"branch": branch.split("/")})
        except BadRequest as error:
            if error.status_code != 404:
                raise
            return None
        return str(found["object"]["sha"])

    async def fork_point(self, branch: str, head: str) -> tuple[str, str]:
        """The branch's tip, and its merge base with `head`. A pull request's own `base.sha` is neither."""
        tip = await self.tip(branch)
        if tip is None:
            raise CannotReview(f"the base branch {code(branch)} no longer exists")
        name = f"merge base {tip} {head}"
        if (base := self.cache.get(name)) is None:
            compared = await self.github.getitem(f"{self.api}/compare/{tip}...{head}?per_page=1")
            base = compared["merge_base_commit"]["sha"].encode()
            self.cache.put(name, base)
        return tip, base.decode()

    async def every(self, path: str) -> list[Json]:
        return [item async for item in self.github.getiter(f"{self.api}/{path}?per_page=100")]

    def wrote(self, comment: Json) -> bool:
        return bool(comment["user"] and comment["user"]["login"] == self.login)

    async def analyse(self, function: Callable[..., T], *arguments: object) -> T:
        """Call `function(*arguments, parse_cache)` through the runner, and keep its cache for the next push.

        If it asks for files that its trees lack, they are fetched and it runs again.
        """
        while True:
            outcome: Outcome = await self.run(call_with_cache, function, arguments, self.cache.get("parsed"))
            self.cache.put("parsed", outcome.kept)
            if not outcome.missed or self.supply is None or not await self.supply(outcome.missed):
                return cast(T, await asyncio.to_thread(pickle.loads, outcome.result))
