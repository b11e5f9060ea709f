"""An acceptance is kept in our reply to its command. Maintainers can edit any comment, so the record is signed."""

import base64
import hmac
import json
import re
import zlib
from dataclasses import dataclass, replace

from bot.github.markers import marker
from bot.github.repository import Json, Repository
from bot.review.acceptance import Acceptance

COMMENT_LISTS = {"issue_comment": "issues", "pull_request_review_comment": "pulls"}
"""The events whose comments may accept, each with where GitHub lists them. A review's text has no trace of an edit."""

RECORD = re.compile(r"<!-- rbac-bot-acceptance 1 ([\w=-]+) ([0-9a-f]{64}) -->", re.ASCII)
_LAPSED = "\n\n**This no longer holds:** the pull request got another base branch."


@dataclass(frozen=True)
class Record:
    acceptance: Acceptance
    branch: str  # the pull request's base
    source: str  # the event that carried the command
    comment: int


def signing_key(secret: str) -> bytes:
    """Return a key of its own for records, so that no webhook's signature can pass for one."""
    return hmac.digest(secret.encode(), b"rbac-bot acceptance", "sha256")


def hidden_text(repo: Repository, number: int, record: Record) -> str:
    """Return the signed record, to put at the end of the reply."""
    given = record.acceptance
    fields = [given.check, given.by, given.commit, given.reason, sorted(given.digests)]
    packed = zlib.compress(json.dumps([*fields, record.branch, record.source, record.comment]).encode())
    payload = base64.urlsafe_b64encode(packed).decode()
    return f"\n\n<!-- rbac-bot-acceptance 1 {payload} {_signature(repo, number, payload)} -->"


async def acceptances(repo: Repository, number: int, branch: str) -> list[Acceptance]:
    """Return those of the pull request that still hold, oldest first. One for another base is withdrawn for good."""
    found = []
    for source, listed_in in COMMENT_LISTS.items():
        comments = await repo.every(f"{listed_in}/{number}/comments")
        present = {comment["id"] for comment in comments}
        for comment in comments:
            record = _verified(repo, number, comment)
            if record is None or record.source != source or record.comment not in present:
                continue
            if record.branch == branch:
                found.append(record.acceptance)
            else:
                body = RECORD.sub("", comment["body"]).rstrip() + _LAPSED
                await repo.github.patch(f"{repo.api}/{listed_in}/comments/{comment['id']}", data={"body": body})
    return found


def _verified(repo: Repository, number: int, comment: Json) -> Record | None:
    if not repo.signing_key or marker(repo, comment)[:1] != ["reply"]:
        return None
    for payload, signature in RECORD.findall(comment["body"]):
        if hmac.compare_digest(signature, _signature(repo, number, payload)):
            *fields, branch, source, command = json.loads(zlib.decompress(base64.urlsafe_b64decode(payload)))
            acceptance = Acceptance(*fields)
            return Record(replace(acceptance, digests=frozenset(acceptance.digests)), branch, source, command)
    return None


def _signature(repo: Repository, number: int, payload: str) -> str:
    return hmac.new(repo.signing_key, f"{repo.name.lower()} {number} {payload}".encode(), "sha256").hexdigest()
