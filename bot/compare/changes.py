"""Two revisions of an install, compared permission by permission."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from bot.base.conditions import Condition, either, implies
from bot.base.grouping import grouped
from bot.compare.explained import Additions
from bot.compare.pairing import Arms, grants_in, pair_roles, renamed_accounts
from bot.compare.repeats import Originals
from bot.compare.reuse import reuses
from bot.model.comparison import BindingChange, Change, Comparison
from bot.model.rbac import Binding, Grant, Install, Permission, Ref, Role, Rule
from bot.model.wording import grants_of

_Earlier = dict[Rule, tuple[Rule, ...]]
"""For a rule of the head, the rules of the base that it continues. A new rule has no entry."""

_EARLIER_RULES_PER_GRANT = 20


def compare(base: Install, head: Install, auditing: bool = False) -> Comparison:
    """Return how the install's permissions and bindings differ. A move or a rename is no change."""
    changes: list[Change] = []
    paired: dict[Role, Role] = {}
    earlier: _Earlier = {}
    pairs = pair_roles(base, head)
    for old_arms, new_arms in pairs:
        if old_arms:
            paired.update({role: _closest_arm(role, old_arms) for role in new_arms})
    roles = {old.ref: new.ref for new, old in paired.items()}
    accounts = renamed_accounts(base, head, roles)
    originals = Originals(base, head, paired, accounts)
    for old_arms, new_arms in pairs:
        old, new = _RoleIndex(old_arms), _RoleIndex(new_arms)
        original = None if old_arms else originals.of(new_arms)
        continued = _RoleIndex((original.role,)) if original else old
        earlier.update(_rules_sharing_grants(continued, new))
        earlier.update(_rewritten_rules(old, new, earlier))
        found = _permission_changes(old, new, earlier)
        changes += map(original.marked, found) if original else found
    bindings = tuple(_binding_changes(base, head, roles | accounts))
    comparison = Comparison(base, head, auditing, tuple(changes), bindings, paired, earlier, accounts)
    return _without_unread_removals(replace(comparison, reuses=reuses(comparison)))


class _RoleIndex:
    """One role in one revision: its rules on every arm, and where each grant is written."""

    def __init__(self, arms: Arms) -> None:
        self.rules: list[Rule] = []
        self.permissions_with: dict[Grant, list[Permission]] = {}
        self.rule_of: dict[Permission, Rule] = {}
        for role in arms:
            self.rules += role.rules
        for rule in self.rules:
            for permission in rule.permissions:
                self.rule_of[permission] = rule
                for grant in permission.grants:
                    self.permissions_with.setdefault(grant, []).append(permission)
        self.grants = self.permissions_with.keys()


def _closest_arm(role: Role, arms: Arms) -> Role:
    """Return the arm that shares the most grants with the role."""
    if len(arms) == 1:
        return arms[0]
    grants = grants_in([role])
    return max(arms, key=lambda arm: len(grants & grants_in([arm])))


def _rules_sharing_grants(old: _RoleIndex, new: _RoleIndex) -> _Earlier:
    """Return the old rules that each new rule shares a grant with.

    A rule whose names were all dropped or replaced is still the rule that had them.
    """
    if not old.grants:
        return {}
    removed = [grant for grant in old.grants if grant not in new.grants]
    removed_without_name = grouped(removed, lambda grant: grant._replace(name=None))
    found: _Earlier = {}
    for rule in new.rules:
        grants = grants_of(rule.permissions)
        shared = [grant for grant in grants if grant in old.grants]
        if not shared:
            for grant in grants:
                shared += removed_without_name.get(grant._replace(name=None), ())
        permissions = []
        for grant in shared:
            permissions += old.permissions_with[grant][:_EARLIER_RULES_PER_GRANT]
        if permissions:
            found[rule] = tuple(dict.fromkeys(old.rule_of[permission] for permission in permissions))
    return found


def _rewritten_rules(old: _RoleIndex, new: _RoleIndex, earlier: _Earlier) -> _Earlier:
    """Return the rules that replaced another below an untouched comment. Another API group alone is no rewrite."""

    def actions(rule: Rule) -> set[tuple[str | None, str]]:
        return {(permission.resource, permission.verb) for permission in rule.permissions}

    commented = [rule for rule in new.rules if rule.heading]
    surviving: set[Rule] = set()
    for rule in commented:
        surviving.update(before for before in earlier.get(rule, ()) if before.heading == rule.heading)
    gone_by_heading = {rule.heading: rule for rule in old.rules if rule not in surviving}
    found: _Earlier = {}
    for rule in commented:
        replaced = gone_by_heading.get(rule.heading)
        if replaced and rule not in earlier and not actions(rule) <= actions(replaced):
            found[rule] = (replaced,)
    return found


def _permission_changes(old: _RoleIndex, new: _RoleIndex, earlier: _Earlier) -> Iterator[Change]:
    """Yield the additions and changed conditions in the head's order, then the removals in the base's."""
    switched = _switched_grants(old, new)
    for rule in new.rules:
        additions = Additions(rule, earlier[rule]) if rule in earlier else None
        for permission in rule.permissions:
            if added := tuple(grant for grant in permission.grants if grant not in old.grants):
                yield _addition(permission, added, additions)
            if switched and (change := _condition_change(permission, switched, old, new)):
                yield change
    for rule in old.rules:
        for permission in rule.permissions:
            if removed := tuple(grant for grant in permission.grants if grant not in new.grants):
                yield Change("removed", permission, removed)


def _addition(permission: Permission, grants: tuple[Grant, ...], additions: Additions | None) -> Change:
    """`additions` is None for a new rule."""
    if additions is None:
        return Change("added", permission, grants, reason=permission.comment)
    reason, new_items = additions.reason(permission), additions.gained(permission)
    return Change("added", permission, grants, reason=reason, new_items=new_items)


def _switched_grants(old: _RoleIndex, new: _RoleIndex) -> set[Grant]:
    """Return the grants that both sides have, but under different conditions."""
    kept = old.grants & new.grants
    return {grant for grant in kept if not _same_conditions(old.permissions_with[grant], new.permissions_with[grant])}


def _condition_change(permission: Permission, switched: set[Grant], old: _RoleIndex, new: _RoleIndex) -> Change | None:
    """Return the change of condition, if this permission is where it should be reported.

    That is each permission whose condition is new for the grant. If one was only dropped, it is the first that is left.
    """
    grants = tuple(grant for grant in permission.grants if grant in switched)
    for grant in grants:
        before, now = old.permissions_with[grant], new.permissions_with[grant]
        newly_conditioned = [held for held in now if not any(_same_conditions([held], [other]) for other in before)]
        if permission in (newly_conditioned or now[:1]):
            was = max(before, key=lambda held: held.active)
            return Change("condition", permission, grants, was, permission.comment)
    return None


def _same_conditions(before: Sequence[Permission | Binding], after: Sequence[Permission | Binding]) -> bool:
    return same_switches(
        [(held.condition, held.active) for held in before], [(held.condition, held.active) for held in after]
    )


def same_switches(before: Collection[tuple[Condition, bool]], after: Collection[tuple[Condition, bool]]) -> bool:
    """Return whether they hold under the same switches, however those are written, and with the values in force."""
    if any(active for _, active in before) != any(active for _, active in after):
        return False
    if {condition for condition, _ in before} == {condition for condition, _ in after}:
        return True
    old = either(condition for condition, _ in before)
    new = either(condition for condition, _ in after)
    return implies(old, new) and implies(new, old)


def _binding_changes(base: Install, head: Install, renamed: Mapping[Ref, Ref]) -> Iterator[BindingChange]:
    """Yield the changes in who holds which role at which scope. A binding's own name does not matter."""

    def key(binding: Binding) -> Hashable:
        return binding.ref.kind, binding.ref.namespace, binding.role, binding.subject

    after = grouped(head.bindings, key)

    def key_in_head(old: Binding) -> Hashable:
        roles = old.role, renamed.get(old.role, old.role)
        subjects = old.subject, renamed.get(old.subject, old.subject)
        for role, subject in product(roles, subjects):
            candidate = key(replace(old, role=role, subject=subject))
            if candidate in after:
                return candidate
        return key(old)

    before = grouped(base.bindings, key_in_head)
    for name, bindings in after.items():
        if name not in before:
            yield from (BindingChange("added", binding) for binding in bindings)
        elif not _same_conditions(before[name], bindings):
            yield BindingChange("condition", bindings[0], before[name][0])
    for name, bindings in before.items():
        if name not in after:
            yield from (BindingChange("removed", binding) for binding in bindings)


def _without_unread_removals(comparison: Comparison) -> Comparison:
    """Return the comparison less the removals from files that became unreadable: those are not known to be gone."""
    unread_paths: set[str] = set()
    for entry in comparison.head.unread:
        unread_paths |= entry.inputs
    unread_rules = set()
    for role in comparison.base.roles:
        if role.place.path in unread_paths:
            unread_rules.update([rule.place for rule in role.rules])
    changes = [c for c in comparison.changes if c.kind != "removed" or c.permission.rule not in unread_rules]
    bindings = [c for c in comparison.bindings if c.kind != "removed" or c.binding.role_place.path not in unread_paths]
    return replace(comparison, changes=tuple(changes), bindings=tuple(bindings))
