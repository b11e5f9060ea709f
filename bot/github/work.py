"""Doing one job. Any job may run twice, or be cut short at any point, and no reader can tell."""

from bot.github.app import App
from bot.github.checks import check_runs, subject_of
from bot.github.commands import Allowance
from bot.github.events import Job, rerun_of
from bot.github.replies import answer
from bot.github.reviews import review_merge_group, review_pull

ATTEMPTS = 9


async def work(app: App, allowance: Allowance, job: Job) -> list[Job]:
    """Returns the jobs that follow from this one."""
    last_attempt = job.attempt + 1 >= ATTEMPTS
    repo = await app.repository(job.installation, job.repository)
    match job.kind:
        case "review":
            await review_pull(repo, job, last_attempt)
        case "merge":
            await review_merge_group(repo, job, last_attempt)
        case "suite":
            runs = {subject_of(run): run for run in await check_runs(repo, job.head)}
            return [again for run in runs.values() if (again := rerun_of(job, run))]
        case "command":
            if (verdict := allowance.spend(job.user, job.comment)) != "ignore":
                await answer(repo, job, verdict == "warn", last_attempt)
    return []
