"""Writing a review to a pull request: list what is there, then write only the difference."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass

from gidgethub import BadRequest

from bot.base.prose import count
from bot.fix.suggest import Suggestion, suggestions
from bot.github import inline
from bot.github.analysis import Reviewed
from bot.github.diff import read_diff
from bot.github.errors import TryLater
from bot.github.markers import BODY_BYTES, marked, marker
from bot.github.repository import Json, Pull, Repository
from bot.model.findings import Finding
from bot.model.result import Review
from bot.report import markdown
from bot.trees.tree import Tree

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Publisher:
    repo: Repository
    pull: Pull

    async def review(self, reviewed: Reviewed, links: markdown.Links, head: Tree) -> None:
        if reviewed.settings.comments == "none":
            return
        earlier = await self._summary()
        posted, groups = [], []
        if reviewed.settings.comments == "inline":
            posted = await self._inline_comments()
            groups = inline.groups_of(reviewed.review.findings, await self._suggestions(reviewed.review, head))
        if reviewed.review.quiet and not earlier and not posted:
            return
        pairing = await asyncio.to_thread(inline.pair, groups, posted)
        diff = await read_diff(self.repo, self.pull.number, pairing.unposted_paths)
        plan = await asyncio.to_thread(inline.plan, reviewed, pairing, diff, self.pull.head, links)
        if not await self._still_current():
            return
        shown = inline.findings_of(plan.kept) + await self._add(plan)
        for comment, body in plan.edits.items():
            await self._edit(f"pulls/comments/{comment}", body)
        text = await asyncio.to_thread(markdown.summary, reviewed.review, links, shown, BODY_BYTES)
        await self._write_summary(earlier, text)

    async def failure(self, text: str, announce: bool) -> None:
        """An earlier summary would now mislead, so it is replaced. `announce` posts one even where there is none."""
        earlier = await self._summary()
        if (earlier or announce) and await self._still_current():
            await self._write_summary(earlier, text)

    async def _still_current(self) -> bool:
        """Return whether the pull request is still open. Raise `TryLater` if its head or target has moved.

        The list of files is always the newest head's, so this comes after reading it.
        """
        now = await self.repo.pull(self.pull.number)
        if now.open and (now.head, now.branch) != (self.pull.head, self.pull.branch):
            raise TryLater("the pull request changed during its review")
        return now.open

    async def _suggestions(self, review: Review, head: Tree) -> Mapping[Finding, Suggestion]:
        """Return the suggestions, from an analysis of their own: one past its limits must not cost the review."""
        if not review.findings or not any(install.usage.verdicts for install in review.installs):
            return {}
        try:
            found: Mapping[Finding, Suggestion] = await self.repo.run(suggestions, head, review)
        except Exception as error:
            log.warning("The review goes without suggestions: %s", error)
            return {}
        return found

    async def _summary(self) -> Json | None:
        """Return our newest summary. Any older one would be stale, so it is made to say so."""
        comments = await self.repo.every(f"issues/{self.pull.number}/comments")
        summaries = [comment for comment in comments if marker(self.repo, comment)[:1] == ["summary"]]
        for older in summaries[:-1]:
            await self._edit(f"issues/comments/{older['id']}", "A later comment holds the RBAC review.")
        return summaries[-1] if summaries else None

    async def _inline_comments(self) -> list[inline.Posted]:
        posted = []
        for comment in await self.repo.every(f"pulls/{self.pull.number}/comments"):
            match marker(self.repo, comment):
                case ["finding", state, *prints]:
                    posted.append(inline.Posted.of(comment, state, prints))
        return posted

    async def _add(self, plan: inline.Plan) -> list[Finding]:
        """Post the new comments as one review, and return the findings that got one."""
        if not plan.new:
            return []
        findings = inline.findings_of(plan.new)
        data = {
            "commit_id": self.pull.head,
            "event": "COMMENT",
            "body": f"{count(len(findings), 'new RBAC finding')}. The summary comment lists every change to access.",
            "comments": list(plan.new.values()),
        }
        try:
            await self.repo.github.post(f"{self.repo.api}/pulls/{self.pull.number}/reviews", data=data)
        except BadRequest as error:
            if error.status_code != 422:
                raise
            log.warning("GitHub refused the inline comments, so they go in the summary: %s", error)
            return []
        return findings

    async def _write_summary(self, earlier: Json | None, text: str) -> None:
        body = marked(["summary"], f"{text.rstrip()}\n\n<sub>Reviewed at {self.pull.head[:7]}.</sub>")
        if earlier and (earlier["body"] == body or await self._edit(f"issues/comments/{earlier['id']}", body)):
            return
        await self.repo.github.post(f"{self.repo.api}/issues/{self.pull.number}/comments", data={"body": body})

    async def _edit(self, path: str, body: str) -> bool:
        """Replace a comment's body. Return False if someone has deleted the comment meanwhile."""
        try:
            await self.repo.github.patch(f"{self.repo.api}/{path}", data={"body": body})
        except BadRequest as error:
            if error.status_code != 404:
                raise
            return False
        return True
