"""`broken-upgrade`: a binding keeps its name and changes its `roleRef`, which the API server refuses."""

from collections.abc import Iterator

from bot.base.conditions import possible
from bot.base.grouping import grouped
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Binding, Install, Ref, is_unknown
from bot.model.wording import named
from bot.risks.reach import switched_off

_UPGRADE = frozenset({"pre-upgrade", "post-upgrade"})


def broken_upgrade(comparison: Comparison) -> Iterator[Finding]:
    """One finding for each binding. A fresh install works, so the fault shows only on users' clusters."""
    base, head = _arms(comparison.base), _arms(comparison.head)
    for ref, arms in head.items():
        before = base.get(ref, [])
        if comparison.head.format.assembled:
            yield from _changed(comparison.head, before, arms)
            continue
        # Among loose files, two that each hold a binding of one name are alternatives.
        old_files, new_files = (grouped(side, lambda arm: arm.role_place.path) for side in (before, arms))
        has_moved = len(old_files) == len(new_files) == 1
        for path, in_file in new_files.items():
            yield from _changed(comparison.head, before if has_moved else old_files.get(path, []), in_file)


def _arms(install: Install) -> dict[Ref, list[Binding]]:
    """Return each binding by its name, once for each role and condition that it can have."""
    distinct = {(b.ref, b.role, b.role_place, b.condition, b.active): b for b in install.bindings}
    return grouped(distinct.values(), lambda binding: binding.ref)


def _changed(head: Install, before: list[Binding], after: list[Binding]) -> Iterator[Finding]:
    """Yield a finding if unchanged values lead to another role. A new arm that users must turn on is no such case."""
    still_named = {new.role for new in after}
    for new in sorted(after, key=lambda arm: not arm.active):
        for old in before:
            if old.role == new.role or is_unknown(old.role.name, new.role.name):
                continue
            same_values = old.role not in still_named and possible(old.condition, new.condition)
            if ((old.active and new.active) or same_values) and _is_updated_in_place(old, new):
                yield _finding(old, new, is_foreign=head.foreign_at(new.role_place.path) is not None)
                return


def _is_updated_in_place(old: Binding, new: Binding) -> bool:
    """Return whether an upgrade finds the old binding on the cluster, and writes the new one over it."""
    if all(timing.transient for timing in old.timings):
        return False
    for timing in new.timings:
        if not timing.known or not possible(timing.condition, new.condition):
            continue
        if not timing.phases or (timing.phases & _UPGRADE and not timing.recreated):
            return True
    return False


def _finding(old: Binding, new: Binding, is_foreign: bool) -> Finding:
    advice = "Rename the binding too, and remove the old one."
    if is_foreign:
        advice = "Delete the old binding just before the upgrade."
    detail = (
        "The API server refuses any change to a binding's `roleRef`, so a fresh install works and every upgrade fails. "
        f"{advice} {switched_off(new.condition, new.active)}"
    )
    return CHECK.finding(
        new.role_place,
        f"{named(new.ref)} keeps its name, but its `roleRef` changes from {named(old.role)} to {named(new.role)}",
        detail.rstrip(),
        role=new.role,
        subject=new.subject,
        rule=new.role_place,
    )


CHECK = Check("broken-upgrade", broken_upgrade, severity="error")
