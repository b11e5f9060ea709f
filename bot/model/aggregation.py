"""Which ClusterRoles take in the rules of which others."""

from collections import defaultdict
from typing import NamedTuple

from bot.base.conditions import ALWAYS, Condition, both
from bot.model.rbac import Label, Ref, Role, Selector, is_unknown

AGGREGATE_TO = "rbac.authorization.k8s.io/aggregate-to-"
_BUILT_IN_AGGREGATES = {"view": ("view", "edit", "admin"), "edit": ("edit", "admin"), "admin": ("admin",)}


class Member(NamedTuple):
    """A role whose rules another ClusterRole has by aggregation, or has as its own."""

    role: Role
    condition: Condition


def built_in_aggregates(label: Label) -> tuple[str, ...]:
    """Which of `view`, `edit` and `admin` take in a ClusterRole that has this label."""
    if label.key.startswith(AGGREGATE_TO) and (label.value == "true" or is_unknown(label.value)):
        return _BUILT_IN_AGGREGATES.get(label.key.removeprefix(AGGREGATE_TO), ())
    return ()


def selects_cluster_admin(selector: Selector) -> bool:
    return selects_labels(selector, {})


def selects_labels(selector: Selector, labels: dict[str, str]) -> bool:
    """Return whether it matches a role of Kubernetes' own that has these labels, beside the one that all have."""
    labels = {"kubernetes.io/bootstrapping": "rbac-defaults", **labels}
    its_labels = tuple(Label(key, value, selector.place) for key, value in labels.items())
    return _selects(selector, Role(Ref("ClusterRole", "built-in"), selector.place, labels=its_labels)) is not None


def selections(roles: list[Role]) -> dict[str, list[Member]]:
    """Return, by the name of each aggregated ClusterRole, the roles that it selects itself."""
    labelled: dict[tuple[str, str], list[Role]] = defaultdict(list)
    for role in roles:
        for label in role.labels:
            labelled[label.key, label.value].append(role)

    selected: dict[str, list[Member]] = defaultdict(list)
    for role in roles:
        for label in role.labels:
            for name in built_in_aggregates(label):
                selected[name].append(Member(role, both(role.condition, label.condition)))
        for selector in role.selectors:
            for other in _candidates(selector, roles, labelled):
                if other.ref != role.ref and (condition := _selects(selector, other)) is not None:
                    selected[role.ref.name].append(Member(other, both(role.condition, other.condition, condition)))
    return selected


def _candidates(selector: Selector, roles: list[Role], labelled: dict[tuple[str, str], list[Role]]) -> list[Role]:
    """Return the roles that meet the selector's first `In` requirement, so that not every role need be tried."""
    for key, operator, values in selector.requirements:
        if operator == "In":
            found: list[Role] = []
            for value in values:
                found += labelled.get((key, value), ())
            return found
    return roles


def _selects(selector: Selector, role: Role) -> Condition | None:
    """Return the condition under which the selector matches the role, or None if it never does."""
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
