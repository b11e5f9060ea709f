"""The durable queue. This is the only module that imports DBOS."""

import asyncio
import contextvars
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions
from dbos import error as dbos_error
from gidgethub import BadRequest
from sqlalchemy.exc import SQLAlchemyError

from bot.base.prose import count
from bot.github.errors import CannotReview, TryLater, cause, is_retried
from bot.github.events import Job
from bot.server import logs, metrics, sqlite

QUEUE = "jobs"
SLOTS = 12
LANES = 3
"""A repository runs this many jobs at once, so a slow one leaves slots and analysis processes to the others."""
KEEP_FINISHED = timedelta(days=3)
RESUME_AFTER_SECONDS = 3
STALLED_AFTER_SECONDS = 8

_UNFINISHED = ["DELAYED", "ENQUEUED", "PENDING"]
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]

T = TypeVar("T")
log = logging.getLogger(__name__)


class StoreUnusable(Exception):
    """The store cannot be opened for writing. The driver's own message can quote a password, so there is none."""


class Jobs:
    """`work` does one job and returns those that follow from it. It must be safe to repeat."""

    def __init__(self, work: Callable[[Job], Awaitable[Sequence[Job]]]) -> None:
        self._work = work
        self._executor = ""
        self._file: Path | None = None
        self._running: dict[str, asyncio.Task[str]] = {}  # by the job's id in the store
        self._waiting_for_store: set[str] = set()
        self._stuck_since: dict[str, float] = {}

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
        self._executor = executor

        @DBOS.workflow(name="job", max_recovery_attempts=20)
        async def workflow(fields: dict[str, Any]) -> str:
            key = str(DBOS.workflow_id)
            if key not in self._running:
                # A job repeats from its start and needs no checkpoints. The empty context keeps DBOS from making any.
                task = asyncio.create_task(self._attempt(key, Job(**fields)), context=contextvars.Context())
                self._running[key] = task
                task.add_done_callback(lambda _: self._running.pop(key))
            return await self._running[key]

        try:
            if isinstance(store, Path):
                sqlite.prepare(store)
                self._file, config["db_engine_kwargs"] = store, sqlite.engine_options()
            DBOS(config=config)
            DBOS.launch()
            await DBOS.register_queue_async(
                QUEUE, worker_concurrency=SLOTS, partition_concurrency=1, polling_interval_sec=0.1
            )
        except (sqlite3.Error, SQLAlchemyError, dbos_error.DBOSException) as error:
            raise StoreUnusable from error

    async def stop(self, grace: int) -> None:
        """Take no more jobs, and give those that run some seconds. What is cut short stays in the store."""
        # DBOS shuts down the loop's default executor, so this cannot run on it.
        with ThreadPoolExecutor(1) as thread:
            wait = grace if self._running else 0
            await asyncio.wrap_future(thread.submit(DBOS.destroy, workflow_completion_timeout_sec=wait))
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def accept(self, job: Job) -> bool:
        """Like `put`, for a delivery: it goes first, and afterwards not even a power cut loses it."""
        before = sqlite.is_delivery.set(True)
        try:
            stored = await self.put(job)
        finally:
            sqlite.is_delivery.reset(before)
        if self._file:
            await asyncio.to_thread(sqlite.flush, self._file)
        return stored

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

    async def resume_stranded(self) -> None:
        """Queue again the jobs whose end could not be stored. Each would hold its lane for ever."""
        held = await _find(status="PENDING")
        stranded = [job.workflow_id for job in held if job.executor_id == self._executor]
        stranded = [key for key in stranded if key not in self._running]
        # With every lane free, a job that still waits means that none can be taken from the store.
        untaken = [] if held else [job.workflow_id for job in await _find(status="ENQUEUED", limit=1)]
        now = time.monotonic()
        stuck = (*stranded, *untaken, *self._waiting_for_store)
        self._stuck_since = {key: self._stuck_since.get(key, now) for key in stuck}
        if overdue := [key for key in stranded if now - self._stuck_since[key] >= RESUME_AFTER_SECONDS]:
            await DBOS.resume_workflows_async(overdue, queue_name=QUEUE)
            log.warning("Queued %s again whose end could not be stored", count(len(overdue), "job"))

    @property
    def stalled(self) -> bool:
        """Whether the store has kept a job from starting or ending for some time."""
        return any(time.monotonic() - since > STALLED_AFTER_SECONDS for since in self._stuck_since.values())

    async def executors(self) -> set[str]:
        """The instances that hold a job."""
        return {job.executor_id for job in await _find(status="PENDING")}

    async def take_over(self, executors: set[str]) -> int:
        return len(await DBOS.recover_workflows_async(sorted(executors)))

    async def prune(self, keep: timedelta = KEEP_FINISHED) -> None:
        before = (datetime.now(UTC) - keep).isoformat()
        while old := await _find(status=_FINISHED, end_time=before, limit=500):
            await DBOS.delete_workflows_async([job.workflow_id for job in old])

    async def _attempt(self, key: str, job: Job) -> str:
        logs.delivery.set(job.delivery)
        started, about = time.monotonic(), f"{job.kind} of {job.repository}#{job.number or job.head[:7]}"
        try:
            result = await self._outcome(key, job)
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

    async def _outcome(self, key: str, job: Job) -> str:
        if await self._patiently(key, lambda: _is_superseded(key, job)):
            return "superseded"
        try:
            followers = await self._work(job)
        except (TryLater, BadRequest) as error:
            if is_retried(error, job.attempt):
                delay = max(error.seconds if isinstance(error, TryLater) else 0, min(4**job.attempt, 3600))
                log.warning("Trying again in %.0f s: %s", delay, cause(error))
                await self._patiently(key, partial(self.put, replace(job, attempt=job.attempt + 1), delay))
                return "postponed"
            if isinstance(error, BadRequest):
                raise
            log.error("Giving up after %s: %s", count(job.attempt + 1, "attempt"), error)
            return "failed"
        for follower in followers:
            await self._patiently(key, partial(self.put, follower))
        return "done"

    async def _patiently(self, key: str, request: Callable[[], Awaitable[T]]) -> T:
        """Return the store's answer, however long it is down. To give up would lose the work that follows."""
        try:
            while True:
                try:
                    return await request()
                except SQLAlchemyError as error:
                    if key not in self._waiting_for_store:
                        log.error("Waiting for the job store: %s", type(error).__name__)
                    self._waiting_for_store.add(key)
                    await asyncio.sleep(1)
        finally:
            self._waiting_for_store.discard(key)


async def _is_superseded(key: str, job: Job) -> bool:
    """A review gives way to a later one that waits, unless it may have a check run to complete or to withdraw."""
    if job.kind != "review" or job.rerun or job.outdates or job.attempt:
        return False
    if not await _find(status="ENQUEUED", workflow_id_prefix=_prefix(job)):
        return False
    # A job that was cut short by a restart has been started more than once.
    return all((stored.recovery_attempts or 0) <= 1 for stored in await _find(workflow_ids=[key]))


def _lane(job: Job) -> int:
    """Return the job's partition within its repository. Jobs of one pull request share one, and so run in order."""
    return (job.number or int(job.head[:4], 16)) % LANES


def _prefix(job: Job) -> str:
    """What the ids of all jobs of one kind on one pull request or merge group begin with."""
    return f"{job.kind} {job.installation} {job.repository} {job.number or job.head} "


async def _find(**filters: Any) -> list[Any]:
    return await DBOS.list_workflows_async(load_input=False, load_output=False, **filters)
