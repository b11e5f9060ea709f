"""What passes between an install's ClusterRoles and the built-in `view`, `edit` and `admin`."""

from collections.abc import Iterator

from bot.model.aggregation import AGGREGATE_TO, built_in_aggregates, selects_labels
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.rbac import Install, Permission, Place, Role, Selector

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
    added = {change.permission for change in comparison.added}
    added.update(c.permission for c in comparison.changes if c.before and c.permission.active and not c.before.active)
    for role in comparison.head.roles:
        if not _feeds_view(comparison.head, role):
            continue
        writes = [held for held in role.permissions if held.verb in _WRITES and held.group not in _REVIEWS]
        old = comparison.paired.get(role)
        labels = [label for label in comparison.new_labels(role) if "view" in built_in_aggregates(label)]
        if old and _feeds_view(comparison.base, old) and not labels:
            writes = [held for held in writes if held in added]
            if writes:
                yield role, writes[0].place, writes
        elif writes:
            yield role, labels[0].place if labels else role.place, writes


def _feeds_view(install: Install, role: Role) -> bool:
    return "view" in access(install).aggregates(role)
