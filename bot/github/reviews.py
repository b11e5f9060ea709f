"""Reviewing a pull request or a merge group, from its trees to its check run."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import NamedTuple

from gidgethub import BadRequest

from bot.base.prose import count, series
from bot.github import records
from bot.github.analysis import Reviewed, review_trees
from bot.github.audit_logs import NO_RUN, ClusterRun
from bot.github.changes import can_affect_access
from bot.github.charts import analyse_with_charts
from bot.github.checks import OTHER_PULL_FAILS, CheckRun
from bot.github.errors import CannotReview, CheckLeftOpen, Lagging, TryLater, cause, is_retried
from bot.github.events import Job, review_after
from bot.github.markers import BODY_BYTES
from bot.github.publish import Publisher
from bot.github.repository import Repository
from bot.github.trees import Trees
from bot.model.findings import SEVERITIES
from bot.model.result import Review
from bot.report import markdown
from bot.review.acceptance import with_acceptances, with_offer
from bot.settings.file import SETTINGS_PATH, read_settings
from bot.trees.tree import Tree

log = logging.getLogger(__name__)


class Compared(NamedTuple):
    reviewed: Reviewed
    links: markdown.Links
    head: Tree


async def settings_tree(trees: Trees, tip: str) -> Tree:
    """Return the tree at a branch's tip, with the content of only the settings file and links."""
    tree = await trees.outline(tip)
    path = tree.resolve(SETTINGS_PATH)
    await trees.load(tip, tree, [path] if path and path in tree.entries else [])
    return tree


async def compare(repo: Repository, branch: str, head: str, base: str = "", run: ClusterRun = NO_RUN) -> Compared:
    """Review `head` against `base`, which is its merge base with the branch unless given."""
    trees = Trees(repo)
    if base:
        tip = await repo.tip(branch) or base
    else:
        tip, base = await repo.fork_point(branch, head)
    before, after = await trees.outline(base), await trees.outline(head)
    at_tip = await settings_tree(trees, tip)
    settings = await asyncio.to_thread(read_settings, at_tip)
    changed = before.differences(after)
    has_news = run.logs or before.submodules != after.submodules
    if not has_news and not await can_affect_access(trees, {head: after, base: before}, changed, settings):
        return Compared(Reviewed(settings=settings), repo.links(head, base), after)
    after, before = await trees.whole(head, settings), await trees.whole(base, settings)
    reviewed = await analyse_with_charts(trees.repo, at_tip, review_trees, before, after, at_tip, run)
    return Compared(reviewed, repo.links(head, base), after)


async def review_pull(repo: Repository, job: Job) -> list[Job]:
    """Return the job for a newer head, if there is one. A job makes a check run only on its own head."""
    check = CheckRun(repo)
    async with _completing(check, job):
        pull = await repo.pull(job.number)
        if pull.head != job.head:
            if pull.open and not job.attempt:
                # Either the event is late, or GitHub's API has not caught up with it yet.
                raise TryLater("the pull request's head is not the one in the event")
            await _cancel_overtaken(check, job)
            return [review_after(job, pull.head)] if pull.open else []
        await check.start(job.head, job.subject, job.delivery if job.rerun else "", create=pull.open)
        if job.outdates and pull.open:
            await check.reopen(job.delivery)
        if pull.open or check.running:
            await _review(check, job, Publisher(repo, pull), pull.branch)
    return []


async def review_merge_group(repo: Repository, job: Job) -> None:
    check = CheckRun(repo)
    async with _completing(check, job):
        await check.start(job.head, job.subject, job.delivery if job.rerun else "")
        await _review(check, job, None, job.branch)


@asynccontextmanager
async def _completing(check: CheckRun, job: Job) -> AsyncIterator[None]:
    """Whatever ends the job, either its check is completed or the job is queued again."""
    try:
        yield
    except Exception as error:
        if not is_retried(error, job.attempt):
            await _fail(check, job, error)
        raise


async def _fail(check: CheckRun, job: Job, error: Exception) -> None:
    try:
        if check.run is None:
            await check.start(job.head, job.subject, job.delivery if job.rerun else "")
        await check.finish("failure", "The review did not finish", failure_text(error))
    except Exception as refusal:
        is_final = isinstance(refusal, BadRequest | Lagging) and not is_retried(refusal, job.attempt)
        if not is_final:
            raise CheckLeftOpen(f"the check could not be completed: {cause(refusal)}") from error
        log.error("GitHub refuses to complete the check: %s", refusal)


async def _cancel_overtaken(check: CheckRun, job: Job) -> None:
    """An earlier attempt may have left a run on the old head, which would show as running for ever."""
    await check.start(job.head, job.subject, create=False)
    if check.running:
        await check.finish("cancelled", "Overtaken by a newer push", "The pull request's newest commit has the review.")


async def _review(check: CheckRun, job: Job, publisher: Publisher | None, branch: str) -> None:
    try:
        compared = await _after_acceptances(
            check.repo, job, branch, await compare(check.repo, branch, job.head, job.base)
        )
        reviewed = compared.reviewed
        summary = await asyncio.to_thread(markdown.summary, reviewed.review, compared.links, (), BODY_BYTES)
        if publisher:
            summary += await _publish(publisher, compared, job)
    except Exception as error:
        if publisher and not is_retried(error, job.attempt):
            await _publish_failure(publisher, error, announce=check.run is None)
        raise
    if reviewed.passed and (other := await check.other_failing_pull()):
        advice = "GitHub shows one check for both. Fix or close that one, and then re-run this check."
        await check.finish(
            "failure", OTHER_PULL_FAILS, f"The same commit fails its review in #{other}. {advice}\n\n{summary}"
        )
    else:
        await check.finish("success" if reviewed.passed else "failure", _title(reviewed.review), summary)


async def _after_acceptances(repo: Repository, job: Job, branch: str, compared: Compared) -> Compared:
    """A merge group has the acceptances of the pull request that it adds."""
    review, acceptable = compared.reviewed.review, compared.reviewed.settings.accept
    number = job.number or job.queued
    if not acceptable or not number or not (review.findings or review.unread or job.outdates):
        return compared
    given = [one for one in await records.acceptances(repo, number, branch) if one.check in acceptable]
    review = await asyncio.to_thread(with_acceptances, review, given, compared.head)
    if job.number:
        review = with_offer(review, acceptable, job.head)
    return compared._replace(reviewed=replace(compared.reviewed, review=review))


async def _publish(publisher: Publisher, compared: Compared, job: Job) -> str:
    """Post the comments. Return what to add to the check's summary if GitHub refuses them."""
    try:
        await publisher.review(*compared)
    except BadRequest as error:
        if is_retried(error, job.attempt):
            raise
        log.warning("The comments could not be posted: %s", error)
        return "\n\n" + markdown.text(f"The comments could not be posted. {cause(error)}.")
    return ""


async def _publish_failure(publisher: Publisher, error: Exception, announce: bool) -> None:
    """The check says it too, so trouble with the comment must not take the place of the error."""
    try:
        await publisher.failure(failure_text(error), announce)
    except (BadRequest, TryLater) as refusal:
        log.warning("The summary could not be replaced: %s", refusal)


def failure_text(error: Exception) -> str:
    advice = "" if isinstance(error, CannotReview) else " Re-run the check, or push again."
    return "**RBAC was not reviewed:** " + markdown.text(f"{cause(error)}.{advice}")


def _title(review: Review) -> str:
    """Counts only: a check's title is plain text, and short."""
    found = [finding.severity for finding in review.findings]
    parts = [count(found.count(severity), severity) for severity in SEVERITIES if severity in found]
    if review.unread:
        parts.insert(0, count(len({unread.place.path for unread in review.unread}), "unread file"))
    if review.not_checked:
        parts.append(count(len({entry.path for entry in review.not_checked}), "file") + " not checked")
    return series(parts) or ("No change to access" if review.quiet else "No findings")
