"""The same change in several places: a chart, its rendered example, a bundle. It is reported once."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.model.comparison import BindingChange, Change, Comparison
from bot.model.findings import Finding
from bot.model.rbac import Binding, Grant, Permission, Place, Ref, Role
from bot.review.scope import roles_by_permission

_DERIVED = re.compile(r"bundle|dist/|release|render|example|sample|generated|install|all-in-one|_out", re.IGNORECASE)
_DISTINCTIVE = 6  # grants: two smaller roles can be alike by chance
_ROLES_TRIED, _BINDINGS_TRIED = 50, 200  # originals that one candidate is compared with


class _Authorship(IntEnum):
    """How a file comes to be. The lower, the likelier that it is the original."""

    MARKERS = 0
    TEMPLATE = 1
    MANIFEST = 2


class _Rank(NamedTuple):
    """Lowest for the file that a person edits."""

    authorship: _Authorship
    looks_derived: bool
    length: int
    path: str


class _ChangedRole(NamedTuple):
    rank: _Rank
    comparison: Comparison
    role: Role
    changes: list[Change]
    essences: set[Hashable]  # what a copy would have in common with these changes


class Copies:
    """Only a plain manifest can be a copy, except that a chart can repeat a role generated from markers."""

    def __init__(self, comparisons: Sequence[Comparison]) -> None:
        self._changes: set[Change | BindingChange] = set()
        self._roles: set[tuple[str, str, Ref]] = set()  # install, file and role
        self._find_roles(comparisons)
        self._find_bindings(comparisons)

    def _find_roles(self, comparisons: Sequence[Comparison]) -> None:
        """Take the changed roles from the likeliest original on. Each copies an earlier one, or is an original."""
        candidates: list[_ChangedRole] = []
        for comparison in comparisons:
            candidates += _changed_roles(comparison)
        originals: dict[Hashable, list[_ChangedRole]] = {}  # by essence
        for candidate in sorted(candidates, key=lambda candidate: candidate.rank):
            # An original has all of the candidate's essences, so any one of them finds it.
            earlier = originals.get(min(candidate.essences, key=str), [])[:_ROLES_TRIED]
            if any(_copies_role(candidate, original) for original in earlier):
                self._changes.update(candidate.changes)
                self._roles.add((candidate.comparison.head.root, candidate.role.place.path, candidate.role.ref))
            else:
                for essence in candidate.essences:
                    originals.setdefault(essence, []).append(candidate)

    def _find_bindings(self, comparisons: Sequence[Comparison]) -> None:
        copied_roles = {ref for _, _, ref in self._roles}
        candidates: list[tuple[_Rank, BindingChange]] = []
        for comparison in comparisons:
            candidates += [
                (_rank(comparison, change.binding.role_place.path), change) for change in comparison.bindings
            ]
        originals: dict[Hashable, list[Binding]] = {}
        for rank, change in sorted(candidates, key=lambda candidate: candidate[0]):
            binding = change.binding
            subject = binding.subject.kind if binding.subject.kind == "ServiceAccount" else binding.subject
            earlier = originals.setdefault((change.kind, binding.ref.kind, subject), [])
            if rank.authorship is _Authorship.MANIFEST and any(
                _copies_binding(binding, original, binding.role in copied_roles)
                for original in earlier[:_BINDINGS_TRIED]
            ):
                self._changes.add(change)
            else:
                earlier.append(binding)

    def split(self, comparison: Comparison) -> tuple[Comparison, Comparison]:
        """Return the changes that are the install's own, and those that repeat another's."""

        def part(copied: bool) -> Comparison:
            changes = tuple(change for change in comparison.changes if (change in self._changes) == copied)
            bindings = tuple(change for change in comparison.bindings if (change in self._changes) == copied)
            return replace(comparison, changes=changes, bindings=bindings)

        return part(copied=False), part(copied=True)

    def split_all(self, comparisons: Iterable[Comparison]) -> tuple[tuple[Comparison, ...], tuple[Comparison, ...]]:
        """Return every install with its own changes, and those that repeat another's with the repeated ones."""
        originals, repeats = [], []
        for comparison in comparisons:
            own, repeated = self.split(comparison)
            originals.append(own)
            if repeated.changes or repeated.bindings:
                repeats.append(repeated)
        return tuple(originals), tuple(repeats)

    def once(self, findings: Sequence[Finding]) -> list[Finding]:
        """Return the findings, less those on copies. An error stays unless an original has the same one."""
        places: set[Place] = set()
        for change in self._changes:
            if isinstance(change, BindingChange):
                places.update((change.binding.place, change.binding.role_place))

        def on_copy(finding: Finding) -> bool:
            return (finding.install, finding.place.path, finding.role) in self._roles or finding.place in places

        on_originals = {_danger(finding) for finding in findings if not on_copy(finding)}
        return [f for f in findings if not on_copy(f) or (f.severity == "error" and _danger(f) not in on_originals)]


def _changed_roles(comparison: Comparison) -> Iterator[_ChangedRole]:
    """Yield each role that has changes, once for each file that holds it."""
    role_of = roles_by_permission(comparison)

    def role_and_file(change: Change) -> tuple[Ref, str]:
        role = role_of[change.permission]
        return role.ref, role.place.path

    for changes in grouped(comparison.changes, role_and_file).values():
        role = role_of[changes[0].permission]
        # A rendered copy has no conditions, so a changed one counts only where nothing else changed.
        telling = [change for change in changes if change.kind != "condition"] or changes
        essences = {_essence(change) for change in telling}
        yield _ChangedRole(_rank(comparison, role.place.path, role), comparison, role, changes, essences)


def _copies_role(copy: _ChangedRole, original: _ChangedRole) -> bool:
    if not copy.essences <= original.essences:
        return False
    templated = copy.comparison.head.format.templated
    if templated and original.rank.authorship is not _Authorship.MARKERS:
        return False
    same_install = copy.comparison is original.comparison
    if same_install and (templated or copy.role.place.path == original.role.place.path):
        return False
    is_source = original.rank.authorship is not _Authorship.MANIFEST and not same_install
    return _alike(copy.role, original.role, is_source)


def _danger(finding: Finding) -> Hashable:
    """Return a key that is equal for the same finding on a copy and on its original."""
    return finding.check, frozenset(grant._replace(name=None) for grant in finding.grants)


def _rank(comparison: Comparison, path: str, role: Role | None = None) -> _Rank:
    if role is not None and any(permission.marker for permission in role.permissions):
        authorship = _Authorship.MARKERS
    elif comparison.head.format.templated:
        authorship = _Authorship.TEMPLATE
    else:
        authorship = _Authorship.MANIFEST
    return _Rank(authorship, bool(_DERIVED.search(path)), len(path), path)


def _essence(change: Change) -> Hashable:
    """Return the change without its resource names, which in a rendered copy carry another release's name."""
    return change.kind, change.grants[0]._replace(name=None), bool(change.permission.names)


def _alike(copy: Role, original: Role, is_source: bool) -> bool:
    """Most of each is in the other, less what is switched off. A namesake or a built file needs no more than that."""

    def grants(permissions: Iterable[Permission]) -> set[Grant]:
        return {permission.grants[0]._replace(name=None) for permission in permissions}

    mine, rendered = grants(copy.permissions), grants(held for held in original.permissions if held.active)
    derived = _DERIVED.search(copy.place.path) or (is_source and len(mine) >= _DISTINCTIVE)
    mostly_shared = len(mine & grants(original.permissions)) * 2 > max(len(mine), len(rendered))
    return mostly_shared and bool(derived or _namesakes(copy.ref, original.ref))


def _copies_binding(copy: Binding, original: Binding, role_is_copy: bool) -> bool:
    same_file = copy.role_place.path == original.role_place.path
    only_one_is_default = (copy.subject.name == "default") != (original.subject.name == "default")
    if same_file or only_one_is_default:
        return False
    return role_is_copy or (_namesakes(copy.role, original.role) and _namesakes(copy.subject, original.subject))


def _namesakes(one: Ref, other: Ref) -> bool:
    """Return whether the names differ only by a prefix, such as Helm and kustomize add."""
    short, long = sorted((one.name.removeprefix("release-"), other.name.removeprefix("release-")), key=len)
    return f"-{long}".endswith(f"-{short}")
