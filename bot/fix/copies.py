"""The places where one permission is written: its markers, the generated role, a chart, a manifest.

They change together or not at all. What counts as a copy is what a review takes for one: the same grant to the same
holders, or the same grant in two descriptions that `drift` would set against each other.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.base.limits import Unreadable
from bot.base.prose import code
from bot.compare.descriptions import families
from bot.fix.built import FROM_MARKERS, FROM_OTHER_MARKERS, how_built
from bot.fix.reading import InInstall, Reading, Written, in_install, written
from bot.inputs.layout import runs_this_source
from bot.inputs.markers import markers_of, read_markers
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.rbac import Grant, Permission, Place, Role
from bot.review.twins import Source, Twins, nameless
from bot.trees.inputs import TEMPLATE


class Copy(NamedTuple):
    comparison: Comparison
    role: Role
    held: Permission

    @property
    def source(self) -> Source:
        return Source(self.comparison.head, self.role.place.path)

    @property
    def named(self) -> str:
        install = self.comparison.head
        overlay = f" (as {code(install.root or '.')} installs it)" if install.format.layered else ""
        return f"{code(self.role.ref.written.name)} in {code(self.held.rule.path)}{overlay}"


def copy_sets(reading: Reading) -> list[list[Copy]]:
    """Return every permission, each with its copies. Releases that are kept by their version run other code."""
    comparisons = [comparison for comparison in reading.comparisons if runs_this_source(comparison.head.id)]
    copies: dict[Permission, Copy] = {}
    for comparison in comparisons:
        for role in comparison.head.roles:
            if not reading.options.settings.ignores(role.place.path):
                copies.update((held, Copy(comparison, role, held)) for held in role.permissions)
    sets = {held: [copy] for held, copy in copies.items()}
    repeated = chain(
        _in_each_install(copies), _for_same_holders(comparisons, copies), _in_descriptions(reading, comparisons, copies)
    )
    for alike in repeated:
        for one, other in _with_same_names(alike):
            if sets[one] is not sets[other]:
                smaller, larger = sorted((sets[one], sets[other]), key=len)
                larger += smaller
                sets.update((copy.held, larger) for copy in smaller)
    return list({id(found): found for found in sets.values()}.values())


def _in_each_install(copies: dict[Permission, Copy]) -> Iterator[list[Copy]]:
    """Yield what one line of one role grants, in each overlay that installs the role."""
    yield from grouped(copies.values(), lambda copy: (copy.role.place, copy.held.place, copy.held.grants)).values()


def _for_same_holders(comparisons: Sequence[Comparison], copies: dict[Permission, Copy]) -> Iterator[list[Copy]]:
    twins = Twins(comparisons)

    def key(copy: Copy) -> Hashable:
        return twins.of_role(copy.comparison, copy.role), nameless(copy.held.grants[0])

    for alike in grouped(copies.values(), key).values():
        if any(copy.source.may_repeat(alike[0].source) for copy in alike):
            yield alike


def _in_descriptions(
    reading: Reading, comparisons: Sequence[Comparison], copies: dict[Permission, Copy]
) -> Iterator[list[Copy]]:
    """Yield what one marker generates, and what describes one program, also at another scope."""
    markers = read_markers(reading.tree)
    by_marker: dict[Hashable, list[Copy]] = {}
    for role, its_copies in grouped(copies.values(), lambda copy: copy.role).items():
        by_grant = grouped(its_copies, lambda copy: nameless(copy.held.grants[0]))
        for marker in markers_of(role, markers) if any(held.marker for held in role.permissions) else ():
            for grant in marker.grants:
                by_marker.setdefault((marker, grant), []).extend(by_grant.get(nameless(grant), ()))
    yield from by_marker.values()
    unchanged = [replace(comparison, base=comparison.head) for comparison in comparisons]
    for family in families(unchanged, markers, markers):
        stated = chain.from_iterable(description.after.own for description in family)
        known = [copies[held] for held in stated if held in copies]
        yield from grouped(known, lambda copy: nameless(copy.held.grants[0])).values()


def _with_same_names(alike: Sequence[Copy]) -> Iterator[tuple[Permission, Permission]]:
    """Yield enough pairs to tie together those whose `resourceNames` agree."""
    by_names = grouped(alike, lambda copy: copy.held.names)
    for first, *rest in by_names.values():
        yield from ((first.held, copy.held) for copy in rest)
    for one, other in combinations((same[0] for same in by_names.values()), 2):
        if one.source != other.source and one.source.same_names(one.held.names, other.source, other.held.names):
            yield one.held, other.held


def with_copies(reading: Reading, sets: Sequence[Sequence[Copy]], beyond_scope: bool) -> Reading:
    """Return the reading, knowing of the copies. Unless `beyond_scope`, only built files follow from outside it."""
    followers: set[Written] = set()
    for copies in sets:
        if any(reading.in_scope(copy.role, copy.held) for copy in copies):
            for copy in copies:
                if beyond_scope or reading.built.get(copy.held.rule.path, FROM_MARKERS) != FROM_MARKERS:
                    followers.add(written(copy.held))
    return replace(reading, followers=frozenset(followers), lenders=_lenders(reading, sets))


def _lenders(reading: Reading, sets: Sequence[Sequence[Copy]]) -> dict[InInstall, InInstall]:
    """Return, for each permission that no workload of its install holds, the copy whose verdict holds for it."""
    found = {}
    for copies in sets:
        for copy in copies:
            if lender := _same_role_in_use(copy, copies) or _copy_of_unbound_role(reading, copy, copies):
                found[in_install(copy.comparison, copy.held)] = in_install(lender.comparison, lender.held)
    return found


def _same_role_in_use(copy: Copy, copies: Sequence[Copy]) -> Copy | None:
    """An overlay with no workload, as for running the operator on a laptop, serves whom the other overlays run."""
    if copy.comparison.head.workloads or not copy.comparison.head.format.layered:
        return None
    in_use = (other for other in copies if other.role.place == copy.role.place and _programs(other))
    return next((other for other in in_use if _subjects(copy) <= _subjects(other)), None)


def _copy_of_unbound_role(reading: Reading, copy: Copy, copies: Sequence[Copy]) -> Copy | None:
    """A generated role that nothing binds is there to be copied. The copy has to serve all the markers' programs."""
    is_generated = reading.built.get(copy.held.rule.path) == FROM_MARKERS
    if not is_generated or any(_subjects(other) for other in copies if other.role.place == copy.role.place):
        return None
    owners = copy.comparison.usage.programs.get(copy.role.ref, frozenset())
    return next((other for other in copies if owners and owners <= _programs(other)), None)


def _subjects(copy: Copy) -> set[Place]:
    """Return where each of its holders is named."""
    return {binding.place for binding in access(copy.comparison.head).reach(copy.role)}


def _programs(copy: Copy) -> set[str]:
    """Return the programs that run under the accounts which hold the copy."""
    found: set[str] = set()
    for binding in access(copy.comparison.head).reach(copy.role):
        found.update(copy.comparison.usage.programs.get(binding.subject._replace(namespace=None), ()))
    return found


def why_they_stay(reading: Reading, copies: Sequence[Copy]) -> str | None:
    """Return what keeps a fix from removing all of these, as far as that shows before any edit is tried."""
    for copy in copies:
        verdict = reading.verdict(copy.comparison, copy.held)
        if verdict.usage != "unused" or not verdict.certain:
            why = verdict.reason or "Nothing there ties it to this repository's code."
            return f"It stays in step with {copy.named}, where it is not proved unused. {why}"
        if not reading.settings_ask_for("unused-permission", copy.role, copy.held):
            return f"It stays in step with {copy.named}, where the settings keep it."
    for copy in copies:
        if not reading.asks_for("unused-permission", copy.role, copy.held):
            return f"It stays in step with {copy.named}. Name that file too, or give no path."
    return _why_not_built_anew(reading, copies) or _why_a_copy_is_unseen(reading, copies)


def _why_not_built_anew(reading: Reading, copies: Sequence[Copy]) -> str | None:
    """A built file follows only if a fix edits what it is built from."""
    builds = {copy.held.rule.path: reading.built.get(copy.held.rule.path) for copy in copies}
    has_source = any(build in (None, FROM_MARKERS) for build in builds.values())
    for path, build in builds.items():
        if build == FROM_OTHER_MARKERS:
            return f"controller-gen writes {code(path)}, which does not agree with the markers. Regenerate it first."
        if build and (not has_source or any(map(TEMPLATE.search, build.sources))):
            return f"Remove it from the source of {code(path)}: {how_built(build)}."
    return None


def _why_a_copy_is_unseen(reading: Reading, copies: Sequence[Copy]) -> str | None:
    """A chart's file that cannot be read may hold a copy, if it names the resource."""
    for install in reading.installs.values():
        for entry in install.unread if install.format.packaged else ():
            if not entry.dependency and _mentions(reading, entry.place.path, copies[0].held.grants[0]):
                return f"{code(entry.place.path)} cannot be read, and may hold a copy of it."
    return None


def _mentions(reading: Reading, path: str, grant: Grant) -> bool:
    try:
        return bool(re.search(rf"(?<![\w/]){re.escape(str(grant.resource))}(?![\w/])", reading.tree.text(path)))
    except Unreadable:
        return False


def torn(sets: Sequence[Sequence[Copy]], after: Reading) -> Iterator[tuple[Sequence[Copy], Copy]]:
    """Yield each set of which some are gone and some are not, with one that is still there."""
    remaining = {written(held) for held in chain.from_iterable(role.permissions for role in after.all_roles)}
    for copies in sets:
        left = [copy for copy in copies if written(copy.held) in remaining]
        if 0 < len(left) < len(copies):
            yield copies, left[0]
