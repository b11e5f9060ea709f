"""The same change in several places: a chart, its rendered example, a bundle. It is reported once."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from bot.base.grouping import grouped
from bot.model.comparison import BindingChange, Change, Comparison
from bot.model.findings import Finding
from bot.model.rbac import Binding, Grant, Permission, Ref, Role

_DERIVED = re.compile(r"bundle|dist/|release|render|example|sample|generated|install|all-in-one|_out", re.IGNORECASE)
_DISTINCTIVE = 6  # grants: two smaller roles can be alike by chance


class Copies:
    """Only a plain manifest can be a copy, except that a chart can repeat a role generated from markers."""

    def __init__(self, comparisons: Sequence[Comparison]) -> None:
        self._changes: set[Change | BindingChange] = set()
        self._roles: set[tuple[str, str, Ref]] = set()
        self._find_roles(comparisons)
        self._find_bindings(comparisons)

    def _find_roles(self, comparisons: Sequence[Comparison]) -> None:
        candidates = []
        for comparison in comparisons:
            roles = (*comparison.base.roles, *comparison.head.roles)
            homes = {permission: role for role in roles for permission in role.permissions}
            pairs = ((homes[change.permission], change) for change in comparison.changes)
            for group in grouped(pairs, lambda pair: (pair[0].ref, pair[0].place.path)).values():
                role, changes = group[0][0], [change for _, change in group]
                candidates.append((_rank(comparison, role.place.path, role), comparison, role, changes))
        originals: dict[Hashable, list[tuple[int, Comparison, Role, set[Hashable]]]] = {}
        for rank, comparison, role, changes in sorted(candidates, key=lambda candidate: candidate[0]):
            made: set[Hashable] = {_essence(change) for change in changes if change.kind != "condition"}
            made = made or set(map(_essence, changes))
            if any(
                made <= theirs
                and (other_rank == 0 or not comparison.head.format.templated)
                and (
                    other is not comparison
                    or (not other.head.format.templated and original.place.path != role.place.path)
                )
                and _alike(role, original, is_source=other_rank < 2 and other is not comparison)
                for other_rank, other, original, theirs in originals.get(min(made, key=str), [])[:50]
            ):
                self._changes.update(changes)
                self._roles.add((comparison.head.root, role.place.path, role.ref))
            else:
                for essence in made:
                    originals.setdefault(essence, []).append((rank[0], comparison, role, made))

    def _find_bindings(self, comparisons: Sequence[Comparison]) -> None:
        copied = {ref for *_, ref in self._roles}
        changes = [(comparison, change) for comparison in comparisons for change in comparison.bindings]
        originals: dict[Hashable, list[Binding]] = {}
        for comparison, change in sorted(changes, key=lambda pair: _rank(pair[0], pair[1].binding.role_place.path)):
            binding = change.binding
            subject = binding.subject.kind if binding.subject.kind == "ServiceAccount" else binding.subject
            earlier = originals.setdefault((change.kind, binding.ref.kind, subject), [])
            if not comparison.head.format.templated and any(
                _repeats(binding, one, binding.role in copied) for one in earlier[:200]
            ):
                self._changes.add(change)
            else:
                earlier.append(binding)

    def split(self, comparison: Comparison) -> tuple[Comparison, Comparison]:
        """The changes that are the install's own, and those that repeat another's."""

        def part(copied: bool) -> Comparison:
            changes = tuple(change for change in comparison.changes if (change in self._changes) == copied)
            bindings = tuple(change for change in comparison.bindings if (change in self._changes) == copied)
            return replace(comparison, changes=changes, bindings=bindings)

        return part(False), part(True)

    def once(self, findings: Sequence[Finding]) -> list[Finding]:
        """The findings, less those on copies. An error stays unless an original has the same one."""
        bindings = (change.binding for change in self._changes if isinstance(change, BindingChange))
        places = {place for binding in bindings for place in (binding.place, binding.role_place)}

        def on_copy(finding: Finding) -> bool:
            return (finding.install, finding.place.path, finding.role) in self._roles or finding.place in places

        raised = {_danger(finding) for finding in findings if not on_copy(finding)}
        return [f for f in findings if not on_copy(f) or (f.severity == "error" and _danger(f) not in raised)]


def _danger(finding: Finding) -> Hashable:
    return finding.check, frozenset(grant._replace(name=None) for grant in finding.grants)


def _rank(comparison: Comparison, path: str, role: Role | None = None) -> tuple[int, bool, int, str]:
    """Lowest for the file that a person edits."""
    generated = role is not None and any(permission.marker for permission in role.permissions)
    return (
        0 if generated else 1 if comparison.head.format.templated else 2,
        bool(_DERIVED.search(path)),
        len(path),
        path,
    )


def _essence(change: Change) -> Hashable:
    """Names in a rendered copy carry another release's name."""
    return change.kind, change.grants[0]._replace(name=None), bool(change.permission.names)


def _alike(copy: Role, original: Role, is_source: bool) -> bool:
    """Most of each is in the other, less what is switched off. A namesake or a built file needs no more than that."""

    def grants(permissions: Iterable[Permission]) -> set[Grant]:
        return {permission.grants[0]._replace(name=None) for permission in permissions}

    mine, rendered = grants(copy.permissions), grants(held for held in original.permissions if held.active)
    derived = _DERIVED.search(copy.place.path) or (is_source and len(mine) >= _DISTINCTIVE)
    return len(mine & grants(original.permissions)) * 2 > max(len(mine), len(rendered)) and bool(
        derived or _namesakes(copy.ref, original.ref)
    )


def _repeats(copy: Binding, original: Binding, role_is_copy: bool) -> bool:
    if copy.role_place.path == original.role_place.path or (copy.subject.name == "default") != (
        original.subject.name == "default"
    ):
        return False
    return role_is_copy or (_namesakes(copy.role, original.role) and _namesakes(copy.subject, original.subject))


def _namesakes(one: Ref, other: Ref) -> bool:
    """Helm and kustomize put a prefix before a name."""
    short, long = sorted((one.name.removeprefix("release-"), other.name.removeprefix("release-")), key=len)
    return f"-{long}".endswith(f"-{short}")
