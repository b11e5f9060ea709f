"""`dangling-reference`: a binding names a role or an account that is not there."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.base.conditions import Condition
from bot.base.grouping import grouped
from bot.base.prose import code
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.coverage import same_namespace
from bot.model.findings import Finding
from bot.model.rbac import Account, Binding, Install, Place, Ref, Role, is_unknown
from bot.model.wording import named
from bot.risks.reach import switched_off

_BUILT_IN = ("view", "edit", "admin", "cluster-admin", "default", "extension-apiserver-authentication-reader")


class _Dangling(NamedTuple):
    binding: Binding
    missing: Ref  # its role or its subject
    meant: Ref | None = None  # the object that it probably should name
    off: Condition | None = None  # the role is still there, but behind this switch


def dangling_reference(comparison: Comparison) -> Iterator[Finding]:
    """The API server accepts such a binding, and the workload then runs without its permissions."""
    if not comparison.base.bindings:
        return
    reported: set[Place] = set()
    for dangling in _dangling(comparison):
        finding = _finding(dangling)
        if finding.place not in reported:
            reported.add(finding.place)
            yield finding


def _finding(dangling: _Dangling) -> Finding:
    binding, missing, meant, off = dangling
    if missing == binding.role:
        place, effect = binding.role_place, f"{named(binding.subject)} gets nothing from it"
    else:
        place, effect = binding.place, "no workload gets the role"
    if off:
        advice = f"{switched_off(off, False, 'The role')} Put the binding behind the same switch."
    elif meant is None:
        advice = "Restore it, or remove the binding."
    elif (meant.kind, meant.name) == (missing.kind, missing.name):
        advice = f"It is now in {code(meant.namespace)}, and the binding looks in {code(missing.namespace)}."
    else:
        advice = f"Did you mean {named(meant)}?"
    return CHECK.finding(
        place,
        f"{named(binding.ref)} names {named(missing)}, which this install does not create",
        f"The API server accepts such a binding, but {effect}. {advice}",
        role=binding.role,
        subject=binding.subject,
        rule=place,
    )


def _dangling(comparison: Comparison) -> Iterator[_Dangling]:
    """Yield each role or account that a binding names, and that the pull request leaves it without."""
    # What is unread may create the object. If the same is unread on both sides, a successor in plain view outweighs it.
    if _unread(comparison.head) != _unread(comparison.base):
        return
    references = _References(comparison)
    for binding in comparison.head.bindings:
        for ref in binding.role, binding.subject:
            if not _is_external(ref) and (dangling := references.dangling(binding, ref)):
                yield dangling


class _References:
    """Looks up what bindings name, in the base and in the head."""

    def __init__(self, comparison: Comparison) -> None:
        self._base = _Objects(comparison.base)
        self._head = _Objects(comparison.head)
        self._renamed = {old.ref: new.ref for new, old in comparison.paired.items()} | dict(comparison.renamed_accounts)
        self._named_before = _named_by_bindings(comparison.base)
        self._orphans = self._find_orphans(comparison)
        self._unread_paths: set[str] = set()
        for entry in comparison.head.unread:
            self._unread_paths.update((entry.place.path, *entry.inputs))

    def dangling(self, binding: Binding, ref: Ref) -> _Dangling | None:
        """Return how the reference broke, if it did: its object went or was switched off, or it was pointed away."""
        before, now = self._base.find(ref), self._head.find(ref)
        if any(old.place.path in self._unread_paths for old in before):
            return None
        if before and not now:
            successor = self._renamed.get(ref)
            return _Dangling(binding, ref, successor) if successor or not self._unread_paths else None
        if self._unread_paths or not binding.active:
            return None
        if not now:
            return self._pointed_away(binding, ref)
        if ref == binding.role and _any_active(before) and not _any_active(now):
            return _Dangling(binding, ref, off=now[0].condition)
        return None

    def _pointed_away(self, binding: Binding, ref: Ref) -> _Dangling | None:
        """A new name that nothing creates is a mistake if the object that was named before is left unbound."""
        if ref in self._named_before:
            return None
        is_role = ref == binding.role
        # The same binding by name, or failing that one in its file.
        for key in binding.ref.name, binding.role_place.path:
            if meant := self._orphans.get((key, is_role)):
                return _Dangling(binding, ref, meant)
        return None

    def _find_orphans(self, comparison: Comparison) -> dict[tuple[str, bool], Ref]:
        """Return what was bound and no longer is, by the old binding's name or file, and whether it is a role."""
        still_named = _named_by_bindings(comparison.head)
        orphans: dict[tuple[str, bool], Ref] = {}
        for old in comparison.base.bindings:
            for was in old.role, old.subject:
                now = self._renamed.get(was, was)
                if self._base.find(was) and self._head.find(now) and now not in still_named:
                    for key in old.ref.name, old.role_place.path:
                        orphans.setdefault((key, was == old.role), now)
        return orphans


def _named_by_bindings(install: Install) -> set[Ref]:
    return {binding.role for binding in install.bindings} | {binding.subject for binding in install.bindings}


def _any_active(objects: list[Role | Account]) -> bool:
    return any(one.active for one in objects)


def _unread(install: Install) -> set[tuple[str, str]]:
    return {(entry.place.path, entry.reason) for entry in install.unread}


def _is_external(ref: Ref) -> bool:
    """Return whether it is no object, or one that Kubernetes creates or users name."""
    if ref.kind in ("User", "Group"):
        return True
    return ref.name in _BUILT_IN or ref.name.startswith("system:") or is_unknown(ref.name)


class _Objects:
    """The roles and accounts that an install creates."""

    def __init__(self, install: Install) -> None:
        objects: tuple[Role | Account, ...] = (*install.roles, *install.accounts)
        self._named = grouped(objects, lambda one: (one.ref.kind, one.ref.name))

    def find(self, ref: Ref) -> list[Role | Account]:
        """Return each place where the install creates it. A namespace that users supply may be any."""
        return [
            one
            for one in self._named.get((ref.kind, ref.name), ())
            if same_namespace(one.ref.namespace, ref.namespace) or is_unknown(one.ref.namespace, ref.namespace)
        ]


CHECK = Check("dangling-reference", dangling_reference, severity="error")
