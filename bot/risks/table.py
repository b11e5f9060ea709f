"""The rows of risks.toml, and which of them a grant touches."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Literal

from bot.rbac.coverage import spellings
from bot.rbac.model import Grant
from bot.result import Severity
from bot.risks.resources import exists, vocabulary


@dataclass(frozen=True, eq=False)
class Risk:
    """The head of risks.toml describes the fields."""

    check: str
    groups: Sequence[str]
    resources: Sequence[str]
    verbs: Sequence[str]
    severity: Severity
    allows: str
    why: str
    instead: str
    source: str
    named: Severity | None = None
    namespaced: Severity | Literal["none"] | None = None
    names: Sequence[str] = ()
    by_name: bool = False
    home: str | None = None
    together: Sequence[str] = ()
    unless: Sequence[Sequence[str]] = ()
    to_admin: Severity | None = None

    def concerns(self, name: str | None, namespaces: Sequence[str | None] = ()) -> bool:
        """Whether a grant on this name, or on all, bound in these namespaces touches the row's objects."""
        if name is None:
            return not self.by_name or (self.home is not None and self.home in namespaces)
        return not self.names or name in self.names


@cache
def risks() -> tuple[Risk, ...]:
    rows = tomllib.loads(Path(__file__).with_name("risks.toml").read_text(encoding="utf-8"))["risk"]
    return tuple(Risk(**row) for row in rows)


def is_wildcard(grant: Grant) -> bool:
    return "*" in (grant.group, grant.resource, grant.verb, grant.url)


def matches(grant: Grant) -> tuple[tuple[Risk, Grant], ...]:
    """Each row that the grant touches whatever its name, with each request of the row that it allows."""
    return () if grant.url is not None else _matches(str(grant.group), str(grant.resource), grant.verb)


@lru_cache(maxsize=4096)
def _matches(group: str, resource: str, verb: str) -> tuple[tuple[Risk, Grant], ...]:
    found = []
    for risk in risks():
        # A row for any resource is about its verb, and so is not met by a `*` that merely includes that verb.
        if verb == "*" and "*" in risk.resources:
            continue
        if (verbs := _allowed(risk.verbs, verb)) and (resources := _allowed(risk.resources, resource)):
            for request in product(_allowed(risk.groups, group), resources, verbs):
                if "*" in risk.groups or request[0] not in vocabulary().groups or exists(*request[:2]):
                    found.append((risk, Grant(*request)))
    return tuple(found)


def _allowed(listed: Sequence[str], written: str) -> list[str]:
    """The row's words that the rule's word covers."""
    return [
        word if written in spellings(word) else written
        for word in listed
        if written in spellings(word) or (word.endswith("*") and written.startswith(word[:-1]))
    ]
