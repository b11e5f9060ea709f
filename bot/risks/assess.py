"""How severe a grant is, given its names, its reach and what else the install holds."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from bot.base.conditions import Condition, possible
from bot.base.prose import code, series
from bot.model.comparison import Comparison
from bot.model.coverage import Index, access, identity
from bot.model.findings import SEVERITIES, Severity
from bot.model.rbac import Grant, Install, Permission, Ref
from bot.risks.gains import Gain, gains
from bot.risks.reach import Reach
from bot.risks.resources import needs_cluster
from bot.risks.routes import path
from bot.risks.table import Risk, is_wildcard, matches

_BIND_DEPTH = 3
_MOST_HOLDERS = 50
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


@lru_cache(maxsize=1)
def assessed(comparison: Comparison) -> list[tuple[Gain, list[Hit]]]:
    """Each gain, with the rows of the table that it meets."""
    judge = Judge(comparison.head)
    return [(gain, judge.hits(gain.grant, gain.reach, gain.condition)) for gain in gains(comparison)]


class Judge:
    def __init__(self, install: Install) -> None:
        self._install, self._access = install, access(install)
        self._hits: dict[tuple[Grant, Reach, Condition, int], list[Hit]] = {}
        self._own: dict[Ref, Index[Permission]] = {}

    def hits(self, grant: Grant, reach: Reach, condition: Condition, depth: int = 0) -> list[Hit]:
        if not matches(grant):
            return []
        key = grant, reach, condition, depth
        if key not in self._hits:
            self._hits[key] = list(self._judge(*key))
        return self._hits[key]

    def _judge(self, grant: Grant, reach: Reach, condition: Condition, depth: int) -> Iterator[Hit]:
        for risk, request in matches(grant):
            request = request._replace(name=grant.name)
            if not risk.concerns(grant.name, reach.namespaces) or (needs_cluster(request) and not reach.cluster_wide):
                continue
            if risk.together and not self._holds(reach, risk.together, condition):
                continue
            if any(self._holds(reach, other, condition) for other in risk.unless):
                continue
            severity = risk.named if grant.name is not None and risk.named else risk.severity
            if risk.namespaced and not reach.cluster_wide:
                if risk.namespaced == "none":
                    continue
                severity = max(severity, risk.namespaced, key=SEVERITIES.index)
            if request.verb == "bind" and risk.by_name:
                if grant.name not in ("cluster-admin", "admin", "edit"):
                    yield Hit(risk, request, *self._bound(request, reach, condition, depth))
            elif request.resource == "users" and (meant := identity(Ref("User", request.name or ""))).kind != "User":
                account = request._replace(resource="serviceaccounts", name=meant.name)
                admin = path(self._install, account, reach, condition)
                yield Hit(risk, request, "error" if admin else severity, _AS_USER + (_MEANT_ADMIN if admin else ""))
            elif route := path(self._install, request, reach, condition):
                yield Hit(risk, request, worst([severity, risk.to_admin or "error"]), path=route)
            else:
                yield Hit(risk, request, severity)

    def _holds(self, reach: Reach, wanted: Sequence[str], condition: Condition) -> bool:
        """Whether the role, or one of its subjects through another role, also has this."""
        group, resource, verb, *names = wanted
        if reach.role not in self._own:
            members = self._access.members(reach.role)
            self._own[reach.role] = Index((p, p) for member in members for p in member.role.permissions)
        for grant in [Grant(group, resource, verb, name) for name in names] or [Grant(group, resource, verb)]:
            if any(possible(own.condition, condition) for own in self._own[reach.role].covering(grant)):
                return True
            for binding in reach.bindings[:_MOST_HOLDERS]:
                holdings = self._access.each_covering(binding.subject, grant, condition)
                if any(holding.binding.cluster_wide or not needs_cluster(grant) for holding in holdings):
                    return True
        return False

    def _bound(self, request: Grant, reach: Reach, condition: Condition, depth: int) -> tuple[Severity, str]:
        """A `bind` on one role is as severe as the worst that the role holds."""
        ref = Ref("ClusterRole" if request.resource == "clusterroles" else "Role", str(request.name))
        members = self._access.members(ref, condition)
        if not self._access.roles(ref, condition):
            return "warning", f"{code(ref.name)} is not part of this install, so what it grants is not known."
        scope = reach._replace(cluster_wide=reach.cluster_wide and ref.kind == "ClusterRole")
        found: list[tuple[Severity, str]] = []
        for permission in (permission for member in members for permission in member.role.permissions):
            for grant in permission.grants if possible(permission.condition, condition) else ():
                if grant.verb == "bind" and (grant.name == ref.name or (grant.name and depth >= _BIND_DEPTH)):
                    continue
                if is_wildcard(grant):
                    found.append(("error", "do anything") if everything(grant) else ("warning", "use a wildcard"))
                hits = self.hits(grant, scope, condition, depth + 1) if depth <= _BIND_DEPTH else []
                found += ((hit.severity, _ability(hit)) for hit in hits)
        severity = worst(severity for severity, _ in found)
        abilities = series((ability for level, ability in found if level == severity), most=3)
        return severity, f"{code(ref.name)} can {abilities}." if found else f"{code(ref.name)} holds no known risk."


def _ability(hit: Hit) -> str:
    return "impersonate" if hit.risk.check == "impersonation" else hit.risk.allows
