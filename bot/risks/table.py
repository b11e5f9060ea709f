"""The rows of risks.toml, and which of them a grant touches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Literal

from bot.base.prose import series
from bot.model.coverage import spellings
from bot.model.findings import SEVERITIES, Severity
from bot.model.rbac import Grant
from bot.risks.resources import data_file, exists, vocabulary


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
    instead_named: str | None = None
    instead_namespaced: str | None = None
    once: bool = False
    literal: bool = False

    def advice(self, named: bool, namespaced: bool) -> str:
        """The narrower form, less what the grant already does."""
        if named and self.instead_named is not None:
            return self.instead_named
        return self.instead_namespaced if namespaced and self.instead_namespaced is not None else self.instead

    def concerns(self, name: str | None, namespaces: Sequence[str | None] = ()) -> bool:
        """Whether a grant on this name, or on all, bound in these namespaces touches the row's objects."""
        if name is None:
            return not self.by_name or (self.home is not None and self.home in namespaces)
        return not self.names or name in self.names


@cache
def risks() -> tuple[Risk, ...]:
    return tuple(Risk(**row) for row in data_file("risks.toml")["risk"])


def abilities(rows: Iterable[Risk], most: int = 3) -> str:
    """What the rows allow. "read Secrets" and "write Secrets" make "read and write Secrets"."""
    verbs: dict[str, list[str]] = {}
    for risk in sorted(set(rows), key=lambda risk: (SEVERITIES.index(risk.severity), risks().index(risk))):
        verb, _, rest = risk.allows.partition(" ")
        verbs.setdefault(rest, []).append(verb)
    phrases = [f"{series(its_verbs)} {rest}" for rest, its_verbs in verbs.items()]
    return f"{', '.join(phrases[:most])}, and more" if len(phrases) > most else series(phrases)


def is_wildcard(grant: Grant) -> bool:
    return "*" in (grant.group, grant.resource, grant.verb, grant.url)


def matches(grant: Grant) -> tuple[tuple[Risk, Grant], ...]:
    """Each row that the grant touches whatever its name, with each request of the row that it allows."""
    return () if grant.url is not None else _matches(str(grant.group), str(grant.resource), grant.verb)


@lru_cache(maxsize=4096)
def _matches(group: str, resource: str, verb: str) -> tuple[tuple[Risk, Grant], ...]:
    found = []
    for risk, groups, verbs in _rows(group, verb):
        for request in product(groups, _allowed(risk.resources, resource), verbs):
            its_group, its_resource, _ = request
            if "*" in risk.groups or its_group not in vocabulary().groups or exists(its_group, its_resource):
                found.append((risk, Grant(*request)))
    return tuple(found)


@lru_cache(maxsize=1024)
def _rows(group: str, verb: str) -> list[tuple[Risk, list[str], list[str]]]:
    """A row for any resource is about its verb, and so is not met by a `*` that merely includes that verb."""
    return [
        (risk, groups, verbs)
        for risk in risks()
        if not (verb == "*" and "*" in risk.resources)
        and (groups := _allowed(risk.groups, group))
        and (verbs := _allowed(risk.verbs, verb))
    ]


def _allowed(listed: Sequence[str], written: str) -> list[str]:
    """The row's words that the rule's word covers."""
    return [
        word if written in spellings(word) else written
        for word in listed
        if written in spellings(word) or (word.endswith("*") and written.startswith(word[:-1]))
    ]
