"""`/rbac accept CHECK COMMIT REASON`: who may give it, and the reply that records it."""

import asyncio
import re
from collections.abc import Sequence
from typing import NamedTuple

import yaml

from bot.base.grouping import grouped
from bot.base.prose import code, count, quoted, series
from bot.github import records
from bot.github.commands import Command
from bot.github.events import Job, digest_of
from bot.github.fixes import may_fix
from bot.github.repository import Json, Pull, Repository
from bot.github.reviews import compare
from bot.model.findings import Finding
from bot.model.result import Review
from bot.report import markdown
from bot.review.acceptance import UNREAD, Acceptance, digests_of
from bot.settings.file import SETTINGS_PATH

MOST_FACTS = 1_000
LONGEST_REASON = 500
_LISTED_COMMITS = 250  # GitHub lists no more of a pull request's
_SNIPPET_BYTES = 10_000


class Refused(Exception):
    """The message says why, to the person who asked."""


class Accepted(NamedTuple):
    text: str
    record: str


async def accept(repo: Repository, job: Job, pull: Pull, command: Command, asked: Json) -> Accepted:
    """Return the reply and its record. Raises `Refused`."""
    _require_own_words(job, asked)
    check, reason = _arguments(command, pull)
    await _require_second_person(repo, pull, asked["user"])
    reviewed, _, head = await compare(repo, pull.branch, pull.head)
    if check not in reviewed.settings.accept:
        listed = series(map(code, reviewed.settings.accept)) or "nothing"
        raise Refused(
            f"`accept:` in {code(SETTINGS_PATH)} on {code(pull.branch)} lists {listed}, and not {code(check)}"
        )
    digests = await asyncio.to_thread(digests_of, reviewed.review, check, head)
    if not digests:
        raise Refused(f"the review of {code(pull.head[:7])} has no {code(check)} finding")
    if len(digests) > MOST_FACTS:
        raise Refused(f"it would cover more than the limit of {MOST_FACTS:,} grants and holders; use an exception")
    acceptance = Acceptance(check, asked["user"]["login"], pull.head, reason, digests)
    record = records.Record(acceptance, pull.branch, job.source, job.comment)
    return Accepted(_reply(acceptance, reviewed.review), records.hidden_text(repo, pull.number, record))


def _require_own_words(job: Job, asked: Json) -> None:
    """Anyone with write access can edit a comment, and it still shows its first author."""
    if job.source not in records.COMMENT_LISTS:
        raise Refused("give it as a comment, in the conversation or in a thread, and not as the text of a review")
    if asked.get("updated_at") != asked.get("created_at") or digest_of(asked["body"]) != job.digest:
        raise Refused("this comment has been edited; write a new one")
    if asked["user"]["id"] != job.sender:
        raise Refused("this comment was sent by someone other than its author")


def _arguments(command: Command, pull: Pull) -> tuple[str, str]:
    """Return the check and the reason."""
    usage = f"write {code(f'/rbac accept CHECK {pull.head[:12]} REASON')}"
    if len(command.words) < 3 or not re.fullmatch(r"[0-9a-f]{7,40}", command.words[1].lower()):
        raise Refused(f"it takes a check, 7 or more digits of the head's hash, and a reason: {usage}")
    if not pull.open:
        raise Refused("this pull request is closed")
    if not pull.head.startswith(command.words[1].lower()):
        raise Refused(f"{code(command.words[1])} is not the head of this pull request. Read what changed, then {usage}")
    reason = command.line.split(maxsplit=4)[4].strip()
    if reason == "REASON":
        raise Refused("put your reason in place of `REASON`")
    if len(reason) > LONGEST_REASON:
        raise Refused(f"the reason is longer than the limit of {LONGEST_REASON} characters")
    return command.words[0].lower(), reason


async def _require_second_person(repo: Repository, pull: Pull, user: Json) -> None:
    if not await may_fix(repo, user):
        raise Refused("it needs write access to this repository")
    if user["id"] == pull.author:
        raise Refused("you opened this pull request, so another maintainer must accept it")
    commits = await repo.every(f"pulls/{pull.number}/commits")
    if len(commits) >= _LISTED_COMMITS:
        raise Refused(f"GitHub lists only {_LISTED_COMMITS} commits of a pull request, so its authors are not known")
    for commit in commits:
        if any((commit[part] or {}).get("id") == user["id"] for part in ("author", "committer")):
            raise Refused(f"you wrote {code(commit['sha'][:7])}, so another maintainer must accept it")


def _reply(acceptance: Acceptance, review: Review) -> str:
    findings = [finding for finding in review.findings if finding.check == acceptance.check]
    if acceptance.check == UNREAD:
        paths = sorted({entry.place.path for entry in review.unread})
        what, until = count(len(paths), "unread file"), "one of its inputs changes"
        settings: dict[str, Sequence[object]] = {"ignore": paths}
    else:
        what, until = (
            count(len(findings), f"{code(acceptance.check)} finding"),
            "a grant, its scope or its holders widen",
        )
        settings = {"exceptions": _exceptions(findings, acceptance.reason)}
    reply = markdown.text(
        f"{code(acceptance.by)} accepted {what} at {code(acceptance.commit[:7])}: "
        f"{quoted(acceptance.reason, LONGEST_REASON)}. That holds for this pull request until {until}, "
        "the base branch changes, or the command is deleted."
    )
    snippet = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=200)
    if not any(settings.values()) or len(snippet.encode()) > _SNIPPET_BYTES:
        return reply
    aim = "To keep it after the merge, for `audit` too"
    if acceptance.check == UNREAD:
        aim = "To leave that out of every later review and `audit`, whatever it then grants"
    advice = markdown.text(f"{aim}, add this to {code(SETTINGS_PATH)}:")
    return f"{reply}\n\n{advice}\n\n{markdown.fenced('yaml', snippet)}"


def _exceptions(findings: Sequence[Finding], reason: str) -> list[Json]:
    """Return the narrowest exceptions that cover the findings, and those in other installs that they stand for."""
    entries: list[Json] = []
    for finding in findings:
        for one in finding.stands_for:
            entries += [entry for entry in _exceptions_for(one, reason) if entry not in entries]
    return entries


def _exceptions_for(finding: Finding, reason: str) -> list[Json]:
    if finding.role is None:
        return []
    entry = {"check": finding.check, "role": str(finding.role.written.name)}
    if finding.subject:
        entry["subject"] = str(finding.subject.written.name)
    narrowings: list[Json] = []
    for target, grants in grouped(finding.grants, lambda grant: grant.target).items():
        narrowings.append({"resource": str(target), "verb": sorted({str(grant.verb) for grant in grants})})
    return [{**entry, **narrowing, "reason": reason} for narrowing in narrowings or [{}]]
