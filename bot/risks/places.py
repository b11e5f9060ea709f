"""Where a finding about an added permission sits."""

from bot.rbac.comparison import Comparison
from bot.rbac.model import Grant, Permission, Place


class Places:
    def __init__(self, comparison: Comparison) -> None:
        self._earlier: dict[Permission, set[tuple[str, str]]] = {}
        for rule, old_rules in comparison.earlier.items():
            items = {(item.field, item.value) for old in old_rules for p in old.permissions for item in p.items}
            self._earlier.update(dict.fromkeys(rule.permissions, items))

    def of(self, permission: Permission, grant: Grant) -> Place:
        """The item that an existing rule gained. Otherwise the rule's first line."""
        earlier = self._earlier.get(permission)
        if earlier is not None:
            for item in permission.items:
                if (item.field, item.value) not in earlier and item.value in grant:
                    return item.place
        return permission.rule
