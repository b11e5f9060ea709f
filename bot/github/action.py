"""The review as a step in GitHub Actions. The job's own result is the check."""

import asyncio
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import aiohttp
from gidgethub import BadRequest

from bot.base.limits import Unreadable
from bot.github.audit_logs import ClusterRun
from bot.github.cache import Cache
from bot.github.client import PUBLIC_API, TOKEN_LAG_SECONDS, Client, fixed_token
from bot.github.errors import CannotReview, TryLater, cause
from bot.github.publish import Publisher
from bot.github.repository import Json, Repository
from bot.github.reviews import Compared, compare, failure_text
from bot.inputs.context import Values
from bot.model.result import Review
from bot.report import markdown

EVENTS = ("pull_request", "pull_request_target", "merge_group")
ATTEMPTS = 4
LONGEST_WAIT = 120
_NEEDED = ("GITHUB_TOKEN", "GITHUB_REPOSITORY", "GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH", "GITHUB_STEP_SUMMARY")
_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def main(environment: Mapping[str, str]) -> int:
    if missing := [name for name in _NEEDED if not environment.get(name)]:
        print(f"rbac-bot: {missing[0]} is not set; this runs as a step of a GitHub Actions job", file=sys.stderr)
        return 2
    if environment["GITHUB_EVENT_NAME"] not in EVENTS:
        print(_command("error", f"rbac-bot runs on these events only: {', '.join(EVENTS)}."))
        return 2
    try:
        event = json.loads(Path(environment["GITHUB_EVENT_PATH"]).read_bytes())
    except (OSError, ValueError):
        event = None
    if not isinstance(event, dict) or not event.keys() & {"pull_request", "merge_group"}:
        print(_command("error", "The file in GITHUB_EVENT_PATH cannot be read as this event."))
        return 2
    try:
        (reviewed, links, _), commented = asyncio.run(_run(environment, event))
    except Unreadable as problem:  # of an audit log
        print(_command("error", f"RBAC was not reviewed: {problem.path}: {problem}."))
        summary, status = failure_text(CannotReview(f"{problem.path}: {problem}")), 2
    except Exception as error:
        detail = "" if isinstance(error, BadRequest | CannotReview | TryLater) else f" ({error!r})"
        print(_command("error", f"RBAC was not reviewed: {cause(error)}{detail}."))
        summary, status = failure_text(error), 2
    else:
        if not commented:
            print(*annotations(reviewed.review), sep="\n")
        summary = markdown.summary(reviewed.review, links)
        if reviewed.passed:
            print("RBAC review passed.")
            status = 0
        else:
            print(_command("error", "RBAC review failed. See the job summary."))
            status = 1
    with open(environment["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8", errors="replace") as file:
        file.write(summary + "\n")
    return status


def _cluster_run(environment: Mapping[str, str]) -> ClusterRun:
    lines = environment.get("RBAC_BOT_AUDIT_LOG", "").splitlines()
    values = Values(
        release=environment.get("RBAC_BOT_RELEASE") or Values.release,
        namespace=environment.get("RBAC_BOT_NAMESPACE") or Values.namespace,
    )
    return ClusterRun(tuple(Path(line.strip()) for line in lines if line.strip()), values)


async def _run(environment: Mapping[str, str], event: Json) -> tuple[Compared, bool]:
    run = _cluster_run(environment)
    async with aiohttp.ClientSession(trust_env=True) as session:
        api_url, token = environment.get("GITHUB_API_URL", PUBLIC_API), fixed_token(environment["GITHUB_TOKEN"])
        github = Client(session, api_url, token, token_lag=TOKEN_LAG_SECONDS)
        repo = Repository(github, environment["GITHUB_REPOSITORY"], "github-actions[bot]", Cache(), asyncio.to_thread)
        for attempt in range(ATTEMPTS - 1):
            try:
                return await _review(replace(repo, attempt=attempt), event, run)
            except TryLater as error:
                if error.seconds > LONGEST_WAIT:
                    raise
                await asyncio.sleep(max(error.seconds, 4**attempt))
        return await _review(replace(repo, attempt=ATTEMPTS - 1), event, run)


async def _review(repo: Repository, event: Json, run: ClusterRun) -> tuple[Compared, bool]:
    """The review, and whether it reached the pull request as comments."""
    if group := event.get("merge_group"):
        branch = group["base_ref"].removeprefix("refs/heads/")
        return await compare(repo, branch, group["head_sha"], group["base_sha"], run), False
    pull, head = await repo.pull(event["pull_request"]["number"]), event["pull_request"]["head"]["sha"]
    compared = await compare(repo, pull.branch, head, run=run)
    if pull.head != head or not pull.open or compared.reviewed.settings.comments == "none":
        return compared, False
    try:
        await Publisher(repo, pull).review(*compared)
    except BadRequest as error:
        if error.status_code != 403:
            raise
        print("The token cannot write to this pull request, so the review is in the annotations and the job summary.")
        return compared, False
    return compared, True


def annotations(review: Review) -> Iterator[str]:
    for unread in review.unread:
        yield _command("error", unread.reason, file=unread.place.path, line=unread.place.line, title="Not read")
    for entry in review.not_checked:
        level = "error" if review.fail_on_unchecked else "notice"
        message = f"{entry.what}: {entry.reason}"
        yield _command(level, message, file=entry.path, line=entry.line or 1, title="Not checked")
    for finding in review.findings:
        path, line = finding.place
        yield _command(_LEVELS[finding.severity], finding.message, file=path, line=line, title=finding.check)


def _command(name: str, message: str, **properties: object) -> str:
    """A workflow command. Unescaped, a line end in a file's name would start a command of its own."""
    fields = ",".join(f"{key}={_escape(str(value), ':,')}" for key, value in properties.items())
    heading = f"{name} {fields}" if fields else name
    return f"::{heading}::{_escape(message, '')}"


def _escape(text: str, more: str) -> str:
    return re.sub(f"[%\r\n{more}]", lambda found: f"%{ord(found[0]):02X}", text)


if __name__ == "__main__":
    # aiohttp takes a proxy from the environment, and with it a `~/.netrc`, whose login clashes with the token.
    os.environ["NETRC"] = os.devnull
    sys.exit(main(os.environ))
