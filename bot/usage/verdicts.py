"""Whether a permission is used, unused or unknown.

It is used when a request needs it. It is unused only when all of the role's users were read, a call could show its
use, and no call that was left unresolved may need it. Otherwise it is unknown.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.model import cluster
from bot.model.coverage import covers
from bot.model.kinds import Kind
from bot.model.needs import Doubt, Need
from bot.model.purpose import OWNER_ADMISSION, Purpose
from bot.model.rbac import Grant, Permission, is_unknown
from bot.model.unknown import Cause
from bot.model.usage import Verdict
from bot.usage import reasons
from bot.usage.binds import BoundRole, bind_grant
from bot.usage.requests import Requests
from bot.usage.users import RoleUsers


def verdict_on(permission: Permission, users: RoleUsers, kinds: Sequence[Kind]) -> Verdict:
    """Return its verdict. A `bind` on several roles also gets one for each of them."""
    verdict = _verdict(permission, users, kinds)
    if permission.verb == "bind" and len(permission.names) > 1:
        by_name = {name: _verdict(replace(permission, names=(name,)), users, kinds) for name in permission.names}
        return replace(verdict, by_name=by_name)
    return verdict


def _verdict(permission: Permission, users: RoleUsers, kinds: Sequence[Kind]) -> Verdict:
    return (
        _used(permission, users)
        or users.unread_user
        or _shared(permission, users, kinds)
        or _untraceable(permission, kinds)
        or _doubted(permission, users)
        or _unused(permission, users, kinds)
    )


def _shared(permission: Permission, users: RoleUsers, kinds: Sequence[Kind]) -> Verdict | None:
    """Return an `unknown` if another project's container holds the role. It says so if that is the only doubt."""
    if not users.foreign_user:
        return None
    is_read = any(program.language for program in users.requests.programs) and not users.caveat
    is_held_to_bind = any(_is_held_to_bind(permission, bound) for bound in users.bound_roles)
    if not is_read or is_held_to_bind or _untraceable(permission, kinds) or _doubted(permission, users):
        return Verdict(reason=users.foreign_user, cause=Cause.OTHER_CODE)
    reason = f"{users.foreign_user} {reasons.NOT_FOR_THIS_CODE}"
    return Verdict(reason=reason, only_for_others=True, cause=Cause.OTHER_CODE)


def _used(permission: Permission, users: RoleUsers) -> Verdict | None:
    needs = [*users.requests.allowed_by(permission), *_implied_needs(permission, users.requests)]
    needs.sort(key=lambda need: need.purpose in OWNER_ADMISSION)  # a request is cited before what admission asks
    not_run = users.requests.not_run
    running = [need for need in needs if need.site not in not_run]
    needs = running or [need for need in needs if not_run[need.site] == not_run[needs[0].site]]
    sentences = [reasons.why_used(needs)] if needs else []
    if reasons.only_admission_asks(needs):
        sentences[0] += f" {reasons.ONLY_ADMISSION_ASKS}"
    if needs and needs[0].site in not_run:
        sentences.append(reasons.only_other_subcommands(not_run[needs[0].site]))
    for bound in users.bound_roles:
        if bound.role and covers(permission, bind_grant(bound.role)):
            sentences.append(reasons.why_bind(bound, permission))
            site, role = bound.use.site, str(bound.use.name)
            needs.append(Need(cluster.RBAC, permission.resource, "bind", site, Purpose.BIND_ROLE, subject=role))
    if not needs:
        return None
    sites = tuple(dict.fromkeys(need.site for need in needs))
    return Verdict("used", " ".join(sentences[:3]), sites, tuple(needs))


def _implied_needs(permission: Permission, requests: Requests) -> Iterator[Need]:
    """Yield the verbs that the API server asks about on behalf of another request."""
    name = permission.names[0] if permission.names else None
    for write in requests.role_writes:
        if covers(permission, Grant(write.group, write.resource, "escalate", name)):
            yield replace(write, verb="escalate", purpose=Purpose.WRITE_ROLE, optional=True)
    if permission.verb == "impersonate":
        for found in requests.impersonations:
            yield Need(
                permission.group,
                permission.resource,
                "impersonate",
                found.site,
                Purpose.IMPERSONATE,
                optional=True,
                subject=found.identity,
            )


def _untraceable(permission: Permission, kinds: Sequence[Kind]) -> Verdict | None:
    """Return an `unknown` if no reading of the source could show this permission to be unused."""
    reason = _why_untraceable(permission, kinds)
    return Verdict(reason=reason, cause=Cause.UNTRACEABLE) if reason else None


def _why_untraceable(permission: Permission, kinds: Sequence[Kind]) -> str | None:
    if permission.url is not None:
        return reasons.UNTRACED_URL
    if is_unknown(permission.group, permission.resource, permission.verb):
        return reasons.SUPPLIED_BY_USERS
    if permission.resource in cluster.KUBELET_RESOURCES:
        return reasons.UNTRACED_KUBELET
    if subresource := _unserved_subresource(permission, kinds):
        return reasons.untraced_subresource(subresource)
    if permission.verb == "impersonate":
        return reasons.UNTRACED_IMPERSONATION
    if permission.verb == "*":
        admission_asks = permission.resource == "*" or permission.resource in cluster.ADMISSION_RESOURCES
        return reasons.INCLUDES_ADMISSION_VERBS if admission_asks else None
    if permission.verb not in (*cluster.REQUEST_VERBS, "bind", "escalate"):
        return reasons.untraced_verb(permission.verb)
    return None


def _unserved_subresource(permission: Permission, kinds: Sequence[Kind]) -> str | None:
    """Return the permission's subresource, if it has one that the API server is not known to serve or to ignore."""
    resource, _, subresource = str(permission.resource).partition("/")
    if subresource in ("", "status", "scale", "finalizers", "*"):
        return None
    if asked := cluster.ADMISSION_SUBRESOURCES.get(str(permission.resource)):
        return subresource if permission.verb in (*asked, "*") else None
    served = any(resource in ("*", kind.resource) and subresource in kind.subresources for kind in kinds)
    return None if served else subresource


def _doubted(permission: Permission, users: RoleUsers) -> Verdict | None:
    """Return an `unknown` if an unresolved call, or the binding of an unknown role, may need the permission."""
    doubt = users.requests.doubt_about(permission) or _doubt_about_rbac_writes(permission, users.requests)
    if doubt:
        return Verdict(reason=reasons.why_doubted(doubt), sites=(doubt.site,), cause=Cause.UNRESOLVED)
    for bound in users.bound_roles:
        may_be_its_bind = bound.role is None and permission.verb in ("bind", "*")
        may_be_its_grant = bound.grants is None and not bound.may_bind
        if may_be_its_bind or may_be_its_grant:
            return Verdict(reason=reasons.binds_unknown_role(bound), sites=(bound.use.site,), cause=Cause.UNRESOLVED)
    return None


def _doubt_about_rbac_writes(permission: Permission, requests: Requests) -> Doubt | None:
    """A write of an unknown kind may be that of a role or a binding, and so may need `escalate` or `bind`."""
    if permission.verb not in ("bind", "escalate", "*") or permission.resource not in (*cluster.ROLES, "*"):
        return None
    for resource in (*cluster.ROLES, *cluster.BINDINGS):
        for verb in cluster.WRITES:
            if doubt := requests.doubt_about(replace(permission, resource=resource, verb=verb)):
                return doubt
    return None


def _unused(permission: Permission, users: RoleUsers, kinds: Sequence[Kind]) -> Verdict:
    why = reasons.why_unused(permission, users.requests, kinds)
    to_bind = [bound for bound in users.bound_roles if _is_held_to_bind(permission, bound)]
    addition = ""
    if to_bind:
        addition += f" {reasons.only_lets_it_bind(to_bind)}"
    if users.caveat:
        addition += f" {users.caveat}"
    sites = (*why.sites, *(bound.use.site for bound in to_bind))
    if why.shared_site:
        sites = tuple(dict.fromkeys((*sites, why.shared_site)))
    return Verdict(
        "unused",
        why.text + addition,
        sites,
        shared_reason=(why.shared_text or why.text) + addition,
        certain=not users.caveat,
        bind_instead=tuple(str(bound.use.name) for bound in to_bind),
        phrase=why.phrase,
    )


def _is_held_to_bind(permission: Permission, bound: BoundRole) -> bool:
    """Without `bind` on a role, an account may bind it only while it holds all that the role grants."""
    return not bound.may_bind and any(covers(permission, grant) for grant in bound.grants or ())
