"""What one event asked of the authorizer, and the answers.

An event records one question. The API server asks others on its behalf and logs none of them: `impersonate` before
it, and `create`, `bind` or `escalate` while it stores the object.
"""

import re
from collections.abc import Iterator
from urllib.parse import parse_qs, unquote

from bot.evidence.auditlog.events import Event
from bot.model import cluster
from bot.model.coverage import identity
from bot.model.observations import Request
from bot.model.rbac import Grant, Ref

_DECISION = "authorization.k8s.io/decision"
_REASON = "authorization.k8s.io/reason"
_AUTHENTICATION = "authentication.k8s.io"
_UPGRADED = ("pods/exec", "pods/attach", "pods/portforward")

# The API server's own wordings, which are the only record of these answers.
_ALLOWED_BY = re.compile(r'RBAC: allowed by \w+ "[^"]*" of (Role|ClusterRole) "([^"]*)"')
_CANNOT = re.compile(
    r'(?:\S+ (?:"(?P<name>[^"]*)" )?is )?forbidden: User "[^"]*" cannot (?P<verb>\w+) '
    r'(?:resource "(?P<resource>[^"]*)" in API group "(?P<group>[^"]*)"(?: in the namespace "(?P<namespace>[^"]*)")?'
    r"|path )"
)
_ESCALATION = re.compile(r'\S+ "[^"]*" is forbidden: user "[^"]*" \(groups=[^)]*\) is attempting to grant RBAC perm')


def sender(event: Event) -> Ref:
    """Return the identity that the request was authorized as."""
    return _identity(event.get("impersonatedUser") or event["user"])


def requests(event: Event) -> Iterator[Request]:
    """Yield each question that the event's request raised. One that never reached the authorizer raised none."""
    if impersonated := event.get("impersonatedUser"):
        yield from _impersonation(_identity(event["user"]), impersonated)
    status, annotations = event.get("responseStatus") or {}, event.get("annotations") or {}
    code, decision = status.get("code", 0), annotations.get(_DECISION)
    logged = _logged(event)
    if decision == "forbid":
        yield logged._replace(allowed=False)
        return
    refusal = _refusal(event, logged, status.get("message", "")) if code == 403 else None
    if refusal:
        yield refusal
    if decision == "allow" or (decision is None and _passed_authorization(code)):
        by = _ALLOWED_BY.match(annotations.get(_REASON, ""))
        allowed = logged._replace(role=Ref(by[1], by[2]) if by else None)
        yield allowed
        if 0 < code < 300:
            for grant in _implied(event, logged.grant, code):
                yield allowed._replace(grant=grant, implied_by=logged.grant._replace(name=None))


def _identity(user: Event) -> Ref:
    return identity(Ref("User", user["username"]))


def _passed_authorization(code: int) -> bool:
    """For a log without the authorizer's annotations. Throttling and faults can come before the authorizer."""
    return 0 < code < 500 and code not in (401, 403, 429)


def _logged(event: Event) -> Request:
    """Return the request as the authorizer saw it."""
    verb, target = event["verb"], event.get("objectRef")
    if not target:
        path = unquote(event["requestURI"].partition("?")[0])
        return Request(sender(event), Grant(None, None, verb, None, path), None, allowed=True)
    resource, subresource = target["resource"], target.get("subresource")
    name, namespace = target.get("name"), target.get("namespace")
    if subresource:
        resource += "/" + subresource
    elif verb == "create":
        name = None  # The event has it from the body, which the authorizer does not see.
    grant = Grant(target.get("apiGroup") or "", resource, verb, name or None)
    return Request(sender(event), grant, namespace or None, allowed=True)


def _impersonation(account: Ref, user: Event) -> Iterator[Request]:
    target = _identity(user)
    added_anyway = {"system:authenticated", "system:unauthenticated"}
    if target.kind == "ServiceAccount":
        added_anyway |= {"system:serviceaccounts", f"system:serviceaccounts:{target.namespace}"}
        yield Request(account, Grant("", "serviceaccounts", "impersonate", target.name), target.namespace, True)
    else:
        yield Request(account, Grant("", "users", "impersonate", target.name), None, True)
    grants = [Grant("", "groups", "impersonate", name) for name in user.get("groups") or () if name not in added_anyway]
    if user.get("uid"):
        grants.append(Grant(_AUTHENTICATION, "uids", "impersonate", user["uid"]))
    for key, values in (user.get("extra") or {}).items():
        grants += [Grant(_AUTHENTICATION, f"userextras/{key}", "impersonate", value) for value in values]
    for grant in grants:
        yield Request(account, grant, None, allowed=True)


def _refusal(event: Event, logged: Request, message: str) -> Request | None:
    """Return what RBAC refused, if this 403 is RBAC's. Admission and quotas word theirs differently."""
    refused = logged._replace(allowed=False, implied_by=logged.grant._replace(name=None))
    if _ESCALATION.match(message):
        grant = _to_grant_more(event, logged.grant)
        return refused._replace(grant=grant) if grant else None
    found = _CANNOT.match(message)
    if not found:
        return None
    if found["resource"] is None or found["verb"] == logged.grant.verb:
        return logged._replace(allowed=False)
    grant = Grant(found["group"], found["resource"], found["verb"], found["name"])
    return refused._replace(grant=grant, namespace=found["namespace"])


def _implied(event: Event, grant: Grant, code: int) -> Iterator[Grant]:
    """Yield what else the request takes, now or as soon as its object is new."""
    if grant.verb in ("patch", "update") and "/" not in str(grant.resource) and (code == 201 or _is_apply(event)):
        yield grant._replace(verb="create")
    if grant.verb == "get" and grant.group == "" and grant.resource in _UPGRADED:
        yield grant._replace(verb="create")  # Since Kubernetes 1.35, a WebSocket takes both.
    if grant.verb in cluster.WRITES and (more := _to_grant_more(event, grant)):
        yield more


def _is_apply(event: Event) -> bool:
    """Only a server-side apply may carry `force`."""
    return "force" in parse_qs(event.get("requestURI", "").partition("?")[2])


def _to_grant_more(event: Event, write: Grant) -> Grant | None:
    """Return what lets this write of a role or a binding grant more than its sender holds.

    Without the body, a binding's role is not known: the `bind` then has no name, and may be for either kind of role.
    """
    if write.group != cluster.RBAC:
        return None
    if write.resource in cluster.ROLES:
        return write._replace(verb="escalate")
    if write.resource not in cluster.BINDINGS:
        return None
    body = event.get("requestObject")
    role = (body.get("roleRef") if isinstance(body, dict) else None) or {}
    resource = "roles" if role.get("kind") == "Role" else "clusterroles"
    return Grant(cluster.RBAC, resource, "bind", role.get("name"))
