"""How severe a grant is, given its names, its reach and what else the install holds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bot.base.conditions import ALWAYS, Condition, possible
from bot.base.memo import memoized
from bot.base.prose import code, series
from bot.model.comparison import Comparison
from bot.model.coverage import Index, access, identity
from bot.model.findings import SEVERITIES, Severity
from bot.model.rbac import Grant, Install, Permission, Ref
from bot.risks.gains import Gain, gains
from bot.risks.reach import RoleReach
from bot.risks.resources import needs_cluster
from bot.risks.routes import path_to_admin
from bot.risks.table import Risk, is_wildcard, matches

_BIND_DEPTH = 3
_MOST_HOLDERS = 50
_ROLES_WITH_ROWS = ("cluster-admin", "admin", "edit")  # The table itself judges a `bind` on these.
_AS_USER = "For an account's name the API server asks about `serviceaccounts`, so as written this has no effect."
_MEANT_ADMIN = " But the intent is plain, and that account can reach cluster-admin."


class Hit(NamedTuple):
    risk: Risk
    request: Grant  # the grant with its wildcards filled in by the row
    severity: Severity
    remark: str = ""  # a sentence on what in the install sets the severity
    path: str | None = None


def worst(severities: Iterable[Severity]) -> Severity:
    return min(severities, key=SEVERITIES.index, default="note")


def everything(grant: Grant) -> bool:
    """`*` on `*` in the core group or in all groups."""
    return grant.group in ("", "*") and grant.resource == grant.verb == "*" and grant.name is None


@memoized
def assessed(comparison: Comparison) -> list[tuple[Gain, list[Hit]]]:
    """Return each gain, with the rows of the table that it meets."""
    judge = Judge(comparison.head)
    return [(gain, judge.hits(gain.grant, gain.reach, gain.condition)) for gain in gains(comparison)]


class Judge:
    def __init__(self, install: Install) -> None:
        self._install, self._access = install, access(install)
        self._hits: dict[tuple[Grant, RoleReach, Condition, int], list[Hit]] = {}
        self._own: dict[Ref, Index[Permission]] = {}

    def hits(self, grant: Grant, reach: RoleReach, condition: Condition, depth: int = 0) -> list[Hit]:
        if not matches(grant):
            return []
        key = grant, reach, condition, depth
        if key not in self._hits:
            self._hits[key] = list(self._judge(*key))
        return self._hits[key]

    def _judge(self, grant: Grant, reach: RoleReach, condition: Condition, depth: int) -> Iterator[Hit]:
        """Yield a hit for each row that applies. `depth` counts the `bind` grants that led to this one."""
        for risk, unnamed in matches(grant):
            request = unnamed._replace(name=grant.name)
            severity = _table_severity(risk, request, reach)
            if severity is None or not self._applies(risk, request, reach, condition):
                continue
            if request.verb == "bind" and risk.by_name:
                if request.name not in _ROLES_WITH_ROWS:
                    yield Hit(risk, request, *self._bound(request, reach, condition, depth))
            elif account := _account_as_user(request):
                if path_to_admin(self._install, account, reach, condition):
                    yield Hit(risk, request, "error", _AS_USER + _MEANT_ADMIN)
                else:
                    yield Hit(risk, request, severity, _AS_USER)
            elif route := path_to_admin(self._install, request, reach, condition):
                yield Hit(risk, request, worst([severity, risk.to_admin or "error"]), path=route)
            else:
                yield Hit(risk, request, severity)

    def _applies(self, risk: Risk, request: Grant, reach: RoleReach, condition: Condition) -> bool:
        """Return whether the request touches the row's objects, and its `together` and `unless` are met."""
        if not risk.concerns(request.name, reach.namespaces):
            return False
        if needs_cluster(request) and not reach.cluster_wide:
            return False
        if risk.together and not self._holds(reach, risk.together, condition):
            return False
        return not any(self._holds(reach, other, condition) for other in risk.unless)

    def _holds(self, reach: RoleReach, wanted: Sequence[str], condition: Condition) -> bool:
        """Return whether the role, or one of its subjects through another role, also has this."""
        group, resource, verb, *names = wanted
        if reach.role not in self._own:
            self._own[reach.role] = Index((held, held) for held in self._permissions(reach.role, ALWAYS))
        for grant in [Grant(group, resource, verb, name) for name in names] or [Grant(group, resource, verb)]:
            if any(possible(own.condition, condition) for own in self._own[reach.role].covering(grant)):
                return True
            for binding in reach.bindings[:_MOST_HOLDERS]:
                holdings = self._access.each_covering(binding.subject, grant, condition)
                if any(holding.binding.cluster_wide or not needs_cluster(grant) for holding in holdings):
                    return True
        return False

    def _permissions(self, role: Ref, condition: Condition) -> Iterator[Permission]:
        """Yield the role's permissions, and those of the roles that it aggregates."""
        for member in self._access.members(role, condition):
            yield from member.role.permissions

    def _bound(self, request: Grant, reach: RoleReach, condition: Condition, depth: int) -> tuple[Severity, str]:
        """Return the severity of a `bind` on one role, which is the worst that the role holds, and why."""
        role = Ref("ClusterRole" if request.resource == "clusterroles" else "Role", str(request.name))
        if not self._access.roles(role, condition):
            return "warning", f"{code(role.name)} is not part of this install, so what it grants is not known."
        once_bound = reach._replace(cluster_wide=reach.cluster_wide and role.kind == "ClusterRole")
        found = list(self._abilities(role, once_bound, condition, depth))
        if not found:
            return "note", f"{code(role.name)} holds no known risk."
        severity = worst(level for level, _ in found)
        abilities = series((ability for level, ability in found if level == severity), most=3)
        return severity, f"{code(role.name)} can {abilities}."

    def _abilities(
        self, role: Ref, reach: RoleReach, condition: Condition, depth: int
    ) -> Iterator[tuple[Severity, str]]:
        """Yield each risky thing that the role can do, with its severity."""
        for permission in self._permissions(role, condition):
            if not possible(permission.condition, condition):
                continue
            for grant in permission.grants:
                if grant.verb == "bind" and (grant.name == role.name or (grant.name and depth >= _BIND_DEPTH)):
                    continue
                if is_wildcard(grant):
                    yield ("error", "do anything") if everything(grant) else ("warning", "use a wildcard")
                if depth <= _BIND_DEPTH:
                    for hit in self.hits(grant, reach, condition, depth + 1):
                        yield hit.severity, _ability(hit)


def _table_severity(risk: Risk, request: Grant, reach: RoleReach) -> Severity | None:
    """Return the row's severity for this name and reach, or None where it is no risk inside a namespace."""
    severity = risk.named if request.name is not None and risk.named else risk.severity
    if reach.cluster_wide or not risk.namespaced:
        return severity
    if risk.namespaced == "none":
        return None
    return max(severity, risk.namespaced, key=SEVERITIES.index)  # the milder


def _account_as_user(request: Grant) -> Grant | None:
    """Return the request that was meant, if this one names a service account under `users`."""
    if request.resource != "users":
        return None
    meant = identity(Ref("User", request.name or ""))
    return None if meant.kind == "User" else request._replace(resource="serviceaccounts", name=meant.name)


def _ability(hit: Hit) -> str:
    return "impersonate" if hit.risk.check == "impersonation" else hit.risk.allows
