"""The hidden first line by which the bot knows its own comments again."""

import hashlib
import re
from collections.abc import Iterable
from itertools import chain

from bot.github.repository import Json, Repository
from bot.model.findings import Finding

BODY_BYTES = 60_000
"""For the visible part of a comment. GitHub's limit is 65,536, and the marker needs room."""

_MARKER = re.compile(r"<!-- rbac-bot ([\w -]+) -->\r?\n")
_MOST_FINGERPRINTS = 200


def marked(words: Iterable[object], body: str) -> str:
    return f"<!-- rbac-bot {' '.join(map(str, words))} -->\n{body}"


def marker(repo: Repository, comment: Json) -> list[str]:
    """Return the marker's words. Anyone can type one, so only the first in a comment that we wrote counts.

    A maintainer can edit our comment, so it need not stand at the very start.
    """
    found = _MARKER.search(comment.get("body") or "")
    return found[1].split() if found and repo.wrote(comment) else []


def below_marker(comment: Json) -> str:
    return str(_MARKER.split(comment["body"], maxsplit=1)[-1])


def fingerprints(findings: Iterable[Finding]) -> frozenset[str]:
    """Return one for each grant and none for a line, so that a rule is known after it moves, grows or shrinks."""
    facts = set()
    for finding in chain.from_iterable(one.unfolded for one in findings):
        grants = tuple(grant.written for grant in finding.grants)
        for about in grants or [None if finding.subject else finding.title]:
            facts.add((*finding.identity, about))
    digests = sorted(hashlib.sha256(ascii(fact).encode()).hexdigest()[:12] for fact in facts)
    return frozenset(digests[:_MOST_FINGERPRINTS])


def clipped(body: str) -> str:
    """The body, cut at a line's end if GitHub would refuse it."""
    encoded = body.encode(errors="replace")
    if len(encoded) <= BODY_BYTES:
        return body
    return encoded[:BODY_BYTES].rpartition(b"\n")[0].decode() + "\n\nThe rest does not fit in a comment."
