"""What passes between an install's ClusterRoles and the built-in `view`, `edit` and `admin`."""

from collections.abc import Iterator

from bot.model.aggregation import AGGREGATE_TO, built_in_aggregates, selects_labels
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.rbac import Install, Permission, Place, Role, Selector
from bot.risks.gains import adds_or_switches_on

_WRITES = frozenset({"create", "update", "patch", "delete", "deletecollection", "*"})
_REVIEWS = ("authorization.k8s.io", "authentication.k8s.io")  # A `create` there asks a question, and stores nothing.


def taken_in(selector: Selector) -> str | None:
    """Return the widest built-in role whose rules the selector collects."""
    for name in "admin", "edit", "view":
        if selects_labels(selector, {AGGREGATE_TO + name: "true"}):
            return name
    return None


def new_writes_in_view(comparison: Comparison) -> Iterator[tuple[Role, Place, list[Permission]]]:
    """Yield each role through which `view` gains write verbs, with the label or the rule that causes it."""
    added = {change.permission for change in comparison.changes if adds_or_switches_on(change)}
    for role in comparison.head.roles:
        if not _feeds_view(comparison.head, role):
            continue
        writes = [held for held in role.permissions if _is_write(held)]
        joined_at = _where_it_joins(comparison, role)
        if joined_at is None:
            writes = [held for held in writes if held in added]
        if writes:
            yield role, joined_at or writes[0].place, writes


def _where_it_joins(comparison: Comparison, role: Role) -> Place | None:
    """Return the line by which a role newly feeds `view`, or None if it did before."""
    for label in comparison.new_labels(role):
        if "view" in built_in_aggregates(label):
            return label.place
    old = comparison.paired.get(role)
    return None if old and _feeds_view(comparison.base, old) else role.place


def _is_write(permission: Permission) -> bool:
    return permission.verb in _WRITES and permission.group not in _REVIEWS


def _feeds_view(install: Install, role: Role) -> bool:
    return "view" in access(install).aggregates(role)
