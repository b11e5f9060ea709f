"""All that some programs can ask of the API server, arranged for looking up by permission."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import fields
from functools import cache
from operator import attrgetter

from bot.base.grouping import grouped
from bot.model import cluster
from bot.model.coverage import covers
from bot.model.kinds import builtin_kinds
from bot.model.needs import Doubt, Impersonation, Need, Program, RoleUse, Site
from bot.model.rbac import Grant, Permission

_blocked_by = attrgetter(*(field.name for field in fields(Doubt) if field.name not in ("site", "why")))


class Requests:
    def __init__(
        self,
        programs: Iterable[Program],
        writable: Collection[str],
        not_run: Mapping[Site, frozenset[str]],
        may_be_set: Callable[[str], bool],
    ) -> None:
        """`writable` are the RBAC resources that a write of an unknown kind could be to.

        `not_run` holds the code of other subcommands. Its doubts do not count, and its needs are cited last.
        `may_be_set` says whether a container may have an environment variable.
        """
        self.not_run = not_run
        self.programs = list({id(program): program for program in programs}.values())
        self.needs: list[Need] = []
        self.binds: list[RoleUse] = []
        self.role_writes: list[Need] = []
        self.impersonations: list[Impersonation] = []
        passed_on: list[Need] = []
        doubts: list[Doubt] = []
        for program in self.programs:
            self.needs += program.needs
            self.binds += _role_uses(program, writable)
            self.role_writes += _writes(program, cluster.ROLES)
            self.impersonations += program.impersonations
            passed_on += program.passes_on
            running = [doubt for doubt in program.doubts if doubt.site not in not_run]
            doubts += [doubt for doubt in running if not doubt.variable or may_be_set(doubt.variable)]
            doubts += _unread_rules(program, writable)
        self.doubts = _narrowest_first(doubts)
        self.on_resource = grouped(self.needs, lambda need: (need.group, need.resource))
        self._by_grant = grouped(self.needs + passed_on, grant_of)

    def allowed_by(self, permission: Permission) -> list[Need]:
        """Object names are not traced, so a permission for some names counts for any request of its kind."""
        name = permission.names[0] if permission.names else None
        plain = Grant(permission.group, permission.resource, permission.verb, None, permission.url)
        has_wildcard = any("*" in (part or "") for part in plain)
        candidates = list(self._by_grant) if has_wildcard else [plain]
        needs: list[Need] = []
        for grant in candidates:
            if covers(permission, grant._replace(name=name)):
                needs += self._by_grant.get(grant, ())
        return sorted(needs, key=lambda need: (need.optional, need.site))

    def doubt_about(self, permission: Permission) -> Doubt | None:
        return next((doubt for doubt in self.doubts if _may_need(doubt, permission)), None)


def grant_of(need: Need) -> Grant:
    return Grant(need.group, need.resource, need.verb, None, need.url)


def _narrowest_first(doubts: list[Doubt]) -> list[Doubt]:
    """Of the doubts that block the same permissions, the first is enough. The narrowest says most."""
    firsts = {_blocked_by(doubt): doubt for doubt in reversed(doubts)}
    return sorted(firsts.values(), key=lambda doubt: (doubt.resource is None, doubt.verbs is None, doubt.site))


def _may_need(doubt: Doubt, permission: Permission) -> bool:
    if doubt.verbs is not None and permission.verb != "*" and not doubt.verbs & {permission.verb, "*"}:
        return False
    if doubt.group not in (None, "*") and permission.group not in ("*", doubt.group):
        return False
    if doubt.custom and permission.group in _builtin_groups():
        return False
    if doubt.resource in (None, "*") or permission.resource == "*":
        return doubt.subresources or "/" not in str(permission.resource)
    kind, _, below = str(doubt.resource).partition("/")
    granted, _, granted_below = str(permission.resource).partition("/")
    same_kind = "*" in (kind, granted) or kind == granted
    return same_kind and (below in (granted_below, "*") or (not below and doubt.verbs is None))


@cache
def _builtin_groups() -> frozenset[str]:
    return frozenset(kind.group for kind in builtin_kinds())


def _writes(program: Program, resources: Collection[str]) -> list[Need]:
    return [
        need
        for need in program.needs
        if need.group == cluster.RBAC and need.resource in resources and need.verb in cluster.WRITES
    ]


def _doubtful_writes(program: Program, resources: Collection[str]) -> list[Site]:
    blind = (None, *(f"{resource}/*" for resource in resources))
    return [
        doubt.site
        for doubt in program.doubts
        if resources and doubt.resource in blind and not doubt.custom and doubt.group in (None, cluster.RBAC)
        if doubt.verbs and not doubt.verbs.isdisjoint(cluster.WRITES)
    ]


def _role_uses(program: Program, writable: Collection[str]) -> list[RoleUse]:
    """A binding that is written, though no role reference was found in the code, may be to any role."""
    sites = [need.site for need in _writes(program, cluster.BINDINGS)]
    sites += _doubtful_writes(program, set(writable) & set(cluster.BINDINGS))
    return list(program.binds) or [RoleUse(None, None, site) for site in sites[:1]]


def _unread_rules(program: Program, writable: Collection[str]) -> Iterator[Doubt]:
    if not program.passes_on:
        for need in _writes(program, cluster.ROLES)[:1]:
            yield Doubt(need.site, "a role is written whose rules were not found, and its writer must hold them all")
        for site in _doubtful_writes(program, set(writable) & set(cluster.ROLES))[:1]:
            yield Doubt(site, "an object of unknown kind is written, and the writer of a role must hold all its rules")
