"""The durable queue. This is the only module that imports DBOS."""

import asyncio
import contextvars
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions
from dbos import error as dbos_error
from gidgethub import BadRequest

from bot.github.errors import CannotReview, TryLater
from bot.github.events import Job
from bot.github.work import ATTEMPTS
from bot.server import logs, metrics

QUEUE = "jobs"
SLOTS = 12
LANES = 3
"""A repository runs this many jobs at once, so a slow one leaves slots and analysis processes to the others."""
KEEP_FINISHED = timedelta(days=3)

_UNFINISHED = ["DELAYED", "ENQUEUED", "PENDING"]
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]

log = logging.getLogger(__name__)


class Jobs:
    """`work` does one job and returns those that follow from it. It must be safe to repeat."""

    def __init__(self, work: Callable[[Job], Awaitable[Sequence[Job]]]) -> None:
        self._work = work
        self._running: set[asyncio.Task[Any]] = set()

    async def start(self, store: str | Path, executor: str) -> None:
        """`store` is a Postgres URL or an SQLite file. Jobs that this executor left unfinished run again."""
        config: DBOSConfig = {
            "name": "rbac-bot",
            # By default the version is a hash of the code, and an upgrade would strand the jobs that wait.
            "application_version": "1",
            "executor_id": executor,
            "serializer": DBOSPortableJSONSerializer(),
            "system_database_url": f"sqlite:///{store}" if isinstance(store, Path) else store,
            "sys_db_pool_size": 1 if isinstance(store, Path) else 6,
            "use_listen_notify": False,
            "enable_otlp": False,
            "log_level": "WARNING",
        }
        if isinstance(store, Path):
            with closing(sqlite3.connect(store)) as connection:
                connection.execute("PRAGMA journal_mode=WAL")

        @DBOS.workflow(name="job", max_recovery_attempts=20)
        async def workflow(fields: dict[str, Any]) -> str:
            # A job repeats from its start and needs no checkpoints. The empty context keeps DBOS from making any.
            task = asyncio.create_task(self._attempt(Job(**fields)), context=contextvars.Context())
            self._running.add(task)
            task.add_done_callback(self._running.discard)
            return await task

        DBOS(config=config)
        DBOS.launch()
        await DBOS.register_queue_async(
            QUEUE, worker_concurrency=SLOTS, partition_concurrency=1, polling_interval_sec=0.1
        )

    async def stop(self, grace: int) -> None:
        """Take no more jobs, and give those that run some seconds. What is cut short stays in the store."""
        # DBOS shuts down the loop's default executor, so this cannot run on it.
        with ThreadPoolExecutor(1) as thread:
            wait = grace if self._running else 0
            await asyncio.wrap_future(thread.submit(DBOS.destroy, workflow_completion_timeout_sec=wait))
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def put(self, job: Job, delay: float = 0) -> bool:
        """Store the job. False if it waits already, or is a delivery that has been dealt with."""
        options: EnqueueOptions = {
            "workflow_name": "job",
            "queue_name": QUEUE,
            "workflow_id": f"{_prefix(job)}{job.delivery} {job.attempt}",
            "workflow_id_reuse_policy": "reject",
            "queue_partition_key": f"{job.repository} {_lane(job)}",
        }
        if delay:
            options["delay_seconds"] = delay
        for _ in range(2):
            try:
                await DBOS.enqueue_workflow_with_options_async(options, asdict(job))
                return True
            except dbos_error.DBOSWorkflowIDInUseError:
                earlier = await DBOS.get_workflow_status_async(options["workflow_id"])
                if earlier and (earlier.status in _UNFINISHED or (earlier.output == "done" and not job.attempt)):
                    break
                await DBOS.delete_workflow_async(options["workflow_id"])
        return False

    async def backlog(self) -> tuple[int, float]:
        """How many jobs wait or run, and the age in seconds of the oldest."""
        jobs = await _find(status=_UNFINISHED)
        return len(jobs), max((time.time() - job.created_at / 1000 for job in jobs), default=0)

    async def ping(self) -> None:
        await _find(status="PENDING", limit=1)

    async def executors(self) -> set[str]:
        """The instances that hold a job."""
        return {job.executor_id for job in await _find(status="PENDING")}

    async def take_over(self, executors: set[str]) -> int:
        return len(await DBOS.recover_workflows_async(sorted(executors)))

    async def prune(self, keep: timedelta = KEEP_FINISHED) -> None:
        before = (datetime.now(UTC) - keep).isoformat()
        while old := await _find(status=_FINISHED, end_time=before, limit=500):
            await DBOS.delete_workflows_async([job.workflow_id for job in old])

    async def _attempt(self, job: Job) -> str:
        logs.delivery.set(job.delivery)
        started, about = time.monotonic(), f"{job.kind} of {job.repository}#{job.number or job.head[:7]}"
        try:
            result = await self._outcome(job)
        except (CannotReview, BadRequest) as error:
            log.error("The %s cannot be done: %s", about, error)
            result = "failed"
        except Exception:
            log.exception("The %s broke", about)
            result = "failed"
        seconds = time.monotonic() - started
        log.info("%s: %s in %.2f s", about, result, seconds)
        metrics.JOBS.labels(job.kind, result).inc()
        if result == "done" and job.kind in ("review", "merge"):
            metrics.REVIEW_SECONDS.observe(seconds)
        return result

    async def _outcome(self, job: Job) -> str:
        if job.kind == "review" and not job.rerun and await _find(status="ENQUEUED", workflow_id_prefix=_prefix(job)):
            return "superseded"
        try:
            for follower in await self._work(job):
                await self.put(follower)
        except TryLater as error:
            if job.attempt + 1 == ATTEMPTS:
                log.error("Giving up after %d attempts: %s", ATTEMPTS, error)
                return "failed"
            delay = max(error.seconds, min(4**job.attempt, 3600))
            log.warning("Trying again in %.0f s: %s", delay, error)
            await self.put(replace(job, attempt=job.attempt + 1), delay)
            return "postponed"
        return "done"


def _lane(job: Job) -> int:
    """Return the job's partition within its repository. Jobs of one pull request share one, and so run in order."""
    return (job.number or int(job.head[:4], 16)) % LANES


def _prefix(job: Job) -> str:
    """What the ids of all jobs of one kind on one pull request or merge group begin with."""
    return f"{job.kind} {job.installation} {job.repository} {job.number or job.head} "


async def _find(**filters: Any) -> list[Any]:
    return await DBOS.list_workflows_async(load_input=False, load_output=False, **filters)
