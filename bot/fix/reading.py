"""A tree's installs as the steps of a fix see them, before and after each edit."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bot.base.limits import Unreadable
from bot.compare.changes import compare
from bot.fix.template import Template, Unsafe
from bot.inputs.layout import is_fixture
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.needs import ParseCache
from bot.model.rbac import Grant, Install, InstallId, Permission, Place, Role
from bot.model.wording import grants_of
from bot.review.logged import with_logged_evidence
from bot.review.revision import Options, Revision
from bot.review.scope import Scope
from bot.trees.tree import Tree

_ALIKE = 0.9


@dataclass(frozen=True, eq=False)
class Reading:
    tree: Tree
    options: Options
    scope: Scope
    installs: Mapping[InstallId, Install]
    first: Revision  # a fix changes no code, so what this knows of the source holds throughout
    generated: frozenset[str]  # the files that controller-gen writes, and their copies
    _files: dict[str, Template] = field(default_factory=dict)

    @classmethod
    def of(cls, revision: Revision, options: Options, scope: Scope, installs: Mapping[InstallId, Install]) -> "Reading":
        return cls(revision.tree, options, scope, installs, revision, frozenset(_generated(installs.values())))

    def edited(self, files: Mapping[str, bytes]) -> "Reading":
        """Return the reading after these files change. Only the installs that they can affect are read again."""
        revision = Revision(self.tree.edited(files), self.options, self.first.cache)
        marked = any(path.endswith(".go") for path in files)
        touched = [root for root in self.installs if marked or not revision.files(root).isdisjoint(files)]
        installs = {**self.installs, **{root: Install(*root) for root in touched}, **_by_root(revision, touched)}
        return Reading(revision.tree, self.options, self.scope, installs, self.first, self.generated)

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

    def asks_for(self, check: str, role: Role, held: Permission | None = None) -> bool:
        """Whether the paths and the settings let this check speak of the role, or of this permission in it."""
        places = [role.place, *((held.rule, held.marker or held.rule) if held else ())]
        finding = Finding(check, "note", places[-1], "", "", role.ref, held.grants if held else ())
        ignored = any(self.options.settings.ignores(place.path) for place in places)
        in_scope = self.scope.holds(*(place.path for place in places))
        return in_scope and not ignored and bool(self.options.settings.apply([finding])[0])

    def file(self, place: Place) -> Template:
        path = place.path
        if path not in self._files:
            try:
                self._files[path] = Template.decode(self.tree.read(path))
            except Unreadable:
                raise Unsafe("it lies in an archive, or outside the repository") from None
        return self._files[path]


def read(tree: Tree, options: Options, scope: Scope, cache: ParseCache) -> Reading:
    """Return the installs in scope, and those that share a file with them, since an edit must be right for all."""
    revision = Revision(tree, options, cache)
    files = {root: revision.files(root) for root in revision.install_ids if not is_fixture(root.root)}
    # A marker lies outside every install.
    everywhere = any(path.endswith(".go") and scope.holds(path) for path in tree.paths)
    wanted: set[str] = set()
    for paths in files.values():
        if everywhere or any(map(scope.holds, paths)):
            wanted.update(paths)
    roots = [root for root, paths in files.items() if not wanted.isdisjoint(paths)]
    return Reading.of(revision, options, scope, _by_root(revision, roots))


def _generated(installs: Collection[Install]) -> Iterator[str]:
    """Yield the path of each role that is generated from markers, or that repeats such a role.

    A bundle repeats a generated role, and still does while both are behind their markers.
    """
    generated: list[set[Grant]] = []
    for install in installs:
        for role in install.roles:
            if any(held.marker for held in role.permissions):
                generated.append(set(grants_of(role.permissions)))
                yield role.place.path
    if not generated:
        return
    for install in installs:
        if install.format.templated:
            continue
        for role in install.roles:
            own = set(grants_of(role.permissions))
            if any(len(own & other) >= _ALIKE * len(own | other) for other in generated):
                yield role.place.path


def _by_root(revision: Revision, roots: list[InstallId]) -> dict[InstallId, Install]:
    return {install.id: install for install in revision.installs(roots)}
