"""What the source says about one install."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from bot.evidence.facts import Impersonation, Need, Site
from bot.rbac.model import Permission, Ref


@dataclass(frozen=True, slots=True)
class Verdict:
    usage: Literal["used", "unused", "unknown"] = "unknown"
    reason: str | None = None  # one or two sentences; None when the source has nothing to say
    sites: tuple[Site, ...] = ()
    needs: tuple[Need, ...] = ()  # the requests that it allows
    certain: bool = True  # False for an `unused` that rests on a library newer than the tables
    bind_instead: tuple[str, ...] = ()  # roles that need `bind` once this unused permission goes


@dataclass(frozen=True)
class Usage:
    """`verdicts` also covers the permissions that a pull request removes, judged against the head's source."""

    verdicts: Mapping[Permission, Verdict] = field(default_factory=dict)
    operator_roles: frozenset[Ref] = frozenset()  # roles of the accounts that run this repository's programs
    impersonations: Mapping[Ref, tuple[Impersonation, ...]] = field(default_factory=dict)  # by role
    notices: tuple[str, ...] = ()

    def of(self, permission: Permission) -> Verdict:
        return self.verdicts.get(permission, _NO_EVIDENCE)


_NO_EVIDENCE = Verdict()
