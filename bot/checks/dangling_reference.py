"""`dangling-reference`: a binding names a role or an account that is not there."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.prose import code
from bot.rbac.comparison import Comparison
from bot.rbac.coverage import same_namespace
from bot.rbac.model import Binding, Install, Place, Ref
from bot.result import Finding
from bot.risks.reach import named

_BUILT_IN = ("view", "edit", "admin", "cluster-admin", "default", "extension-apiserver-authentication-reader")


class Dangling(NamedTuple):
    binding: Binding
    missing: Ref  # its role or its subject
    meant: Ref | None


def dangling_reference(comparison: Comparison) -> Iterator[Finding]:
    """The API server accepts such a binding, and the workload then runs without its permissions."""
    told: set[Place] = set()
    for binding, missing, meant in dangling(comparison):
        is_role = missing == binding.role
        place = binding.role_place if is_role else binding.place
        if place in told:
            continue
        told.add(place)
        effect = f"{named(binding.subject)} gets nothing from it" if is_role else "no workload gets the role"
        advice = f"Did you mean {named(meant)}?" if meant else "Restore it, or remove the binding."
        yield Finding(
            "dangling-reference",
            "error",
            place,
            f"{binding.ref.kind} {code(binding.ref.name)} names {named(missing)}, which this install does not create",
            f"The binding worked before this change. The API server still accepts it, but {effect}. {advice}",
            role=binding.role,
            subject=binding.subject,
            rule=place,
        )


def dangling(comparison: Comparison) -> Iterator[Dangling]:
    """Either the object went and the binding stayed, or the binding was pointed away from an object that stayed."""
    base, head = _Objects(comparison.base), _Objects(comparison.head)
    unreadable = {unread.place.path for unread in comparison.head.unread}
    renamed = {old.ref: new.ref for new, old in comparison.paired.items()} | dict(comparison.renamed_accounts)
    in_use = {ref for binding in comparison.head.bindings for ref in (binding.role, binding.subject)}
    on_before = {ref for old in comparison.base.bindings for ref in (old.role, old.subject)}
    earlier: dict[object, list[Binding]] = {}
    for old in comparison.base.bindings:
        for key in old.ref.name, old.role_place.path:
            earlier.setdefault(key, []).append(old)
    for binding in comparison.head.bindings:
        for side, ref in enumerate((binding.role, binding.subject)):
            if ref.kind in ("User", "Group") or head.place(ref) or _outside(ref):
                continue
            if place := base.place(ref):
                if place.path not in unreadable:
                    yield Dangling(binding, ref, renamed.get(ref))
            elif ref not in on_before and binding.active and not unreadable:
                # The same binding by name, or failing that one in its file, whose object nothing names any more.
                for old in earlier.get(binding.ref.name) or earlier.get(binding.role_place.path, []):
                    was = (old.role, old.subject)[side]
                    now = renamed.get(was, was)
                    if base.place(was) and head.place(now) and now not in in_use:
                        yield Dangling(binding, ref, now)
                        break


def _outside(ref: Ref) -> bool:
    """Kubernetes creates it, or users name it."""
    return ref.name in _BUILT_IN or ref.name.startswith("system:") or "<" in ref.name


class _Objects:
    def __init__(self, install: Install) -> None:
        self._named: dict[tuple[str, str], list[tuple[str | None, Place]]] = {}
        for ref, place in [(r.ref, r.place) for r in install.roles] + [(a.ref, a.place) for a in install.accounts]:
            self._named.setdefault((ref.kind, ref.name), []).append((ref.namespace, place))

    def place(self, ref: Ref) -> Place | None:
        """Where the install creates it. A namespace that users supply may be any."""
        for namespace, place in self._named.get((ref.kind, ref.name), ()):
            if same_namespace(namespace, ref.namespace) or "<" in f"{namespace}{ref.namespace}":
                return place
        return None
