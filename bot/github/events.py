"""Webhook events to jobs. A job is a nudge: it holds ids, and the work reads the present state from GitHub."""

import hashlib
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from bot.github import checks
from bot.github.records import RECORD
from bot.github.repository import Json

EVENTS = ("pull_request", "issue_comment", "pull_request_review", "pull_request_review_comment", "merge_group")
CHECK_EVENTS = ("check_run", "check_suite")

_COMMAND = re.compile(r"^ {0,3}/rbac(?!\S)", re.MULTILINE | re.IGNORECASE)
_ACCEPT = re.compile(r"^ {0,3}/rbac[ \t]+`?accept", re.MULTILINE | re.IGNORECASE)
_QUEUED = re.compile(r"/pr-([0-9]{1,10})-[0-9a-f]+$")  # as in gh-readonly-queue/main/pr-12-BASE
_SHA = r"[0-9a-f]{40}"
_REF = r"[^\x00-\x20~]{1,255}"


@dataclass(frozen=True)
class Job:
    kind: Literal["review", "merge", "suite", "command", "recheck"]
    delivery: str
    installation: int
    repository: str
    number: int = 0
    head: str = ""
    base: str = ""  # a merge group's parent commit
    branch: str = ""  # a merge group's target
    rerun: bool = False
    source: str = ""  # the event that carried a command
    comment: int = 0
    user: int = 0
    attempt: int = 0
    outdates: bool = False  # the check's result no longer holds: the base changed, or an acceptance is gone
    sender: int = 0  # of a command's event
    digest: str = ""  # of the command's comment, as it was sent
    queued: int = 0  # the pull request that a merge group adds

    @property
    def subject(self) -> str:
        """Written into the check run, and read back by `rerun_of`."""
        if self.kind != "merge":
            return f"pull {self.number}"
        return f"merge {self.base} {self.branch}" + (f" {self.queued}" if self.queued else "")


def digest_of(body: str | None) -> str:
    return hashlib.sha256((body or "").encode(errors="replace")).hexdigest()


def rerun_of(job: Job, run: Json) -> Job | None:
    """The job that makes this check run again."""
    subject = checks.subject_of(run)
    again = replace(job, head=_text(run["head_sha"], _SHA), rerun=True, attempt=0)
    if found := re.fullmatch(r"pull ([0-9]{1,10})", subject):
        return replace(again, kind="review", number=int(found[1]))
    if found := re.fullmatch(f"merge ({_SHA}) ({_REF})(?: ([0-9]{{1,10}}))?", subject):
        return replace(again, kind="merge", base=found[1], branch=found[2], queued=int(found[3] or 0))
    return None


def review_after(job: Job, head: str) -> Job:
    """Return the job that reviews this head of the same pull request, where no event of its own may come."""
    delivery = f"{job.delivery.partition('~')[0]}~{head[:12]}"
    return Job("review", delivery, job.installation, job.repository, job.number, head)


def job_for(event: str, delivery: str, payload: Json) -> Job | None:
    """None for an event that needs no work. Raises ValueError for a payload that GitHub would not send."""
    try:
        return _job_for(event, _text(delivery, r"[\w-]{1,64}"), payload)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError("a field is missing or has the wrong type") from error


def _job_for(event: str, delivery: str, payload: Json) -> Job | None:
    def job(kind: Any, **fields: Any) -> Job:
        name = _text(payload["repository"]["full_name"], r"[\w-][\w.-]{0,99}/(?!\.\.?$)[\w.-]{1,100}")
        return Job(kind, delivery, _id(payload["installation"]["id"]), name, **fields)

    match event, payload.get("action"):
        case "pull_request", "opened" | "synchronize" | "reopened" | "ready_for_review" | "edited" as action:
            if action != "edited" or "base" in payload.get("changes", {}):
                pull = payload["pull_request"]
                head = _text(pull["head"]["sha"], _SHA)
                return job("review", number=_id(pull["number"]), head=head, outdates=action == "edited")
        case "merge_group", "checks_requested":
            group = payload["merge_group"]
            branch = _text(group["base_ref"].removeprefix("refs/heads/"), _REF)
            head, base = _text(group["head_sha"], _SHA), _text(group["base_sha"], _SHA)
            queued = _QUEUED.search(group.get("head_ref") or "")
            return job("merge", head=head, base=base, branch=branch, queued=int(queued[1]) if queued else 0)
        case "check_run", "rerequested":
            return rerun_of(job("suite"), payload["check_run"])
        case "check_suite", "rerequested":
            return job("suite", head=_text(payload["check_suite"]["head_sha"], _SHA))
        case ("issue_comment" | "pull_request_review_comment", "created") | ("pull_request_review", "submitted"):
            if ids := _command_ids(event, payload):
                return job("command", source=event, **ids)
        case "issue_comment" | "pull_request_review_comment", "deleted" | "edited" as action:
            if number := _pull_with_lost_acceptance(event, action, payload):
                return job("recheck", number=number)
    return None


def _command_ids(event: str, payload: Json) -> Json | None:
    """Return the job's ids if a person wrote this on a pull request and it may hold a command, or else None."""
    comment = payload["review" if event == "pull_request_review" else "comment"]
    pull = payload["issue" if event == "issue_comment" else "pull_request"]
    if event == "issue_comment" and not pull.get("pull_request"):
        return None
    user = comment["user"]
    if not user or user["type"] == "Bot" or not _COMMAND.search(comment["body"] or ""):
        return None
    ids = {"number": _id(pull["number"]), "comment": _id(comment["id"]), "user": _id(user["id"])}
    sender = (payload.get("sender") or {}).get("id")
    return ids | {"sender": sender if type(sender) is int else 0, "digest": digest_of(comment["body"])}


def _pull_with_lost_acceptance(event: str, action: str, payload: Json) -> int | None:
    """Return the pull request's number if a person deleted an accepting command, or touched our record of one."""
    pull = payload["issue" if event == "issue_comment" else "pull_request"]
    if event == "issue_comment" and not pull.get("pull_request"):
        return None
    if action == "deleted":
        body = payload["comment"]["body"] or ""
        # A command can be edited into anything before it is deleted.
        is_edited = payload["comment"].get("updated_at") != payload["comment"].get("created_at")
        matters = is_edited or _ACCEPT.search(body) or RECORD.search(body)
    else:
        matters = RECORD.search(payload.get("changes", {}).get("body", {}).get("from") or "")
    return _id(pull["number"]) if matters else None


def _id(value: object) -> int:
    if type(value) is not int or not 0 < value < 2**63:
        raise ValueError("an id is not a positive number")
    return value


def _text(value: str, pattern: str) -> str:
    if not re.fullmatch(pattern, value, re.ASCII):
        raise ValueError("a name, hash or delivery id is malformed")
    return value
