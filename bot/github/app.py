"""Authenticating as the App, and as each of its installations."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

import aiohttp
from cachetools import LRUCache
from gidgethub.apps import get_jwt

from bot.fetch.guard import Host
from bot.github.cache import Cache
from bot.github.client import TOKEN_LAG_SECONDS, Client
from bot.github.records import signing_key
from bot.github.repository import Repository, Runner


@dataclass(frozen=True)
class Credentials:
    app_id: str
    private_key: str = field(repr=False)
    webhook_secret: str = field(repr=False)


class _Expiring:
    """An Authorization header, good until shortly before it expires or until GitHub rejects it."""

    def __init__(self) -> None:
        self.header: str | None = None
        self.expires = 0.0

    def spent(self, rejected: str | None) -> bool:
        return self.header == rejected or time.time() > self.expires - 120


class App:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        api_url: str,
        credentials: Credentials,
        run: Runner,
        guard: Callable[[], None] | None = None,
        chart_hosts: tuple[Host, ...] = (),
    ) -> None:
        self.credentials = credentials
        self.client = Client(session, api_url, self._authorize)
        self._session, self._run, self._guard = session, run, guard
        self._chart_hosts = chart_hosts
        self._jwt = _Expiring()
        self._login = ""
        self._installations: LRUCache[int, Client] = LRUCache(2000)
        self._cache = Cache()

    async def repository(self, installation: int, name: str) -> Repository:
        if not self._login:
            self._login = f"{(await self.client.getitem('/app'))['slug']}[bot]"
        if installation not in self._installations:
            self._installations[installation] = self._installation_client(installation)
        cache = self._cache.within(installation, name)
        key = signing_key(self.credentials.webhook_secret)
        return Repository(
            self._installations[installation], name, self._login, cache, self._run, key, chart_hosts=self._chart_hosts
        )

    async def _authorize(self, rejected: str | None) -> str | None:
        if self._jwt.spent(rejected):
            signed = get_jwt(app_id=self.credentials.app_id, private_key=self.credentials.private_key)
            self._jwt.header, self._jwt.expires = f"Bearer {signed}", time.time() + 9 * 60
        return self._jwt.header

    def _installation_client(self, installation: int) -> Client:
        token, minting = _Expiring(), asyncio.Lock()

        async def authorize(rejected: str | None) -> str | None:
            async with minting:
                if token.spent(rejected):
                    minted = await self.client.post(f"/app/installations/{installation}/access_tokens", data=b"")
                    token.header = f"Bearer {minted['token']}"
                    token.expires = datetime.fromisoformat(minted["expires_at"]).timestamp()
            return token.header

        return Client(self._session, self.client.base_url, authorize, self._guard, TOKEN_LAG_SECONDS)
