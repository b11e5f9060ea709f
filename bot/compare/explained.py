"""Whether a comment covers what was added to an existing rule."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from bot.inputs.yaml.comments import adds_to, denies, names, wording
from bot.model.rbac import Item, Permission, Place, Rule


def items_of(rules: Sequence[Rule]) -> set[tuple[str, str]]:
    """Return the field and the value of each entry in the rules' lists."""
    return {(item.field, item.value) for item in _items(rules)}


def adds_words(comment: str, old: str | None) -> bool:
    """Return whether the comment says more than the old one did."""
    return adds_to(comment, [wording(old)] if old else [])


def _items(rules: Iterable[Rule]) -> set[Item]:
    found: set[Item] = set()
    for rule in rules:
        for permission in rule.permissions:
            found.update(permission.items)
    return found


class Additions:
    """The items that a rule has and its `earlier` selves had not."""

    def __init__(self, rule: Rule, earlier: Sequence[Rule]) -> None:
        self.rule, self.earlier = rule, earlier

    def reason(self, permission: Permission) -> str | None:
        """Return the comments that explain the permission's new items, or None if one of them has none."""
        if self.unexplained(permission):
            return None
        comments = [self._comment_for(permission, item) for item in self._new_items(permission)]
        return " ".join(dict.fromkeys(comment for comment in comments if comment))

    def unexplained(self, permission: Permission) -> list[Item]:
        """Return the new items that no comment covers. A group that came with its resource needs none."""
        items = self._new_items(permission)
        if len(items) > 1 and items[0].field == "apiGroups" and items[1].field == "resources":
            items = items[1:]
        return [item for item in items if not self._comment_for(permission, item)]

    def gained(self, permission: Permission) -> frozenset[tuple[str, str]]:
        """Return the field and the value of each new item. A rule that only lost its `resourceNames` gained none."""
        if not permission.names and (permission.target, permission.verb) in self._old_actions:
            return frozenset()
        return frozenset((item.field, self._generic(item)) for item in self._new_items(permission))

    def _generic(self, item: Item) -> str:
        """A subresource of what the rule already had is the same addition in every rule, as in `*/status`."""
        resource, _, subresource = item.value.partition("/")
        is_further_part = item.field == "resources" and subresource and ("resources", resource) in self._old_items
        return f"*/{subresource}" if is_further_part else item.value

    @cached_property
    def _old_actions(self) -> set[tuple[str, str]]:
        found: set[tuple[str, str]] = set()
        for rule in self.earlier:
            found.update((permission.target, permission.verb) for permission in rule.permissions)
        return found

    def _new_items(self, permission: Permission) -> list[Item]:
        """Return the new items. Where old ones were only combined anew, or the names were dropped, it is the verb."""
        new = [item for item in permission.items if not self._is_old(item)]
        return new or [item for item in permission.items if item.field == "verbs"]

    def _comment_for(self, permission: Permission, item: Item) -> str | None:
        """Return the nearest comment that was written for the item, and does not deny that it is granted."""
        heading = permission.comment if permission.marker else self.rule.heading
        candidates = [self._item_comments.get(item)]
        if self._is_new_comment(heading):
            candidates.append(heading)
        if self._is_old(item):
            comments = (other.comment for other in permission.items)
            candidates.append(next(filter(self._is_new_comment, comments), None))
        elif heading and self._names_item(heading, permission, item):
            candidates.append(heading)
        return next((comment for comment in candidates if comment and not denies(comment, item.value)), None)

    def _names_item(self, comment: str, permission: Permission, item: Item) -> bool:
        """Nobody spells out an API group: naming the resource that came with it will do."""
        resource = permission.resource or ""
        with_resource = item.field == "apiGroups" and ("resources", resource) not in self._old_items
        return names(comment, resource if with_resource else item.value)

    @cached_property
    def _item_comments(self) -> dict[Item, str]:
        """For each new item, the comment on its own line or on its run of added lines."""
        found: dict[Item, str] = {}
        field, comment = None, None
        for item in sorted(_items([self.rule]), key=lambda item: item.place):
            if self._is_old(item) or item.field != field:  # The run ends.
                field, comment = item.field, None
            if not self._is_old(item):
                comment = self._own_comment(item) or comment
            if comment:
                found[item] = comment
        return found

    def _own_comment(self, item: Item) -> str | None:
        """Return the comment on a new item's line, unless it was there before and does not name the item."""
        if not item.comment:
            return None
        # A comment is older than the item if that joined a flow list, or slipped in below another's comment.
        borrowed = item.place in self._lines_of_old_items or item.comment in self._displaced_comments
        if not borrowed or self._is_new_comment(item.comment) or names(item.comment, item.value):
            return item.comment
        return None

    @cached_property
    def _lines_of_old_items(self) -> set[Place]:
        return {item.place for item in _items([self.rule]) if self._is_old(item)}

    @cached_property
    def _displaced_comments(self) -> set[str | None]:
        """The comments that old items had, and have no longer."""
        kept = {item.comment for item in _items([self.rule]) if self._is_old(item)}
        return {item.comment for item in _items(self.earlier)} - kept

    @cached_property
    def _old_items(self) -> set[tuple[str, str]]:
        return items_of(self.earlier)

    def _is_old(self, item: Item) -> bool:
        return (item.field, item.value) in self._old_items

    @cached_property
    def _old_comments(self) -> list[str]:
        """The wording of every comment on the earlier rules, longest first."""
        comments = {item.comment for item in _items(self.earlier)}
        for rule in self.earlier:
            comments.add(rule.heading)
            comments.update(permission.comment for permission in rule.permissions)
        return sorted({wording(text) for text in comments if text}, key=len, reverse=True)

    def _is_new_comment(self, comment: str | None) -> bool:
        return adds_to(comment or "", self._old_comments)
