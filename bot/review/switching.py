"""What to compare when a pull request changes which files and kustomizations are installed.

A file that is switched on leaves the plain manifests for an overlay, and a base that gains an overlay stops being an
install. Only the overlay's side of that is a change of access.
"""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from bot.inputs.layout import BUNDLE
from bot.inputs.markers import with_markers
from bot.model.rbac import Account, Binding, Install, InstallId, Unread, Workload
from bot.review.revision import Revision
from bot.trees.inputs import KUSTOMIZATIONS

_Placed = TypeVar("_Placed", Account, Binding, Unread, Workload)


def named_overlays(revision: Revision, paths: Iterable[str]) -> list[InstallId]:
    """Return the kustomizations that these paths name, and that are no installs because another includes them."""
    overlays = revision.catalog.overlays
    found: list[InstallId] = []
    for path in paths:
        folder, name = posixpath.split(path)
        named = InstallId(folder if name in KUSTOMIZATIONS else path, overlays.traits)
        if overlays.builds(named.root) and named not in (*revision.install_ids, *found):
            found.append(named)
    return found


def without_switched_files(
    bases: Sequence[Install], heads: Sequence[Install], before: Revision, after: Revision, changed: frozenset[str]
) -> tuple[list[Install], list[Install]]:
    """Return both sides' installs, less what only moved between the plain manifests and an overlay."""
    switched_on = after.catalog.overlays.listed - before.catalog.overlays.listed
    switched_off = before.catalog.overlays.listed - after.catalog.overlays.listed - changed
    now = set(after.install_ids)
    old = []
    for install in bases:
        if not install.format.assembled:
            old.append(_without(install, switched_on.__contains__))
        elif install.id in now or not (install.format.layered and after.catalog.overlays.builds(install.root)):
            old.append(install)
    new = []
    for install in heads:
        if not install.format.assembled:
            new.append(_without(install, switched_off.__contains__))
        elif install.id in now or not install.format.layered:
            new.append(install)
    return old, new


def with_foundation(old: Install, new: Install, before: Revision, after: Revision) -> tuple[Install, Install]:
    """Return the pair, so that an overlay that comes or goes does not bring or take the rules of its base."""
    if new.format == BUNDLE and not old.roles:
        return _with_predecessor(old, new, before, after)
    if not new.format.layered or old.id != new.id:
        return old, new
    if after.catalog.overlays.is_broken(new.root):  # What it no longer builds is not known to be gone.
        return _without(old, lambda path: path not in new.manifest_roots), new
    if not after.catalog.overlays.builds(new.root):
        return _without(old, after.tree.entries.__contains__), new
    if not before.catalog.overlays.builds(new.root):
        return with_markers(before.catalog.overlays.foundation(new.root, after.catalog.overlays), before.tree), new
    return old, new


def _with_predecessor(old: Install, new: Install, before: Revision, after: Revision) -> tuple[Install, Install]:
    """A catalogue's new version is compared with the one before it."""
    root = before.catalog.bundles.predecessor(new.root, after.catalog.bundles)
    found = before.installs([InstallId(root, BUNDLE)]) if root is not None else []
    return (found[0] if found else old), new


def _without(install: Install, is_left_out: Callable[[str], bool]) -> Install:
    """Return the install, less all that these files write. It is the same object if they write none of it."""
    roles = []
    for role in install.roles:
        rules = tuple(rule for rule in role.rules if not is_left_out(rule.place.path))
        if rules or not is_left_out(role.place.path):
            roles.append(role if rules == role.rules else replace(role, rules=rules))

    def kept(objects: tuple[_Placed, ...]) -> tuple[_Placed, ...]:
        return tuple(one for one in objects if not is_left_out(one.place.path))

    less = replace(
        install,
        roles=tuple(roles),
        bindings=kept(install.bindings),
        accounts=kept(install.accounts),
        workloads=kept(install.workloads),
        unread=kept(install.unread),
        not_checked=tuple(one for one in install.not_checked if not is_left_out(one.path)),
    )
    parts = ("roles", "bindings", "accounts", "workloads", "unread", "not_checked")
    return install if all(getattr(less, part) == getattr(install, part) for part in parts) else less
