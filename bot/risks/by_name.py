"""`create` under `resourceNames`. A POST to a collection has no name in its URL, so no list of names allows it."""

from collections.abc import Iterable
from functools import cached_property

from bot.base.prose import code
from bot.model.comparison import Comparison
from bot.model.coverage import Index, access
from bot.model.purpose import Purpose
from bot.model.rbac import Grant, Permission, Role, is_unknown
from bot.risks.mistakes import Mistake


class NamedCreates:
    """Judges the rules of one role."""

    def __init__(self, comparison: Comparison, role: Role) -> None:
        self._comparison, self._role = comparison, role

    @cached_property
    def _own(self) -> Index[Permission]:
        return Index((held, held) for held in self._role.permissions)

    def mistakes(self, permissions: Iterable[Permission]) -> dict[Permission, Mistake]:
        return {permission: mistake for permission in permissions if (mistake := self._mistake(permission))}

    def _mistake(self, permission: Permission) -> Mistake | None:
        """A subresource, a server-side apply and a PUT each have the name in their URL, so there the grant works."""
        resource = permission.resource or "/"
        if permission.verb != "create" or not permission.names or "/" in resource or resource == "*":
            return None
        if is_unknown(permission.group, resource):
            return None
        purposes = {need.purpose for need in self._comparison.usage.of(permission).needs}
        if Purpose.SERVER_SIDE_APPLY in purposes or purposes == {Purpose.CREATE_BY_UPDATE}:
            return None
        grant = permission.grants[0]
        problem = f"`create` on {code(permission.target)} cannot be limited by `resourceNames`"
        why = "A POST has no name in its URL, so it never matches."
        if self._is_held(grant._replace(name=None)):
            advice = f"{why} Another rule allows it for every name, so remove it here."
            return Mistake("verbs", "create", problem, advice, harmless=True)
        if not purposes and self._is_held(grant._replace(verb="patch")):
            advice = (
                "That holds for a POST, which has no name in its URL. "
                "Unless the object is made by server-side apply, move `create` to a rule with no names."
            )
            return Mistake("verbs", "create", problem, advice, harmless=True)
        return Mistake("verbs", "create", problem, f"{why} Move `create` to a rule with no names.")

    def _is_held(self, grant: Grant) -> bool:
        """Return whether the role has the grant, or all its subjects have it through other roles."""
        if any(self._own.covering(grant)):
            return True
        held = access(self._comparison.head)
        bindings = held.reach(self._role)
        return bool(bindings) and all(any(held.each_covering(binding.subject, grant)) for binding in bindings)
