"""Whether a permission allows a request, and who holds what in an install."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from typing import Generic, NamedTuple, TypeVar

from bot.base.conditions import ALWAYS, Condition, both, possible
from bot.base.memo import memoized
from bot.model.rbac import Binding, Grant, Install, Label, Permission, Ref, Role, Selector

K = TypeVar("K")
T = TypeVar("T")

AGGREGATE_TO = "rbac.authorization.k8s.io/aggregate-to-"
_BUILT_IN_AGGREGATES = {"view": ("view", "edit", "admin"), "edit": ("edit", "admin"), "admin": ("admin",)}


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


class Member(NamedTuple):
    """A role whose rules another ClusterRole has by aggregation, or has as its own."""

    role: Role
    condition: Condition


class Access:
    """Who holds what. Get one from `access(install)`."""

    def __init__(self, install: Install) -> None:
        self._roles = _grouped((role.ref[:2], role) for role in install.roles)
        self._by_role = _grouped((binding.role[:2], binding) for binding in install.bindings)
        self._by_subject = _grouped((identity(binding.subject)[:2], binding) for binding in install.bindings)
        self._selected = _selections([role for role in install.roles if role.ref.kind == "ClusterRole"])
        self._selecting = _grouped(
            (member.role.ref.name, (name, member.condition))
            for name, members in self._selected.items()
            for member in members
        )
        self._members: dict[tuple[Ref, Condition], list[Member]] = {}
        self._bound: dict[Ref, dict[Role, list[tuple[Binding, Condition]]]] = {}
        self._granting: dict[Grant, dict[Role, list[Permission]]] = {}

    def roles(self, ref: Ref, condition: Condition = ALWAYS) -> list[Role]:
        """The roles of this name that can exist while the condition holds. Empty for one outside the install."""
        return [
            role
            for role in self._roles.get(ref[:2], ())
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
        return [
            binding
            for name, selected in names.items()
            for binding in self._by_role.get((role.ref.kind, name), ())
            if same_namespace(binding.role.namespace, role.ref.namespace)
            and possible(binding.condition, selected, condition)
        ]

    def conferred(self, binding: Binding) -> Iterator[Holding]:
        for role, condition in self.members(binding.role, binding.condition):
            joined: dict[Condition, Condition | None] = {}
            for permission in role.permissions:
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
        own = [binding for binding in named if same_namespace(identity(binding.subject).namespace, namespace)]
        return own + [binding for group in groups for binding in self._by_subject.get(("Group", group), ())]

    def held(self, subject: Ref) -> Iterator[Holding]:
        return (holding for binding in self.bindings(subject) for holding in self.conferred(binding))

    def covering(self, subject: Ref, grant: Grant, condition: Condition = ALWAYS) -> list[Holding]:
        """What gives the subject this grant while the condition holds, in any scope: see `Holding.applies_in`."""
        return list(self.each_covering(subject, grant, condition))

    def each_covering(self, subject: Ref, grant: Grant, condition: Condition = ALWAYS) -> Iterator[Holding]:
        """As `covering`, for a caller that stops at the first."""
        if subject not in self._bound:
            self._bound[subject] = _grouped(
                (role, (binding, given))
                for binding in self.bindings(subject)
                for role, given in self.members(binding.role, binding.condition)
            )
        if grant not in self._granting:
            self._granting[grant] = _grouped(self._index.covering(grant))
        bound, granting = self._bound[subject], self._granting[grant]
        for role in bound if len(bound) < len(granting) else granting:
            for binding, given in bound.get(role, ()):
                for permission in granting.get(role, ()):
                    if possible(given, permission.condition, condition):
                        yield Holding(permission, binding, both(given, permission.condition))

    @cached_property
    def _index(self) -> Index[tuple[Role, Permission]]:
        return Index((p, (role, p)) for roles in self._roles.values() for role in roles for p in role.permissions)


@memoized
def access(install: Install) -> Access:
    return Access(install)


def identity(subject: Ref) -> Ref:
    """The User `system:serviceaccount:ci:builder` is the ServiceAccount `builder` in `ci`."""
    parts = subject.name.split(":")
    if subject.kind == "User" and len(parts) == 4 and parts[:2] == ["system", "serviceaccount"]:
        return Ref("ServiceAccount", parts[3], parts[2])
    return subject if subject.kind == "ServiceAccount" else Ref(subject.kind, subject.name)


def built_in_aggregates(label: Label) -> tuple[str, ...]:
    """Which of `view`, `edit` and `admin` take in a ClusterRole that has this label."""
    if label.key.startswith(AGGREGATE_TO) and (label.value == "true" or label.value.startswith("<")):
        return _BUILT_IN_AGGREGATES.get(label.key.removeprefix(AGGREGATE_TO), ())
    return ()


def selects_cluster_admin(selector: Selector) -> bool:
    label = Label("kubernetes.io/bootstrapping", "rbac-defaults", selector.place)
    return _selects(selector, Role(Ref("ClusterRole", "cluster-admin"), selector.place, labels=(label,))) is not None


def _selections(roles: list[Role]) -> dict[str, list[Member]]:
    """By the name of each aggregated ClusterRole, the roles that it selects itself."""
    selected: dict[str, list[Member]] = defaultdict(list)
    labelled = _grouped(((label.key, label.value), role) for role in roles for label in role.labels)
    for role in roles:
        for label in role.labels:
            for name in built_in_aggregates(label):
                selected[name].append(Member(role, both(role.condition, label.condition)))
        for selector in role.selectors:
            listed = ([(key, v) for v in values] for key, test, values in selector.requirements if test == "In")
            pairs = next(listed, None)
            for other in roles if pairs is None else [other for pair in pairs for other in labelled.get(pair, ())]:
                if other.ref != role.ref and (condition := _selects(selector, other)) is not None:
                    selected[role.ref.name].append(Member(other, both(role.condition, other.condition, condition)))
    return selected


def _selects(selector: Selector, role: Role) -> Condition | None:
    conditions = []
    for key, operator, values in selector.requirements:
        any_value = operator in ("Exists", "DoesNotExist")
        labels = [label for label in role.labels if label.key == key and (any_value or label.value in values)]
        if operator in ("In", "Exists"):
            if not labels:
                return None
            conditions.append(labels[0].condition)
        elif any(label.condition in (ALWAYS, role.condition) for label in labels):
            return None
    return both(*conditions)


def _grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups
