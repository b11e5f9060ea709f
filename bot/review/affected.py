"""What a pull request affects: the installs to compare, and the unread and unchecked parts that it answers for."""

import re
from collections.abc import Iterable, Iterator

from bot.base.grouping import grouped
from bot.base.limits import Unreadable
from bot.compare.pairing import pair_installs
from bot.evidence.languages import SOURCE
from bot.inputs.layout import is_fixture, runs_this_source
from bot.model.comparison import Comparison
from bot.model.rbac import Install, InstallId, NotChecked, Unread
from bot.review.revision import Revision
from bot.review.switching import with_foundation, without_switched_files

_BRINGS_ROLES = re.compile(r"Role|roleRef|dependencies")


def changes_source(changed: Iterable[str]) -> bool:
    """Return whether any of the paths is part of a program."""
    return any(SOURCE.search(path) for path in changed)


def affected_pairs(
    before: Revision, after: Revision, changed: frozenset[str], source_changed: bool, has_log: bool
) -> Iterator[tuple[Install, Install]]:
    """Yield the base and the head of each install that was edited, or that runs source that was.

    A log speaks of what runs, in whatever language, so it can have news for any install.
    """
    edited = (_edited(before, changed) | _edited(after, changed)) - _same_releases(before, after)
    rebuilt = set()
    for install in filter(runs_this_source, after.install_ids):
        if has_log or (source_changed and _may_have_roles(after, install)):
            rebuilt.add(install)
    heads = after.installs(_in_order(edited | rebuilt), changed)
    bases = before.installs(_in_order(edited), changed)
    bases += [install for install in heads if install.id not in edited]  # The same on both sides, so read once.
    bases, heads = without_switched_files(bases, heads, before, after, changed)
    # What moves out of a test folder was never reviewed, so the two kinds are paired apart.
    for fixture in (False, True):
        pairs = pair_installs(
            [install for install in bases if is_fixture(install.root) == fixture],
            [install for install in heads if is_fixture(install.root) == fixture],
        )
        yield from (with_foundation(old, new, before, after) for old, new in pairs)


def _may_have_roles(revision: Revision, install: InstallId) -> bool:
    """With no role, no request is missed. A chart that plainly has none, as one of policies, is not rendered."""
    if not install.format.packaged or install.format.foreign:
        return True
    try:
        paths = sorted(revision.files(install))
        return any(path.endswith(".tgz") or _BRINGS_ROLES.search(revision.tree.text(path)) for path in paths)
    except Unreadable:
        return True


def newly_unread(comparisons: Iterable[Comparison], changed: frozenset[str]) -> list[Unread]:
    """Return what is unread in the head, unless it was so in the base and none of its files changed.

    An absent dependency that the values now switch on is as new.
    """
    found = []
    for comparison in comparisons:
        in_base = {entry.identity for entry in comparison.base.unread}
        was_on = {entry.identity for entry in comparison.base.unread if entry.dependency and entry.dependency.active}
        for entry in comparison.head.unread:
            switched_on = entry.dependency and entry.dependency.active and entry.identity not in was_on
            if switched_on or entry.identity not in in_base or not changed.isdisjoint(entry.inputs):
                found.append(entry)
    return found


def newly_not_checked(comparisons: Iterable[Comparison], changed: frozenset[str]) -> list[NotChecked]:
    """Return what is not checked in the head, unless it was so in the base and none of its inputs changed."""
    found = []
    for comparison in comparisons:
        in_base = {entry.identity for entry in comparison.base.not_checked}
        for entry in comparison.head.not_checked:
            if entry.identity not in in_base or not changed.isdisjoint(entry.inputs):
                found.append(entry)
    return found


def _same_releases(before: Revision, after: Revision) -> set[InstallId]:
    """Return the releases that ask for the same chart with the same values, in place or moved. They are not fetched."""
    old, new = before.releases.states, after.releases.states
    roots = {root for root in old.keys() & new.keys() if old[root] == new[root]}
    gone = grouped(sorted(old.keys() - new.keys()), old.__getitem__)
    for root in sorted(new.keys() - old.keys()):
        if gone.get(new[root]):
            roots |= {root, gone[new[root]].pop()}
    return {InstallId(root, after.releases.traits) for root in roots}


def _edited(revision: Revision, changed: frozenset[str]) -> set[InstallId]:
    return {install for install in revision.install_ids if not changed.isdisjoint(revision.files(install))}


def _in_order(installs: Iterable[InstallId]) -> list[InstallId]:
    return sorted(installs, key=lambda install: (install.root, install.format.packaged, install.format.name))
