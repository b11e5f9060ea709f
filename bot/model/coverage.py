"""Whether a permission allows a request, and who holds what in an install."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, product
from typing import Generic, NamedTuple, TypeVar

from bot.base.conditions import ALWAYS, Condition, both, implies, possible
from bot.base.grouping import grouped
from bot.base.memo import memoized
from bot.model.aggregation import Member, selections
from bot.model.rbac import Binding, Grant, Install, Permission, Ref, Role

T = TypeVar("T")


def covers(permission: Permission, grant: Grant) -> bool:
    """As the API server decides. A `*` in the grant is covered only by a `*`, and no name only by no names."""
    if permission.verb not in ("*", grant.verb):
        return False
    if grant.url is not None:
        url = permission.url
        return url is not None and (url == grant.url or (url.endswith("*") and grant.url.startswith(url.rstrip("*"))))
    return (
        permission.group in ("*", grant.group)
        and permission.resource in spellings(grant.resource or "")
        and (not permission.names or (grant.name or "") in permission.names)
    )


def spellings(resource: str) -> tuple[str, ...]:
    """Each way in which a rule can name this resource. `pods/*` is not one."""
    subresource = resource.partition("/")[2]
    return (resource, "*", f"*/{subresource}") if subresource else (resource, "*")


def same_namespace(one: str | None, other: str | None) -> bool:
    """An object with no namespace lands wherever it is installed, so it matches any."""
    return one == other or one is None or other is None


class Index(Generic[T]):
    """Finds what covers a grant without reading every permission."""

    def __init__(self, entries: Iterable[tuple[Permission, T]]) -> None:
        self._entries: dict[tuple[str | None, ...], list[tuple[Permission, T]]] = defaultdict(list)
        for permission, value in entries:
            for name in (permission.url is None and permission.names) or (None,):
                self._entries[permission.group, permission.resource, permission.verb, name].append((permission, value))

    def covering(self, grant: Grant) -> Iterator[T]:
        groups, resources = ((None,), (None,)) if grant.url else ((grant.group, "*"), spellings(grant.resource or ""))
        for key in dict.fromkeys(product(groups, resources, (grant.verb, "*"), (None, grant.name or ""))):
            yield from (value for permission, value in self._entries.get(key, ()) if covers(permission, grant))


class Holding(NamedTuple):
    """A permission as one binding confers it, while `condition` holds."""

    permission: Permission
    binding: Binding
    condition: Condition

    def applies_in(self, namespace: str | None) -> bool:
        """None asks for the whole cluster. A RoleBinding confers no URL."""
        if self.binding.cluster_wide:
            return True
        return (
            namespace is not None and not self.permission.url and same_namespace(self.binding.ref.namespace, namespace)
        )


class Access:
    """Who holds what. Get one from `access(install)`."""

    def __init__(self, install: Install) -> None:
        self._roles = grouped(install.roles, lambda role: _kind_and_name(role.ref))
        self._by_role = grouped(install.bindings, lambda binding: _kind_and_name(binding.role))
        self._by_subject = grouped(install.bindings, lambda binding: _kind_and_name(identity(binding.subject)))
        self._selected = selections([role for role in install.roles if role.ref.kind == "ClusterRole"])
        self._selecting: dict[str, list[tuple[str, Condition]]] = {}
        for aggregate, members in self._selected.items():
            for role, condition in members:
                self._selecting.setdefault(role.ref.name, []).append((aggregate, condition))
        self._members: dict[tuple[Ref, Condition], list[Member]] = {}
        self._bound: dict[Ref, dict[Role, list[tuple[Binding, Condition]]]] = {}
        self._granting: dict[Grant, dict[Role, list[Permission]]] = {}

    def roles(self, ref: Ref, condition: Condition = ALWAYS) -> list[Role]:
        """The roles of this name that can exist while the condition holds. Empty for one outside the install."""
        return [
            role
            for role in self._roles.get(_kind_and_name(ref), ())
            if same_namespace(role.ref.namespace, ref.namespace) and possible(role.condition, condition)
        ]

    def members(self, ref: Ref, condition: Condition = ALWAYS) -> list[Member]:
        """The roles of this name, and all that they aggregate. Each condition includes the given one."""
        if (ref, condition) in self._members:
            return self._members[ref, condition]
        found = {role: both(condition, role.condition) for role in self.roles(ref, condition)}
        todo = [(ref.name, condition)] if ref.kind == "ClusterRole" else []
        for name, so_far in todo:
            for role, selected in self._selected.get(name, ()):
                if role not in found and possible(so_far, selected):
                    found[role] = both(so_far, selected)
                    todo.append((role.ref.name, found[role]))
        return self._members.setdefault((ref, condition), [Member(*pair) for pair in found.items()])

    def aggregates(self, role: Role) -> dict[str, Condition]:
        """The names of the ClusterRoles that take in this role's rules, `view`, `edit` and `admin` included."""
        found: dict[str, Condition] = {}
        todo = [(role.ref.name, role.condition)] if role.ref.kind == "ClusterRole" else []
        for inner, so_far in todo:
            for name, selected in self._selecting.get(inner, ()):
                if name not in found and name != role.ref.name and possible(so_far, selected):
                    found[name] = both(so_far, selected)
                    todo.append((name, found[name]))
        return found

    def reach(self, role: Role, condition: Condition = ALWAYS) -> list[Binding]:
        """The bindings that confer this role's rules while the condition holds, by aggregation too."""
        names = {role.ref.name: role.condition} | self.aggregates(role)
        found = []
        for name, selected in names.items():
            for binding in self._by_role.get((role.ref.kind, name), ()):
                in_its_namespace = same_namespace(binding.role.namespace, role.ref.namespace)
                if in_its_namespace and possible(binding.condition, selected, condition):
                    found.append(binding)
        return found

    def conferred(self, binding: Binding) -> Iterator[Holding]:
        """Yield each permission that the binding gives its subject on some branch."""
        for role, condition in self.members(binding.role, binding.condition):
            joined: dict[Condition, Condition | None] = {}
            for permission in self.in_effect(role):
                if permission.condition not in joined:
                    together = both(condition, permission.condition)
                    joined[permission.condition] = together if possible(together) else None
                if (held := joined[permission.condition]) is not None:
                    yield Holding(permission, binding, held)

    def bindings(self, subject: Ref) -> list[Binding]:
        """Those that name the subject, or a group that Kubernetes puts it in."""
        kind, name, namespace = identity(subject)
        groups = ["system:authenticated"] if kind != "Group" else []
        if kind == "ServiceAccount":
            groups += ["system:serviceaccounts", f"system:serviceaccounts:{namespace}"]
        named = self._by_subject.get((kind, name), ())
        found = [binding for binding in named if same_namespace(identity(binding.subject).namespace, namespace)]
        for group in groups:
            found += self._by_subject.get(("Group", group), ())
        return found

    def held(self, subject: Ref) -> Iterator[Holding]:
        for binding in self.bindings(subject):
            yield from self.conferred(binding)

    def covering(self, subject: Ref, grant: Grant, condition: Condition = ALWAYS) -> list[Holding]:
        """What gives the subject this grant while the condition holds, in any scope: see `Holding.applies_in`."""
        return list(self.each_covering(subject, grant, condition))

    def each_covering(self, subject: Ref, grant: Grant, condition: Condition = ALWAYS) -> Iterator[Holding]:
        """As `covering`, for a caller that stops at the first."""
        bound, granting = self._roles_bound_to(subject), self._roles_granting(grant)
        for role in bound if len(bound) < len(granting) else granting:
            for binding, given in bound.get(role, ()):
                for permission in granting.get(role, ()):
                    if possible(given, permission.condition, condition):
                        yield Holding(permission, binding, both(given, permission.condition))

    def _roles_bound_to(self, subject: Ref) -> dict[Role, list[tuple[Binding, Condition]]]:
        if subject not in self._bound:
            bound = self._bound[subject] = {}
            for binding in self.bindings(subject):
                for role, condition in self.members(binding.role, binding.condition):
                    bound.setdefault(role, []).append((binding, condition))
        return self._bound[subject]

    def _roles_granting(self, grant: Grant) -> dict[Role, list[Permission]]:
        if grant not in self._granting:
            granting = self._granting[grant] = {}
            for role, permission in self._index.covering(grant):
                granting.setdefault(role, []).append(permission)
        return self._granting[grant]

    @cached_property
    def _index(self) -> Index[tuple[Role, Permission]]:
        entries = []
        for role in chain.from_iterable(self._roles.values()):
            entries += [(permission, (role, permission)) for permission in self.in_effect(role)]
        return Index(entries)

    def in_effect(self, role: Role) -> Iterator[Permission]:
        """Yield the role's permissions, less those that the control plane overwrites with the roles that it selects."""
        members = self._selected.get(role.ref.name, []) if role.selectors and role.ref.kind == "ClusterRole" else []
        for permission in role.permissions:
            if not members or not _is_replaced(permission, role, members):
                yield permission


def _is_replaced(permission: Permission, role: Role, members: list[Member]) -> bool:
    written = both(role.condition, permission.condition)
    aggregates = any(implies(written, selector.condition) for selector in role.selectors)
    return aggregates and any(implies(written, member.condition) for member in members)


@memoized
def access(install: Install) -> Access:
    return Access(install)


def identity(subject: Ref) -> Ref:
    """The User `system:serviceaccount:ci:builder` is the ServiceAccount `builder` in `ci`."""
    parts = subject.name.split(":")
    if subject.kind == "User" and len(parts) == 4 and parts[:2] == ["system", "serviceaccount"]:
        return Ref("ServiceAccount", parts[3], parts[2])
    return subject if subject.kind == "ServiceAccount" else Ref(subject.kind, subject.name)


def _kind_and_name(ref: Ref) -> tuple[str, str]:
    return ref.kind, ref.name
