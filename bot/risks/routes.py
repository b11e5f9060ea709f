"""Chains of grants that end at cluster-admin."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from bot.base.conditions import Condition, both, possible
from bot.base.prose import code
from bot.model.coverage import access, identity, same_namespace
from bot.model.rbac import Binding, Grant, Install, Ref
from bot.model.wording import named
from bot.risks.reach import Reach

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


def path(install: Install, request: Grant, reach: Reach, condition: Condition) -> str | None:
    """As in "ServiceAccount `op` → create `serviceaccounts/token` → `admin-job` → cluster-admin"."""
    if request._replace(name=None) not in _BY_NAME and (request.name or request not in _BY_POD):
        return None
    starts: tuple[Binding | None, ...] = reach.bindings[:_MOST_HOLDERS] or (None,)
    for route in _routes(install).get(request.name, ()):
        # Who may become any account gains nothing from one whose power is that same grant.
        circular = request.name is None and reach.cluster_wide and route.steps[0] == _step(request)
        for binding in starts if _becomes(request, route.subject) and not circular else ():
            holder = identity(binding.subject) if binding else reach.role
            cluster_wide = binding.cluster_wide if binding else reach.cluster_wide
            if (
                holder not in (route.subject, *route.through)
                and (cluster_wide or _lives_in(route.subject, (binding.ref if binding else reach.role).namespace))
                and possible(route.condition, condition, binding.condition if binding else ())
            ):
                return " → ".join((named(holder), _step(request), code(route.subject.name), *route.steps))
    return None


def path_through(install: Install, subject: Ref) -> str | None:
    """How someone else reaches cluster-admin by becoming this subject."""
    routes = (route for route in _routes(install)[None] if route.through == (identity(subject),))
    return next((" → ".join((named(route.subject), *route.steps)) for route in routes), None)


@lru_cache(maxsize=1)
def _routes(install: Install) -> dict[str | None, list[Route]]:
    """By their subject's name, and all of them under None. Shortest first."""
    others = dict.fromkeys(identity(binding.subject) for binding in install.bindings)
    routes = sorted((route for subject in others for route in _direct(install, subject)), key=lambda r: len(r.steps))
    for route in routes:
        others.pop(route.subject, None)
    for route in islice(routes, _MOST_EXTENDED):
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
    return _IMPERSONATED.get(str(request.resource), "ServiceAccount") == target.kind and request.name in (
        None,
        target.name,
    )


def _lives_in(target: Ref, namespace: str | None) -> bool:
    return target.kind == "ServiceAccount" and same_namespace(target.namespace, namespace)


def _step(request: Grant) -> str:
    return "`*` on `*`" if request.verb == "*" else f"{request.verb} {code(request.resource)}"
