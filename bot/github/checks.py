"""The check run on a head commit."""

import asyncio
import logging
from dataclasses import dataclass, field
from typing import Literal

from gidgethub import BadRequest

from bot.github.errors import Lagging
from bot.github.repository import Json, Repository

NAME = "rbac-bot"
OTHER_PULL_FAILS = "Another pull request with this commit fails"
_LAG_WAITS = (0.5, 1, 2, 4)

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
    twins: list[Json] = field(default_factory=list)  # the subject's other unfinished runs, made while GitHub lagged

    async def start(self, head: str, subject: str, rerun: str = "", create: bool = True) -> None:
        """Take up the subject's run, or make one. GitHub expects a new run for each press of the re-run button."""
        external_id = f"{subject}~{rerun}" if rerun else subject
        try:
            runs = await check_runs(self.repo, head)
            self.shared = any(subject_of(run) != subject for run in runs)
            own = [
                run for run in runs if run["external_id"] == external_id or (not rerun and subject_of(run) == subject)
            ]
            if own:
                self.run, self.twins = own[0], [run for run in own[1:] if run["status"] != "completed"]
            elif create:
                await self._create(head, external_id)
        except BadRequest as error:
            if error.status_code != 403:
                raise
            log.info("No check run: the installation lacks the checks permission")

    async def reopen(self, delivery: str) -> None:
        """Withdraw a completed run's result. Where GitHub leaves it completed, a newer run takes its place."""
        if self.run is None or self.running:
            return
        output = {"title": "Reviewing again", "summary": "The base branch or an acceptance has changed."}
        self.run = await self._update(self.run, {"status": "in_progress", "output": output})
        if not self.running:
            await self._create(self.run["head_sha"], f"{subject_of(self.run)}~{delivery}")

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
        if self.run is None:
            return
        data = {"status": "completed", "conclusion": conclusion, "output": {"title": title, "summary": summary}}
        while self.twins:
            await self._update(self.twins[-1], data)
            self.twins.pop()
        if self.running or (self.run["conclusion"], self.run["output"]["summary"]) != (conclusion, summary):
            self.run = await self._update(self.run, data)

    async def _create(self, head: str, external_id: str) -> None:
        data = {"name": NAME, "head_sha": head, "external_id": external_id, "status": "in_progress"}
        self.run = await self.repo.github.post(f"{self.repo.api}/check-runs", data=data)

    async def _update(self, run: Json, data: Json) -> Json:
        """Return the run as it then is. A new one can be a 404, and waiting here saves doing the review again."""
        waits = list(_LAG_WAITS)
        while True:
            try:
                return dict(await self.repo.github.patch(f"{self.repo.api}/check-runs/{run['id']}", data=data))
            except Lagging:
                if not waits:
                    raise
                await asyncio.sleep(waits.pop(0))
