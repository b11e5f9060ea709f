"""What the source says about one install."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from bot.model.modes import Mode
from bot.model.needs import Impersonation, Need, RoleUse, Site
from bot.model.observations import LogUse, Seen
from bot.model.phrase import Phrase
from bot.model.rbac import Grant, Permission, Place, Ref
from bot.model.sending import ALWAYS_SENT, Sending
from bot.model.unknown import Cause


@dataclass(frozen=True, slots=True)
class Verdict:
    usage: Literal["used", "unused", "unknown"] = "unknown"
    reason: str | None = None  # one or two sentences; None when the source has nothing to say
    sites: tuple[Site, ...] = ()
    needs: tuple[Need, ...] = ()  # the requests that it allows
    shared_reason: str | None = None  # `reason` with one call cited for all kinds, so that rows of a table merge
    certain: bool = True  # False for an `unused` that rests on a newer library, or on users adding no sidecar
    only_for_others: bool = False  # `unknown` only because another project's container shares the account
    bind_instead: tuple[str, ...] = ()  # roles that need `bind` once this unused permission goes
    by_name: Mapping[str, "Verdict"] = field(default_factory=dict, hash=False)  # for `bind` on several roles
    observed: Seen | None = None  # in an audit log
    cause: Cause | None = None  # of an `unknown`
    phrase: Phrase | None = None  # the part of an `unused` reason that other kinds can share


@dataclass(frozen=True, slots=True)
class Gap:
    """A request that a program sends, and that its account is not always allowed."""

    account: Ref
    role: Ref | None  # the role that fits it best; None when the account has none
    place: Place  # that role's rule for the resource, or else the role, or else the workload
    grant: Grant
    needs: tuple[Need, ...]
    switched: tuple[Permission, ...] = ()  # what grants it on some branches only
    switch: str = ""  # those branches, in words
    sending: Sending = ALWAYS_SENT
    held_at_home: Ref | None = None  # the role that grants it in the account's own namespace alone
    marker: Place | None = None  # that asks for it, though the generated role does not have it yet


@dataclass(frozen=True, slots=True)
class ModeGap:
    """A request that a program sends in one mode of its chart, and that only another mode allows."""

    account: Ref
    mode: Mode
    grant: Grant
    needs: tuple[Need, ...]
    cluster_scoped: bool
    in_force: bool  # the values in force choose that mode, and run the program


@dataclass(frozen=True, slots=True)
class RefusedBinding:
    """A program binds a role, but its account neither holds all of that role nor may `bind` it."""

    account: Ref
    role: Ref | None
    place: Place
    grant: Grant  # the `bind` that would allow it
    use: RoleUse
    bound: Ref
    lacking: tuple[Grant, ...]


@dataclass(frozen=True, slots=True)
class Unjudged:
    """Why `missing-permission` could not run for an account, or for a whole install."""

    place: Place  # of a workload that it concerns
    reason: str  # one sentence
    account: Ref | None = None
    programs: tuple[Site, ...] = ()  # the `main` of each program that may run there
    container: str = ""  # if the build files do not decide its program
    folders: tuple[str, ...] = ()  # those of the programs that it may run


@dataclass(frozen=True)
class Usage:
    """`verdicts` also covers the permissions that a pull request removes, judged against the head's source."""

    verdicts: Mapping[Permission, Verdict] = field(default_factory=dict)
    operator_roles: frozenset[Ref] = frozenset()  # roles of the accounts that run this repository's programs
    impersonations: Mapping[Ref, tuple[Impersonation, ...]] = field(default_factory=dict)  # by role
    notices: tuple[str, ...] = ()
    workload_roles: frozenset[Ref] = frozenset()  # roles that those programs bind while they run
    namespaced_roles: frozenset[Ref] = frozenset()  # those of them that they cannot bind across the cluster
    cause: Cause = Cause.NOT_JUDGED  # why a permission has no verdict at all
    missing: tuple[Gap, ...] = ()
    occasional: tuple[Gap, ...] = ()  # as `missing`, for requests whose `sending` says when they are sent
    unmet: tuple[Gap, ...] = ()  # as `missing`, for every request that may be sent
    conditional: tuple[Gap, ...] = ()
    mode_gaps: tuple[ModeGap, ...] = ()
    refused: tuple[RefusedBinding, ...] = ()
    allowed: frozenset[tuple[Ref, Grant]] = frozenset()  # by account, the requests that may be sent and are granted
    # The file of each program's `main`: by account, with no namespace, and by role that has markers.
    programs: Mapping[Ref, frozenset[str]] = field(default_factory=dict)
    unjudged: tuple[Unjudged, ...] = ()
    unread_grantor: Place | None = None  # something unread in the install, which may hold a grant that seems missing
    log: LogUse = field(default_factory=LogUse)

    def of(self, permission: Permission, name: str | None = None) -> Verdict:
        """With a name, the verdict on that one of its `resourceNames`, where the source tells them apart."""
        verdict = self.verdicts.get(permission, _NO_EVIDENCE)
        return verdict.by_name.get(name, verdict) if name else verdict


_NO_EVIDENCE = Verdict()
