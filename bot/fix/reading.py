"""A tree's installs as the steps of a fix see them, before and after each edit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from bot.base.limits import Unreadable
from bot.compare.changes import compare
from bot.fix.built import built_files
from bot.fix.overwrites import Build
from bot.fix.template import Template, Unsafe
from bot.inputs.layout import is_fixture
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.needs import ParseCache
from bot.model.rbac import Grant, Install, InstallId, Permission, Place, Ref, Role
from bot.model.usage import Verdict
from bot.review.logged import with_logged_evidence
from bot.review.revision import Options, Revision
from bot.review.scope import Scope
from bot.trees.tree import Tree


class Written(NamedTuple):
    """Names a permission in terms that hold while its file is edited."""

    role: Ref
    path: str
    grants: tuple[Grant, ...]


def written(held: Permission) -> Written:
    return Written(held.role, held.rule.path, held.grants)


InInstall = tuple[InstallId, Written]


def in_install(comparison: Comparison, held: Permission) -> InInstall:
    """Two overlays can install one role under the same name."""
    return comparison.head.id, written(held)


@dataclass(frozen=True, eq=False)
class Reading:
    tree: Tree
    options: Options
    scope: Scope
    installs: Mapping[InstallId, Install]
    first: Revision  # a fix changes no code, so what this knows of the source holds throughout
    built: Mapping[str, Build]  # edited like the others, to see what they will hold, and never written
    followers: frozenset[Written] = frozenset()  # copies of what is in the scope, which change with it
    lenders: Mapping[InInstall, InInstall] = field(default_factory=dict)  # the copy whose verdict holds for another
    kept: Mapping[Written, str] = field(default_factory=dict)  # unused, with why it has to stay with its copies
    _files: dict[str, Template] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, revision: Revision, options: Options, scope: Scope, installs: Mapping[InstallId, Install]) -> "Reading":
        return cls(revision.tree, options, scope, installs, revision, built_files(revision.tree, installs.values()))

    def edited(self, files: Mapping[str, bytes]) -> "Reading":
        """Return the reading after these files change. Only the installs that they can affect are read again."""
        revision = Revision(self.tree.edited(files), self.options, self.first.cache)
        marked = any(path.endswith(".go") for path in files)
        touched = [root for root in self.installs if marked or not revision.files(root).isdisjoint(files)]
        installs = {**self.installs, **{root: Install(*root) for root in touched}, **_by_root(revision, touched)}
        return replace(self, tree=revision.tree, installs=installs)

    @cached_property
    def comparisons(self) -> list[Comparison]:
        audits = [compare(Install(*root), install, auditing=True) for root, install in self.installs.items()]
        return with_logged_evidence([self.first.with_evidence(audit) for audit in audits], self.options.log)

    @property
    def roles(self) -> Iterator[tuple[Comparison, Role]]:
        """Each role, with the comparison that holds its evidence."""
        for comparison in self.comparisons:
            for role in comparison.head.roles:
                yield comparison, role

    @property
    def all_roles(self) -> Iterator[Role]:
        """The roles alone, for which no source is read."""
        for install in self.installs.values():
            yield from install.roles

    def verdict(self, comparison: Comparison, held: Permission) -> Verdict:
        lender = self.lenders.get(in_install(comparison, held))
        return self._lent.get(lender, Verdict()) if lender else comparison.usage.of(held)

    @cached_property
    def _lent(self) -> dict[InInstall, Verdict]:
        verdicts: dict[InInstall, Verdict] = {}
        for comparison in self.comparisons:
            for held, verdict in comparison.usage.verdicts.items():
                verdicts[in_install(comparison, held)] = verdict
        return verdicts

    def asks_for(self, check: str, role: Role, held: Permission | None = None) -> bool:
        """Whether the paths and the settings let this check speak of the role, or of this permission in it."""
        path = (held.rule if held else role.place).path
        if any(install.foreign_at(path) for install in self.installs.values()):  # Only its own authors can edit it.
            return False
        follows = held is not None and written(held) in self.followers
        return (follows or self.in_scope(role, held)) and self.settings_ask_for(check, role, held)

    def in_scope(self, role: Role, held: Permission | None = None) -> bool:
        return self.scope.holds(*(place.path for place in _places(role, held)))

    def settings_ask_for(self, check: str, role: Role, held: Permission | None = None) -> bool:
        places = _places(role, held)
        finding = Finding(check, "note", places[-1], "", "", role.ref, held.grants if held else ())
        ignored = any(self.options.settings.ignores(place.path) for place in places)
        return not ignored and bool(self.options.settings.apply([finding])[0])

    def file(self, place: Place) -> Template:
        path = place.path
        if path not in self._files:
            try:
                self._files[path] = Template.decode(self.tree.read(path))
            except Unreadable:
                raise Unsafe("it lies in an archive, or outside the repository") from None
        return self._files[path]


def read(tree: Tree, options: Options, scope: Scope, cache: ParseCache) -> Reading:
    """Return every install, whatever the scope: any may share a file with one inside it, or hold a copy."""
    revision = Revision(tree, options, cache)
    roots = [root for root in revision.install_ids if not is_fixture(root.root)]
    installs = _by_root(revision, roots)
    options.values.charts.stop_if_wanted()
    return Reading.of(revision, options, scope, installs)


def _places(role: Role, held: Permission | None) -> list[Place]:
    return [role.place, *((held.rule, held.marker or held.rule) if held else ())]


def _by_root(revision: Revision, roots: list[InstallId]) -> dict[InstallId, Install]:
    return {install.id: install for install in revision.installs(roots)}
