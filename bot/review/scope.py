"""Which part of what was read is reported: the paths that an audit was given, less those that are ignored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bot.inputs.layout import is_fixture
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Unread
from bot.settings.file import Settings


@dataclass(frozen=True)
class Scope:
    paths: tuple[str, ...] = ()

    def holds(self, *paths: str) -> bool:
        within = (f"{path}/".startswith(f"{own}/".lstrip("/")) for path in paths for own in self.paths)
        return not self.paths or any(within)

    @property
    def names_fixture(self) -> bool:
        """Whoever asks for a test folder wants it checked."""
        return any(is_fixture(path) for path in self.paths)

    def reports(self, unread: Unread) -> bool:
        return self.holds(unread.place.path, *unread.inputs)

    def narrow(self, comparison: Comparison, settings: Settings) -> Comparison:
        def shown(*paths: str) -> bool:
            return self.holds(comparison.head.root, *paths) and not settings.ignores(paths[0])

        homes = {
            p: role.place.path for i in (comparison.base, comparison.head) for role in i.roles for p in role.permissions
        }
        changes = (c for c in comparison.changes if shown(c.permission.place.path, homes[c.permission]))
        bindings = (c for c in comparison.bindings if shown(c.binding.role_place.path))
        return replace(comparison, changes=tuple(changes), bindings=tuple(bindings))

    def findings(self, comparison: Comparison, findings: Iterable[Finding]) -> Iterator[Finding]:
        """A finding that sits in source code, on a marker or a call, goes with its role."""
        roles = {role.ref for role in comparison.head.roles if self.holds(role.place.path)}
        for finding in findings:
            if self.holds(comparison.head.root, finding.place.path) or finding.role in roles:
                yield finding
