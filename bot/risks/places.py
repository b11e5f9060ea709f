"""Where a finding about an added permission sits."""

from bot.rbac.comparison import Comparison
from bot.rbac.model import Grant, Permission, Place, Rule


class Places:
    def __init__(self, comparison: Comparison) -> None:
        self._earlier = comparison.earlier
        self._rules = {permission: rule for rule in comparison.earlier for permission in rule.permissions}
        self._items: dict[Rule, set[tuple[str, str]]] = {}

    def of(self, permission: Permission, grant: Grant) -> Place:
        """The item that an existing rule gained. Otherwise the rule's first line."""
        rule = self._rules.get(permission)
        if rule is None:
            return permission.rule
        if rule not in self._items:
            held = (old for earlier in self._earlier[rule] for old in earlier.permissions)
            self._items[rule] = {(item.field, item.value) for old in held for item in old.items}
        new = (item for item in permission.items if (item.field, item.value) not in self._items[rule])
        return next((item.place for item in new if item.value in grant), permission.rule)
