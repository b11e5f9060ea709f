"""What an API server's audit log shows: who asked for what, how often, and whether RBAC allowed it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from bot.model.rbac import Grant, Permission, Place, Ref

ELSEWHERE = "(another namespace)"
"""Stands for every namespace that no install names."""

ANOTHER_OBJECT = "(another object)"
"""Stands for every name that is in no `resourceNames`."""


class Vocabulary(NamedTuple):
    """The names that the installs tell apart. A log is tallied by these alone, so that its summary stays small."""

    accounts: frozenset[str] = frozenset()
    roles: frozenset[str] = frozenset()
    namespaces: frozenset[str] = frozenset()
    objects: frozenset[str] = frozenset()  # `resourceNames`


class Request(NamedTuple):
    """One question to the authorizer."""

    account: Ref  # a ServiceAccount or a User
    grant: Grant
    namespace: str | None  # None for the whole cluster
    allowed: bool
    role: Ref | None = None  # the role that allowed it, where the log says
    implied_by: Grant | None = None  # for a question that is not logged, the request that raised it

    @property
    def is_certain(self) -> bool:
        """An account that holds all that it grants needs no `bind`, and only newer servers ask for `create` on exec."""
        if self.implied_by is None or not self.allowed:
            return True
        return self.grant.verb == "create" and "/" not in str(self.grant.resource)


@dataclass(frozen=True, slots=True)
class Observation:
    request: Request
    count: int
    last: datetime


@dataclass(frozen=True)
class Log:
    """One or several files, tallied."""

    observations: tuple[Observation, ...]
    senders: Mapping[Ref, int]  # how many requests each ServiceAccount sent
    requests: int
    first: datetime
    last: datetime
    passed_over: int = 0  # lines that are cut or are no audit event
    better_options: str = ""  # those under which an account would match, where none does

    @property
    def span(self) -> timedelta:
        return self.last - self.first


@dataclass(frozen=True, slots=True)
class Seen:
    """The requests that one permission allows."""

    count: int
    last: datetime
    grants: tuple[Grant, ...]


@dataclass(frozen=True, slots=True)
class Denial:
    """Requests of an account that the install does not allow: refused in the log, or allowed only by the base."""

    account: Ref
    role: Ref | None  # the role to change; None when the account has none
    place: Place
    observation: Observation
    switched_off: Permission | None = None  # what would allow it under other values


@dataclass(frozen=True)
class LogUse:
    """What a log says about one install."""

    matches_account: bool = False
    refused: tuple[Denial, ...] = ()
    taken_away: tuple[Denial, ...] = ()
    unseen: Mapping[Permission, str] = field(default_factory=dict)  # as in "not seen in 9 requests over 2 minutes"
    candidates: tuple[Permission, ...] = ()  # those of `unseen` that are worth trying without
    overruled: tuple[Permission, ...] = ()  # seen, although the source called them unused
    must_hold: bool = False  # an account grants roles, and so may need permissions that it never uses
    granted_elsewhere: tuple[Grant, ...] = ()  # allowed in the log, and by nothing in the install
