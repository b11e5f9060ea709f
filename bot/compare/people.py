"""Roles for people on the project's own kinds, such as kubebuilder's editor and viewer. One comment explains each."""

from dataclasses import replace

from bot.base.memo import memoized
from bot.compare.explained import adds_words
from bot.inputs.yaml.comments import denies, names
from bot.model import cluster
from bot.model.comparison import Change, Comparison, Explained
from bot.model.coverage import access, identity
from bot.model.rbac import Permission, Ref, Role

_READS = frozenset({"get", "list", "watch"})


@memoized
def roles_for_people(comparison: Comparison) -> dict[Ref, list[Role]]:
    """Return the roles that no program holds, and whose rules all lie in the repository's own API groups."""
    own_groups = {kind.group for kind in comparison.kinds} | comparison.declared_groups
    found: dict[Ref, list[Role]] = {}
    for role in comparison.head.roles if own_groups else ():
        on_own_kinds = all(held.group in own_groups and not held.marker for held in role.permissions)
        subjects = (binding.subject for binding in access(comparison.head).reach(role))
        if role.rules and on_own_kinds and all(map(_is_people, subjects)):
            found.setdefault(role.ref, []).append(role)
    return found


def with_role_comments(comparison: Comparison) -> Comparison:
    """Return the comparison, with the comment above each such role as the reason of the rules that have none."""
    comments: dict[Explained, str] = {}
    for roles in roles_for_people(comparison).values():
        for role in roles:
            if role.comment:
                comments.update(dict.fromkeys(_covered(role, comparison.paired.get(role)), role.comment))
    if not comments:
        return comparison

    def explained(change: Change) -> Change:
        reason = comments.get(change.permission)
        return replace(change, reason=reason) if reason and not change.reason else change

    return replace(comparison, changes=tuple(map(explained, comparison.changes)), shared_comments=comments)


def _is_people(subject: Ref) -> bool:
    """Kubernetes' own users and groups, such as `system:authenticated`, take in programs."""
    return identity(subject).kind != "ServiceAccount" and not subject.name.startswith("system:")


def _covered(role: Role, old: Role | None) -> list[Permission]:
    """An old comment covers further kinds. It was not written for a viewer that begins to write, nor for a `*`."""
    comment = role.comment or ""
    allowed = [held for held in role.permissions if not denies(comment, held.verb)]
    if old is None or adds_words(comment, old.comment):
        return allowed
    verbs = {held.verb for held in old.permissions} | _READS
    if not verbs <= _READS:
        verbs |= cluster.REQUEST_VERBS
    return [held for held in allowed if held.verb in verbs or names(comment, held.verb)]
