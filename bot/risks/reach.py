"""How far a permission carries: who holds it, and where."""

from collections.abc import Iterable
from typing import NamedTuple

from bot.base.conditions import Condition, describe
from bot.base.prose import code, series
from bot.model.rbac import Binding, Ref
from bot.model.usage import Usage
from bot.model.wording import named

_MOST_NAMED = 3
_LONGEST_CONDITION = 160


class RoleReach(NamedTuple):
    """With no binding in the install, a ClusterRole is judged as cluster-wide, and a Role in its namespace."""

    role: Ref
    cluster_wide: bool
    namespaces: tuple[str | None, ...] = ()
    bindings: tuple[Binding, ...] = ()
    aggregates: tuple[str, ...] = ()  # roles outside the install that take the permission in
    by_operator: bool = False  # only the operator binds it, while it runs

    @property
    def where(self) -> str:
        if self.cluster_wide:
            return "across the cluster"
        if self.by_operator and self.role.kind == "ClusterRole":
            return "in each namespace where the operator binds it"
        known = [namespace for namespace in self.namespaces if namespace]
        if len(known) > _MOST_NAMED:
            return f"in {len(known)} namespaces"
        return f"in namespace{'s' * (len(known) > 1)} {series(map(code, known))}" if known else "in its namespace"

    @property
    def holders(self) -> str:
        """One sentence."""
        widest = [binding for binding in self.bindings if binding.cluster_wide == self.cluster_wide]
        holders = [subjects([b for b in widest if b.active] or widest)] if widest else []
        if self.aggregates:
            holders.append(f"everyone bound to {series(map(code, self.aggregates), 'or')}")
        if holders:
            return f"It is held by {', and by '.join(holders)}."
        if self.by_operator:
            scope = ", and may do so across the cluster" if self.cluster_wide else ""
            return f"The operator binds {named(self.role)} while it runs{scope}."
        return f"Nothing in this install binds {named(self.role)}" + (
            ", so it is judged as cluster-wide." if self.cluster_wide else "."
        )


def reach_of(role: Ref, bindings: Iterable[Binding], aggregates: Iterable[str] = ()) -> RoleReach:
    bindings, aggregates = tuple(bindings), tuple(aggregates)
    unbound = role.kind == "ClusterRole" and not bindings
    if unbound or aggregates or any(binding.cluster_wide for binding in bindings):
        return RoleReach(role, True, (), bindings, aggregates)
    namespaces = dict.fromkeys(binding.ref.namespace for binding in bindings) or [role.namespace]
    return RoleReach(role, False, tuple(namespaces), bindings)


def with_run_time_bindings(reach: RoleReach, usage: Usage) -> RoleReach:
    """Return the reach of a role that no file binds, if the source shows that the operator does."""
    if reach.bindings or reach.aggregates or reach.role not in usage.workload_roles:
        return reach
    cluster_wide = reach.cluster_wide and reach.role not in usage.namespaced_roles
    return reach._replace(cluster_wide=cluster_wide, by_operator=True)


def subjects(bindings: Iterable[Binding]) -> str:
    """The first few by name, and the rest counted."""
    distinct = list({binding.subject[:2]: binding.subject for binding in bindings}.values())
    if len(distinct) <= _MOST_NAMED + 1:
        return series(map(named, distinct))
    return series([*map(named, distinct[:_MOST_NAMED]), f"{len(distinct) - _MOST_NAMED} more"])


def switched_off(condition: Condition, active: bool, what: str = "It") -> str:
    """A sentence for what the values in force do not render, and otherwise nothing."""
    when = None if active else describe(condition)
    if not when:
        return ""
    short = when if len(when) <= _LONGEST_CONDITION else when[:_LONGEST_CONDITION].rsplit(" ", 1)[0] + " …"
    return f"{what} is off with the values in force, and on when {code(short)}."
