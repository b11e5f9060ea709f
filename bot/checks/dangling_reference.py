"""`dangling-reference`: a binding names a role or an account that is not there."""

from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from bot.base.conditions import Condition
from bot.base.grouping import grouped
from bot.base.prose import code
from bot.model.comparison import Comparison
from bot.model.coverage import same_namespace
from bot.model.findings import Finding
from bot.model.rbac import Account, Binding, Install, Place, Ref, Role
from bot.model.wording import named
from bot.risks.reach import switched_off

_BUILT_IN = ("view", "edit", "admin", "cluster-admin", "default", "extension-apiserver-authentication-reader")


class _Dangling(NamedTuple):
    binding: Binding
    missing: Ref  # its role or its subject
    meant: Ref | None = None
    off: Condition | None = None  # the role is still there, but behind this switch


def dangling_reference(comparison: Comparison) -> Iterator[Finding]:
    """The API server accepts such a binding, and the workload then runs without its permissions."""
    told: set[Place] = set()
    for binding, missing, meant, off in _dangling(comparison) if comparison.base.bindings else ():
        is_role = missing == binding.role
        place = binding.role_place if is_role else binding.place
        if place in told:
            continue
        told.add(place)
        effect = f"{named(binding.subject)} gets nothing from it" if is_role else "no workload gets the role"
        if off:
            advice = f"{switched_off(off, False, 'The role')} Put the binding behind the same switch."
        elif meant and meant[:2] == missing[:2]:
            advice = f"It is now in {code(meant.namespace)}, and the binding looks in {code(missing.namespace)}."
        else:
            advice = f"Did you mean {named(meant)}?" if meant else "Restore it, or remove the binding."
        yield Finding(
            "dangling-reference",
            "error",
            place,
            f"{named(binding.ref)} names {named(missing)}, which this install does not create",
            f"The API server accepts such a binding, but {effect}. {advice}",
            role=binding.role,
            subject=binding.subject,
            rule=place,
        )


def _dangling(comparison: Comparison) -> Iterator[_Dangling]:
    """Either the object went and the binding stayed, or the binding was pointed away from an object that stayed."""
    base, head = _Objects(comparison.base), _Objects(comparison.head)
    renamed = {old.ref: new.ref for new, old in comparison.paired.items()} | dict(comparison.renamed_accounts)
    in_use = {ref for binding in comparison.head.bindings for ref in (binding.role, binding.subject)}
    known = {ref for old in comparison.base.bindings for ref in (old.role, old.subject)}
    orphans = _orphans(comparison.base, base, head, renamed, in_use)
    # What is unread may create the object. If the same is unread on both sides, a successor in plain view outweighs it.
    unread = _unread(comparison.head)
    if unread != _unread(comparison.base):
        return
    blind = {path for entry in comparison.head.unread for path in (entry.place.path, *entry.inputs)}
    for binding in comparison.head.bindings:
        for ref in binding.role, binding.subject:
            if ref.kind in ("User", "Group") or _outside(ref):
                continue
            before, now, successor = base.find(ref), head.find(ref), renamed.get(ref)
            if any(old.place.path in blind for old in before):
                continue
            if before and not now and (successor or not unread):
                yield _Dangling(binding, ref, successor)
            elif unread or not binding.active:
                continue
            elif now and ref == binding.role:
                if any(old.active for old in before) and not any(role.active for role in now):
                    yield _Dangling(binding, ref, off=now[0].condition)
            elif not (before or now) and ref not in known:
                # The same binding by name, or failing that one in its file.
                keys = ((key, ref == binding.role) for key in (binding.ref.name, binding.role_place.path))
                if meant := next((orphans[key] for key in keys if key in orphans), None):
                    yield _Dangling(binding, ref, meant)


def _orphans(
    install: Install, base: "_Objects", head: "_Objects", renamed: Mapping[Ref, Ref], in_use: Container[Ref]
) -> dict[tuple[str, bool], Ref]:
    """What the base's bindings named and nothing names now: by a binding's name or file, and whether it is a role."""
    found: dict[tuple[str, bool], Ref] = {}
    for old in install.bindings:
        for was in old.role, old.subject:
            now = renamed.get(was, was)
            if base.find(was) and head.find(now) and now not in in_use:
                for key in old.ref.name, old.role_place.path:
                    found.setdefault((key, was == old.role), now)
    return found


def _unread(install: Install) -> set[tuple[str, str]]:
    return {(entry.place.path, entry.reason) for entry in install.unread}


def _outside(ref: Ref) -> bool:
    """Kubernetes creates it, or users name it."""
    return ref.name in _BUILT_IN or ref.name.startswith("system:") or "<" in ref.name


class _Objects:
    def __init__(self, install: Install) -> None:
        objects: tuple[Role | Account, ...] = (*install.roles, *install.accounts)
        self._named = grouped(objects, lambda one: one.ref[:2])

    def find(self, ref: Ref) -> list[Role | Account]:
        """Each place where the install creates it. A namespace that users supply may be any."""
        return [
            one
            for one in self._named.get(ref[:2], ())
            if same_namespace(one.ref.namespace, ref.namespace) or "<" in f"{one.ref.namespace}{ref.namespace}"
        ]
