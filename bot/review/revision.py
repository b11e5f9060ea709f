"""One side of a review: its installs, and what its source says of them. Each is read only when needed."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from bot.base.prose import code
from bot.evidence.languages import BUILD_FILES
from bot.inputs.api_groups import declared_groups
from bot.inputs.context import Values
from bot.inputs.formats import Catalog
from bot.inputs.layout import is_fixture, runs_this_source
from bot.inputs.markers import with_markers
from bot.inputs.objects.crds import custom_kinds
from bot.model.comparison import Comparison
from bot.model.kinds import Kind, builtin_kinds
from bot.model.needs import ParseCache, Program
from bot.model.observations import Log
from bot.model.rbac import Install, InstallId
from bot.settings.file import SETTINGS_PATH, read_settings
from bot.settings.policy import Settings
from bot.trees.tree import Tree

if TYPE_CHECKING:
    from bot.evidence.source import Codebase


@dataclass(frozen=True)
class Options:
    settings: Settings = field(default_factory=Settings)
    evidence: bool = True
    values: Values = field(default_factory=Values)
    progress: Callable[[str], object] = str  # told each step as it begins
    log: Log | None = None
    active_only: bool = False
    source: "Callable[[], Codebase | None]" = lambda: None  # of the head, if the caller has it read meanwhile


class Revision:
    def __init__(self, tree: Tree, options: Options, cache: ParseCache) -> None:
        settings = options.settings
        self.tree, self.evidence, self.progress, self.cache = tree, options.evidence, options.progress, cache
        programs = options.evidence and any(path.endswith(BUILD_FILES) for path in tree.paths)
        self.values = replace(options.values, programs=programs, repository_files=settings.values, cache=cache)
        self._assigned, self._given_source = settings.programs, options.source
        self._notes_matter = settings.fail_on == "note" or "optional-permission" in dict(settings.levels)
        self._sources: dict[tuple[str, ...], Codebase] = {}
        self.catalog = Catalog(tree, settings.ignores)
        self.install_ids = self.catalog.ids
        self.releases = self.catalog.releases

    def files(self, install_id: InstallId) -> set[str]:
        """Return every path whose change can change the install."""
        return self.catalog.files(install_id, self.values)

    def installs(self, ids: Iterable[InstallId], changed: Collection[str] = ()) -> list[Install]:
        """Return those that have something to review. The workloads of fixtures and old releases are not read."""
        found = []
        for install_id in ids:
            self.progress(f"Reading {install_id.root or '.'}")
            install = self.catalog.read(install_id, self.values, runs_this_source(install_id), changed)
            runs_an_account = install.format.packaged and install.accounts and install.workloads
            if install.roles or install.bindings or install.unread or install.not_checked or runs_an_account:
                found.append(with_markers(install, self.tree))
        return found

    @property
    def source(self) -> "Codebase":
        return self.source_with(())

    def source_with(self, stand_ins: Sequence[Program]) -> "Codebase":
        """Return the source, with these programs of the other side in place of its own."""
        from bot.evidence.source import read_source

        key = tuple(program.entry.path for program in stand_ins)
        if key not in self._sources:
            self.progress("Reading the source")
            given = self._given_source()
            if given is None or given.tree is not self.tree:
                given = read_source(self.tree, self.cache, self._assigned, stand_ins)
            self._sources[key] = given
        return self._sources[key]

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(custom_kinds(self.tree, self.cache))

    def _with_kinds(self, comparison: Comparison) -> Comparison:
        """The Go files are searched only for a role that lies outside Kubernetes' groups, and not all in the CRDs'."""
        built_in, known = {kind.group for kind in builtin_kinds()}, {kind.group for kind in self.kinds}
        for role in comparison.head.roles:
            groups = {held.group for held in role.permissions}
            if groups.isdisjoint(built_in) and groups - known - {None}:
                return replace(comparison, kinds=self.kinds, declared_groups=declared_groups(self.tree))
        return replace(comparison, kinds=self.kinds)

    def with_evidence(
        self,
        comparison: Comparison,
        base: "Revision | None" = None,
        source_changed: bool = False,
        edited: bool = True,
        changed: Collection[str] = (),
    ) -> Comparison:
        """Return the comparison with this revision's CRDs, and with both sides' evidence if that can have changed.

        `edited` says whether the install's own files differ, and `changed` holds all the paths that do.
        """
        head = comparison.head
        if is_fixture(head.root):
            return comparison
        if _needs_kinds(comparison):
            comparison = self._with_kinds(comparison)
        if not self.evidence or not runs_this_source(head.id):
            return comparison
        if not source_changed and not _changes_access(comparison):
            return comparison
        from bot.review.old_gaps import programs_to_compare
        from bot.usage.judge import judge

        removed = [change.permission for change in comparison.changes if change.kind == "removed"]
        renamed = {old.ref: new.ref for new, old in comparison.paired.items()}
        comparison = replace(comparison, usage=judge(head, self.source, removed, renamed))
        if base is None or (not comparison.usage.verdicts and not comparison.usage.missing):
            return comparison
        if not source_changed:
            return replace(comparison, base_usage=judge(comparison.base, self.source))
        if edited:
            return replace(comparison, base_usage=judge(comparison.base, base.source))
        # Only the source changed. All that the base can tell is which gaps are old.
        programs = self.source.programs
        mains = programs_to_compare(comparison.usage, programs, changed, self._notes_matter)
        if not mains:
            return replace(comparison, base_usage=comparison.usage)
        stand_ins = [program for program in programs if program.entry.path not in mains]
        return replace(comparison, base_usage=judge(head, base.source_with(stand_ins)))

    def settings_change(self) -> tuple[str, ...]:
        """What to tell a pull request that changes the settings to this revision's."""
        notice = f"{code(SETTINGS_PATH)} is read from the base branch, so this change to it applies after the merge."
        return notice, *read_settings(self.tree).problems[:-1]


def _needs_kinds(comparison: Comparison) -> bool:
    """The CRDs tell what an addition means, and whether a role's new comment explains its rules."""
    return bool(comparison.added) or any(new.comment and not old.comment for new, old in comparison.paired.items())


def _changes_access(comparison: Comparison) -> bool:
    """Return whether a permission, a binding, a workload's account, an argument or a script differs."""
    if _scripts(comparison.base) != _scripts(comparison.head) or _told(comparison.base) != _told(comparison.head):
        return True
    old_accounts = [workload.account for workload in comparison.base.workloads]
    new_accounts = [workload.account for workload in comparison.head.workloads]
    return bool(comparison.changes or comparison.bindings) or old_accounts != new_accounts


def _told(install: Install) -> list[object]:
    return [[container.told for container in workload.containers] for workload in install.workloads]


def _scripts(install: Install) -> list[object]:
    found: list[object] = [*install.config_files]
    for workload in install.workloads:
        found += [container.launch for container in workload.containers]
    return found
