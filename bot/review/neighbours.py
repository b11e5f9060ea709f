"""A plain workload on an account that another folder binds, as where `apps/` lies beside `rbac/`.

Each folder is an install. The account's bindings and roles are lent to both sides of the workload's comparison, so they
are no change themselves, and the risks that they bring are found.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

from bot.base.limits import Unreadable
from bot.compare.changes import compare
from bot.inputs.layout import runs_this_source
from bot.inputs.plain import Plain
from bot.model.bootstrap import is_built_in
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.rbac import Binding, Install, InstallId, Ref, Role
from bot.review.revision import Revision

_NAME = re.compile(r"""\bname["']?: *["']?([\w.:-]+)""")


def with_neighbours(
    comparisons: Sequence[Comparison], before: Revision, after: Revision, changed: frozenset[str]
) -> list[Comparison]:
    """Return the comparisons, and one for each folder that has only workloads. The evidence stays each one's own."""
    edited = _edited(after, changed)
    if not edited:
        return list(comparisons)
    by_head = {one.head.id: one for one in comparisons if one.head.format == Plain.traits}
    bases = [one.base for one in comparisons]
    bases += [before.catalog.read(install, before.values) for install in _edited(before, changed)]
    neighbours = _Neighbours(after, changed, bases)
    found = list(comparisons)
    for install in edited:
        own = by_head.get(install)
        base = own.base if own else before.catalog.read(install, before.values)
        head = own.head if own else after.catalog.read(install, after.values)
        roles, bindings = neighbours.lent_to(base, head)
        if not bindings:
            continue
        wider = compare(_with(base, roles, bindings), _with(head, roles, bindings))
        if own:
            found[found.index(own)] = replace(wider, usage=own.usage, base_usage=own.base_usage, kinds=own.kinds)
        else:
            found.append(wider)
    return found


def _folders(revision: Revision) -> list[InstallId]:
    return [install for install in revision.install_ids if install.format == Plain.traits and runs_this_source(install)]


def _edited(revision: Revision, changed: frozenset[str]) -> list[InstallId]:
    return [install for install in _folders(revision) if not changed.isdisjoint(revision.files(install))]


def _with(install: Install, roles: Iterable[Role], bindings: Iterable[Binding]) -> Install:
    return replace(install, roles=(*install.roles, *roles), bindings=(*install.bindings, *bindings))


class _Neighbours:
    """Lends only from files that stay as they were. A change to the others is reported where it is made."""

    def __init__(self, revision: Revision, changed: frozenset[str], bases: Iterable[Install]) -> None:
        self._revision, self._changed = revision, changed
        self._read = cache(lambda install: revision.catalog.read(install, revision.values))
        self._old_workloads: set[tuple[Ref, Ref | None]] = set()  # What only moves to another folder is not new.
        for base in bases:
            self._old_workloads.update((workload.ref, workload.account) for workload in base.workloads)

    def lent_to(self, base: Install, head: Install) -> tuple[list[Role], list[Binding]]:
        bindings: list[Binding] = []
        for account in self._accounts_from_outside(base, head):
            bindings += self._bindings_of(account, head.root)
        roles: list[Role] = []
        for ref in dict.fromkeys(binding.role for binding in bindings):
            if not (is_built_in(ref) or access(base).roles(ref) or access(head).roles(ref)):
                roles += self._roles_of(ref, head.root)
        return list(dict.fromkeys(roles)), bindings

    def _accounts_from_outside(self, base: Install, head: Install) -> list[Ref]:
        """Return those of the new and moved workloads, and those that they left. With no namespace, none is known."""
        new = [workload for workload in head.workloads if (workload.ref, workload.account) not in self._old_workloads]
        moved = {workload.ref for workload in new}
        own: set[Ref] = set()
        for install in base, head:
            own.update(account.ref for account in install.accounts)
            own.update(binding.subject for binding in install.bindings)
        accounts = dict.fromkeys(one.account for one in (*new, *base.workloads) if one.ref in moved)
        return [account for account in accounts if account and account.namespace and account not in own]

    def _bindings_of(self, account: Ref, root: str) -> list[Binding]:
        for install in self._naming(account, root):
            if found := [binding for binding in install.bindings if binding.subject == account]:
                return [binding for binding in found if binding.place.path not in self._changed]
        return []

    def _roles_of(self, ref: Ref, root: str) -> list[Role]:
        for install in self._naming(ref, root):
            if found := [member.role for member in access(install).members(ref)]:
                return [role for role in found if role.place.path not in self._changed]
        return []

    def _naming(self, ref: Ref, root: str) -> Iterator[Install]:
        """Yield the other folders that have RBAC with this name in it, the nearest first."""
        others = [install for install in self._by_word.get(ref.name, ()) if install.root != root]
        others.sort(key=lambda other: -len(posixpath.commonprefix([root.split("/"), other.root.split("/")])))
        for other in others:
            yield self._read(other)

    @cached_property
    def _by_word(self) -> dict[str, list[InstallId]]:
        """The folders whose RBAC files have each name, so that only those need be parsed."""
        found: dict[str, list[InstallId]] = {}
        for install in _folders(self._revision):
            words: set[str] = set()
            for path in self._revision.files(install):
                with suppress(Unreadable):
                    if b"rbac.authorization" in self._revision.tree.read(path):
                        words.update(_NAME.findall(self._revision.tree.text(path)))
            for word in words:
                found.setdefault(word, []).append(install)
        return found
