"""Every program in a repository, whatever its language."""

from dataclasses import dataclass, field

from bot.inputs.objects.crds import custom_kinds
from bot.model.kinds import Kind, builtin_kinds
from bot.model.needs import ParseCache, Program
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree


@dataclass(frozen=True)
class Source:
    programs: tuple[Program, ...] = ()
    kinds: tuple[Kind, ...] = ()  # the built-in kinds, then the repository's own
    tree: Tree = field(default_factory=Tree, compare=False)


def read_source(tree: Tree, cache: ParseCache) -> Source:
    """A reader, with its grammar, is imported only for a repository that has its language."""
    manifests = {
        path.rpartition("/")[2]
        for path in tree.paths
        if path.endswith(("Cargo.toml", "go.mod")) and not VENDORED.search(path)
    }
    if not manifests & {"Cargo.toml", "go.mod"}:
        return Source()
    kinds = [*builtin_kinds(), *custom_kinds(tree)]
    programs: list[Program] = []
    if "Cargo.toml" in manifests:
        from bot.evidence.rust.programs import programs as rust_programs

        programs += rust_programs(tree, kinds, cache)
    if "go.mod" in manifests:
        from bot.evidence.go.programs import programs as go_programs

        programs += go_programs(tree, kinds, cache)
    known = {(kind.group, kind.resource) for kind in kinds}
    kinds += dict.fromkeys(k for program in programs for k in program.kinds if (k.group, k.resource) not in known)
    return Source(tuple(programs), tuple(kinds), tree)
