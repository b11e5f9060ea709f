"""Which account of an install sent a logged request, and which of its permissions allow that."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType

from bot.base.grouping import grouped
from bot.model import cluster
from bot.model.coverage import Holding, access, covers, identity, same_namespace
from bot.model.observations import Observation, Request
from bot.model.rbac import Install, Permission, Place, Ref, Role, is_unknown


def accounts_of(install: Install) -> tuple[list[Ref], list[Ref]]:
    """Return the accounts that the install makes or runs pods under, and the others that it binds."""
    own = [account.ref for account in install.accounts]
    own += [workload.account for workload in install.workloads if workload.account]
    subjects = (identity(binding.subject) for binding in install.bindings)
    bound = [subject for subject in subjects if subject.kind == "ServiceAccount"]
    if not own:  # The accounts are made elsewhere, so there is no telling whose they are.
        return list(dict.fromkeys(bound)), []
    others = [subject for subject in bound if not any(_is_same(subject, account) for account in own)]
    return list(dict.fromkeys(own)), list(dict.fromkeys(others))


class LoggedAccess:
    """An install, seen from a log. `aliases` gives accounts the names that they have in the other revision."""

    def __init__(
        self, install: Install, observations: Iterable[Observation], aliases: Mapping[Ref, Ref] = MappingProxyType({})
    ) -> None:
        self._access = access(install)
        self._own, others = accounts_of(install)
        self._names = grouped([*((ref, ref) for ref in (*self._own, *others)), *aliases.items()], lambda a: a[0].name)
        self._unbound = {role for role in install.roles if not self._is_bound_to_account(role)}
        # An operator binds such roles for the pods that it makes. Only the log says to which accounts.
        self._bound_at_run_time: dict[Ref, dict[Role, None]] = {}
        for observation in observations:
            request = observation.request
            for role in self._named_roles(request):
                if role in self._unbound:
                    self._bound_at_run_time.setdefault(request.account, {})[role] = None

    def account(self, logged: Ref) -> Ref | None:
        """Return the install's account that the log knows by this name."""
        for name, account in self._names.get(logged.name, ()):
            if _is_same(name, logged):
                return account
        return None

    def knows(self, logged: Ref) -> bool:
        """Return whether this is one of its accounts or, where it names none, a holder of one of its roles."""
        return self.account(logged) is not None if self._names else logged in self._bound_at_run_time

    def answers_for(self, logged: Ref) -> bool:
        """Return whether a request that this account lacks is the install's to grant."""
        if account := self.account(logged):
            return account in self._own
        return logged.kind == "ServiceAccount" and logged in self._bound_at_run_time

    def roles(self, logged: Ref) -> list[Role]:
        """Return the install's roles that the account holds on any branch."""
        found = list(self._bound_at_run_time.get(logged, ()))
        if account := self.account(logged):
            for binding in self._access.bindings(account):
                found += [member.role for member in self._access.members(binding.role, binding.condition)]
        return list(dict.fromkeys(found))

    def outside_roles(self, logged: Ref) -> set[str]:
        """Return the names of the roles that the install binds to the account and does not define."""
        account = self.account(logged)
        bindings = self._access.bindings(account) if account else []
        return {binding.role.name for binding in bindings if binding.active and not self._access.roles(binding.role)}

    def allowing(self, request: Request) -> dict[Permission, bool]:
        """Return the permissions that allow the request, each with whether the values in force grant it."""
        found: dict[Permission, bool] = {}
        for holding in self._holdings(request):
            if _applies(holding, request):
                in_force = holding.permission.active and holding.binding.active
                found[holding.permission] = found.get(holding.permission, False) or in_force
        for role in self._roles_bound_outside(request):
            for permission in role.permissions:
                if _allows(permission, request):
                    found[permission] = permission.active
        return found

    def where_to_add(self, request: Request) -> tuple[Ref | None, Place | None]:
        """Return the role to change and its rule for the resource, or else the largest role that would apply."""
        roles = [role for role in self.roles(request.account) if role.active]
        fitting = [role for role in roles if self._would_apply(role, request)] or roles
        for role in fitting:
            for permission in role.permissions:
                if permission.active and permission.target == request.grant.target:
                    return role.ref, permission.rule
        if not fitting:
            return None, None
        largest = max(fitting, key=lambda role: len(role.rules))
        return largest.ref, largest.place

    def _holdings(self, request: Request) -> Iterator[Holding]:
        account = self.account(request.account)
        if account and _binds_unknown_role(request):
            yield from (held for held in self._access.held(account) if _allows(held.permission, request))
        elif account:
            yield from self._access.each_covering(account, request.grant)

    def _roles_bound_outside(self, request: Request) -> list[Role]:
        """Return the role that the log credits, unless the install's own bindings say all about who holds it."""
        if not request.allowed:
            return list(self._bound_at_run_time.get(request.account, ()))
        is_ours = self.account(request.account) is not None
        roles = []
        for role in self._named_roles(request):
            if role in self._unbound or (is_ours and role not in self.roles(request.account)):
                roles.append(role)
        return roles

    def _named_roles(self, request: Request) -> list[Role]:
        if request.role is None or not self._access.roles(request.role):
            return []
        return [member.role for member in self._access.members(request.role)]

    def _is_bound_to_account(self, role: Role) -> bool:
        return any(identity(binding.subject).kind == "ServiceAccount" for binding in self._access.reach(role))

    def _would_apply(self, role: Role, request: Request) -> bool:
        bindings = self._access.reach(role)
        return any(binding.cluster_wide or binding.ref.namespace == request.namespace for binding in bindings)


def _is_same(written: Ref, other: Ref) -> bool:
    same_name = (written.kind, written.name) == (other.kind, other.name)
    return same_name and (is_unknown(written.namespace) or same_namespace(written.namespace, other.namespace))


def _applies(holding: Holding, request: Request) -> bool:
    """A RoleBinding that names no namespace lies beside its account, unless the log shows it to work elsewhere."""
    binding = holding.binding
    if binding.cluster_wide or request.namespace is None or request.grant.url:
        return holding.applies_in(request.namespace)
    if binding.ref.namespace is None or is_unknown(binding.ref.namespace):
        credited = request.role is not None and request.role.name == binding.role.name
        return credited or request.namespace == request.account.namespace
    return binding.ref.namespace == request.namespace


def _binds_unknown_role(request: Request) -> bool:
    return request.allowed and request.grant.verb == "bind" and request.grant.name is None


def _allows(permission: Permission, request: Request) -> bool:
    if not _binds_unknown_role(request):
        return covers(permission, request.grant)
    for_any_name = replace(permission, names=())
    return any(covers(for_any_name, request.grant._replace(resource=resource)) for resource in cluster.ROLES)
