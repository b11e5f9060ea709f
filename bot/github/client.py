"""gidgethub's client, with fresh tokens, bounded retries and respect for rate limits."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from typing import IO, TypeAlias

import aiohttp
from gidgethub import sansio
from gidgethub.aiohttp import GitHubAPI
from yarl import URL

from bot.github.errors import CannotReview, Lagging, TryLater

PUBLIC_API = "https://api.github.com"
API_VERSION = "2022-11-28"
TRIES = 3
TOKEN_LAG_SECONDS = 6.0
"""A new token can be refused for a few seconds, until all of GitHub has heard of it."""
_MAY_LAG = re.compile(r"/repos/[^/]+/[^/]+/(?:(?:pulls|issues)/\d+(?:/files|/comments|/reviews)?|check-runs/\d+)$")
TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=30)

Reply: TypeAlias = tuple[int, Mapping[str, str], bytes]
Authorize: TypeAlias = Callable[[str | None], Awaitable[str | None]]
"""Gives the Authorization header. Its argument is the header that GitHub has just rejected, if any."""


def web_url(api_url: str) -> str:
    """The site that an API address belongs to, on github.com, Enterprise Server or with data residency."""
    url = URL(api_url)
    if url.path.startswith("/api/v3"):
        return str(url.origin())
    return str(url.origin().with_host((url.host or "").removeprefix("api.")))


def fixed_token(token: str | None) -> Authorize:
    async def authorize(_rejected: str | None) -> str | None:
        return token and f"Bearer {token}"

    return authorize


class Client(GitHubAPI):
    """Raises `TryLater` for what may pass, and gidgethub's `BadRequest` for what will not.

    `guard` runs before each write and may forbid it by raising.
    """

    def __init__(
        self,
        session: aiohttp.ClientSession,
        api_url: str,
        authorize: Authorize,
        guard: Callable[[], None] | None = None,
        token_lag: float = 0,
    ) -> None:
        super().__init__(session, "rbac-bot", base_url=api_url)
        self._authorize = authorize
        self._guard = guard
        self._writing = asyncio.Lock()
        self._limited_until = 0.0
        self._token_lag = token_lag
        self._newest_token: tuple[str | None, float] = None, 0.0  # and when it was first sent

    async def download(self, url: str, file: IO[bytes], most: int) -> bool:
        """Save up to about `most` bytes. gidgethub itself would decode them as text."""
        address = sansio.format_url(url, None, base_url=self.base_url)
        status, _, _ = await self._send("GET", address, {"user-agent": self.requester}, b"", (file, most))
        return status == 200

    async def _request(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        if URL(url).origin() != URL(self.base_url).origin():
            raise CannotReview("GitHub's reply links to another host")
        # GitHub's secondary limits ask for content to be written in series.
        writes_content = method != "GET" and "/repos/" in url
        async with self._writing if writes_content else nullcontext():
            reply = await self._send(method, url, headers, body)
        if reply[0] == 404 and _MAY_LAG.search(URL(url).path):
            raise Lagging("GitHub answered with status 404")
        return reply

    async def _send(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes, sink: tuple[IO[bytes], int] | None = None
    ) -> Reply:
        for attempt in range(TRIES):
            try:
                reply = await self._authorized(method, url, headers, body, sink)
            except (aiohttp.ClientError, TimeoutError) as error:
                failure = f"GitHub could not be reached ({type(error).__name__})"
            else:
                if reply[0] < 500:
                    return reply
                failure = f"GitHub answered with status {reply[0]}"
            # A POST that fails may still have been stored. Only the caller can look before it writes again.
            if method == "POST" or attempt == TRIES - 1:
                break
            await asyncio.sleep(0.25 * 4**attempt)
        raise TryLater(failure)

    async def _authorized(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes, sink: tuple[IO[bytes], int] | None
    ) -> Reply:
        """Return the reply. After a 401, a new token is sent again as it is, and an older one is replaced once."""
        authorization, replaced = await self._token(None), False
        while True:
            if (wait := self._limited_until - time.time()) > 0:
                raise TryLater("GitHub's rate limit was reached", wait)
            if self._guard and method != "GET":
                self._guard()
            sent = {**headers, "x-github-api-version": API_VERSION}
            if authorization:
                sent["authorization"] = authorization
            is_new = self._is_new(authorization)
            reply = await self._exchange(method, url, sent, body, sink)
            if wait := _rate_limit_wait(*reply):
                self._limited_until = time.time() + wait
                raise TryLater("GitHub's rate limit was reached", wait)
            if reply[0] != 401 or (replaced and not is_new):
                return reply
            if is_new:
                await asyncio.sleep(self._token_lag / 6)
            else:
                authorization, replaced = await self._token(authorization), True

    async def _token(self, rejected: str | None) -> str | None:
        authorization = await self._authorize(rejected)
        if authorization != self._newest_token[0]:
            self._newest_token = authorization, time.monotonic()
        return authorization

    def _is_new(self, authorization: str | None) -> bool:
        newest, since = self._newest_token
        return authorization == newest and time.monotonic() - since < self._token_lag

    async def _exchange(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes, sink: tuple[IO[bytes], int] | None
    ) -> Reply:
        async with self._session.request(method, url, headers=headers, data=body or None, timeout=TIMEOUT) as response:
            if sink is None or response.status != 200:
                return response.status, response.headers, await response.read()
            file, most = sink
            file.seek(0)
            file.truncate()
            while file.tell() < most and (chunk := await response.content.read(2**16)):
                file.write(chunk)
            return response.status, response.headers, b""


def _rate_limit_wait(status: int, headers: Mapping[str, str], body: bytes) -> float:
    """Return the seconds to wait if this reply is a rate limit, or else 0."""
    if status not in (403, 429):
        return 0
    if (after := headers.get("retry-after", "")).isdecimal():
        return max(1, int(after))
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return max(1, int(reset) - time.time())
    return 60 if status == 429 or b"rate limit" in body.lower() else 0
