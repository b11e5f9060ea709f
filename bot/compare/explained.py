"""Whether a comment covers what was added to an existing rule."""

from collections.abc import Sequence
from functools import cached_property

from bot.inputs.yaml.comments import denies, names, wording
from bot.model.rbac import Item, Permission, Rule


def items_of(rules: Sequence[Rule]) -> set[tuple[str, str]]:
    return {(item.field, item.value) for rule in rules for held in rule.permissions for item in held.items}


class Additions:
    """The items that a rule has and its `earlier` selves had not."""

    def __init__(self, rule: Rule, earlier: Sequence[Rule]) -> None:
        self.rule, self.earlier = rule, earlier

    @cached_property
    def _known(self) -> set[tuple[str, str]]:
        return items_of(self.earlier)

    @cached_property
    def _old_comments(self) -> list[str]:
        held = [permission for old in self.earlier for permission in old.permissions]
        comments = {old.heading for old in self.earlier} | {item.comment for p in held for item in p.items}
        return sorted({wording(text) for text in comments | {p.comment for p in held} if text}, key=len, reverse=True)

    def _is_new(self, comment: str | None) -> bool:
        """Old comments put end to end say nothing new."""
        rest = wording(comment or "")
        for old in self._old_comments:
            rest = rest.replace(old, "")
        return bool(rest)

    @cached_property
    def _beside(self) -> dict[Item, str]:
        """For each new item, the comment on its own line or on its run of added lines."""
        items = {item for permission in self.rule.permissions for item in permission.items}
        old_lines = {item.place for item in items if (item.field, item.value) in self._known}
        kept = {item.comment for item in items if (item.field, item.value) in self._known}
        had = {item.comment for old in self.earlier for held in old.permissions for item in held.items}
        found: dict[Item, str] = {}
        previous, comment = None, None
        for item in sorted(items, key=lambda item: item.place):
            if (item.field, item.value) in self._known:
                comment = None
            else:
                comment = comment if previous and previous.field == item.field else None
                # A comment is older than the item if that joined a flow list, or slipped in below another's comment.
                borrowed = item.place in old_lines or (item.comment in had and item.comment not in kept)
                if item.comment and (not borrowed or self._is_new(item.comment) or names(item.comment, item.value)):
                    comment = item.comment
                found |= {item: comment} if comment else {}
            previous = item
        return found

    def new_items(self, permission: Permission) -> list[Item]:
        """Where old items were only combined anew, or the names were dropped, the verb stands for the addition."""
        new = [item for item in permission.items if (item.field, item.value) not in self._known]
        return new or [item for item in permission.items if item.field == "verbs"]

    def covering(self, permission: Permission, item: Item) -> str | None:
        heading = permission.comment if permission.marker else self.rule.heading
        is_new = (item.field, item.value) not in self._known
        candidates = (
            self._beside.get(item),
            heading if self._is_new(heading) else None,
            None if is_new else next((i.comment for i in permission.items if self._is_new(i.comment)), None),
            heading if heading and is_new and self._named(heading, permission, item) else None,
        )
        return next((comment for comment in candidates if comment and not denies(comment, item.value)), None)

    def _named(self, comment: str, permission: Permission, item: Item) -> bool:
        """Nobody spells out an API group: naming the resource that came with it will do."""
        resource = permission.resource or ""
        with_resource = item.field == "apiGroups" and ("resources", resource) not in self._known
        return names(comment, resource if with_resource else item.value)

    def unexplained(self, permission: Permission) -> list[Item]:
        items = self.new_items(permission)
        if len(items) > 1 and items[0].field == "apiGroups" and items[1].field == "resources":
            items = items[1:]
        return [item for item in items if not self.covering(permission, item)]

    def reason(self, permission: Permission) -> str | None:
        if self.unexplained(permission):
            return None
        return " ".join(dict.fromkeys(filter(None, (self.covering(permission, i) for i in self.new_items(permission)))))
