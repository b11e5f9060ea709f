"""Instances that share Postgres say that they live, and take over the jobs of one that has stopped saying so."""

import asyncio
import logging
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar

import psycopg

from bot.base.prose import count
from bot.github.errors import TryLater
from bot.server.jobs import Jobs

BEAT_SECONDS = 2
DEAD_AFTER_SECONDS = 12
_SURE_FOR_SECONDS = 9

log = logging.getLogger(__name__)


class Heartbeat:
    def __init__(self, database_url: str) -> None:
        self.executor = str(uuid.uuid4())
        self._url = database_url
        self._connection: psycopg.AsyncConnection[tuple[str]] | None = None
        self._last_beat = self._unbroken_since = time.monotonic()
        self._job_started: ContextVar[float] = ContextVar("job_started")

    async def start(self) -> None:
        async with self._database() as database, database.transaction():
            # Two instances that start together would both try to create the table.
            await database.execute("SELECT pg_advisory_xact_lock(hashtext('rbac_bot_instances'))")
            await database.execute(
                "CREATE TABLE IF NOT EXISTS rbac_bot_instances (id text PRIMARY KEY, seen timestamptz)"
            )
        await self._beat()

    def begin_job(self) -> None:
        self._job_started.set(time.monotonic())

    def guard(self) -> None:
        """After a gap in our beats another instance may hold the job, and both would post."""
        if time.monotonic() - self._last_beat > _SURE_FOR_SECONDS or self._job_started.get() < self._unbroken_since:
            raise TryLater("this instance lost touch with the job store")

    async def keep(self, jobs: Jobs) -> None:
        """Beat once, and return the jobs of dead instances to the queue."""
        await self._beat()
        # Holders are read first: an instance beats before it takes a job, so a new one is never thought dead.
        holders = await jobs.executors()
        async with self._database() as database:
            await database.execute(
                "DELETE FROM rbac_bot_instances WHERE seen < now() - make_interval(secs => %s)", [DEAD_AFTER_SECONDS]
            )
            living = {row[0] async for row in await database.execute("SELECT id FROM rbac_bot_instances")}
        if dead := holders - living - {self.executor}:
            log.warning("Took over %s from an instance that stopped", count(await jobs.take_over(dead), "job"))

    async def stop(self) -> None:
        """Hand over what is left at once."""
        with suppress(psycopg.Error, TimeoutError):
            async with self._database() as database, database:
                await database.execute("DELETE FROM rbac_bot_instances WHERE id = %s", [self.executor])

    async def _beat(self) -> None:
        sent = time.monotonic()
        async with self._database() as database:
            await database.execute(
                "INSERT INTO rbac_bot_instances VALUES (%s, now()) ON CONFLICT (id) DO UPDATE SET seen = now()",
                [self.executor],
            )
        if time.monotonic() - self._last_beat > _SURE_FOR_SECONDS:
            self._unbroken_since = time.monotonic()
        self._last_beat = sent

    @asynccontextmanager
    async def _database(self) -> AsyncIterator[psycopg.AsyncConnection[tuple[str]]]:
        async with asyncio.timeout(5):
            if self._connection is None or self._connection.closed:
                self._connection = await psycopg.AsyncConnection[tuple[str]].connect(self._url, autocommit=True)
            try:
                yield self._connection
            except BaseException:
                await self._connection.close()
                raise
