"""Answering a `/rbac` command, once, in the place where it was given."""

import asyncio

from gidgethub import BadRequest

from bot.base.prose import code
from bot.github import commands
from bot.github.accept import Refused, accept
from bot.github.analysis import audit_tree, fix_tree
from bot.github.charts import analyse_with_charts
from bot.github.errors import cause, is_retried
from bot.github.events import Job, review_after
from bot.github.fixes import may_fix, propose
from bot.github.history import with_history
from bot.github.listings import listing
from bot.github.markers import BODY_BYTES, clipped, marked, marker
from bot.github.records import RECORD
from bot.github.repository import Json, Pull, Repository
from bot.github.reviews import compare, settings_tree
from bot.github.trees import Trees
from bot.model.rbac import Place
from bot.report import explain, markdown
from bot.settings.file import read_settings
from bot.trees.inputs import chart_folders
from bot.trees.tree import Tree

_SLOW_DOWN = (
    f"Each person may give {commands.MOST_COMMANDS} commands in {commands.WINDOW_MINUTES} minutes. "
    "This one and any further ones in that time get no answer."
)


async def answer(repo: Repository, job: Job, over_limit: bool) -> list[Job]:
    """Return the review that follows from an acceptance."""
    in_thread = job.source == "pull_request_review_comment"
    comments = await repo.every(f"{'pulls' if in_thread else 'issues'}/{job.number}/comments")
    words = ["reply", job.source, str(job.comment)]
    if answered := [comment for comment in comments if marker(repo, comment) == words]:
        return await _review_if_accepted(repo, job, answered[0]["body"])
    asked = await _asked(repo, job, comments)
    if not asked or not asked["user"]:
        return []
    command = await asyncio.to_thread(commands.parse, asked["body"] or "")
    if not command:
        return []
    path = f"issues/{job.number}/comments"
    if in_thread:
        # GitHub takes replies only to a thread's first comment.
        path = f"pulls/{job.number}/comments/{asked.get('in_reply_to_id') or job.comment}/replies"

    async def reply(text: str, record: str = "") -> None:
        await repo.github.post(f"{repo.api}/{path}", data={"body": marked(words, clipped(text) + record)})

    record = ""
    try:
        if over_limit:
            text = _SLOW_DOWN
        elif command.name == "accept":
            text, record = await accept(repo, job, await repo.pull(job.number), command, asked)
        else:
            text = await _text(repo, job, command, asked)
    except Refused as refusal:
        text = markdown.text(f"Nothing was accepted: {refusal}.")
    except Exception as error:
        if not is_retried(error, job.attempt):
            await reply(markdown.text(f"That command did not finish: {cause(error)}."))
        raise
    await reply(text, record)
    return await _review_if_accepted(repo, job, record)


async def _review_if_accepted(repo: Repository, job: Job, reply: str) -> list[Job]:
    return [review_after(job, (await repo.pull(job.number)).head)] if RECORD.search(reply) else []


async def _asked(repo: Repository, job: Job, comments: list[Json]) -> Json | None:
    """The comment or review that holds the command. None if it has been deleted."""
    if job.source != "pull_request_review" and (found := [one for one in comments if one["id"] == job.comment]):
        return found[0]
    path = {"pull_request_review": f"pulls/{job.number}/reviews", "issue_comment": "issues/comments"}
    try:
        asked: Json = await repo.github.getitem(f"{repo.api}/{path.get(job.source, 'pulls/comments')}/{job.comment}")
    except BadRequest as error:
        if error.status_code != 404:
            raise
        return None
    return asked


async def _text(repo: Repository, job: Job, command: commands.Command, asked: Json) -> str:
    if command.name == "help":
        return commands.HELP
    if command.name not in commands.NAMES:
        return markdown.text(commands.hint(command.name))
    pull = await repo.pull(job.number)
    if command.name == "explain":
        return await _explain(repo, pull, command.words, asked)
    if command.name == "fix":
        if not await may_fix(repo, asked["user"]):
            return "`/rbac fix` needs write access to this repository. `/rbac audit` shows what it would work from."
        if not pull.open:
            return "This pull request is closed. Give `/rbac fix` on an open one."
    trees = Trees(repo)
    tip, base = await repo.fork_point(pull.branch, pull.head)
    settings = await settings_tree(trees, tip)
    head = await trees.whole(pull.head, read_settings(settings))
    paths = [word.removeprefix("./").strip("/") for word in command.words]
    if unknown := [path for path in paths if path not in head.entries and not head.below(path)]:
        return markdown.text(f"This pull request has no file or folder {code(unknown[0])}.")
    paths = paths or _touched_charts(await trees.outline(base), head)
    if command.name == "fix":
        copies_follow = not command.words  # Nobody asked to keep to these paths.
        fix = await analyse_with_charts(trees.repo, settings, fix_tree, head, settings, paths, copies_follow)
        return await propose(repo, pull, await listing(repo, pull.head), fix)
    audit = await analyse_with_charts(trees.repo, settings, audit_tree, head, settings, paths)
    audit = await with_history(repo, pull.head, audit)
    return await asyncio.to_thread(markdown.summary, audit, repo.links(pull.head, base), (), BODY_BYTES)


async def _explain(repo: Repository, pull: Pull, words: tuple[str, ...], asked: Json) -> str:
    # An outdated thread has no line in the head, so its rule is read from the commit that it was made on.
    commit, line = pull.head, asked.get("line")
    if not words and not line and asked.get("original_line"):
        commit, line = asked["original_commit_id"], asked["original_line"]
    if not words and not (line and asked.get("subject_type") != "file"):
        reviewed, links, _ = await compare(repo, pull.branch, pull.head)
        return await asyncio.to_thread(explain.explain_changes, reviewed.review, links)
    trees = Trees(repo)
    tip, base = await repo.fork_point(pull.branch, pull.head)
    if not words and asked.get("side") == "LEFT":
        commit = base
    settings = await settings_tree(trees, tip)
    tree = await trees.whole(commit, read_settings(settings))
    audit = await analyse_with_charts(trees.repo, settings, audit_tree, tree, settings, ())
    audit, links = await with_history(repo, commit, audit), repo.links(commit, base)
    if words:
        return await asyncio.to_thread(explain.explain, audit, words, links)
    return await asyncio.to_thread(explain.explain_rule, audit, Place(asked["path"], line or 1), links)


def _touched_charts(base: Tree, head: Tree) -> list[str]:
    """Empty, which stands for the whole repository, if the pull request touches no chart."""
    changed = base.differences(head)
    touched = sorted(folder for folder in chart_folders(head) if not changed.isdisjoint(head.below(folder)))
    return [] if "" in touched else touched
