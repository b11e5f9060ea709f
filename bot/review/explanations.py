"""A reason that is given once explains the same grant to the same holder, wherever else that is written."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.model.comparison import Change, Comparison, Explained
from bot.model.rbac import Binding, Permission
from bot.review.copies import binding_key, change_key
from bot.review.scope import roles_by_permission
from bot.review.twins import Source, Twins, nameless

_TRIED = 20  # reasons for one grant, that are looked through for one with the right names


class _Entry(NamedTuple):
    """Something that takes an explanation. Those with the same `key` can share one."""

    item: Change | Explained
    key: Hashable
    source: Source
    reason: str | None
    names: Sequence[str] = ()


def share_explanations(comparisons: Sequence[Comparison], twins: Twins) -> list[Comparison]:
    """Return the comparisons, each with the reasons that only its copies or its originals give."""
    entries = [list(_entries(comparison, twins)) for comparison in comparisons]
    given: dict[Hashable, list[_Entry]] = {}
    for its_entries in entries:
        for entry in its_entries:
            if entry.reason:
                given.setdefault(entry.key, []).append(entry)
    return [_with_reasons(comparison, own, given) for comparison, own in zip(comparisons, entries, strict=True)]


def _entries(comparison: Comparison, twins: Twins) -> Iterator[_Entry]:
    """A new grant needs a reason that was written for it, so a change takes one only from a change."""
    head, role_of = comparison.head, roles_by_permission(comparison)
    for change in comparison.changes:
        role = role_of[change.permission]
        key = change_key(twins.of_role(comparison, role), change)
        yield _Entry(change, key, Source(head, role.place.path), change.reason, change.names)
    for changed in comparison.bindings:
        binding = changed.binding
        key = binding_key(twins, comparison, changed)
        yield _Entry(binding, key, Source(head, binding.role_place.path), binding.comment)
    for role in head.roles:
        holders, source = twins.of_role(comparison, role), Source(head, role.place.path)
        for held in role.permissions:
            yield _Entry(held, (holders, nameless(held.grants[0])), source, comparison.comment_on(held), held.names)
        for label in role.labels:
            yield _Entry(label, (holders, label.key, label.value), source, label.comment)


def _with_reasons(comparison: Comparison, entries: list[_Entry], given: dict[Hashable, list[_Entry]]) -> Comparison:
    reasons: dict[Change, str] = {}
    comments: dict[Explained, str] = {}
    # A comment on a line would explain it on every arm of a switch, and so does one that is shared.
    by_line: dict[Hashable, str] = {}
    bare = [entry for entry in entries if not entry.reason]
    for entry in bare:
        if reason := _reason_for(entry, given.get(entry.key, [])):
            by_line.setdefault(_line(entry.item), reason)
    if not by_line:
        return comparison
    for entry in bare:
        if not (reason := by_line.get(_line(entry.item))):
            continue
        if isinstance(entry.item, Change):
            reasons[entry.item] = reason
        else:
            comments[entry.item] = reason
    changes = (replace(one, reason=reasons[one]) if one in reasons else one for one in comparison.changes)
    return replace(comparison, changes=tuple(changes), shared_comments={**comparison.shared_comments, **comments})


def _line(item: Change | Explained) -> Hashable:
    """Return what is written, and where."""
    if isinstance(item, Change):
        return item.kind, item.permission.place, item.grants
    if isinstance(item, Permission):
        return item.place, item.grants
    return item.place, item.subject if isinstance(item, Binding) else item.key


def _reason_for(entry: _Entry, others: list[_Entry]) -> str | None:
    for other in others[:_TRIED]:
        if entry.source.may_repeat(other.source) and entry.source.same_names(entry.names, other.source, other.names):
            return other.reason
    return None
