"""Chains of grants that end at cluster-admin."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from bot.base.conditions import Condition, both, possible
from bot.base.memo import memoized
from bot.base.prose import code
from bot.model.coverage import access, identity, same_namespace
from bot.model.rbac import Grant, Install, Ref
from bot.model.wording import named
from bot.risks.reach import RoleReach

_RBAC = "rbac.authorization.k8s.io"
_IMPERSONATED = {"users": "User", "groups": "Group"}
_MOST_HOLDERS = 50
_MOST_EXTENDED = 20  # routes that are searched for longer ones

# Held across the cluster, each of these sets is as good as cluster-admin.
_ADMIN = (
    (Grant("", "*", "*"),),
    (Grant("", "users", "impersonate"),),
    (Grant("", "serviceaccounts", "impersonate"),),
    (Grant("", "serviceaccounts/token", "create"),),
    (Grant(_RBAC, "clusterroles", "bind", "cluster-admin"), Grant(_RBAC, "clusterrolebindings", "create")),
    (Grant(_RBAC, "clusterroles", "escalate"), Grant(_RBAC, "clusterroles", "update")),
    (Grant(_RBAC, "clusterroles", "escalate"), Grant(_RBAC, "clusterroles", "patch")),
)
# The ways to become an identity. A pod runs as any account of its namespace, so those take no name.
_BY_NAME = (
    Grant("", "serviceaccounts/token", "create"),
    Grant("", "serviceaccounts", "impersonate"),
    Grant("", "users", "impersonate"),
    Grant("", "groups", "impersonate"),
)
_BY_POD = (
    Grant("", "pods", "create"),
    *(Grant("apps", name, "create") for name in ("deployments", "statefulsets", "daemonsets", "replicasets")),
    *(Grant("batch", name, "create") for name in ("jobs", "cronjobs")),
)


class Route(NamedTuple):
    """How `subject` comes to be cluster-admin, while `condition` holds."""

    subject: Ref
    steps: tuple[str, ...]
    condition: Condition
    through: tuple[Ref, ...] = ()


def path_to_admin(install: Install, request: Grant, reach: RoleReach, condition: Condition) -> str | None:
    """Return a chain such as "ServiceAccount `op` → create `serviceaccounts/token` → `admin-job` → cluster-admin"."""
    if request._replace(name=None) not in _BY_NAME and (request.name or request not in _BY_POD):
        return None
    for route in _routes(install).get(request.name, ()):
        # Who may become any account gains nothing from one whose power is that same grant.
        circular = request.name is None and reach.cluster_wide and route.steps[0] == _step(request)
        if circular or not _becomes(request, route.subject):
            continue
        if holder := _who_can_take(route, reach, condition):
            return " → ".join((named(holder), _step(request), code(route.subject.name), *route.steps))
    return None


def _who_can_take(route: Route, reach: RoleReach, condition: Condition) -> Ref | None:
    """Return the first holder that can become the route's subject. A role that nothing binds stands for its holder."""
    if not reach.bindings:
        in_reach = reach.cluster_wide or _lives_in(route.subject, reach.role.namespace)
        return reach.role if in_reach and possible(route.condition, condition) else None
    for binding in reach.bindings[:_MOST_HOLDERS]:
        holder = identity(binding.subject)
        if holder in (route.subject, *route.through):
            continue
        in_reach = binding.cluster_wide or _lives_in(route.subject, binding.ref.namespace)
        if in_reach and possible(route.condition, condition, binding.condition):
            return holder
    return None


def path_through(install: Install, subject: Ref) -> str | None:
    """How someone else reaches cluster-admin by becoming this subject."""
    routes = (route for route in _routes(install)[None] if route.through == (identity(subject),))
    return next((" → ".join((named(route.subject), *route.steps)) for route in routes), None)


@memoized
def _routes(install: Install) -> dict[str | None, list[Route]]:
    """Return the routes by their subject's name, and all of them under None. Shortest first.

    The search starts from the subjects that are as good as cluster-admin, and works back to those that can become
    them: if `job` is bound to cluster-admin and `op` can create its token, `op` gets a route through `job`.
    """
    others = dict.fromkeys(identity(binding.subject) for binding in install.bindings)
    routes: list[Route] = []
    for subject in others:
        routes += _direct(install, subject)
    routes.sort(key=lambda route: len(route.steps))
    for route in routes:
        others.pop(route.subject, None)
    for route in islice(routes, _MOST_EXTENDED):  # This also meets the routes that it appends.
        for subject in list(others):
            if longer := next(_extended(install, subject, route), None):
                routes.append(longer)
                del others[subject]
    by_name: dict[str | None, list[Route]] = {None: routes}
    for route in routes:
        by_name.setdefault(route.subject.name, []).append(route)
    return by_name


def _direct(install: Install, subject: Ref) -> Iterator[Route]:
    held = access(install)
    for binding in held.bindings(subject):
        if binding.cluster_wide and binding.role.name == "cluster-admin":
            yield Route(subject, ("cluster-admin",), binding.condition)
    for grants in _ADMIN:
        condition: Condition = ()
        for grant in grants:
            holding = next((h for h in held.each_covering(subject, grant, condition) if h.applies_in(None)), None)
            if holding is None:
                break
            condition = both(condition, holding.condition)
        else:
            yield Route(subject, (_step(grants[0]), "cluster-admin"), condition)
            return


def _extended(install: Install, subject: Ref, route: Route) -> Iterator[Route]:
    target = route.subject
    for request in (*(way._replace(name=target.name) for way in _BY_NAME), *_BY_POD):
        if _becomes(request, target):
            for _, binding, condition in access(install).each_covering(subject, request, route.condition):
                if binding.cluster_wide or _lives_in(target, binding.ref.namespace):
                    steps = (_step(request), code(target.name), *route.steps)
                    yield Route(subject, steps, both(condition, route.condition), (target, *route.through))


def _becomes(request: Grant, target: Ref) -> bool:
    kind = _IMPERSONATED.get(str(request.resource), "ServiceAccount")
    return kind == target.kind and request.name in (None, target.name)


def _lives_in(target: Ref, namespace: str | None) -> bool:
    return target.kind == "ServiceAccount" and same_namespace(target.namespace, namespace)


def _step(request: Grant) -> str:
    return "`*` on `*`" if request.verb == "*" else f"{request.verb} {code(request.resource)}"
