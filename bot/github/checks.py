"""The check run on a head commit."""

import logging
from dataclasses import dataclass
from typing import Literal

from gidgethub import BadRequest

from bot.github.repository import Json, Repository

NAME = "rbac-bot"
OTHER_PULL_FAILS = "Another pull request with this commit fails"

log = logging.getLogger(__name__)


async def check_runs(repo: Repository, head: str) -> list[Json]:
    """Return our runs on this commit, newest first."""
    url = f"{repo.api}/commits/{head}/check-runs?check_name={NAME}&filter=all&per_page=100"
    runs = [run async for run in repo.github.getiter(url, iterable_key="check_runs")]
    ours = [run for run in runs if run["app"] and f"{run['app'].get('slug')}[bot]" == repo.login]
    return sorted(ours, key=lambda run: -run["id"])


def subject_of(run: Json) -> str:
    """Return what a run reviewed. It is kept in `external_id`, as GitHub does not name a fork's pull request."""
    return str(run["external_id"] or "").partition("~")[0]


@dataclass
class CheckRun:
    """`run` is None until the check starts, and stays so without the checks permission."""

    repo: Repository
    run: Json | None = None
    shared: bool = False  # another pull request has a run on the same commit

    async def start(self, head: str, subject: str, rerun: str = "", create: bool = True) -> None:
        """Take up the subject's run, or make one. GitHub expects a new run for each press of the re-run button."""
        external_id = f"{subject}~{rerun}" if rerun else subject
        try:
            runs = await check_runs(self.repo, head)
            self.shared = any(subject_of(run) != subject for run in runs)
            for run in runs:
                if run["external_id"] == external_id or (not rerun and subject_of(run) == subject):
                    self.run = run
                    return
            if create:
                data = {"name": NAME, "head_sha": head, "external_id": external_id, "status": "in_progress"}
                self.run = await self.repo.github.post(f"{self.repo.api}/check-runs", data=data)
        except BadRequest as error:
            if error.status_code != 403:
                raise
            log.info("No check run: the installation lacks the checks permission")

    @property
    def running(self) -> bool:
        return self.run is not None and self.run["status"] != "completed"

    async def other_failing_pull(self) -> int | None:
        """Return the number of another open pull request with this head, whose own review fails.

        GitHub counts a commit's newest run for all of them, so a second one to a lenient branch would excuse the first.
        """
        if not self.run or not self.shared:
            return None
        head = self.run["head_sha"]
        newest = {subject_of(run): run for run in reversed(await check_runs(self.repo, head))}
        for subject, run in newest.items():
            kind, _, number = subject.partition(" ")
            failed = run["conclusion"] == "failure" and run["output"]["title"] != OTHER_PULL_FAILS
            if failed and kind == "pull" and subject != subject_of(self.run):
                other = await self.repo.pull(int(number))
                if other.open and other.head == head:
                    return other.number
        return None

    async def finish(self, conclusion: Literal["success", "failure", "cancelled"], title: str, summary: str) -> None:
        """Never `neutral` or `skipped`, which would let a required check pass."""
        if self.run and (self.run["conclusion"], self.run["output"]["summary"]) != (conclusion, summary):
            data = {"status": "completed", "conclusion": conclusion, "output": {"title": title, "summary": summary}}
            await self.repo.github.patch(f"{self.repo.api}/check-runs/{self.run['id']}", data=data)
