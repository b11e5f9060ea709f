"""Where a finding about an added permission sits."""

from bot.compare.explained import items_of
from bot.model.comparison import Comparison
from bot.model.rbac import Grant, Permission, Place, Rule


class Places:
    def __init__(self, comparison: Comparison) -> None:
        self._earlier = comparison.earlier
        self._rules: dict[Permission, Rule] = {}
        for rule in comparison.earlier:
            self._rules.update(dict.fromkeys(rule.permissions, rule))
        self._items: dict[Rule, set[tuple[str, str]]] = {}

    def of(self, permission: Permission, grant: Grant) -> Place:
        """Return the place of the item that an existing rule gained. Otherwise the rule's first line."""
        rule = self._rules.get(permission)
        if rule is None:
            return permission.rule
        if rule not in self._items:
            self._items[rule] = items_of(self._earlier[rule])
        new = (item for item in permission.items if (item.field, item.value) not in self._items[rule])
        return next((item.place for item in new if item.value in grant), permission.rule)
