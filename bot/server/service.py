"""The running service: its App, its queue and the chores that keep both in order."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

import aiohttp

from bot.github.app import App, Credentials
from bot.github.commands import Allowance
from bot.github.errors import TryLater
from bot.github.events import Job
from bot.github.work import work
from bot.server.config import Config, claim_sqlite_file
from bot.server.heartbeat import BEAT_SECONDS, Heartbeat
from bot.server.jobs import Jobs
from bot.server.redelivery import Redelivery
from bot.server.sandbox import Sandbox

GRACE_SECONDS = 5
REDELIVERY_SECONDS = 300
RESUME_SECONDS = 1
PRUNE_SECONDS = 3600

log = logging.getLogger(__name__)


class Service:
    def __init__(self, config: Config, session: aiohttp.ClientSession) -> None:
        self.config = config
        self.session = session
        self.app: App | None = None
        self.jobs = Jobs(self._work)
        self._heartbeat = Heartbeat(config.database_url) if config.database_url else None
        self._allowance = Allowance()
        self._redelivery = Redelivery()
        self._chores: list[asyncio.Task[None]] = []
        if config.credentials:
            self.adopt(config.credentials)

    def adopt(self, credentials: Credentials) -> None:
        guard = self._heartbeat.guard if self._heartbeat else None
        self.app = App(self.session, self.config.api_url, credentials, Sandbox().run, guard, self.config.chart_hosts)

    async def open_store(self) -> None:
        if (heartbeat := self._heartbeat) and self.config.database_url:
            await heartbeat.start()
            await self.jobs.start(self.config.database_url, heartbeat.executor)
            self._repeat("The heartbeat", BEAT_SECONDS, lambda: heartbeat.keep(self.jobs))
        else:
            await self.jobs.start(claim_sqlite_file(), "local")

    def start_chores(self) -> None:
        """Call this once the server listens, or what GitHub redelivers fails again."""
        self._repeat("Asking for failed deliveries", REDELIVERY_SECONDS, self._redeliver)
        self._repeat("Resuming stranded jobs", RESUME_SECONDS, self.jobs.resume_stranded)
        self._repeat("Pruning finished jobs", PRUNE_SECONDS, self.jobs.prune)

    async def stop(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        await self.jobs.stop(GRACE_SECONDS)
        if self._heartbeat:
            await self._heartbeat.stop()

    async def _work(self, job: Job) -> list[Job]:
        if self.app is None:
            raise TryLater("no App is configured")
        if self._heartbeat:
            self._heartbeat.begin_job()
        return await work(self.app, self._allowance, job)

    async def _redeliver(self) -> None:
        if self.app:
            await self._redelivery.sweep(self.app.client)

    def _repeat(self, name: str, seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
        async def forever() -> None:
            while True:
                try:
                    await chore()
                except Exception as error:
                    log.warning("%s failed: %s", name, str(error) or type(error).__name__)
                await asyncio.sleep(seconds)

        self._chores.append(asyncio.create_task(forever()))
