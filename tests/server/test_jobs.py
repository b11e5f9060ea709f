import asyncio
import sqlite3
from contextlib import closing
from datetime import timedelta

from bot.github.errors import ATTEMPTS, TryLater
from bot.github.events import Job
from bot.server.jobs import Jobs

# A postponed job as the release e8b71e0 stores it, with its times moved into the past.
RELEASED_JOB = """
INSERT INTO workflow_status (
    workflow_uuid, status, name, queue_name, queue_partition_key, serialization, application_name, application_id,
    recovery_attempts, priority, attributes, created_at, updated_at, delay_until_epoch_ms
) VALUES (
    'command 7 team/a 5 d1 1', 'DELAYED', 'job', 'jobs', 'team/a 2', 'portable_json', 'rbac-bot', '',
    0, 0, 'null', 1700000000000, 1700000000000, 1700000004000
);
INSERT INTO workflow_input (workflow_uuid, retention_timestamp, inputs) VALUES (
    'command 7 team/a 5 d1 1', 1700000000000,
    '{"namedArgs":{},"positionalArgs":[{"kind":"command","delivery":"d1","installation":7,"repository":"team/a",'
    || '"number":5,"head":"","base":"","branch":"","rerun":false,"source":"issue_comment","comment":11,"user":13,'
    || '"attempt":1}]}'
);
"""


async def test_retries_end_and_only_old_finished_jobs_are_pruned(tmp_path):
    seen = []

    async def work(job):
        seen.append(job.delivery)
        if job.attempt:
            raise TryLater("GitHub is down")
        return []

    async def settle(depth):
        while (await jobs.backlog())[0] > depth:
            await asyncio.sleep(0.05)

    done, delayed = Job("review", "done", 1, "team/a", 1), Job("review", "delayed", 1, "team/a", 2)
    jobs = Jobs(work)
    await jobs.start(tmp_path / "jobs.sqlite", "local")
    try:
        await jobs.put(done)
        await jobs.put(delayed, delay=3600)
        await jobs.put(Job("review", "hopeless", 1, "team/a", 3, attempt=ATTEMPTS - 1))
        await asyncio.wait_for(settle(1), 60)
        assert sorted(seen) == ["done", "hopeless"]
        await jobs.prune()
        assert not await jobs.put(done)
        await jobs.prune(timedelta(0))
        assert (await jobs.put(done), await jobs.put(delayed)) == (True, False)
    finally:
        await jobs.stop(0)


async def test_a_job_stored_by_the_release_still_runs(tmp_path):
    store = tmp_path / "jobs.sqlite"
    seen = asyncio.Queue()

    async def work(job):
        seen.put_nowait(job)
        return []

    jobs = Jobs(work)
    await jobs.start(store, "local")  # This creates the tables.
    try:
        with closing(sqlite3.connect(store, timeout=30)) as connection:
            connection.executescript(f"BEGIN IMMEDIATE; {RELEASED_JOB} COMMIT;")
        job = await asyncio.wait_for(seen.get(), 60)
    finally:
        await jobs.stop(0)
    assert job == Job("command", "d1", 7, "team/a", 5, source="issue_comment", comment=11, user=13, attempt=1)
