"""Every program in a repository, whatever its language."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from bot.evidence.builds.model import Builds
from bot.evidence.builds.read import read_builds
from bot.evidence.languages import languages_of
from bot.inputs.markers import Marker, read_markers
from bot.inputs.objects.crds import custom_kinds
from bot.model.kinds import Kind, builtin_kinds
from bot.model.needs import ParseCache, Program
from bot.trees.tree import Tree


@dataclass(frozen=True)
class Codebase:
    programs: tuple[Program, ...] = ()
    kinds: tuple[Kind, ...] = ()  # the built-in kinds, then the repository's own
    tree: Tree = field(default_factory=Tree, compare=False)
    assigned: Mapping[str, str | None] = field(default_factory=dict)  # the setting `programs`; None for `none`

    @cached_property
    def with_kinds(self) -> "Codebase":
        """A repository with no program has its CRDs read only for a chart that runs `kubectl`."""
        return self if self.kinds else replace(self, kinds=(*builtin_kinds(), *custom_kinds(self.tree)))

    @cached_property
    def builds(self) -> Builds:
        return read_builds(self.tree, self.programs) if self.programs else Builds()

    @cached_property
    def markers(self) -> list[Marker]:
        return read_markers(self.tree)


def read_source(
    tree: Tree, cache: ParseCache, assigned: Iterable[tuple[str, str | None]] = (), stand_ins: Iterable[Program] = ()
) -> Codebase:
    """Return the tree's programs, and the kinds that Kubernetes, the tree's CRDs and those programs define.

    A program whose `main` is in the same file as that of one of `stand_ins` is not read, but taken from there.
    """
    languages = languages_of(tree)
    if not languages:
        return Codebase(tree=tree, assigned=dict(assigned))
    kinds = [*builtin_kinds(), *custom_kinds(tree, cache)]
    by_entry = {program.entry.path: program for program in stand_ins}
    programs: list[Program] = []
    for language in languages:
        programs += language.programs(tree, kinds, cache, by_entry)

    known = {(kind.group, kind.resource) for kind in kinds}
    only_in_code: list[Kind] = []
    for program in programs:
        only_in_code += [kind for kind in program.kinds if (kind.group, kind.resource) not in known]
    return Codebase(tuple(programs), (*kinds, *dict.fromkeys(only_in_code)), tree, dict(assigned))
