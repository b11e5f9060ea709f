"""Bindings that stay as they were, and serve other workloads or last longer."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain

from bot.base.conditions import possible
from bot.base.grouping import grouped
from bot.compare.pairing import pair
from bot.model.comparison import Comparison, Reuse
from bot.model.coverage import access
from bot.model.rbac import Binding, Install, Workload

_Arms = Sequence[Workload]
"""One workload, once for each account that it can run under."""


def reuses(comparison: Comparison) -> tuple[Reuse, ...]:
    """Return the changes of access that no rule and no binding shows. A changed binding is reported as that."""
    if not comparison.base.bindings:
        return ()
    changed = {change.binding for change in comparison.bindings if change.kind != "condition"}
    found = chain(_by_workloads(comparison), _made_permanent(comparison))
    return tuple(reuse for reuse in found if reuse.binding not in changed)


def _by_workloads(comparison: Comparison) -> Iterator[Reuse]:
    unreadable = {load.place.path for load in comparison.base.workloads if load.account is None}
    keys: list[Callable[[_Arms], Hashable]] = [
        lambda arms: (arms[0].ref, arms[0].place.path),
        lambda arms: arms[0].ref,
        _file_and_images,
    ]
    for old, new in pair(_workloads(comparison.base), _workloads(comparison.head), keys, _images):
        for workload in new or ():
            if workload.place.path not in unreadable:
                yield from _by_workload(comparison, workload, old or ())


def _by_workload(comparison: Comparison, workload: Workload, old: _Arms) -> Iterator[Reuse]:
    """An arm that the values now turn on is new, though it was written before."""
    arms = [arm for arm in old if arm.active or not workload.active]
    accounts = [arm.account for arm in arms if arm.account]
    if any(workload.account in (one, comparison.renamed_accounts.get(one)) for one in accounts):
        return
    was = next((arm for arm in arms if possible(arm.condition, workload.condition)), None)
    yield from _differences(comparison, workload, was)


def _differences(comparison: Comparison, workload: Workload, was: Workload | None) -> Iterator[Reuse]:
    """Yield the bindings that only one of the two accounts has. The same role at the same scope is no difference."""
    renamed = {before.ref: after.ref for after, before in comparison.paired.items()}
    had = {(renamed.get(old.role, old.role), old.ref.namespace): old for old in _bindings(comparison.base, was)}
    has = {(new.role, new.ref.namespace): new for new in _bindings(comparison.head, workload)}
    place = workload.account_place or workload.place
    for terms, binding in has.items():
        if terms not in had:
            yield Reuse("moved" if was else "added", binding, place, workload, was.account if was else None)
    for terms, binding in had.items():
        if workload.active and terms not in has:
            yield Reuse("left", binding, place, workload, binding.subject)


def _bindings(install: Install, workload: Workload | None) -> list[Binding]:
    """Return those that name the workload's account itself, and not a group of accounts. The active ones come last."""
    if workload is None or workload.account is None:
        return []
    bindings = sorted(access(install).bindings(workload.account), key=lambda binding: binding.active)
    return [one for one in bindings if one.subject.kind != "Group" and possible(one.condition, workload.condition)]


def _workloads(install: Install) -> list[_Arms]:
    known = [workload for workload in install.workloads if workload.account]
    return list(grouped(known, lambda workload: (workload.ref, workload.place.path)).values())


def _images(arms: _Arms) -> frozenset[Hashable]:
    """Return what a renamed workload still runs, whatever the tag."""
    return frozenset((container.image.partition(":")[0], container.command) for container in arms[0].containers)


def _file_and_images(arms: _Arms) -> Hashable:
    return arms[0].place.path, frozenset(container.image.partition(":")[0] for container in arms[0].containers)


def _made_permanent(comparison: Comparison) -> Iterator[Reuse]:
    """Yield the bindings that Helm deleted after their hook, and now leaves."""
    renamed = {old.ref: new.ref for new, old in comparison.paired.items()} | dict(comparison.renamed_accounts)
    before = grouped(
        comparison.base.bindings,
        lambda old: (renamed.get(old.role, old.role), renamed.get(old.subject, old.subject), old.ref.namespace),
    )
    for binding in comparison.head.bindings:
        olds = before.get((binding.role, binding.subject, binding.ref.namespace), [])
        if not olds or not any(timing.transient for timing in olds[0].timings):
            continue
        for in_force in True, False:
            if _lasts(binding, in_force) and not any(_lasts(old, in_force) for old in olds):
                yield Reuse("permanent", binding, binding.document or binding.place)
                break


def _lasts(binding: Binding, in_force: bool) -> bool:
    """Return whether it outlasts Helm's run: with the values in force, or else with any."""
    if in_force and not binding.active:
        return False
    return any(not timing.transient for timing in binding.timings if timing.active or not in_force)
