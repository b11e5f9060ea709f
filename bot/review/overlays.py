"""Overlays share files. Each is judged by itself, and what they share is then reported once."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from bot.base.grouping import grouped
from bot.model.comparison import BindingChange, Change, Comparison, Installed
from bot.model.findings import Finding
from bot.model.rbac import Permission


def with_shared_verdicts(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Return the comparisons, with a line called unused only if it is so in each overlay that runs something."""
    overlays = [one for one in comparisons if one.head.format.layered and one.head.workloads]
    kept: dict[Hashable, tuple[Comparison, Permission]] = {}
    for comparison in overlays if len(overlays) > 1 else ():
        for held in comparison.head.permissions:
            usage = comparison.usage.of(held).usage
            if usage == "used" or (usage == "unknown" and _line(held) not in kept):
                kept[_line(held)] = comparison, held

    def shared(comparison: Comparison) -> Comparison:
        verdicts = dict(comparison.usage.verdicts)
        for held, verdict in comparison.usage.verdicts.items():
            if verdict.usage == "unused" and _line(held) in kept:
                other, twin = kept[_line(held)]
                verdicts[held] = other.usage.of(twin)
        return replace(comparison, usage=replace(comparison.usage, verdicts=verdicts))

    return [shared(one) if kept and one.head.format.layered else one for one in comparisons]


def with_manifests(findings: Iterable[tuple[Comparison, Finding]]) -> list[tuple[Comparison, Finding]]:
    """Return the findings, each with the tree of manifests that it is about. Its fingerprint names no overlay."""
    found = []
    for comparison, finding in findings:
        roots = comparison.head.manifest_roots
        if roots and finding.place.path not in roots:  # It is on a marker or a call.
            paths = [role.place.path for role in comparison.head.roles if role.ref == finding.role]
            paths += [load.place.path for load in comparison.head.workloads]
            found.append((comparison, replace(finding, manifests=roots.get(paths[0]) if paths else None)))
        else:
            found.append((comparison, replace(finding, manifests=roots.get(finding.place.path))))
    return found


def each_line_once(comparisons: Sequence[Comparison], earlier: Sequence[Comparison] = ()) -> list[Comparison]:
    """Return the comparisons, with each change that overlays share in only one, which names them all.

    What `earlier` comparisons report is left out.
    """
    layered = [one for one in comparisons if one.head.format.layered]
    seen: set[Hashable] = set()
    for comparison in earlier if layered else ():
        seen.update(map(_change_key, comparison.changes), map(_binding_key, comparison.bindings))
    # The overlay that runs the most tells the most, so it keeps what is shared.
    layered.sort(key=lambda one: (not one.usage.operator_roles, not one.head.workloads))
    changes = _first_of_each(layered, seen)
    bindings = {one: _unseen(one.bindings, _binding_key, seen) for one in layered}
    return [
        replace(one, changes=tuple(changes[one]), bindings=bindings[one]) if one in changes else one
        for one in comparisons
    ]


def _first_of_each(comparisons: Sequence[Comparison], seen: set[Hashable]) -> dict[Comparison, list[Change]]:
    everywhere: list[tuple[Comparison, Change]] = []
    for comparison in comparisons:
        everywhere += [(comparison, change) for change in comparison.changes]
    found: dict[Comparison, list[Change]] = {comparison: [] for comparison in comparisons}
    for key, alike in grouped(everywhere, lambda entry: _change_key(entry[1])).items():
        if key in seen:
            continue
        installed = [Installed(comparison.head.root, change.permission.role) for comparison, change in alike]
        comparison, change = min(alike, key=lambda entry: entry[0].usage.of(entry[1].permission).usage != "used")
        in_order = sorted(dict.fromkeys(installed), key=lambda entry: (entry.install, entry.role.name))
        found[comparison].append(replace(change, installed=tuple(in_order)))
    return found


def _unseen(
    changes: Iterable[BindingChange], key: Callable[[BindingChange], Hashable], seen: set[Hashable]
) -> tuple[BindingChange, ...]:
    found = []
    for change in changes:
        if key(change) not in seen:
            seen.add(key(change))
            found.append(change)
    return tuple(found)


def _line(held: Permission) -> Hashable:
    """Return what a permission has in common with itself in another overlay, where names may have another prefix."""
    names = tuple(item.place for item in held.items if item.field == "resourceNames")
    return held.role.kind, held.role.written, held.rule, held.place, held.target, held.verb, names


def _change_key(change: Change) -> Hashable:
    return change.kind, _line(change.permission), tuple(grant.written for grant in change.grants)


def _binding_key(change: BindingChange) -> Hashable:
    one = change.binding
    return change.kind, one.ref.kind, one.place, one.role_place, one.role.written, one.subject.written
