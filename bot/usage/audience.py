"""Whom a role serves, and so what the source can say about its permissions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.base.prose import code, series
from bot.model import cluster
from bot.model.coverage import covers
from bot.model.kinds import Kind
from bot.model.needs import Need
from bot.model.purpose import Purpose
from bot.model.rbac import Grant, Permission
from bot.model.usage import Verdict
from bot.usage import reasons
from bot.usage.binds import Bound, bind_grant
from bot.usage.requests import Requests


@dataclass(frozen=True)
class Audience:
    requests: Requests
    bound: Sequence[Bound]  # the roles that its programs bind
    stranger: Verdict | None  # why it may serve code that was not read
    caveat: str | None  # why an `unused` is only probable
    kinds: Sequence[Kind]

    def verdict(self, permission: Permission) -> Verdict:
        verdict = self._verdict(permission)
        if permission.verb == "bind" and len(permission.names) > 1:
            named = {name: self._verdict(replace(permission, names=(name,))) for name in permission.names}
            return replace(verdict, by_name=named)
        return verdict

    def _verdict(self, permission: Permission) -> Verdict:
        return self._used(permission) or self.stranger or self._doubted(permission) or self._unused(permission)

    def _used(self, permission: Permission) -> Verdict | None:
        needs = [*self.requests.allowed_by(permission), *self._implied(permission)]
        binds = [bound for bound in self.bound if bound.role and covers(permission, bind_grant(bound.role))]
        sentences = [reasons.why_used(needs)] if needs else []
        for bound in binds:
            name = code(bound.use.name)
            sentences.append(reasons.why_bind(bound, "this role" if len(permission.names) == 1 else name))
            site, role = bound.use.site, str(bound.use.name)
            needs.append(Need(cluster.RBAC, permission.resource, "bind", site, Purpose.BIND_ROLE, subject=role))
        sites = tuple(dict.fromkeys(need.site for need in needs))
        return Verdict("used", " ".join(sentences[:3]), sites, tuple(needs)) if needs else None

    def _implied(self, permission: Permission) -> Iterator[Need]:
        """The verbs that the API server asks about on behalf of another request."""
        name = permission.names[0] if permission.names else None
        for write in self.requests.role_writes:
            if covers(permission, Grant(write.group, write.resource, "escalate", name)):
                yield replace(write, verb="escalate", purpose=Purpose.WRITE_ROLE, optional=True)
        if permission.verb == "impersonate":
            for program in self.requests.programs:
                for found in program.impersonations:
                    yield Need(
                        permission.group,
                        permission.resource,
                        "impersonate",
                        found.site,
                        Purpose.IMPERSONATE,
                        optional=True,
                        subject=found.identity,
                    )

    def _doubted(self, permission: Permission) -> Verdict | None:
        if blind := _blind_spot(permission, self.kinds):
            return Verdict(reason=blind)
        doubt = self.requests.doubt_about(permission)
        if doubt is None and permission.verb in ("bind", "escalate", "*"):
            # A write of an unknown kind may be the write of a role or a binding.
            written = (*cluster.ROLES, *cluster.BINDINGS)
            if permission.resource in (*cluster.ROLES, "*"):
                writes = (replace(permission, resource=kind, verb=verb) for kind in written for verb in cluster.WRITES)
                doubt = next(filter(None, map(self.requests.doubt_about, writes)), None)
        if doubt:
            return Verdict(reason=reasons.why_doubted(doubt), sites=(doubt.site,))
        for bound in self.bound:
            site = bound.use.site
            may_be_its_bind = bound.role is None and permission.verb in ("bind", "*")
            if may_be_its_bind or (bound.grants is None and not bound.may_bind):
                role = code(bound.use.name) + ", whose rules are" if bound.role else "a role whose name is"
                why = f"the operator binds {role} not known {reasons.cite(site)}, and may need this to do so"
                return Verdict(reason=f"Cannot tell: {why}.", sites=(site,))
        return None

    def _unused(self, permission: Permission) -> Verdict:
        reason, sites = reasons.why_unused(permission, self.requests, self.kinds)
        carried = [
            bound
            for bound in self.bound
            if not bound.may_bind and any(covers(permission, grant) for grant in bound.grants or ())
        ]
        names = tuple(str(bound.use.name) for bound in carried)
        if carried:
            roles = series(f"{code(bound.use.name)} {reasons.cite(bound.use.site)}" for bound in carried)
            reason += f" It only lets the operator bind {roles}, so `bind` on that role must replace it."
        if self.caveat:
            reason += f" {self.caveat}"
        sites += tuple(bound.use.site for bound in carried)
        shared, sites = reasons.shared(reason, sites, self.requests)
        return Verdict("unused", reason, sites, shared_reason=shared, certain=not self.caveat, bind_instead=names)


def _blind_spot(permission: Permission, kinds: Sequence[Kind]) -> str | None:
    """Why no reading of the source could show this permission to be unused."""
    if permission.url is not None:
        return "Requests to plain URLs are not traced."
    if any("<" in str(part) for part in (permission.group, permission.resource, permission.verb)):
        return "What this grants depends on a value that users supply."
    if permission.resource in cluster.KUBELET_RESOURCES:
        return "The kubelet asks about this when it is called directly, and such calls are not traced."
    resource, _, below = str(permission.resource).partition("/")
    served = (name for kind in kinds if resource in ("*", kind.resource) for name in kind.subresources)
    if below and below not in ("status", "scale", "finalizers", "*", *served):
        return f"No call shows {code(below)}: admission or a proxy may ask about such a subresource."
    if permission.verb == "impersonate":
        return "No code sets up impersonation, but a kubeconfig or a header can."
    if permission.verb == "*":
        asked = permission.resource == "*" or permission.resource in cluster.ADMISSION_RESOURCES
        return "This includes verbs that admission asks about, which no call shows." if asked else None
    if permission.verb not in (*cluster.REQUEST_VERBS, "bind", "escalate"):
        return f"No call shows {code(permission.verb)}: it is not a request, but a question that admission can ask."
    return None
