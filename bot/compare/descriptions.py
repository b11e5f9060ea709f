"""The places that describe one program's access: its markers, the role generated from them, a chart and a bundle."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from bot.base.conditions import ALWAYS
from bot.base.grouping import grouped
from bot.compare.holders import Holder, holder_of, same_holder, tenures_of
from bot.inputs.layout import is_fixture
from bot.inputs.markers import Marker, markers_of
from bot.model.comparison import Comparison
from bot.model.coverage import Index, access
from bot.model.modes import binds_outside_role
from bot.model.rbac import Grant, Install, Permission, Place, Ref, Role


class Form(IntEnum):
    """Each is made from, or after, those before it."""

    MARKERS = 0
    GENERATED = 1
    CHART = 2
    BUNDLE = 3  # an OLM bundle, or other manifests that are built for a release


class Stated:
    """The permissions of one description in one revision."""

    def __init__(self, own: Iterable[Permission], beside: Iterable[Permission] = ()) -> None:
        """`beside` are those that the same holder has through other roles."""
        self.own = list(dict.fromkeys(own))
        self._beside = list(beside)

    def states(self, grant: Grant) -> bool:
        return any(self._exact.covering(grant))

    def holdings(self, grant: Grant) -> list[Permission]:
        """Return what gives the holder this grant for any name. A chart may narrow a rule to its own objects."""
        return list(self._nameless.covering(grant._replace(name=None)))

    @cached_property
    def _exact(self) -> Index[Permission]:
        return Index((permission, permission) for permission in self.own)

    @cached_property
    def _nameless(self) -> Index[Permission]:
        return Index((replace(permission, names=()), permission) for permission in (*self.own, *self._beside))


@dataclass(frozen=True, eq=False)
class Description:
    form: Form
    place: Place  # of its largest role
    role: Ref
    before: Stated
    after: Stated
    comparisons: tuple[Comparison, ...]  # the installs that have it


def families(
    comparisons: Sequence[Comparison], old_markers: Sequence[Marker], new_markers: Sequence[Marker]
) -> Iterator[list[Description]]:
    """Yield the descriptions of each program, in the order of their forms. Each is in both revisions."""
    by_packages = grouped(_generated(comparisons), lambda generated: _packages(generated, old_markers))
    by_packages.pop(frozenset(), None)
    homes: set[Comparison] = set()
    for generated_files in by_packages.values():
        for generated in generated_files:
            homes.update(generated.comparisons)
    others = [comparison for comparison in comparisons if comparison not in homes]
    placed: set[Comparison] = set()
    for packages, generated_files in by_packages.items():
        markers = _markers(generated_files[0], packages, list(by_packages), old_markers, new_markers)
        holders: list[Holder] = []
        for generated in generated_files:
            holders += _holders_of(generated)
        copies = [copy for other in others if (copy := _held_by(holders, other, generated_files[0].before))]
        placed.update(copy.comparisons[0] for copy in copies)
        yield [markers, *generated_files, *sorted(copies, key=lambda copy: copy.form)]
    yield from _charts_with_bundles([other for other in others if other not in placed])


def _generated(comparisons: Sequence[Comparison]) -> list[Description]:
    """Return one for each file that controller-gen wrote. One that also has bindings or workloads is a bundle."""
    homes: dict[str, list[Comparison]] = {}
    for comparison in comparisons:
        base = comparison.base
        assembled = {binding.place.path for binding in base.bindings} | {load.place.path for load in base.workloads}
        marked = {role.place.path for role in base.roles if any(held.marker for held in role.permissions)}
        for path in sorted(marked - assembled):
            if _roles_in(comparison.head, path):
                homes.setdefault(path, []).append(comparison)
    found = []
    for path, installs in homes.items():
        before = _in_file([comparison.base for comparison in installs], path)
        after = _in_file([comparison.head for comparison in installs], path)
        role = _roles_in(installs[0].head, path)[0]
        found.append(Description(Form.GENERATED, role.place, role.ref, before, after, tuple(installs)))
    return found


def _roles_in(install: Install, path: str) -> list[Role]:
    return [role for role in install.roles if role.place.path == path]


def _in_file(installs: Sequence[Install], path: str) -> Stated:
    own: list[Permission] = []
    beside: list[Permission] = []
    for install in installs:
        for role in _roles_in(install, path):
            own += [permission for permission in role.permissions if permission.place.path == path]
            for binding in access(install).reach(role):
                beside += [held.permission for held in access(install).held(binding.subject)]
    return Stated(own, beside)


def _packages(generated: Description, markers: Sequence[Marker]) -> frozenset[str]:
    found: set[str] = set()
    for role in _roles_in(generated.comparisons[0].base, generated.place.path):
        found.update(map(_package, markers_of(role, markers)))
    return frozenset(found)


def _package(marker: Marker) -> str:
    return posixpath.dirname(marker.place.path)


def _markers(
    generated: Description,
    packages: frozenset[str],
    all_packages: Sequence[frozenset[str]],
    old: Sequence[Marker],
    new: Sequence[Marker],
) -> Description:
    """A package that gets its first marker goes with the generated role whose packages are nearest to it."""
    first_marked = set(map(_package, new)) - set(map(_package, old))
    joining = set()
    for package in first_marked:
        nearest = max(all_packages, key=lambda others: _shared_folders(package, others))
        if nearest == packages and not is_fixture(package):
            joining.add(package)
    before = _claims((marker for marker in old if _package(marker) in packages), generated.role)
    after = _claims((marker for marker in new if _package(marker) in packages | joining), generated.role)
    place = (after or before)[0].place
    return Description(Form.MARKERS, place, generated.role, Stated(before), Stated(after), generated.comparisons)


def _shared_folders(package: str, others: Iterable[str]) -> int:
    return max(len(posixpath.commonprefix([package.split("/"), other.split("/")])) for other in others)


def _claims(markers: Iterable[Marker], role: Ref) -> list[Permission]:
    found = []
    for marker in markers:
        for group, resource, verb, name, url in marker.grants:
            names = (name,) if name else ()
            if verb and (resource or url):  # A list may end in `;`.
                found.append(Permission(role, group, resource, verb, marker.place, marker.place, names, url))
    return found


def _holders_of(generated: Description) -> Iterator[Holder]:
    for comparison in generated.comparisons:
        for role in _roles_in(comparison.head, generated.place.path):
            for tenure in tenures_of(comparison.head, comparison.usage, role):
                yield tenure.holder


def _accounts(install: Install) -> list[Ref]:
    return list(dict.fromkeys(b.subject for b in install.bindings if b.subject.kind == "ServiceAccount"))


def _held_by(holders: Sequence[Holder], comparison: Comparison, original: Stated) -> Description | None:
    """Return what the install gives these holders, if all of that is known and it repeats some of the original."""
    base, head = comparison.base, comparison.head
    accounts = []
    for account in _accounts(head):
        holder = holder_of(head, comparison.usage, account)
        if any(same_holder(holder, other) for other in holders):
            accounts.append(account)
    if head.unread or any(binds_outside_role(head, account, ALWAYS) for account in accounts):
        return None
    earlier = {after: before for before, after in comparison.renamed_accounts.items()}
    before = _held(base, [earlier.get(account, account) for account in accounts], original)
    after = _held(head, accounts, original)
    if not before.own or not after.own:
        return None
    largest = max(grouped(after.own, lambda permission: permission.role).values(), key=len)[0].role
    form = Form.CHART if head.format.packaged else Form.BUNDLE
    return Description(form, access(head).roles(largest)[0].place, largest, before, after, (comparison,))


def _held(install: Install, accounts: Iterable[Ref], original: Stated) -> Stated:
    """The roles that repeat some of the original stand for it. The others, such as for leader election, are beside."""
    permissions: list[Permission] = []
    for account in accounts:
        permissions += [held.permission for held in access(install).held(account)]
    stated = set(original.own)
    repeating = set()
    for permission in permissions:
        holdings = original.holdings(permission.grants[0])
        if holdings and stated.issuperset(holdings):
            repeating.add(permission.role)
    own = [permission for permission in permissions if permission.role in repeating]
    return Stated(own, (permission for permission in permissions if permission.role not in repeating))


def _charts_with_bundles(comparisons: Sequence[Comparison]) -> Iterator[list[Description]]:
    """Yield the descriptions of each program that has no markers, but has a chart and an OLM bundle."""
    bundles = [comparison for comparison in comparisons if any(map(is_bundle_file, _files(comparison.head)))]
    charts = [comparison for comparison in comparisons if bundles and comparison.head.format.packaged]
    for chart in charts:
        for account in _accounts(chart.head):
            holders = [holder_of(chart.head, chart.usage, account)]
            original = Stated(held.permission for held in access(chart.head).held(account))
            family = [_held_by(holders, comparison, original) for comparison in (chart, *bundles)]
            if family[0] and any(family[1:]):
                yield [description for description in family if description]


def _files(install: Install) -> set[str]:
    return {role.place.path for role in install.roles}


def is_bundle_file(path: str) -> bool:
    return path.endswith((".clusterserviceversion.yaml", ".clusterserviceversion.yml"))
