import asyncio
from datetime import timedelta

from bot.github.errors import TryLater
from bot.github.events import Job
from bot.github.work import ATTEMPTS
from bot.server.jobs import Jobs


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
