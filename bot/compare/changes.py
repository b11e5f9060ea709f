"""Two revisions of an install, compared permission by permission."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from bot.base.conditions import Condition, either, implies
from bot.base.grouping import grouped
from bot.compare.explained import Additions
from bot.compare.pairing import Group, pair_roles, renamed_accounts
from bot.model.comparison import BindingChange, Change, Comparison
from bot.model.rbac import Binding, Grant, Install, Permission, Ref, Role, Rule
from bot.model.wording import grants_of

_Holders = dict[Grant, list[tuple[Permission, Rule]]]


def compare(base: Install, head: Install, auditing: bool = False) -> Comparison:
    changes: list[Change] = []
    paired: dict[Role, Role] = {}
    earlier: dict[Rule, tuple[Rule, ...]] = {}
    for old, new in pair_roles(base, head):
        had, has = _holders(old), _holders(new)
        earlier.update(_earlier(new, had, has))
        earlier.update(list(_rewritten(old, new, earlier)))
        changes += _changes(old, new, had, has, earlier)
        for role in new if old else ():
            grants = set(grants_of(role.permissions)) if len(old) > 1 else set()
            paired[role] = max(old, key=lambda arm: len(grants.intersection(grants_of(arm.permissions))))
    roles = {old.ref: new.ref for new, old in paired.items()}
    accounts = renamed_accounts(base, head, roles)
    # What a file held before it became unreadable is not known to be gone.
    blind = {path for unread in head.unread for path in unread.inputs}
    lost = {rule.place for role in base.roles if role.place.path in blind for rule in role.rules}
    changes = [change for change in changes if change.kind != "removed" or change.permission.rule not in lost]
    bindings = [
        change
        for change in _binding_changes(base, head, roles | accounts)
        if change.kind != "removed" or change.binding.role_place.path not in blind
    ]
    return Comparison(base, head, auditing, tuple(changes), tuple(bindings), paired, earlier, accounts)


def _holders(group: Group) -> _Holders:
    found: _Holders = {}
    for rule in (rule for role in group for rule in role.rules):
        for permission in rule.permissions:
            for grant in permission.grants:
                found.setdefault(grant, []).append((permission, rule))
    return found


def _earlier(new: Group, had: _Holders, has: _Holders) -> Iterator[tuple[Rule, tuple[Rule, ...]]]:
    """A rule whose names were all dropped or replaced is still the rule that had them."""
    gone = grouped((grant for grant in had if grant not in has), lambda grant: grant._replace(name=None))
    for rule in (rule for role in new for rule in role.rules) if had else ():
        grants = grants_of(rule.permissions)
        shared = [grant for grant in grants if grant in had]
        shared = shared or [old for grant in grants for old in gone.get(grant._replace(name=None), ())]
        if shared:
            yield rule, tuple(dict.fromkeys(old for grant in shared for _, old in had[grant][:20]))


def _rewritten(
    old: Group, new: Group, earlier: Mapping[Rule, tuple[Rule, ...]]
) -> Iterator[tuple[Rule, tuple[Rule, ...]]]:
    """A rule that was replaced below an untouched comment is still that rule. Another API group alone is no rewrite."""

    def actions(rule: Rule) -> set[tuple[str | None, str]]:
        return {(held.resource, held.verb) for held in rule.permissions}

    rules = [rule for role in new for rule in role.rules if rule.heading]
    alive = {before for rule in rules for before in earlier.get(rule, ()) if before.heading == rule.heading}
    gone = {rule.heading: rule for role in old for rule in role.rules if rule not in alive}
    for rule in rules:
        if rule not in earlier and rule.heading in gone and not actions(rule) <= actions(gone[rule.heading]):
            yield rule, (gone[rule.heading],)


def _changes(
    old: Group, new: Group, had: _Holders, has: _Holders, earlier: Mapping[Rule, tuple[Rule, ...]]
) -> Iterator[Change]:
    switched = {
        grant for grant in has if grant in had and not _same([p for p, _ in had[grant]], [p for p, _ in has[grant]])
    }
    for rule in (rule for role in new for rule in role.rules):
        additions = Additions(rule, earlier[rule]) if rule in earlier else None
        for permission in rule.permissions:
            if added := tuple(grant for grant in permission.grants if grant not in had):
                reason = additions.reason(permission) if additions else permission.comment
                yield Change("added", permission, added, None, reason)
            for grant in (grant for grant in permission.grants if grant in switched):
                before = [held for held, _ in had[grant]]
                now = [held for held, _ in has[grant]]
                fresh = [held for held in now if not any(_same([held], [other]) for other in before)]
                if permission in (fresh or now[:1]):
                    was = max(before, key=lambda held: held.active)
                    grants = tuple(one for one in permission.grants if one in switched)
                    yield Change("condition", permission, grants, was, permission.comment)
                    break
    for permission in (permission for role in old for permission in role.permissions):
        if removed := tuple(grant for grant in permission.grants if grant not in has):
            yield Change("removed", permission, removed)


def _same(before: Sequence[Permission | Binding], after: Sequence[Permission | Binding]) -> bool:
    return same_switches(*([(held.condition, held.active) for held in side] for side in (before, after)))


def same_switches(before: Collection[tuple[Condition, bool]], after: Collection[tuple[Condition, bool]]) -> bool:
    """Whether they hold under the same switches, however those are written, and with the values in force."""
    if any(active for _, active in before) != any(active for _, active in after):
        return False
    if {condition for condition, _ in before} == {condition for condition, _ in after}:
        return True
    one, other = (either(condition for condition, _ in side) for side in (before, after))
    return implies(one, other) and implies(other, one)


def _binding_changes(base: Install, head: Install, renamed: Mapping[Ref, Ref]) -> Iterator[BindingChange]:
    def key(binding: Binding) -> Hashable:
        return binding.ref.kind, binding.ref.namespace, binding.role, binding.subject

    has = grouped(head.bindings, key)

    def new_key(old: Binding) -> Hashable:
        role, subject = renamed.get(old.role, old.role), renamed.get(old.subject, old.subject)
        ways = (key(replace(old, role=r, subject=s)) for r in (old.role, role) for s in (old.subject, subject))
        return next((way for way in ways if way in has), key(old))

    had = grouped(base.bindings, new_key)
    for name, bindings in has.items():
        if name not in had:
            yield from (BindingChange("added", binding) for binding in bindings)
        elif not _same(had[name], bindings):
            yield BindingChange("condition", bindings[0], had[name][0])
    yield from (BindingChange("removed", old) for name in had if name not in has for old in had[name])
