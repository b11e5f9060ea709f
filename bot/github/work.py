"""Doing one job. Any job may run twice, or be cut short at any point, and no reader can tell."""

from dataclasses import replace

from bot.github.app import App
from bot.github.checks import check_runs, subject_of
from bot.github.commands import Allowance
from bot.github.errors import CheckLeftOpen, TryLater
from bot.github.events import Job, rerun_of, review_after
from bot.github.replies import answer
from bot.github.reviews import review_merge_group, review_pull


async def work(app: App, allowance: Allowance, job: Job) -> list[Job]:
    """Returns the jobs that follow from this one."""
    try:
        repo = replace(await app.repository(job.installation, job.repository), attempt=job.attempt)
    except TryLater as error:  # An earlier attempt may have made a check run, and this one cannot even look.
        raise CheckLeftOpen(str(error), error.seconds) from error
    match job.kind:
        case "review":
            return await review_pull(repo, job)
        case "merge":
            await review_merge_group(repo, job)
        case "suite":
            runs = {subject_of(run): run for run in await check_runs(repo, job.head)}
            return [again for run in runs.values() if (again := rerun_of(job, run))]
        case "command":
            if (verdict := allowance.spend(job.user, job.comment)) != "ignore":
                return await answer(repo, job, verdict == "warn")
        case "recheck":
            pull = await repo.pull(job.number)
            return [replace(review_after(job, pull.head), outdates=True)] if pull.open else []
    return []
